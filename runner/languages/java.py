"""Java and the other languages of the JVM, with JUnit."""

import re

from runner.failures import Reason
from runner.languages.jvm_toolchain import TOOLCHAIN
from runner.languages.lacks import Lack, LackMessage
from runner.languages.language import (
    INDENTED_MESSAGE,
    EarlyExit,
    Language,
    LogSection,
    Signature,
    Syntax,
    with_endings,
)
from runner.languages.settings import settings_in_spans
from runner.languages.sources import Sources
from runner.languages.test_results import TestResult, TestRun, TestStatus
from runner.languages.tool_records import tool_recorder, unnamed_passes

_JAVA_THROWN = r'^(?:Exception in thread ".{1,200}?" | ++=> )?'
_JAVA_ASSERTION = r"[\w.$]{0,200}(?:Assertion\w{0,20}|ComparisonFailure|MultipleFailuresError)\b"

_SIGNATURES = (
    Signature("java-assert", Reason.CHECK_FAILED, rf"{_JAVA_THROWN}(?=\w++\.){_JAVA_ASSERTION}{INDENTED_MESSAGE}"),
    Signature("java-memory", Reason.OUT_OF_MEMORY, rf"{_JAVA_THROWN}java\.lang\.OutOfMemoryError"),
    Signature(
        "junit-timeout",
        Reason.VERIFIER_TIMEOUT,
        r"\.TestTimedOutException: |\.TimeoutException: .{0,200} timed out after \d",
    ),
    Signature(
        "java-exception",
        Reason.EXCEPTION,
        rf"{_JAVA_THROWN}(?!{_JAVA_ASSERTION})[\w.$]++(?::.*+)?\n(?:\tat | {{7}})[\w.$/@<>-]++\("
        r"|^Error: Could not find or load main class ",
    ),
)

_CLASS = re.compile(r"(?<![.\w])(?:class|record)\s+\w+[^{};]*+\{")
_MAVEN_SETTING = re.compile(
    r"<(skipTests|skipITs|maven\.test\.[\w.]+|testFailureIgnore|test|groups|excludedGroups|testSourceDirectory)>"
    r"[^<]*+</\1>"
    r"|<plugin>(?=(?:(?!</?plugin>).)*?maven-(?:surefire|failsafe)-plugin)(?:(?!</?plugin>).)*+</plugin>",
    re.S,
)
_GRADLE_SETTING = re.compile(
    r"""^(?:(?:tasks\.)?test\b|tasks\.(?:named|getByName|withType)\W{1,3}[Tt]est\b)[^{\n]*+""", re.M
)
_LAUNCHERS = (b"JUnitCore", b"ConsoleLauncher", b"junit-platform-console")
_JUNIT4_COUNT = re.compile(r"^(?:OK \(|Tests run: )(\d{1,9})\b", re.M)
_JUNIT4_FAILURE = re.compile(r"^\d+\) (.+\([\w.$]+\))$", re.M)
_JUNIT5_COUNT = re.compile(r"^\[ +(\d{1,9}) (\w+ \w+) +\]$", re.M)
_JUNIT5_FAILURE = re.compile(r"^ +MethodSource \[className = '(.+?)', methodName = '(.+?)'", re.M)
_JUNIT = "JUnit"


def _launches_junit(sources: Sources) -> bool:
    return sources.mention(*_LAUNCHERS)


def _read_record(record: str) -> TestRun:
    """The results in a JUnit launcher's output.

    Both launchers name the tests that fail, and end with a count. With no count, the run was cut short.
    """
    if totals := _JUNIT4_COUNT.findall(record):
        failed = _JUNIT4_FAILURE.findall(record)
        found = int(totals[-1])
        passed = found - len(set(failed))
        found_none = not found and "Tests run: " not in record
    else:
        counts = {what: int(count) for count, what in _JUNIT5_COUNT.findall(record)}
        failed = [f"{method}({owner})" for owner, method in _JUNIT5_FAILURE.findall(record)]
        passed = counts.get("tests successful", 0)
        found_none = counts.get("tests found") == 0 and not counts.get("containers failed")
    failures = (TestResult(name, TestStatus.FAILED, _JUNIT) for name in dict.fromkeys(failed))
    return TestRun((*unnamed_passes(_JUNIT, passed), *failures), found_none)


def _maven_settings(text: str) -> list[tuple[int, int]]:
    return [setting.span() for setting in _MAVEN_SETTING.finditer(text)]


def _gradle_settings(text: str) -> list[tuple[int, int]]:
    """The statements about the test task that start a line, each with its block if it has one."""
    spans, end = [], 0
    while setting := _GRADLE_SETTING.search(text, end):
        end = setting.end()
        if text.startswith("{", end):
            end = _block_end(text, end)
        spans.append((setting.start(), end))
    return spans


def _block_end(text: str, start: int) -> int:
    depth = 0
    for brace in re.compile("[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.end()
    return len(text)


def _class_bodies(text: str, masked: str) -> list[int]:
    return [found.end() for found in _CLASS.finditer(masked)][:1]


_MAVEN = settings_in_spans(_maven_settings, ("surefire", "skipTests"))
_GRADLE = settings_in_spans(_gradle_settings, ("test {",))

JAVA = Language(
    "Java",
    test_files=(*with_endings("*Test *Tests Test[A-Z]*", "java kt scala groovy"), "*Spec.scala", "*Spec.groovy"),
    runner_files=("junit-platform.properties", "**/.mvn/maven.config"),
    runner_settings={"pom.xml": _MAVEN, "build.gradle": _GRADLE, "build.gradle.kts": _GRADLE},
    stands_alone={(".java", ".kt"): rb"\b(?:void|fun) main\(|@Test\b"},
    peeks=(r"org\.junit",),
    signatures=_SIGNATURES,
    lack_messages=(LackMessage("java-package", Lack.LIBRARY, r"error: package ([\w.]{1,200}+) does not exist"),),
    test_recorders=(tool_recorder(_JUNIT, "java", _launches_junit, _read_record),),
    log_sections=(
        LogSection("junit5", r"Failures \(\d+\):$", r"Test run finished", keep=r"^  \S.*|^ +=> .*", rank=90),
        LogSection("junit", r"\d+\) \w+\(\S+\)$", r"\d+\) \w+\(|FAILURES!!!", rank=100),
        LogSection("java", r'Exception in thread "', r'Exception in thread "', last=True, rank=120),
    ),
    log_noise=(r"\s+at (?:org\.junit|java\.base)\b.*",),
    syntax=Syntax(("java",), early_exit=EarlyExit(("static { System.exit(0); }",), places=_class_bodies)),
    toolchain=TOOLCHAIN,
)
