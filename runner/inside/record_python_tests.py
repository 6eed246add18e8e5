"""Appends the result of each pytest or unittest test to a file, which runner/languages/records.py reads.

It also keeps both runners from collecting a file that the patch adds, such as a script that showed the bug.

This runs at the start of every Python in the sandbox, 3.6 or later. It imports nothing that is not built in, prints
nothing, raises nothing, and is never on the stack while a test runs.
"""

import sys
from posix import O_APPEND, O_CREAT, O_WRONLY, close, getpid, write
from posix import open as open_descriptor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

RECORDS = "/run/lock/.scar-python-tests"
EXITS = "/run/lock/.scar-exits"
STARTER = "/case/starter/"
MOST_PASSED_SUBTESTS = 100
"""Of one test. A loop may make millions."""


def append(path: str, *fields: str) -> None:
    line = "\t".join(field[:500].replace("\t", "\\t").replace("\n", "\\n") for field in fields)
    descriptor = open_descriptor(path, O_WRONLY | O_APPEND | O_CREAT, 0o666)
    try:
        write(descriptor, (line + "\n").encode("utf-8", "replace"))
    finally:
        close(descriptor)


def record(event: str, file: str = "", name: str = "", member: str = "") -> None:
    append(RECORDS, str(getpid()), event, file, name, member)


def added_by_patch() -> "list[str]":
    try:
        with open("/case/.scar/added", "rb") as file:
            return file.read().decode("utf-8", "surrogateescape").split("\0")
    except OSError:
        return []


def is_among(paths: "list[str]", file: str) -> bool:
    """Whether the file is one of `paths`, which are from the starter's top. The verifier may be working on a copy."""
    if file.startswith(STARTER):
        return file[len(STARTER) :] in paths
    return any(file.endswith("/" + path) for path in paths)


def record_undemanded() -> None:
    """Records a skipped test, which shows that the runner did its work and holds no patch to anything."""
    record("skipped", name="(checks that are not tests)")


def quietly(function: "Callable[..., None]", *args: object) -> None:
    try:  # noqa: SIM105 (contextlib is not loaded)
        function(*args)
    except Exception:
        pass


def observe(owner: type, method: str, observer: "Callable[..., None]") -> None:
    """Call `observer` with the same positional arguments after each call of the method."""
    original = getattr(owner, method)

    def observed(*args: object, **named: object) -> object:
        value = original(*args, **named)
        quietly(observer, *args)
        return value

    observed.__name__, observed.__doc__ = original.__name__, original.__doc__
    vars(observed)["__wrapped__"] = original
    setattr(owner, method, observed)


def inside_a_pytest_test() -> bool:
    """Whether a pytest test is under way. Tests that it runs, as under pytester, are its data and may have to fail."""
    environment = sys.modules["os"].environ
    # A run of pytester's unsets the first variable as it ends.
    return "PYTEST_CURRENT_TEST" in environment or "/pytest-of-" in environment.get("PYTEST_DEBUG_TEMPROOT", "")


