"""What all agents have in common: a sandbox with the starter and nothing that judges it, and a diff at the end."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

from runner.cases.case import CodingCase
from runner.cases.prompt import protection_of
from runner.cases.setup import setup_files
from runner.errors import Cancelled, Fault, ModelFault, SandboxFault
from runner.failures import Reason
from runner.models.model import Reply
from runner.results.row import Row
from runner.results.trajectory import AgentEnd
from runner.sandbox.sandbox import Job, Sandbox
from runner.sandbox.session import Session, open_session
from runner.solvers.agent_model import AgentModel
from runner.solvers.feedback import what_went_wrong
from runner.solvers.sent import Sent
from runner.solvers.slips import VOID
from runner.solvers.snapshot import Snapshot, TreeTooLarge, as_diff, snapshot_of
from runner.solvers.solver import Task, UnfinishedWork
from runner.solvers.steps import AgentLimits, Steps
from runner.text import lossy_bytes
from runner.tree import Tree, overlay, with_changes
from runner.verify.job import spec_of
from runner.verify.setup import setup_fault

_WAITING_SECONDS = 6 * 3600
"""How much longer than the agent's own time its sandbox may live, for waits that the agent is not charged with."""
_STOPPED = "the run stopped before the agent had ended"
_SET_UP = "bash /case/setup.sh >/tmp/setup.log 2>&1"
_MAKE_REPOSITORY = """(test ! -e .git && git -c init.defaultBranch=main init && git config user.name scar &&
git config user.email scar@localhost && git config gc.auto 0 && git add -A &&
GIT_AUTHOR_DATE='946684800 +0000' GIT_COMMITTER_DATE='946684800 +0000' git commit --allow-empty -m starter
) >/dev/null 2>&1"""
"""Where the image has git. The date is fixed, so that the commit has the same id when an attempt is resumed."""
_GIT_SECONDS = 120
_WHERE = """\
The project is in the current folder, /case/starter. Make the change there, by editing its files. There is no network.
What you leave in that folder is then tested on a fresh copy of this machine, so nothing outside it counts."""


def agent_prompt(case: CodingCase, failed: tuple[Row, ...] = ()) -> str:
    """An agent's prompt for the case, with any failed tries. It shows no file, since an agent reads them itself."""
    parts = [case.prompt.strip(), "# Where you work", _WHERE, protection_of(case).notice()]
    for row in failed:
        change = f"````diff\n{row.patch}````" if row.patch else ""
        parts += ["# An earlier try, which has been undone", change, what_went_wrong(case, row)]
    return lossy_bytes("\n\n".join(filter(None, parts))).decode()


@dataclass(frozen=True)
class Assignment:
    """One try, as an agent's own code gets it."""

    task: Task
    case: CodingCase
    prompt: str
    steps: Steps
    starter: Tree
    """The case's, with the agent's files over it."""


