"""The Docker sandbox: a fresh container for each job."""

import posixpath
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace

from docker import APIClient

from runner.errors import SandboxFault
from runner.limiter import Limiter
from runner.sandbox import layout
from runner.sandbox.docker.attachment import Attachment
from runner.sandbox.docker.clients import Clients
from runner.sandbox.docker.connection import ContainerConnection
from runner.sandbox.docker.container import Container, Lost
from runner.sandbox.docker.engine import ENGINE_ERRORS, PODMAN, connect, product
from runner.sandbox.docker.images import ensure_image, ensure_layer
from runner.sandbox.docker.memory import had_a_memory_kill, memory_is_full
from runner.sandbox.docker.settings import RUN_LABEL, Template, cgroup_folder, container_settings, missing_limits
from runner.sandbox.docker.warm_pool import WarmPool
from runner.sandbox.notices import Say, once
from runner.sandbox.sandbox import Build, Connection, Job, Outcome, Spec
from runner.text import counted, one_line

_WARM = 32
_MOST_CALLS = 8
"""Starts or removals at once. An ssh server begins to turn connections away at ten."""
_ENDING_SECONDS = 2
_SWEEP_SECONDS = 30


class DockerSandbox:
    name = "docker"

    def __init__(self, client: APIClient, *, run: str, slots: int | None, say: Say) -> None:
        self._run = run
        self._say = say
        self._warn = once(say)
        self._clients = Clients(client)
        self._templates: dict[Spec, Template | SandboxFault] = {}
        self._tried: set[str | Build] = set()
        self._preparing = threading.Lock()
        self._closing = threading.Lock()
        with self._clients.lent() as engine:
            self._facts = engine.info()
            self._product = product(engine.version())
        if self._facts.get("OSType") == "windows":
            raise SandboxFault("this Docker engine runs Windows containers; switch it to Linux containers", fatal=True)
        for limit in missing_limits(self._facts):
            say(f"warning: this {self._product} engine cannot limit a container's {limit}")
        self.slots = slots or int(self._facts["NCPU"])
        self.capacity = 3 * self.slots
        self._calls = min(self.capacity, _MOST_CALLS)
        self._admitted = Limiter(self.capacity)
        self._running = Limiter(self.slots)
        self._pool = WarmPool(self._start, Container.dismiss, size=max(_WARM, self.capacity), starters=self._calls)
        if left := self._sweep(self._remove):
            say(f"removed {counted(left, 'container')} that this run left behind")

    def prepare(self, spec: Spec) -> None:
        template = self._template(spec)
        if spec.image is None or spec.image in self._tried:
            return
        # An image may lack what the supervisor needs, and it is better to learn that before a model is paid.
        try:
            self.run(Job(("true",), Spec(spec.image)))
        except SandboxFault as fault:
            if fault.fatal:
                raise
            raise SandboxFault(
                f"image {template.image.name} cannot be used: {fault}; it needs sh, tar, coreutils, and setpriv or su"
            ) from None
        self._tried.add(spec.image)

    def fingerprint(self, spec: Spec) -> str:
        return self._template(spec).image.id

    def expect(self, spec: Spec) -> None:
        self._pool.expect(spec)

    def run(self, job: Job) -> Outcome:
        with self._admitted.slot():
            label = self._template(job.spec).image.label
            archive = layout.pack(layout.entries(job), sticky=job.adds_files)
            try:
                try:
                    outcome = self._run_in(self._pool.take(job.spec), job, archive)
                except Lost:
                    # It died while it waited, and the command has not run.
                    outcome = self._run_in(self._pool.take(job.spec, fresh=True), job, archive)
            except Lost as lost:
                raise self._fault(lost) from None
            return replace(outcome, sandbox=self._product.lower(), image=label)

    def connect(self, job: Job) -> Connection:
        self._admitted.check()
        archive = layout.pack(layout.entries(job), sticky=job.adds_files)
        try:
            container = self._pool.take(job.spec, fresh=True)
        except Lost as lost:
            raise self._fault(lost) from None
        with ExitStack() as undo:
            connection = ContainerConnection(container, self._fault, lambda: self._remove(container.id))
            undo.callback(connection.close)
            try:
                container.connect(job, archive)
            except Lost as lost:
                raise self._fault(lost) from None
            undo.pop_all()
        return connection

    def close(self) -> None:
        with self._closing:
            if self._admitted.is_shut:
                return
            self._admitted.shut()
            self._running.shut()
            self._pool.close()
            self._admitted.wait_until_empty(5)
            # Containers on an engine that we cannot reach end by themselves, as their stdin has closed.
            with suppress(SandboxFault):
                self._sweep(self._let_end)
            self._clients.close()

    def _run_in(self, container: Container, job: Job, archive: list[bytes]) -> Outcome:
        """Runs the job in this container, and then dismisses it. Raises Lost only if the command has not run."""
        try:
            with self._running.slot():
                return container.run(job, archive, lambda: self._ask(memory_is_full, container))
        except Lost as lost:
            if not container.started:
                raise
            if self._ask(had_a_memory_kill, container):
                return container.killed_for_memory()
            raise self._fault(lost) from None
        finally:
            container.dismiss()
            if not (container.finished or self._admitted.is_shut):
                self._remove(container.id)

    def _ask(self, question: Callable[[APIClient, str], bool], container: Container) -> bool:
        with self._clients.lent() as engine:
            return question(engine, container.id)

    def _start(self, spec: Spec) -> Container:
        settings = container_settings(
            spec, self._template(spec), self._facts, run=self._run, podman=self._product == PODMAN
        )
        with ExitStack() as undo:
            with self._clients.lent() as engine:
                made = engine.create_container_from_config(settings)  # type: ignore[no-untyped-call]
            undo.callback(self._remove, made["Id"])
            for warning in made.get("Warnings") or ():
                self._warn(f"warning: {self._product} says: {one_line(warning)}")
            self._admitted.check()
            container = Container(made["Id"], Attachment(self._clients, made["Id"]), self._admitted.check)
            undo.callback(container.dismiss)
            with self._clients.lent() as engine:
                # Warming up is free only while no job wants the CPUs.
                container.boot(engine, warm_up=not self._admitted.in_use, cgroup=cgroup_folder(self._facts))
            undo.pop_all()
        return container

    def _template(self, spec: Spec) -> Template:
        image = Spec(spec.image, layer=spec.layer)
        if image not in self._templates:
            with self._preparing:
                if image not in self._templates:
                    self._templates[image] = self._fetch(image)
        found = self._templates[image]
        if isinstance(found, SandboxFault):
            raise SandboxFault(str(found), fatal=found.fatal)
        return found

    def _fetch(self, wanted: Spec) -> Template | SandboxFault:
        """Builds or pulls the spec's image. A fault is returned to be kept, so a broken build is tried only once."""
        try:
            with self._clients.lent() as engine:
                image = ensure_image(engine, wanted.image, self._say)
                if wanted.layer:
                    image = ensure_layer(engine, image, wanted.layer, self._say)
                config = engine.inspect_image(image.id).get("Config") or {}  # type: ignore[no-untyped-call]
        except SandboxFault as fault:
            return fault
        return Template(image, tuple(posixpath.join("/", volume) for volume in config.get("Volumes") or ()))

    def _fault(self, lost: Lost) -> SandboxFault:
        """The fault for a lost container. Raises a fatal fault instead if it is the engine that has gone."""
        self._admitted.check()
        with self._clients.lent() as engine:
            engine.ping()
        return SandboxFault(str(lost))

    def _sweep(self, remove: Callable[[str], None]) -> int:
        """Removes this run's containers and waits until they are gone. Returns how many there were."""
        found = left = self._containers()
        with ThreadPoolExecutor(self._calls) as threads:
            list(threads.map(remove, found))
        deadline = time.monotonic() + _SWEEP_SECONDS
        while left and (left := self._containers()):
            if time.monotonic() > deadline:
                self._say(
                    f"warning: {self._product} has not yet removed {counted(len(left), 'container')} of run {self._run}"
                )
                break
            time.sleep(0.02)
        return len(found)

    def _containers(self) -> list[str]:
        with self._clients.lent() as engine:
            found = engine.containers(all=True, quiet=True, filters={"label": f"{RUN_LABEL}={self._run}"})
        return [each["Id"] for each in found]

    def _let_end(self, id: str) -> None:
        """Waits for a dismissed container to go by itself, which costs the engine less, or else removes it."""
        try:
            with self._clients.lent() as engine:
                engine.wait(id, timeout=_ENDING_SECONDS, condition="removed")
        except SandboxFault:
            self._remove(id)

    def _remove(self, id: str) -> None:
        # It may be gone already, or on its way. If the engine has gone, the next call will tell.
        with suppress(SandboxFault), self._clients.lent() as engine:
            engine.remove_container(id, force=True, v=True)


def remove_containers(runs: Iterable[str]) -> None:
    """Removes what dead processes left under these ids, as far as the engine will."""
    with suppress(SandboxFault, *ENGINE_ERRORS), connect() as engine:
        for run in runs:
            for each in engine.containers(all=True, quiet=True, filters={"label": f"{RUN_LABEL}={run}"}):
                with suppress(*ENGINE_ERRORS):
                    engine.remove_container(each["Id"], force=True, v=True)
