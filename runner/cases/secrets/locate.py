"""Where in a case its secrets are: in what is sent, or in what is only kept."""

import hashlib
import json
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from runner.cases.case import Case, CodingCase
from runner.cases.folder import Folder
from runner.cases.prompt import messages_for, shown_files
from runner.cases.secrets.files import is_secret_file
from runner.cases.secrets.policy import SecretPolicy
from runner.cases.secrets.scan import SECRET_FILE, Secret, secrets_in
from runner.errors import InputError
from runner.text import counted, decode, lossy_text, read_bytes, shown, with_lf_if_cr
from runner.tree import File, Tree


@dataclass(frozen=True)
class FoundSecret:
    place: str
    """A file and a line, with any secret in the file's name masked."""
    secret: Secret

    def __str__(self) -> str:
        glimpse = f" ({self.secret.glimpse})" if self.secret.glimpse else ""
        return f"{self.place}: this seems to hold a secret: {self.secret.kind}{glimpse}"

    @property
    def mend(self) -> str:
        return f'take it out, or if it is harmless add "{self.secret.id}" to `allow` under [secrets] in scar.toml'


def require_none(secrets: Sequence[FoundSecret]) -> None:
    """Raises InputError for what `sent_secrets` has found."""
    if secrets:
        first, *more = secrets
        others = f" ({counted(len(more), 'other')} too; `scar check --static` lists them)" if more else ""
        raise InputError(f"{first}, so nothing was sent; {first.mend}, or pass --allow-secrets{others}")


def sent_secrets(case: Case, policy: SecretPolicy) -> Iterator[FoundSecret]:
    if not isinstance(case, CodingCase):
        for number, message in enumerate(messages_for(case), 1):
            for secret in secrets_in("\n".join(_texts(message)), policy):
                if not policy.allows_file(case.path.as_posix()):
                    yield FoundSecret(f"{shown(case.path)}: {case.name}, message {number}", secret)
        return
    yield from _in_text(case.path, "prompt.md", case.prompt, policy)
    yield from _in_names(case.path, [f"starter/{path}" for path in case.starter], policy)
    for path, file in _sent_files(case).items():
        yield from _in_case_file(case.path, path, file, policy)


def secrets_in_folder(folder: Path, files: Tree, policy: SecretPolicy) -> Iterator[FoundSecret]:
    yield from _in_names(folder, sorted(files), policy)
    for path, file in sorted(files.items()):
        yield from _in_case_file(folder, path, file, policy)


def kept_secrets(case: Case, policy: SecretPolicy) -> Iterator[FoundSecret]:
    """The secrets in the files that no model sees, but that everyone with the suite's repository does."""
    if not isinstance(case, CodingCase):
        yield from _beside_the_messages(case, policy)
        return
    files, sent = Folder.read(case.path).files, {"prompt.md", *_sent_files(case)}
    yield from _in_names(case.path, sorted(path for path in files if not path.startswith("starter/")), policy)
    for path in sorted(files.keys() - sent):
        yield from _in_case_file(case.path, path, files[path], policy)


def _beside_the_messages(case: Case, policy: SecretPolicy) -> Iterator[FoundSecret]:
    """The secrets in a contract case's fixture or ledger line, less those that are sent in its messages."""
    names = {json.dumps(case.name, ensure_ascii=escaped) for escaped in (True, False)}
    sent = {found.secret.id for found in sent_secrets(case, policy)}
    for found, line in _in_file(case.path, case.path.stat().st_mtime_ns, policy):
        is_its_own = case.path.suffix.lower() != ".jsonl" or any(name in line for name in names)
        if is_its_own and found.secret.id not in sent:
            yield found


@lru_cache(maxsize=4)
def _in_file(path: Path, version: int, policy: SecretPolicy) -> list[tuple[FoundSecret, str]]:
    """The secrets in a file, each with its line. A ledger may hold thousands of cases, and is read once for all."""
    text = with_lf_if_cr(decode(read_bytes(path), "replace"))
    lines = text.split("\n")
    return [(each, lines[each.secret.line - 1]) for each in _in_text(path.parent, path.name, text, policy)]


def _sent_files(case: CodingCase) -> dict[str, File]:
    links = {path: file for path, file in case.starter.items() if file.link}
    return {f"starter/{path}": file for path, file in {**shown_files(case), **links}.items()}


def _text(file: File) -> str:
    if not file.binary:
        return lossy_text(file.data)
    return decode(file.data, "replace") if file.data.startswith((b"\xff\xfe", b"\xfe\xff")) else ""


def _texts(value: object) -> Iterable[str]:
    """Every string in a message, however deep: its content may be a list of parts, and tool calls have texts too."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, list | tuple):
        return [text for item in value for text in _texts(item)]
    if hasattr(value, "items"):
        texts: list[str] = []
        for key, item in value.items():
            if isinstance(item, str):
                texts.append(f'{json.dumps(key)}: "{item}"')
            else:
                texts += _texts(item)
        return texts
    return []


def _in_case_file(folder: Path, path: str, file: File, policy: SecretPolicy) -> Iterator[FoundSecret]:
    """The secrets in one of a case's files. A clean file is searched only once, since cases often share files."""
    if is_secret_file(path) and not file.link:
        yield from _as_a_whole(folder, path, file, policy)
    clean, digest = _clean_under(policy), hashlib.sha256(file.data).digest()
    if digest in clean:
        return
    if secrets_in(with_lf_if_cr(text := _text(file)), policy):
        yield from _in_text(folder, path, text, policy)
    else:
        clean.add(digest)


def _as_a_whole(folder: Path, path: str, file: File, policy: SecretPolicy) -> Iterator[FoundSecret]:
    """Reports a whole file as one secret. Its id is that of the text, so allowing it allows no password added later."""
    text = decode(file.data, "replace").replace("\r\n", "\n").strip()
    secret = Secret(SECRET_FILE, text, start=0, line=1)
    is_allowed = secret.id in policy.allow or policy.allows_file(posixpath.normpath(f"{folder.as_posix()}/{path}"))
    if text and not is_allowed:
        yield FoundSecret(shown(folder / _masked(path, policy)), secret)


@lru_cache(maxsize=1)
def _clean_under(policy: SecretPolicy) -> set[bytes]:
    return set()


def _in_text(folder: Path, path: str, text: str, policy: SecretPolicy) -> Iterator[FoundSecret]:
    secrets = secrets_in(with_lf_if_cr(text), policy)
    if secrets and not policy.allows_file(posixpath.normpath(f"{folder.as_posix()}/{path}")):
        place = shown(folder / _masked(path, policy))
        yield from (FoundSecret(f"{place}:{secret.line}", secret) for secret in secrets)


def _in_names(folder: Path, paths: list[str], policy: SecretPolicy) -> Iterator[FoundSecret]:
    names = "\n".join(path.removeprefix("starter/").replace("\n", " ") for path in paths)
    for secret in secrets_in(names, policy):
        path = paths[secret.line - 1]
        if not policy.allows_file(f"{folder.as_posix()}/{path}"):
            yield FoundSecret(f"{shown(folder / _masked(path, policy))} (its name)", secret)


def _masked(path: str, policy: SecretPolicy) -> str:
    for secret in secrets_in(path, policy):
        path = path.replace(secret.value, secret.glimpse)
    return path
