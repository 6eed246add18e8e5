"""Whether the cases may be sent to a model: finished, small enough, and with no secret."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace

from runner.bundled import code_digest
from runner.cache import Cache
from runner.cases.case import Case, CodingCase
from runner.cases.hashing import hash_of
from runner.cases.index import signature_of
from runner.cases.placeholders import require_finished
from runner.cases.prompt import check_size
from runner.cases.secrets import FoundSecret, SecretPolicy, require_none, sent_secrets
from runner.cases.secrets.files import is_secret_file
from runner.cases.secrets.locate import secrets_in_folder
from runner.cases.setup import setup_files
from runner.runs.options import RunOptions
from runner.solvers.agent_model import split_name
from runner.solvers.agent_settings import known_agents
from runner.text import decode
from runner.tree import File
from runner.workspace import Workspace


def check_prompts(cases: Sequence[Case], workspace: Workspace, options: RunOptions, models: Iterable[str] = ()) -> None:
    """Raises InputError for a prompt that must not be sent to these models, by the names that rows give them.

    Searching a large case for secrets takes longer than judging it, so those that are clean are remembered.
    """
    agents = {split_name(name, workspace)[1] for name in models} or {None}
    alone, in_agent = None in agents, agents != {None}
    policy = None if options.allow_secrets else SecretPolicy.of(workspace)
    clean = Cache(workspace.root, "sendable")
    secrets: list[FoundSecret] = []
    for case in cases:
        require_finished(case)
        key = _key(case, policy, alone, in_agent)
        if key and clean.get(key, bool):
            continue
        if alone or not isinstance(case, CodingCase):
            check_size(case)
        sent = _as_an_agent_reads(case) if in_agent and isinstance(case, CodingCase) else case
        found = list(sent_secrets(sent, policy)) if policy else []
        if key and not found:
            clean.put(key, True)
        secrets += found
    if policy and in_agent:
        secrets += _in_agents_files(agents, workspace, policy)
    require_none(secrets)


def _in_agents_files(names: Container[str | None], workspace: Workspace, policy: SecretPolicy) -> Iterator[FoundSecret]:
    for name, agent in known_agents(workspace).items():
        if name in names and agent.folder:
            files = {path: _decoded(path, file) for path, file in agent.read_files().items()}
            yield from secrets_in_folder(agent.folder, files, policy)


def _key(case: Case, policy: SecretPolicy | None, *terms: object) -> str | None:
    """A cache key of all that decides what is sent and what is a secret. None if the case is not to be remembered."""
    if not (isinstance(case, CodingCase) and (files := signature_of(case))):
        return None
    return hash_of(files, case.prompt, case.show, case.verifier.text, policy and policy.terms, terms, code_digest())


def _as_an_agent_reads(case: CodingCase) -> CodingCase:
    """The case with all that an agent can read, and so send, as its starter: the set-up and the build context too."""
    others = {**(case.build_context or {}), **setup_files(case)}
    beside = {f"../{path}": file for path, file in others.items() if not path.startswith("starter/")}
    files = {path: _decoded(path, file) for path, file in {**case.starter, **beside}.items()}
    return replace(case, show=None, starter=files)


def _decoded(path: str, file: File) -> File:
    """A binary file, such as a key store or UTF-16, decoded as text. No prompt shows one, but an agent can read it."""
    if not file.binary:
        return file
    text = decode(file.data, "replace")
    if is_secret_file(path):
        text = text.replace("\0", " ")
    return replace(file, data=text.encode())
