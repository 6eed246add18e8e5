"""Makes a coding case of the files in its folder. An exported task's judge does too, so it imports no library."""

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from runner.cases.case import ATTACK_RECORD, SUSPECTS, Apply, CodingCase, Verifier
from runner.cases.folder import Folder
from runner.cases.hashing import hash_of, tree_hash
from runner.cases.own_patches import OwnPatches
from runner.cases.starter_globs import from_starter
from runner.errors import InputError, did_you_mean
from runner.globs import matches_any
from runner.patch.encoding import without_bom
from runner.text import as_text, bytes_of, decode, shown, text_of, with_lf_if_cr
from runner.tree import File, Tree, folders_of

VERIFIERS = ("verify.sh", "check.py")
PARTS = ("prompt.md", "starter", *VERIFIERS, "case.toml", "solution.patch", "origin.md")
_NOT_HELPERS = {*PARTS, "hidden", "known-good", "known-bad", SUSPECTS, "Dockerfile", "retired.toml", ATTACK_RECORD}
_NOT_HELPERS -= {"check.py"}
_COPIES = re.compile(r"(?im)^\s*(COPY|ADD)\s")
_COPIED = re.compile(r"(?im)^[ \t]*(?:COPY|ADD)(?:[ \t]+--\S+)*+(.*)")
_MOUNTS_CONTEXT = re.compile(r"(?im)^\s*RUN(\s+--\S+)*\s+--mount=(?!\S*\b(from=|type=(cache|tmpfs|secret|ssh)))")
_COMMENT_OR_BREAK = re.compile(r"(?m)^[ \t]*#.*\n|\\[ \t]*\n")


def case_of(folder: Folder, judging: Mapping[str, Any], default_timeout: float) -> CodingCase:
    """Builds the coding case from its folder.

    `judging` is what case.toml sets that can change a verdict. Raises InputError for a case that cannot be run.
    """
    name = next(name for name in VERIFIERS if name in folder.files)
    verifier = Verifier(name, _lossless_text(folder, name).replace("\r\n", "\n"))
    starter = folder.under("starter")
    helpers = {at: file for at, file in folder.files.items() if at.split("/")[0] not in {*_NOT_HELPERS, name}}
    defaults = {
        "apply": Apply.VERIFIER if applies_patch_itself(verifier) else Apply.RUNNER,
        "timeout": default_timeout,
    }
    case = CodingCase(
        name=folder.root.name,
        path=folder.root,
        prompt=_prompt(folder),
        starter=starter,
        verifier=verifier,
        hidden=_runnable(folder.under("hidden")),
        helpers=_runnable(helpers),
        empty_folders=_empty_folders(folder),
        build_context=_build_context(folder, helpers, "image" in judging),
        origin=_origin(folder),
        **{**defaults, **judging},
    )
    asked = hash_of(case.prompt.strip(), tree_hash(starter), case.show)
    trees = map(tree_hash, (case.hidden, case.helpers, case.build_context or {}))
    case = replace(case, input_hash=asked, hash=hash_of(asked, verifier.name, verifier.text, *trees, judging))
    # The hashes are of the globs, and of line ends in CR alone, as they were written.
    if case.build_context:  # The hash is of all that a build may copy.
        case = replace(case, build_context=only_copied(case.build_context))
    return _with_patches(_with_globs_from_starter(_with_lf_scripts(case)), folder)


def _with_lf_scripts(case: CodingCase) -> CodingCase:
    """The case with CR line ends in its scripts made LF. To a shell such a script is one line, perhaps a comment."""
    return replace(
        case,
        verifier=replace(case.verifier, text=with_lf_if_cr(case.verifier.text)),
        hidden=_scripts_changed(case.hidden, with_lf_if_cr),
        helpers=_scripts_changed(case.helpers, with_lf_if_cr),
    )


def _with_globs_from_starter(case: CodingCase) -> CodingCase:
    paths = {*case.starter, *case.hidden}
    read = {glob: from_starter(glob, paths) for glob in (*(case.show or ()), *(case.protect or ()))}
    unmatched = [
        (key, glob)
        for key, globs, among in (("show", case.show, case.starter.keys()), ("protect", case.protect, paths))
        for glob in globs or ()
        if not matches_any(read[glob].removeprefix("!"), among)
    ]
    return replace(
        case,
        show=case.show and tuple(read[glob] for glob in case.show),
        protect=case.protect and tuple(read[glob] for glob in case.protect),
        unmatched_globs=tuple(unmatched),
    )


def _with_patches(case: CodingCase, folder: Folder) -> CodingCase:
    reader = OwnPatches(case.name, case.starter, folder.files)
    good, bad = _patch_names(folder, "known-good"), _patch_names(folder, "known-bad")
    names = [name for name in ("solution.patch", *good, *bad) if name in folder.files]
    patches = {name: reader.read(_lossless_text(folder, name)) for name in names}
    return replace(
        case,
        solution=patches["solution.patch"].text if "solution.patch" in patches else None,
        known_good={name: patches[name].text for name in good},
        known_bad={name: patches[name].text for name in bad},
        outside_starter={name: patch.outside for name, patch in patches.items() if patch.outside},
        only_named={name: patch.only_named for name, patch in patches.items() if patch.only_named},
    )


