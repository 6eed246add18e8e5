"""JavaScript and TypeScript, with node:test, Jest, Vitest, Mocha, AVA and tape."""

import datetime
import json
import re
from collections.abc import Mapping

from runner.environment import Variable
from runner.failures import Reason
from runner.languages.json_settings import json_settings
from runner.languages.lacks import NAME, QUOTED_NAME, Lack, LackMessage
from runner.languages.language import (
    EarlyExit,
    Language,
    LogSection,
    Signature,
    Syntax,
    with_endings,
)
from runner.languages.records import read_records
from runner.languages.sources import Sources
from runner.languages.test_results import EXITS, SCRIPTS, TestRecorder, TestRun
from runner.languages.toolchain import ImageRecipe, ProjectFiles, Toolchain, as_arguments, copies, named, outermost
from runner.limits import MIB

_ENDINGS = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx")
_DECLARES_TEST = r"(?m)^\s*(?:describe|it|test)\b[.(]"
_DEPENDENCIES = ("dependencies", "devDependencies")
_INSTALLS = {
    "package-lock.json": "npm ci",
    "pnpm-lock.yaml": "npx --yes pnpm@10 install --frozen-lockfile",
    "yarn.lock": "npx --yes yarn@1 install --frozen-lockfile",
}
_NODE_RUNNERS = {
    "vitest": "vitest run --reporter=default --reporter=junit --outputFile.junit=/tmp/junit.xml",
    "jest": "jest --verbose",
    "mocha": "mocha",
    "ava": "ava",
    "tape": "tape",
}

_SIGNATURES = (
    Signature(
        "node-assert",
        Reason.CHECK_FAILED,
        r"^[ \t]*+(?:Uncaught )?AssertionError \[ERR_ASSERTION\]: (?P<message>(?:.*+\n(?! *+code: 'ERR_A)){0,60}+)",
    ),
    Signature("node-tap-assert", Reason.CHECK_FAILED, r"^ ++code: 'ERR_ASSERTION'$"),
    Signature("node-syntax", Reason.SYNTAX_ERROR, r"^(?:# )?(?: *+\^++ *+)?\n(?:\n|#? ?)SyntaxError: "),
    Signature("typescript-error", Reason.SYNTAX_ERROR, r"^[^\s:(]++(?:\(\d++,\d++\):|:\d++:\d++ -) error TS\d++: "),
    Signature("node-heap", Reason.OUT_OF_MEMORY, r"^(?:# )?FATAL ERROR: .{0,200}out of memory"),
    Signature(
        "node-test-timeout", Reason.VERIFIER_TIMEOUT, r"'test timed out after \d++ms'|code: 'ETIMEDOUT',\n +sysc"
    ),
    Signature(
        "node-exception",
        Reason.EXCEPTION,
        r"^[ #]*+(?!Assertion)\w{0,60}Error(?: \[\w++\])?: .*+\n(?:.*+\n){0,8}?[ #]++at .{1,500}:\d++:\d++\)?(?: \{)?$",
        mere_words=True,
    ),
    Signature("node-uncaught", Reason.EXCEPTION, r"^(?:# )?Node\.js v\d++\.\d++\.\d++$"),
    Signature("node-tap-exception", Reason.EXCEPTION, r"^ ++name: '(?!Assertion)\w{0,60}Error'$|^ ++stack: \|-$"),
)

_LACK_MESSAGES = (
    LackMessage("spawn", Lack.TOOL, rf"Error: spawn(?:Sync)? {NAME} ENOENT"),
    LackMessage("require", Lack.NODE_MODULE, rf"Cannot find (?:module|package) (?!.[./]){QUOTED_NAME}"),
    LackMessage(
        "node-syntax",
        Lack.SYNTAX,
        r"^(?:# )?(?:file://)?(/[^\s:]{1,300}+):\d++\n(?:.*+\n){1,3}?"
        r"(?:# )?SyntaxError: (?:Unexpected|Invalid|missing)",
    ),
)


