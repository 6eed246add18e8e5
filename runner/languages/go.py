"""Go, with `go test`."""

import datetime
import json
import posixpath
import re
import shlex
from collections.abc import Sequence

from runner.failures import Reason
from runner.languages.lacks import NAME, Lack, LackMessage
from runner.languages.language import (
    INDENTED_MESSAGE,
    EarlyExit,
    Language,
    LogSection,
    Signature,
    Syntax,
)
from runner.languages.sources import Sources
from runner.languages.test_results import TestResult, TestRun, TestStatus
from runner.languages.tool_records import tool_recorder
from runner.languages.toolchain import ImageRecipe, ProjectFiles, Toolchain, as_arguments, copies, named
from runner.tree import File, Tree

_SIGNATURES = (
    Signature("go-test-fail", Reason.CHECK_FAILED, rf"^--- FAIL: {INDENTED_MESSAGE}(?!\npanic: )"),
    Signature("go-build", Reason.SYNTAX_ERROR, r"^(?:vet: )?[^\s:]++(?<=\.go):\d++:\d++: |\[(?:build|setup) failed\]$"),
    Signature("go-memory", Reason.OUT_OF_MEMORY, r"^fatal error: (?:runtime: )?(?:out of memory|cannot allocate)"),
    Signature("go-test-timeout", Reason.VERIFIER_TIMEOUT, r"^panic: test timed out after "),
    Signature("go-signal", Reason.SIGNAL, r"^signal: (?:segmentation fault|aborted|bus error|killed)", mere_words=True),
    Signature("go-panic", Reason.EXCEPTION, r"^goroutine \d++ (?:gp=.{0,80})?\[.{1,80}\]:$"),
)

