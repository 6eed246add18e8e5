"""A case's trees: the project as its developers had it, less secrets and large assets."""

import posixpath
import re
from dataclasses import replace

from runner import limits
from runner.authoring.draft import Draft
from runner.authoring.fix import Fix, listed
from runner.authoring.roles import FileRole, role_of
from runner.cases.secrets import SecretPolicy
from runner.cases.secrets.files import is_secret_file
from runner.cases.secrets.scrub import Scrubber
from runner.errors import InputError
from runner.languages.sources import is_source
from runner.text import counted, text_of
from runner.tree import File, Tree, differing

_LFS_POINTER = b"version https://git-lfs"
_LARGEST_ASSET = 512 * limits.KIB
_INSTALLED = re.compile(r"(?:^|/)node_modules/|^target/")


def with_files(draft: Draft, fix: Fix, included: set[str], policy: SecretPolicy) -> Draft:
    """Adds the starter, the solved tree and the hidden files. Raises InputError if they are more than a case holds."""
    paths = {*fix.before, *fix.source}
    secret = {path for path in paths | fix.given | fix.tests if is_secret_file(path) and not policy.allows_file(path)}
    # A test that the commit deletes or moves may hold the fault to be right.
    deleted = {path for path in paths - fix.source if role_of(path) is FileRole.TEST and path not in fix.after}
    large = _too_large(fix, paths - secret - deleted, {*fix.source, *included})
    starter, stray = _without_stray_links(fix.before.only(paths - secret - deleted - large))
    kept = {path: file for path, file in starter.items() if path not in fix.source}
    solved, _ = _without_stray_links({**kept, **fix.after.only(fix.source)})
    hidden, _ = _without_stray_links(fix.after.only((fix.tests | fix.given) - secret))
    remarks = (
        ("Left out, as files for secrets", sorted(secret)),
        ("Left out, as large or installed (see --include)", sorted(large)),
        ("Left out, as links that lead out of the starter", stray),
        ("Left out, as submodules", fix.before.submodules),
        ("Only Git LFS pointers", [path for path, file in starter.items() if file.data.startswith(_LFS_POINTER)]),
        (
            "Put in hidden/, since a model cannot write binary files",
            [p for p in fix.given & {*hidden} if hidden[p].binary],
        ),
    )
    notes = (f"{what}: {listed(which)}." for what, which in remarks if which)
    return replace(draft, starter=starter, solved=solved, hidden=hidden).noting(*notes)


def _too_large(fix: Fix, paths: set[str], wanted: set[str]) -> set[str]:
    """The large assets. If the rest is still too much, then docs and examples too, the largest first."""

    def is_asset(path: str) -> bool:
        is_large = fix.before.size([path]) > _LARGEST_ASSET and role_of(path) is not FileRole.TEST
        return bool(_INSTALLED.search(path)) or (is_large and not _is_code(path, fix))

    def is_spare(path: str) -> bool:
        return role_of(path) in (FileRole.PROSE, FileRole.EXAMPLE) or fix.before.size([path]) > _LARGEST_ASSET

    left_out = set(filter(is_asset, paths - wanted))
    room = 0.9 * limits.CASE_BYTES - fix.after.size(fix.tests | fix.given | fix.source)
    size, count = fix.before.size(paths - left_out), len(paths - left_out)
    spare = sorted(filter(is_spare, paths - left_out - wanted), key=lambda path: (fix.before.size([path]), path))
    while size > room or count > 0.9 * limits.CASE_FILES:
        if not spare:
            raise InputError(
                f"commit {fix.commit.short} needs {counted(count, 'file')} and {limits.size(size)}, and a case holds "
                f"{limits.CASE_FILES:,} and {limits.size(limits.CASE_BYTES)}; write it by hand, with `scar new NAME`"
            )
        left_out.add(spare[-1])
        size, count = size - fix.before.size([spare.pop()]), count - 1
    return left_out


def _is_code(path: str, fix: Fix) -> bool:
    role = role_of(path)
    return role is FileRole.BUILD or (role is FileRole.SOURCE and is_source(path, fix.before[path]))


def _without_stray_links(tree: Tree) -> tuple[dict[str, File], list[str]]:
    def stays(path: str, depth: int = 0) -> bool:
        """Step by step, since `..` after a link is not where the text says."""
        place = posixpath.dirname(path)
        parts = text_of(tree[path].data).split("/")
        for at, part in enumerate(parts):
            place = posixpath.normpath(posixpath.join(place, part))
            if place.partition("/")[0] == ".." or not parts[0] or "\0" in part:
                return False
            if place in tree and tree[place].link and (parts[at + 1 :] or depth > 8 or not stays(place, depth + 1)):
                return False
        return True

    stray = sorted(path for path, file in tree.items() if file.link and not stays(path))
    return {path: file for path, file in tree.items() if path not in stray}, stray


def scrubbed(draft: Draft, fix: Fix, scrubber: Scrubber) -> Draft:
    """Replaces the secrets. A test keeps its own sample tokens in hidden/, which no model sees."""
    copied = draft.image.files if draft.image else {}
    fixed = {path: draft.solved[path] for path in differing(draft.starter, draft.solved) & draft.solved.keys()}
    for tree in (draft.starter, fixed, draft.hidden, draft.metadata, copied):
        scrubber.learn_tree(tree)
    scrubber.learn("--test", draft.command or "")
    scrubber.learn("Dockerfile", draft.own_dockerfile or "")
    for commit in (fix.commit, fix.time_of_the_starter, *fix.related):
        scrubber.learn("the commit's message", commit.message)
    # What a .env holds may stand bare in the code.
    for path in filter(is_secret_file, fix.before):
        scrubber.learn(path, fix.before.text(path) if fix.before.size([path]) < limits.MIB else "", report=False)
    samples = scrubber.samples(lambda place: role_of(place) is FileRole.TEST)
    tests = [path for path in scrubber.places & draft.starter.keys() if role_of(path) is FileRole.TEST]
    with_samples = {p: draft.starter[p] for p in tests if any(it in text_of(draft.starter[p].data) for it in samples)}
    notes = list(map(scrubber.text, draft.notes))
    if places := sorted({scrubber.path(place) for place in scrubber.places}):
        harmless = "If one is harmless, see `allow` under [secrets]."
        notes.append(f"Replaced what seemed to be secrets in: {listed(places)}. {harmless}")
    image = draft.image
    if image:
        image = replace(image, steps=tuple(map(scrubber.text, image.steps)), files=scrubber.tree(copied))
    return replace(
        draft,
        starter=scrubber.tree(draft.starter),
        solved=scrubber.tree(draft.solved),
        hidden=scrubber.tree({**with_samples, **draft.hidden}, keep=samples),
        metadata=scrubber.tree(draft.metadata),
        image=image,
        own_dockerfile=draft.own_dockerfile and scrubber.text(draft.own_dockerfile),
        command=draft.command and scrubber.text(draft.command),
        show=draft.show and tuple(map(scrubber.path, draft.show)),
        before_tests=tuple(map(scrubber.text, draft.before_tests)),
        roots=tuple(map(scrubber.text, draft.roots)),
        notes=tuple(notes),
    )