@dataclass(frozen=True)
class Agent(ABC):
    model: AgentModel
    limits: AgentLimits

    def solve(self, task: Task) -> Reply:
        case = task.case
        assert isinstance(case, CodingCase) and task.sandbox is not None
        prompt = agent_prompt(case, task.failed)
        sent = Sent(self.model.files, case.starter, getattr(self.model.model, "destination", None))
        steps = Steps(task, task.trajectory((prompt, self.model.asked_with)), self.limits, sent)
        assignment = Assignment(task, case, prompt, steps, overlay(case.starter, self.model.files))
        try:
            reply = self._work_to_a_diff(assignment, task.sandbox)
        except (ModelFault, SandboxFault, Cancelled) as cause:
            if not steps.replies:
                raise
            fault = cause if isinstance(cause, Fault) else Fault(": ".join([_STOPPED, *cause.args]))
            raise UnfinishedWork(fault, self._reply_of(steps, "")) from cause
        task.store(reply)
        return reply

    def _work_to_a_diff(self, assignment: Assignment, sandbox: Sandbox) -> Reply:
        case, steps = replace(assignment.case, starter=assignment.starter), assignment.steps
        job, starter = self.job_for(assignment), assignment.case.starter
        with open_session(sandbox, job) as session:
            set_up = _set_up(session, case, job)
            session.run(_MAKE_REPOSITORY, _GIT_SECONDS)
            end = self.work(assignment, session)
            agent_ms = round(1000 * steps.seconds_used)
            try:
                left = _agents_own(session, case, job, set_up)
            except TreeTooLarge:
                left, end = Snapshot(case.starter), replace(end, limit=Reason.TOO_LARGE)
        steps.record(end)
        diff, left_out = as_diff(self._without_its_files(left, starter, case.starter), starter)
        if not diff and (fault := self.excuse(end, steps)):
            raise fault
        return replace(self._reply_of(steps, diff), agent_ms=agent_ms, agent_limit=end.limit, left_out=left_out)

    def _without_its_files(self, left: Snapshot, starter: Tree, with_files: Tree) -> Snapshot:
        """The tree with the starter's own files back where the agent's had taken their places."""
        covered = {path: file for path, file in starter.items() if path in self.model.files or path not in with_files}
        return replace(left, tree=overlay(with_changes(left.tree, dict.fromkeys(self.model.files)), covered))

    def excuse(self, end: AgentEnd, steps: Steps) -> Fault | None:
        """What it was that kept the agent from changing anything, unless it was the model."""
        if steps.slip in VOID and not (end.limit and any(reply.calls for reply in steps.replies)):
            cause = f"{self.model.model.name} ended on turns with no words and no call that its server could read"
            return ModelFault(f"{cause}; see the server's log", log=end.log)
        return None

    def _reply_of(self, steps: Steps, diff: str) -> Reply:
        reply = steps.summed(diff)
        settings = {**reply.settings, "max_steps": self.limits.steps, "agent_timeout": self.limits.seconds}
        about_the_agent = {"agent_hash": self.model.agent_hash, "agent_version": steps.agent_version}
        settings |= {name: value for name, value in about_the_agent.items() if value}
        return replace(reply, settings=settings, agent=self.model.agent.name)

    def job_for(self, assignment: Assignment) -> Job:
        """The agent's job. It has no verifier, helper, hidden file or solution, and no network even if the case may."""
        case = assignment.case
        return Job(
            command=(),
            spec=replace(spec_of(case), network=False),
            fixed=setup_files(case),
            starter=assignment.starter,
            empty_folders=tuple(folder for folder in case.empty_folders if folder.startswith("starter/")),
            timeout=self.limits.seconds + _WAITING_SECONDS,
        )

    @abstractmethod
    def work(self, assignment: Assignment, session: Session) -> AgentEnd:
        """Lets the agent work in the session, until it ends or meets a limit."""


def _set_up(session: Session, case: CodingCase, job: Job) -> Snapshot:
    """Runs the case's setup.sh, if it has one, and gives the tree that the agent starts from."""
    if not setup_files(case):
        return Snapshot(case.starter)
    result = session.run(_SET_UP, case.timeout)
    if result.exit_code != 0:
        raise setup_fault(case, result.exit_code, session.run("cat /tmp/setup.log", case.timeout).output)
    try:
        return snapshot_of(session, case.starter, job.spec.memory, final=False)
    except TreeTooLarge:
        raise setup_fault(case, 1, "it leaves too much in starter/; keep its data under /tmp") from None


def _agents_own(session: Session, case: CodingCase, job: Job, set_up: Snapshot) -> Snapshot:
    """A snapshot of the agent's own changes. The set-up's are left out, since it runs again before the verifier."""
    left = snapshot_of(session, case.starter, job.spec.memory, ignoring={*set_up.tree, *set_up.dropped})
    untouched = {path: file for path, file in case.starter.items() if left.tree.get(path) == set_up.tree.get(path)}
    return Snapshot({**left.tree, **untouched}, left.dropped - set_up.dropped)
