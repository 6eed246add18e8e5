"""PHP, with PHPUnit."""

import datetime
import re

from runner.failures import Reason
from runner.languages.json_settings import json_settings
from runner.languages.language import REST_OF_LINE, EarlyExit, Language, LogSection, Signature, Syntax
from runner.languages.toolchain import DEFAULT_BASE, ImageRecipe, ProjectFiles, Toolchain, as_arguments

# PHP puts its name in front where it logs an error, and not where it displays one.
_FATAL = r"^(?:PHP )?Fatal error: ++"
_PLACE = r".{0,1000} in \S++ on line \d++$"
_TEST_HEADING = r"\d++\) [\w\\]++::\w"
_DECLARES_TEST = r"function test|@test\b|#\[Test\]"
_COUNTS = r"^Tests: \d++, Assertions: \d++, "

_SIGNATURES = (
    Signature("phpunit-failure", Reason.CHECK_FAILED, rf"{_COUNTS}(?:Errors: \d++, )?Failures: [1-9]"),
    Signature("php-assert", Reason.CHECK_FAILED, rf"{_FATAL}Uncaught AssertionError: "),
    Signature("php-syntax", Reason.SYNTAX_ERROR, rf"^(?:PHP )?Parse error: {_PLACE}|{_FATAL}Uncaught ParseError: "),
    Signature("php-declaration", Reason.SYNTAX_ERROR, rf"{_FATAL}Cannot (?:re)?declare {_PLACE}"),
    Signature("phpunit-syntax", Reason.SYNTAX_ERROR, rf"^(?:{_TEST_HEADING}.*+\n|   │ )ParseError: "),
    Signature("php-memory", Reason.OUT_OF_MEMORY, rf"{_FATAL}(?:Allowed memory size of |Out of memory ){_PLACE}"),
    Signature("php-timeout", Reason.VERIFIER_TIMEOUT, rf"{_FATAL}Maximum execution time of \d"),
    Signature("php-fatal", Reason.EXCEPTION, rf"{_FATAL}(?:Uncaught |{_PLACE})"),
    Signature("phpunit-error", Reason.EXCEPTION, rf"{_COUNTS}Errors: [1-9]"),
)


def _header_lines(text: str, masked: list[str]) -> int:
    """How many lines must stay first: the opening tag, `declare` and the namespace."""

    def first_line(pattern: str) -> int:
        return next((number for number, line in enumerate(masked, 1) if re.search(pattern, line)), 0)

    return max(first_line(r"<\?php\b"), first_line(r"^declare\s*\(\s*strict_types"), first_line(r"^namespace\s"))


def _phpunit(tree: ProjectFiles, home: str, tests: list[str]) -> str | None:
    """The command that runs these tests. It has a call for each file, since PHPUnit 9 takes only one."""
    files = [path for path in tests if path.endswith("Test.php")]
    calls = [
        f"phpunit --do-not-cache-result --testdox --log-junit /tmp/junit-{number}.xml {as_arguments([path])}"
        for number, path in enumerate(files, 1)
    ]
    return " && ".join(calls) or None


def _image(tree: ProjectFiles, home: str, date: datetime.date) -> ImageRecipe:
    install = "RUN apt-get update && apt-get install -y --no-install-recommends php-cli phpunit"
    return ImageRecipe(DEFAULT_BASE, (install,))


PHP = Language(
    "PHP",
    test_files=("*Test.php",),
    runner_files=("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"),
    runner_settings={"composer.json": json_settings()},
    stands_alone={(".php",): _DECLARES_TEST.encode()},
    signatures=_SIGNATURES,
    log_sections=(
        LogSection(
            "phpunit",
            rf"{_TEST_HEADING}| ✘ \S",
            rf"{_TEST_HEADING}| [✔✘] |--$|Time: |FAILURES!$|ERRORS!$",
            rank=105,
        ),
        LogSection("php", r"(?:PHP )?(?:Fatal|Parse) error: .*\.php\b", r"Stack trace:", rank=135),
    ),
    headlines=(r"^(?:   │ )?(Failed asserting that .*)",),
    source_echoes={"PHP's assert": rf"(AssertionError: assert\(){REST_OF_LINE}"},
    syntax=Syntax(("php",), ("php",), early_exit=EarlyExit(("exit(0);",), _header_lines)),
    toolchain=Toolchain(
        endings=(".php",),
        manifests=("composer.json",),
        build_files=("composer.json", "phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"),
        command=_phpunit,
        declares_test=_DECLARES_TEST,
        image=_image,
    ),
)