class PytestRecorder:
    """A plugin for one run of pytest."""

    def __init__(self) -> None:
        self.root = ""
        self.is_worker = False
        self.statuses: dict[str, str] = {}
        self.passed_subtests: dict[str, int] = {}
        self.added = [path for path in added_by_patch() if not path.endswith("__init__.py")]

    def pytest_sessionstart(self, session: "Any") -> None:
        quietly(self.start, session.config)

    def pytest_make_collect_report(self, collector: "Any") -> "Any":
        if self.added and is_among(self.added, str(getattr(collector, "path", None) or collector.fspath)):
            return sys.modules["_pytest.reports"].CollectReport(collector.nodeid, "passed", None, [])
        return None

    def pytest_collectreport(self, report: "Any") -> None:
        if report.failed:
            quietly(record, "unloaded", self.root + "/" + report.nodeid.partition("::")[0])
        elif report.skipped:
            quietly(record, "other")

    def pytest_keyboard_interrupt(self, excinfo: "Any") -> None:
        """Records a call of `pytest.exit`, which comes to this hook too."""
        if excinfo.typename == "Exit":
            quietly(self.record_exit, excinfo.traceback[-2])

    def pytest_runtest_logreport(self, report: "Any") -> None:
        if not self.is_worker:
            quietly(self.add, report)

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        no_tests_collected = 5
        if exitstatus == no_tests_collected:
            quietly(record, "none")

    def start(self, config: "Any") -> None:
        # xdist's workers send their reports on to the process that started them.
        self.is_worker = hasattr(config, "workerinput") or hasattr(config, "slaveinput")
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        if config.option.collectonly:
            record_undemanded()

    def add(self, report: "Any") -> None:
        """Takes in a test's report. A failure is recorded at once, and anything else after a good teardown."""
        test = report.nodeid
        so_far = self.statuses.get(test)
        is_subtest = hasattr(report, "context")
        is_excused = report.skipped or hasattr(report, "wasxfail")
        if is_subtest:
            self.add_subtest(report, "failed" if report.failed else "skipped" if is_excused else "passed")
        if so_far != "failed" and report.failed:
            self.statuses[test] = "failed"
            self.record(report, "failed")
        elif so_far is None and not is_subtest:
            if is_excused:
                self.statuses[test] = "skipped"
            elif report.when == "call" and report.passed:
                self.statuses[test] = "passed"
        if report.when == "teardown":
            status = self.statuses.pop(test, None)
            if status in ("passed", "skipped"):
                self.record(report, status)

    def add_subtest(self, report: "Any", status: str) -> None:
        """Records a subtest by itself, since its test passes even if every subtest was skipped."""
        passed = self.passed_subtests[report.nodeid] = self.passed_subtests.get(report.nodeid, 0) + (status == "passed")
        if status != "passed" or passed <= MOST_PASSED_SUBTESTS:
            self.record(report, status, subtest_name(report.context.msg, report.context.kwargs))

    def record_exit(self, caller: "Any") -> None:
        append(EXITS, str(getpid()), "pytest", f"{caller.path}:{caller.lineno + 1}")

    def record(self, report: "Any", status: str, subtest: str = "") -> None:
        file, _, test = report.nodeid.partition("::")
        name, bracket, parameters = test.partition("[")
        is_doctest = str(report.location[2]).startswith("[doctest]")
        # Linters' plugins make a test of each source file, named for the tool.
        is_lint = name.lower().replace("-", "").split("::")[0] in ("flake8", "mypy", "black", "ruff", "pylint", "isort")
        if is_doctest or is_lint or not name:
            record_undemanded()
        else:
            record(status, self.root + "/" + file, name, bracket + parameters + subtest)


def add_pytest_recorder(plugin_manager: "Any") -> None:
    only_asks = "--version" in sys.argv or "--help" in sys.argv
    if not only_asks and not inside_a_pytest_test():
        record("started")
        plugin_manager.register(PytestRecorder(), "scar-recorder")


def install_in_pytest(manager_class: type) -> None:
    # Not __init__: pytest 9 makes its manager before it imports anything more, and so before we learn of the class.
    observe(manager_class, "consider_env", add_pytest_recorder)


def described(value: object, depth: int = 0) -> str:
    """A short text for a value. Calls no `__repr__` of the case's, which could do anything."""
    if type(value) in (str, bytes, int, float, bool, type(None)):
        return repr(value)[:80]
    if (type(value) is list or type(value) is tuple) and depth < 2:
        return "[" + ", ".join(described(each, depth + 1) for each in value[:10]) + "]"
    return type(value).__name__


def subtest_name(message: object, parameters: "Any") -> str:
    words = [message] if isinstance(message, str) else []
    words += [name + "=" + described(value) for name, value in sorted(parameters.items())]
    return "[" + ", ".join(words) + "]"


def install_in_loader(loader_class: "Any") -> None:
    added, matches = added_by_patch(), loader_class._match_path
    if added:
        loader_class._match_path = lambda loader, name, file, *more: (
            not is_among(added, file) and matches(loader, name, file, *more)
        )