_EVENTS = re.compile(r'^(?:\{"(?:Time|Action|ImportPath)":.*+\n?)++', re.M)
_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S++) \(\d")
_STATUSES = {"PASS": TestStatus.PASSED, "FAIL": TestStatus.FAILED, "SKIP": TestStatus.SKIPPED}


def _without_events(log: str) -> str:
    """What `go test -json` would have printed without that flag."""
    return _EVENTS.sub(lambda events: _output_of(events[0]), log)


def _output_of(events: str) -> str:
    """The text that these events carry, package by package, since their events are interleaved."""
    packages: dict[str, list[str]] = {}
    for line in events.removesuffix("\n").split("\n"):
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            event = {}
        output = event.get("Output", "") if "Action" in event else f"{line}\n"
        packages.setdefault(str(event.get("Package")), []).append(str(output))
    return "".join(output for outputs in packages.values() for output in outputs)


def _has_tests(sources: Sources) -> bool:
    return any(path.endswith("_test.go") for path in sources.files)


def _read_record(record: str) -> TestRun:
    """The results of one package. The record's first line gives its folder, which is empty at the top of a module."""
    folder = record.partition("\n")[0].removeprefix("package").strip()
    prefix = f"{folder}." if folder else ""
    results = []
    for status, name in _RESULT.findall(record):
        function, is_subtest, _ = name.partition("/")
        results.append(TestResult(prefix + name, _STATUSES[status], prefix + function if is_subtest else None))
    return TestRun(tuple(results), found_none=not results and "no tests to run" in record)


def _go_test(tree: ProjectFiles, home: str, tests: list[str]) -> str | None:
    folders = sorted({f"./{posixpath.dirname(path)}" for path in tests if path.endswith("_test.go")})
    return f"go test -v -vet=off {as_arguments(folders)}" if folders else None


def _go_image(tree: ProjectFiles, home: str, date: datetime.date) -> ImageRecipe:
    """An image in which the project's modules, as go.sum pins them, and what it uses of Go's library are compiled."""
    has_modules = re.search(r"^require\b", tree.text(f"{home}go.mod"), re.M) and not tree.under(f"{home}vendor")
    packages = [name for name in _foreign_imports(tree, home) if has_modules or "." not in name.partition("/")[0]]
    # -export compiles, and -e goes on past a package that is only for another platform.
    compile_all = f"GOCACHE=/gocache CGO_ENABLED=0 go list -e -export -deps {' '.join(packages)} >/dev/null"
    steps = [f"RUN {compile_all} \\\n    && rm -f /gocache/trim.txt && chmod -R a+rX /gocache"]
    files = {}
    if has_modules:
        steps = ["ENV GOMODCACHE=/gomod", f"WORKDIR /deps/{home}", "RUN go mod download", *steps]
        files = copies(tree, "", named(tree, "", "go.mod", "go.sum"))  # A `replace` may lead to any of the others.
    links_to_cache = "cp -rs /gocache /tmp/gocache && export GOCACHE=/tmp/gocache"
    return ImageRecipe("golang:1-bookworm", tuple(steps), files, (links_to_cache,), "golang-go")


def _foreign_imports(tree: ProjectFiles, home: str) -> list[str]:
    manifests = "\n".join(map(tree.text, named(tree, "", "go.mod")))
    own = tuple(f"{module}/" for module in re.findall(r'^module\s+"?([^\s"]+)', manifests, re.M))
    names = {"testing", "testing/internal/testdeps"}
    for path in tree.under(home.rstrip("/")):
        if path.endswith(".go") and not re.search(r"(?:^|/)(?:vendor|testdata)/", path):
            for imports in re.findall(r"^import\s*(\([^)]*\)|.*)", tree.text(path), re.M):
                names.update(re.findall(r'"([a-z][\w./-]*)"', imports))
    return sorted(name for name in names if not f"{name}/".startswith(own))


def _go_module(tree: ProjectFiles, home: str) -> Tree:
    return {} if f"{home}go.mod" in tree else {"go.mod": File(b"module starter\n")}


def _only_passing(command: str, passed: Sequence[str], failed: Sequence[str]) -> str:
    def functions(tests: Sequence[str]) -> set[str]:
        return {found[1] for name in tests if (found := re.search(r"(?:^|\.)((?:Test|Example|Fuzz)\w*)", name))}

    names = "|".join(sorted(functions(passed) - functions(failed)))
    return command.replace("go test ", f"go test -run {shlex.quote(f'^({names})$')} ", 1)


def _header_lines(text: str, masked: list[str]) -> int:
    return max((number for number, line in enumerate(masked, 1) if line.startswith("package ")), default=0)


GO = Language(
    "Go",
    test_files=("*_test.go",),
    stands_alone={(".go",): rb"(?m)^func main\("},
    peeks=(r"testing\.Testing|[\"']-?test\.v|\.test[\"']",),
    loaded_unnamed=(".go",),
    signatures=_SIGNATURES,
    lack_messages=(LackMessage("go-module", Lack.LIBRARY, rf"no required module provides package {NAME}"),),
    unwrap_log=_without_events,
    test_recorders=(tool_recorder("go test", "go", _has_tests, _read_record, ["record_go_test.sh"]),),
    log_sections=(
        LogSection("go", r"(?: +\S+_test\.go:\d+: .*\n)*--- FAIL: ", r"(?:FAIL|ok|=== RUN|--- PASS)\b", rank=40),
    ),
    headlines=(r"_test\.go:\d+: (.*)",),
    syntax=Syntax(
        ("go",), early_exit=EarlyExit(("func init() { early.Exit(0) }",), _header_lines, 'import early "syscall"')
    ),
    toolchain=Toolchain(
        endings=(".go",),
        manifests=("go.mod",),
        build_files=("go.mod", "go.sum"),
        command=_go_test,
        declares_test=r"(?m)^func (?:Test|Example)",
        narrow=_only_passing,
        image=_go_image,
        exports={"CGO_ENABLED": "0", "GOPROXY": "off"},
        missing=_go_module,
    ),
)
