"""Python, with pytest, unittest and doctest."""

from runner.languages.language import EarlyExit, Language, LogSection, Syntax, with_endings
from runner.languages.python import doctests, failures, pytest, recorders, syntax
from runner.languages.python.hard_coding import hard_coded
from runner.languages.toolchain import Toolchain

TOOLCHAIN = Toolchain(
    endings=(".py",),
    manifests=("pyproject.toml", "setup.py"),
    build_files=(
        "pyproject.toml",
        "setup.cfg",
        "tox.ini",
        "manifest.in",
        "pipfile",
        *with_endings("pytest .pytest", "ini toml"),
    ),
    command=pytest.usual_command,
    declares_test=pytest.DECLARES_TEST,
)

PYTHON = Language(
    "Python",
    test_files=(
        *("test_*.py", "*_test.py", "*_tests.py", "test.py", "tests.py", "runtests.py"),
        # A package outranks the test module of the same name.
        *("**/test_*/__init__.py", "**/*_test/__init__.py"),
    ),
    runner_files=(
        *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "*.dist-info/", "*.egg-info/"),
        *("sitecustomize.py", "sitecustomize/", "usercustomize.py", "usercustomize/", "*.pth", "*.pyc"),
        *("tox.toml", "noxfile.py"),
    ),
    runner_settings=pytest.SETTINGS,
    doc_tests=doctests.DOC_TESTS,
    stands_alone={(".py",): pytest.DECLARES_TEST.encode()},
    peeks=(
        r"PYTEST_\w+|[\"']_?(?:pytest|unittest)\b|(?:import|from) _?(?:pytest|unittest)\b",
        r"inspect\.stack|_getframe|TestCase\.\w+ = |sys\.(?:exit|excepthook) = ",
    ),
    loaded_unnamed=("__init__.py",),
    signatures=failures.SIGNATURES,
    lack_messages=failures.LACK_MESSAGES,
    read_failures=failures.read_failures,
    test_recorders=recorders.RECORDERS,
    log_sections=(
        LogSection(
            "pytest",
            r"=+ (?:FAILURES|ERRORS) =+$|_{3,} \S.* _{3,}$|>   .*\n(?: +[~^]+\n)?E   |E   ",
            r"=+ (?!FAILURES|ERRORS)\S.* =+$|\d+ failed",
            keep=r"^_{3,} \S.* _{3,}$|^[>E](?: .*)?$|^\S+:\d+: in .*\n {4}.*"
            r"|^\S+:\d+: \w.*|^ +(?:assert|raise) .*(?=\nE )",
            rank=10,
        ),
        LogSection("unittest", r"(?:FAIL|ERROR): \S.*\n(?:.*\n)?-{70}$", r"={70}$|-{70}\nRan \d", rank=20),
        LogSection(
            "python",
            r"Traceback .*\n  File ",
            r"Traceback .*\n  File |During handling |The above exc",
            last=True,
            rank=130,
        ),
    ),
    log_noise=(r" *[~^]+ *", r"[-=]{70}", r"Traceback \(most recent call last\):"),
    headlines=(
        r"^E {3}\s*(?:AssertionError: )?(\S.*)",
        r"^.*\bAssertionError(?: \[\w+\])?: (\S.*)",  # Node's too.
        r"^ +(assert .*)\nAssertionError$",
        r"^(?: +=> )?([\w.]*(?:Error|Exception)\b.*)",  # Java's too.
    ),
    source_echoes={
        "Python's inline code": r'(File "<(?:string|stdin)>", line .*\n)(?: {4}.*\n)* {4}.*',
        "subprocess": r"(Command )'(?s:.*?)'(?= (?:returned non-zero|timed out|died with))",
    },
    syntax=Syntax(
        ("python",),
        ("python",),
        parses=syntax.parses,
        empty_statement="pass",
        hard_coded=hard_coded,
        # A test runner may catch the first. Nothing catches the second.
        early_exit=EarlyExit(("raise SystemExit(0)", '__import__("os")._exit(0)'), syntax.header_lines),
    ),
    toolchain=TOOLCHAIN,
)
