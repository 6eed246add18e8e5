"""From a reply to a patch."""

import unidiff

from runner.failures import Reason
from runner.patch.answer import answer_of, declines
from runner.patch.compare import bytes_of, lines_of
from runner.patch.normal import measured_diff
from runner.patch.patch import Patch, Rejection
from runner.patch.protection import NO_PROTECTION, Protection, default_protection
from runner.tree import File, Tree


def read_patch(
    reply: str, starter: Tree, *, protection: Protection = NO_PROTECTION, cut_off: bool = False
) -> Patch | Rejection:
    answer = answer_of(reply)
    if cut_off:
        return Rejection(Reason.TRUNCATED, "the reply was cut off by the token limit")
    try:
        files = unidiff.PatchSet(answer)
    except unidiff.UnidiffParseError as error:
        return Rejection(Reason.MALFORMED_DIFF, str(error))
    if not files:
        return Rejection(Reason.DECLINED if declines(answer) else Reason.NO_DIFF, "the reply holds no diff")
    tree, dropped = dict(starter), []
    for file in files:
        if file.path.startswith("/") or ".." in file.path.split("/"):
            return Rejection(Reason.UNSAFE_PATH, f"{file.path} leaves the starter")
        if protection.covers(file.path):
            dropped.append(file.path)
            continue
        old = tree.get(file.path, File(b""))
        lines = lines_of(old.data)
        for hunk in reversed(file):
            source = [line.value for line in hunk.source_lines()]
            start = hunk.source_start - bool(source)
            if lines[start : start + len(source)] != source:
                return Rejection(Reason.DOES_NOT_APPLY, f"{file.path}: the hunk at line {start + 1} does not match")
            lines[start : start + len(source)] = [line.value for line in hunk.target_lines()]
        tree[file.path] = File(bytes_of("".join(lines)), old.executable)
        if file.target_file == "/dev/null":
            del tree[file.path]
    diff, size = measured_diff(starter, tree)
    if not diff and not dropped:
        return Rejection(Reason.NO_CHANGE, "the diff changes nothing")
    return Patch(tree, diff, size, dropped=tuple(dropped))


def protection_for(starter: Tree, globs: tuple[str, ...] | None, solution: str | None) -> Protection:
    """A case's protection. `globs` is its `protect` setting: None for the default rules, which spare the solution's files."""
    if globs is not None:
        return Protection(globs)
    patch = read_patch(solution or "", starter)
    tree = patch.tree if isinstance(patch, Patch) else starter
    return default_protection(
        starter, frozenset(path for path in {*starter, *tree} if starter.get(path) != tree.get(path))
    )
