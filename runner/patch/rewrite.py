"""For formats that give old and new text, and no marks: the hunk between the two, and whether the new is all there."""

import re
from collections.abc import Sequence

from runner.patch.compare import changes_between
from runner.patch.edits import Hunk, HunkLine, quote

_COMMENT = r"(?:#|//|\{?/\*|--|<!--|;|%|\(|\[)"
_DOTS = r"(?:\.\.\.|…)"
_CODE = r"(?:file|code|class|module|functions?|methods?|implementation|imports|content|document|tests)"
_KEPT = r"(?:unchanged|the same|as before|as is|as above|omitted|no changes?)"
_LEFT_OUT = rf"\b(?:rest|remaining|remainder|existing|previous|original|other|same|keep|snip|{_KEPT})\b"

_SURE_ELISION = re.compile(
    rf"(?:{_COMMENT}\W*?)?{_DOTS}[ (\[]*(?:[\w']+ ){{0,6}}{_LEFT_OUT}"
    rf"|{_COMMENT}.*{_LEFT_OUT}[\w ]*{_DOTS}\W*$"
    rf"|{_COMMENT}\W*(?:the )?(?:rest|remainder) of (?:the |your )?{_CODE}(?: (?:\w+ )?(?:{_KEPT}|here))?\W*$"
    rf"|{_COMMENT}\W*(?:all )?(?:the )?(?:rest|(?:existing|other|remaining) {_CODE}) (?:\w+ )?(?:{_KEPT}|here)\W*$",
    re.IGNORECASE,
)
_LIKELY_ELISION = re.compile(
    rf"(?:{_COMMENT}\W*?)?{_DOTS}\W*$|{_COMMENT} ?{_DOTS}|{_COMMENT}(?: ?\S+ ){{0,8}} ?{_KEPT}(?: for brevity)?\W*$",
    re.IGNORECASE,
)
"""Real code has such lines too, so they count only where more goes than comes."""
_LONGEST_ELISION = 160


def hunk_between(old: Sequence[str], new: Sequence[str]) -> Hunk:
    """The hunk that turns the old lines into the new. Those that both have are context, and so keep their bytes."""
    lines: list[HunkLine] = []
    at = 0
    for change in changes_between(old, new):
        lines += [HunkLine(" ", text) for text in old[at : change.start]]
        lines += [HunkLine("-", text) for text in old[change.start : change.end]]
        lines += [HunkLine("+", text) for text in new[change.new_start : change.new_end]]
        at = change.end
    lines += [HunkLine(" ", text) for text in old[at:]]
    return Hunk(tuple(lines))


def why_elided(hunk: Hunk) -> str | None:
    """Why a hunk is refused, if it has a remark such as `# ... rest unchanged` in the place of lines.

    Applied as code, the remark would delete what it means to keep.
    """
    removed = _texts_marked("-", hunk)
    added = _texts_marked("+", hunk)
    if not removed:
        return None
    had = {line.text.strip() for line in hunk.old}
    shrinks = len(removed) > 1 and len(removed) >= len(added)
    for text in added:
        if text in had or len(text) > _LONGEST_ELISION:
            continue
        if _SURE_ELISION.match(text) or (shrinks and _LIKELY_ELISION.match(text)):
            return f"the new text leaves lines out, and has {quote(text)} in their place"
    return None


def _texts_marked(mark: str, hunk: Hunk) -> list[str]:
    """The text of each line that has this mark and is not blank."""
    texts = [line.text.strip() for line in hunk.lines if line.mark == mark]
    return [text for text in texts if text]