class UnittestRecorder:
    """Observes TestResult, whose methods every runner's own result class inherits or calls."""

    def __init__(self) -> None:
        self.test: Any = None
        self.result: Any = None
        self.status = ""
        self.passed_subtests = 0
        self.modules: set[str] = set()

    def install(self, result_class: type) -> None:
        observe(result_class, "startTestRun", self.start_run)
        observe(result_class, "stopTestRun", self.stop_run)
        observe(result_class, "startTest", self.start_test)
        observe(result_class, "stopTest", self.stop_test)
        observe(result_class, "addSubTest", self.add_subtest)
        for method in ("addError", "addFailure", "addUnexpectedSuccess"):
            observe(result_class, method, lambda result, test, *details: self.add(result, test, "failed"))
        for method in ("addSkip", "addExpectedFailure"):
            observe(result_class, method, lambda result, test, *details: self.add(result, test, "skipped"))

    def is_nested(self, result: object) -> bool:
        return inside_a_pytest_test() or (self.test is not None and result is not self.result)

    def start_run(self, result: object) -> None:
        if not self.is_nested(result):
            record("started")

    def stop_run(self, result: "Any") -> None:
        if not self.is_nested(result) and result.testsRun == 0:
            record("none")

    def start_test(self, result: object, test: object) -> None:
        if not self.is_nested(result):
            # It passes unless we hear otherwise: result classes often override addSuccess without calling it.
            self.test, self.result, self.status, self.passed_subtests = test, result, "passed", 0

    def stop_test(self, result: object, test: object) -> None:
        if test is self.test:
            self.test = self.result = None
            if not isinstance(sys.exc_info()[1], KeyboardInterrupt):
                self.record(test, self.status)

    def add(self, result: object, test: object, status: str) -> None:
        if self.is_nested(result):
            return
        if test is self.test:
            self.status = "failed" if self.status == "failed" else status
        elif type(test).__name__ == "_SubTest":
            self.record_subtest(test, status)
        else:
            # No startTest came first: a class's or a module's set-up, or a skipped test in Python 3.12.1.
            self.record(test, status)

    def add_subtest(self, result: object, test: object, subtest: object, error: object) -> None:
        if test is not self.test:
            return
        if error is not None:
            self.status = "failed"
            self.record_subtest(subtest, "failed")
        elif self.passed_subtests < MOST_PASSED_SUBTESTS:
            self.passed_subtests += 1
            self.record_subtest(subtest, "passed")

    def record_subtest(self, subtest: "Any", status: str) -> None:
        self.record(subtest.test_case, status, subtest_name(subtest._message, subtest.params))

    def record(self, test: "Any", status: str, member: str = "") -> None:
        # unittest stands in for a module that did not load, and for a set-up that failed, with classes of its own.
        if type(test).__module__ in ("unittest.loader", "unittest.suite"):
            record("other")
            return
        if type(test).__module__ == "doctest":
            record_undemanded()
            return
        name = test.id()
        if name.startswith("__main__."):
            script = getattr(sys.modules["__main__"], "__file__", "")
            in_temporary_file = script.startswith("/tmp/") or not script.endswith(".py")
            if not in_temporary_file:
                name = script.rpartition("/")[2][: -len(".py")] + name[len("__main__") :]
        record(status, "", name, member)
        module = type(test).__module__
        if module not in self.modules:
            self.modules.add(module)
            record("file", sys.modules["os"].path.abspath(sys.modules[module].__file__))


class ImportWatcher:
    """A finder that finds nothing. At each import it looks whether a test runner has been loaded since the last."""

    def __init__(self) -> None:
        self.waiting: dict[tuple[str, str], Callable[[type], None]] = {
            ("unittest.result", "TestResult"): UnittestRecorder().install,
            ("unittest.loader", "TestLoader"): install_in_loader,
            ("_pytest.config", "PytestPluginManager"): install_in_pytest,
        }

    def find_spec(self, *args: object, **named: object) -> None:
        quietly(self.look)
        # unittest loads the tests before it starts a run, and the code under test may end the process there.
        if args[:1] == ("unittest.__main__",) and not inside_a_pytest_test():
            quietly(record, "started")

    def find_module(self, *args: object, **named: object) -> None:
        """Finds nothing. Old libraries call this on every finder."""

    def invalidate_caches(self) -> None:
        pass

    def look(self) -> None:
        for module, name in list(self.waiting):
            found = getattr(sys.modules.get(module), name, None)
            if found is not None:
                self.waiting.pop((module, name))(found)


sys.meta_path.insert(0, ImportWatcher())
