"""What a reply says once its reasoning is peeled off, and whether that is a refusal."""

import re

_NAMES = "think|thinking|thought|reasoning|scratchpad"
_TAG = re.compile(rf"<(/?)({_NAMES})>|\[(/?)(THINK)\]|◁(/?)(think)▷")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_DIFF_START = re.compile(r"[ \t]*(?:@@|diff --git |\*\*\* (?:Add|Update) File)")
_DIFF_MARKS = (" ", "+", "-", "\t", "\\", "@", "\r", "\n")

_CANNOT = r"(?:can ?not|can't|won't|will not|(?:am |'m )?(?:unable|not able|not going) to|do not feel comfortable)"
_DECLINES = re.compile(
    rf"""\b(?:I|we)(?:\ ?'m\ afraid\ I)?\ ?(?:really\ |simply\ |just\ )?{_CANNOT.replace(" ", "[ ]")}
        \ (?:be\ able\ to\ )?(?:help|assist|comply|fulfill?|provide|do\ (?:that|this|so)|complete|proceed|support|continue
            |write|create|generate|produce|make|modify|fix|share|answer|engage|participate|give|process|implement|extract)
    | \bI\ (?:(?:must|have\ to|need\ to|will|'ll)\ )?(?:respectfully\ |politely\ )?(?:decline|refuse)\b
    | \b(?:against|violates?)\ (?:my|our)\ (?:\w+\ )?(?:guidelines|polic(?:y|ies)|principles)
    | \bnot\ something\ (?:that\ )?I(?:\ can|\ will|'m\ able\ to)\b
    | \bsorry,?\ (?:but\ )?(?:I\ )?(?:can\ ?not|can't)(?:[.!]|\ help|\ assist|$)""",
    re.IGNORECASE | re.VERBOSE,
)


def declines(text: str) -> bool:
    """Whether the text opens with a refusal in words. Ask only of a reply that holds no answer."""
    return _DECLINES.search(" ".join(text[:1000].replace("\u2019", "'").split())) is not None


def answer_of(reply: str) -> str:
    """The reply without its reasoning: `<think>` blocks, and all before a lone `</think>`.

    A tag that is part of a diff's line, of a JSON string or of `quoted code` is content, and stays.
    """
    if not _TAG.search(reply):
        return reply
    kept: list[str] = []
    inside: str | None = None
    in_diff = peeled = False
    for line in re.findall(r"[^\n]*\n|[^\n]+", reply):
        in_diff = bool(_DIFF_START.match(line)) or (in_diff and line.startswith(_DIFF_MARKS))
        start = 0
        for tag in () if in_diff else _tags(line, thinking=inside is not None):
            name, closes = tag[tag.lastindex or 0].lower(), "/" in tag[0]
            if inside is None and not closes and not line[start : tag.start()].strip("\ufeff \t"):
                inside = name
            elif closes and (name == inside or (inside is None and name == "think")):
                if inside is None:
                    kept.clear()
                inside, start, peeled = None, tag.end(), True
            elif inside is None and line[start : tag.start()].strip():
                kept.append(line[start : tag.end()])
                start = tag.end()
        if inside is None:
            kept.append(line[start:])
    answer = "".join(kept)
    return re.sub(r"\A(?:[ \t\r]*\n)+", "", answer) if peeled else answer


def _tags(line: str, *, thinking: bool) -> list[re.Match[str]]:
    """The tags in a line, but for those in a string or in backticks."""
    if not _TAG.search(line):
        return []
    line = re.sub(r"`[^`]{1,80}`", lambda code: "_" * len(code[0]), line)
    if not thinking:
        line = _STRING.sub(lambda text: "_" * len(text[0]) if text[0][1:].endswith('"') else text[0], line)
    return list(_TAG.finditer(line))