_RECORDS = "/run/lock/.scar-node-tests"
_SUMMARY = re.compile(r"^[#\u2139] tests (\d++)\n[#\u2139] suites \d++$", re.M)
_USES_NODE_TEST = (rb"node(?::test| .{0,200}?--test\b)", rb"--test(?<=['\"]--test)['\"]")
_STARTS_NODE = (rb"node(?:js)?\b", rb"np[mx]\b", b"yarn", b"jest", b"mocha", b"vitest", rb"tsx\b", rb"tape\b")
# Node's permission model would refuse to load the script, and a default for the variable would not be taken.
_FORBIDS_PRELOADING = rb"--(?:experimental-)?permission\b|NODE_OPTIONS(?::?-|:=| *\?=)|\{NODE_OPTIONS="


def _can_record(sources: Sources) -> bool:
    return sources.mention(*_USES_NODE_TEST) and not sources.mention(_FORBIDS_PRELOADING)


def _can_watch_exits(sources: Sources) -> bool:
    has_code = any(path.endswith((*_ENDINGS, "/package.json")) for path in sources.files)
    return has_code and sources.mention(*_STARTS_NODE) and not sources.mention(_FORBIDS_PRELOADING)


def _read_tests(log: str, files: Mapping[str, bytes]) -> TestRun | None:
    """The results of node:test.

    `node --test` also runs plain scripts, so a run with no results says nothing unless it found no file.
    """
    if _RECORDS in files:
        return read_records(files[_RECORDS], " > ")
    counts = _SUMMARY.findall(log)
    if counts and set(counts) == {"0"}:
        return TestRun(found_none=True)
    return None


_RECORDER = TestRecorder(
    "node:test",
    _can_record,
    _read_tests,
    environment=(Variable("NODE_OPTIONS", f"--require=/case/{SCRIPTS}/record_node_tests.cjs", " "),),
    scripts={"record_node_tests.cjs": "record_node_tests.cjs"},
    collect=(_RECORDS,),
)
_EXIT_WATCHER = TestRecorder(
    "Node",
    _can_watch_exits,
    environment=(Variable("NODE_OPTIONS", f"--require=/case/{SCRIPTS}/watch_node_exit.cjs", " "),),
    scripts={"watch_node_exit.cjs": "watch_node_exit.cjs"},
    collect=(EXITS,),
)


def _package(tree: ProjectFiles, home: str) -> dict[str, dict[str, str]]:
    try:
        data = json.loads(tree.text(f"{home}package.json"))
    except ValueError:
        return {}
    return {key: value for key, value in data.items() if isinstance(value, dict)} if isinstance(data, dict) else {}


def _node_test(tree: ProjectFiles, home: str, tests: list[str]) -> str | None:
    tests = [path for path in tests if re.search(_DECLARES_TEST, tree.text(home + path))] or tests
    if not tests:
        return None
    if any("node:test" in tree.text(home + path) for path in tests):
        return f"node --test --test-reporter=tap {as_arguments(tests)}"
    for name, call in _NODE_RUNNERS.items():
        if name in _declared(tree, home):
            return f"{call} {as_arguments(tests)}"
    return "npm test" if "test" in _package(tree, home).get("scripts", {}) else None


def _declared(tree: ProjectFiles, home: str) -> set[str]:
    """The packages that this one, or its workspace, depends on."""
    packages = (_package(tree, folder) for folder in {home, _top(tree, home)})
    return {name for package in packages for key in _DEPENDENCIES for name in package.get(key, ())}


def _top(tree: ProjectFiles, home: str) -> str:
    def is_workspace(folder: str) -> bool:
        return f"{folder}pnpm-workspace.yaml" in tree or '"workspaces"' in tree.text(f"{folder}package.json")

    return outermost(home, is_workspace)