def applies_patch_itself(verifier: Verifier) -> bool:
    """Whether the script's code, comments and docstrings aside, names candidate.patch."""
    if "candidate.patch" not in verifier.text:
        return False
    quoted_or_comment = r"""(?s:\\.)|'[^'\n]*'|"(?:\\.|[^"\\\n])*"|(?P<comment>(?:^|(?<=[\s;]))#.*)"""
    if verifier.name == "check.py":
        docstring = r'''^[ \t]*r?(?P<mark>"""|\'\'\')(?s:.*?)(?P=mark)[ \t]*$'''
        quoted_or_comment = rf"""(?P<comment>#.*|{docstring})|'[^'\n]*'|"(?:\\.|[^"\\\n])*\""""
    text = with_lf_if_cr(verifier.text)
    code = re.sub(quoted_or_comment, lambda found: "" if found["comment"] else found[0], text, flags=re.M)
    return "candidate.patch" in code


def require_parts(folder: Folder) -> None:
    present = {path.split("/")[0] for path in (*folder.files, *folder.empty_folders)}

    def misnamed(*wanted: str) -> str:
        close = (name for name in sorted(present - set(PARTS)) if did_you_mean(name.lower(), wanted))
        return next((f" (is {name} misnamed?)" for name in close), "")

    where = shown(folder.root)
    if "prompt.md" not in folder.files:
        raise InputError(f"{where}: no prompt.md{misnamed('prompt.md')}; add one that tells the model what is wrong")
    if "starter" not in present or "starter" in folder.files:
        raise InputError(f"{where}: no starter/ folder{misnamed('starter')}; put the code that is to be fixed in it")
    if not folder.files.keys() & VERIFIERS:
        raise InputError(f"{where}: no verifier{misnamed(*VERIFIERS)}; add verify.sh or check.py")


def _prompt(folder: Folder) -> str:
    path = folder.root / "prompt.md"
    prompt = as_text(folder.files["prompt.md"].data, path)
    if not prompt.strip():
        raise InputError(f"{shown(path)}: it is empty; tell the model what is wrong")
    return prompt


def _origin(folder: Folder) -> str | None:
    """The text of origin.md, if any. Only people read it, so a stray byte is replaced and stops no run."""
    file = folder.files.get("origin.md", File(b""))
    return with_lf_if_cr(decode(file.data, "replace")).replace("\r\n", "\n").strip() or None


def _lossless_text(folder: Folder, name: str) -> str:
    """A file's text, with bytes that are not UTF-8 kept: scripts and patches may quote files of any encoding."""
    try:
        return decode(folder.files[name].data, "surrogateescape")
    except UnicodeDecodeError:
        raise InputError(f"{shown(folder.root / name)}: this is not text; save the file as UTF-8") from None


def _patch_names(folder: Folder, name: str) -> list[str]:
    return [f"{name}/{path}" for path in folder.under(name) if path.lower().endswith((".patch", ".diff"))]


def _runnable(tree: Tree) -> Tree:
    """The tree with no BOM or CRLF in its scripts. Either stops a shell script, and any script with a #! line."""
    return _scripts_changed(tree, lambda text: text.replace("\r\n", "\n"))


def _scripts_changed(tree: Tree, change: Callable[[str], str]) -> Tree:
    """The tree with `change` applied to each script, which loses its BOM too. Data is left as it is."""
    runnable = dict(tree)
    for path, file in tree.items():
        if file.binary:
            continue
        text = without_bom(text_of(file.data))
        if path.endswith((".sh", ".bash")) or text.startswith("#!"):
            runnable[path] = replace(file, data=bytes_of(change(text)))
    return runnable


def _empty_folders(folder: Folder) -> tuple[str, ...]:
    paths = (re.sub(r"^hidden/", "starter/", path) for path in folder.empty_folders)
    return tuple(
        sorted({path for path in paths if path.startswith("starter/") or path.split("/")[0] not in _NOT_HELPERS})
    )


def _build_context(folder: Folder, helpers: Tree, names_image: bool) -> Tree | None:
    if "Dockerfile" not in folder.files:
        return None
    if names_image:
        raise InputError(f'{shown(folder.root)}: it has both a Dockerfile and "image" in case.toml; keep one of them')
    recipe = as_text(folder.files["Dockerfile"].data, folder.root / "Dockerfile")
    context = {"Dockerfile": File(recipe.encode())}
    if not (_COPIES.search(recipe) or _MOUNTS_CONTEXT.search(_COMMENT_OR_BREAK.sub("", recipe))):
        return context  # Cases with the same recipe then share one image.
    return {**helpers, **{f"starter/{path}": file for path, file in folder.under("starter").items()}, **context}


def only_copied(context: Tree) -> Tree:
    """The files that the Dockerfile copies, so that cases which copy the same share an image. All, if it is unclear."""
    recipe = _COMMENT_OR_BREAK.sub("", text_of(context["Dockerfile"].data))
    sources = [word for words in _COPIED.findall(recipe) for word in words.split()[:-1]]
    tops = {posixpath.normpath(source).lstrip("/") for source in sources}
    is_unclear = any(top in ("", ".") or re.search(r"""[$"'<*?\[\\]""", top) for top in tops)
    if is_unclear or _MOUNTS_CONTEXT.search(recipe) or any(file.link for file in _among(context, tops).values()):
        return context
    return _among(context, {"Dockerfile", *tops})


def _among(tree: Tree, tops: set[str]) -> Tree:
    return {path: file for path, file in tree.items() if not tops.isdisjoint([path, *folders_of(path)])}