def _type_check(tree: ProjectFiles, home: str) -> str | None:
    if "typescript" not in _declared(tree, home) or f"{home}tsconfig.json" not in tree:
        return None
    return f"tsc --noEmit --pretty false -p {as_arguments([home or '.'])}"


def _node_image(tree: ProjectFiles, home: str, date: datetime.date) -> ImageRecipe:
    base, top = "node:22-bookworm-slim", _top(tree, home)
    if not _declared(tree, home):
        return ImageRecipe(base, from_debian="nodejs")
    files = copies(tree, top, ("package.json", *_INSTALLS, "pnpm-workspace.yaml"))
    members = named(tree, top, "package.json")
    is_workspace = top != home or "pnpm-workspace.yaml" in files or '"workspaces"' in tree.text(f"{top}package.json")
    if is_workspace:
        files |= copies(tree, top, members)
    installs = (command for lock, command in _INSTALLS.items() if lock in files)
    install = next(installs, f"npm install --before={date}T23:59:59Z")
    steps = (
        f"RUN cd /deps && {install} --ignore-scripts && ln -s /deps/node_modules /node_modules",
        "ENV PATH=/node_modules/.bin:$PATH",
    )
    if is_workspace:  # Its members link to one another, and must find the patched ones.
        before_tests = f"cp -an /deps/. {as_arguments([top or '.'])}"
    else:  # Vite writes to the nearest node_modules.
        before_tests = f"mkdir -p {as_arguments([f'{home}node_modules'])}"
    return ImageRecipe(base, steps, files, (before_tests,), "nodejs npm")


NODE = Language(
    "Node",
    test_files=(
        "__tests__/",
        "__mocks__/",
        "__snapshots__/",
        *with_endings("*.test *.spec *_test *-test test test-* test_*", "js jsx mjs cjs ts tsx mts cts"),
    ),
    runner_files=(
        *("jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.setup.*", "vitest.workspace.*"),
        "vite.config.*",  # Vitest reads it too.
        *(".mocharc.*", "karma.conf.*", "ava.config.*", ".taprc", "node.config.json"),
        ".npmrc",  # It can name the shell that runs `npm test`.
    ),
    runner_settings={"package.json": json_settings("jest", "jest-junit", "mocha", "ava", "tap")},
    stands_alone={_ENDINGS: _DECLARES_TEST.encode()},
    peeks=(
        r"NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST|NODE_ENV\W+test|node:test|--test\b",
        r"require\.cache|\bassert\w*\.\w+ = ",
    ),
    signatures=_SIGNATURES,
    lack_messages=_LACK_MESSAGES,
    test_recorders=(_RECORDER, _EXIT_WATCHER),
    log_sections=(
        LogSection("tap", r" *not ok \d", r" *(?:stack:|\.\.\.$|(?:not )?ok \d|\d+\.\.\d|# Subtest)", rank=30),
        LogSection("jest", r" +● \S", r" +● \S|Test Suites:", rank=70),
        LogSection("node-spec", r"✖ (?!failing tests:)\S", r"[✖✔\u2139] |test at | +at .*\bnode:", rank=80),
        LogSection("node", r"AssertionError \[ERR_ASSERTION\]", r" +at .*\bnode:|Node\.js v", last=True, rank=110),
    ),
    log_noise=("  ---", "  duration_ms: .*"),
    source_echoes={
        "Node's assert": r"(evaluated to a falsy value:\s+).*",
    },
    syntax=Syntax(("javascript",), ("node",), early_exit=EarlyExit(("process.exit(0);",))),
    toolchain=Toolchain(
        endings=_ENDINGS,
        manifests=("package.json",),
        build_files=("package.json", "package-lock.json", "pnpm-lock.yaml"),
        command=_node_test,
        declares_test=_DECLARES_TEST,
        image=_node_image,
        memory=2048 * MIB,
        type_check=_type_check,
    ),
)
