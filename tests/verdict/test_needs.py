import pytest

from runner.languages import LACK_MESSAGES
from runner.verdict.needs import Need, needs_in

MESSAGES = {
    "bash": ("/case/verify.sh: line 3: jq: command not found", "jq"),
    "sh": ("/bin/sh: 1: jq: not found", "jq"),
    "path": ("make: g++: No such file or directory", "g++"),
    "wrapper": ("timeout: failed to run command \u2018jq\u2019: No such file or directory", "jq"),
    "subprocess": (
        "raise child_exception_type(errno_num)\nFileNotFoundError: [Errno 2] No such file or directory: 'jq'",
        "jq",
    ),
    "spawn": ("Error: spawnSync jq ENOENT", "jq"),
    "import": ('{"stderr": "ModuleNotFoundError: No module named \'a.b\'\\n"}', "a.b"),
    "require": ("Error: Cannot find module '@a/b'", "@a/b"),
    "python-syntax": ('  File "/case/a.py", line 1\n    (\n    ^\nSyntaxError: never closed', "/case/a.py"),
    "bash-syntax": ("/case/verify.sh: line 2: syntax error: unexpected end of file", "/case/verify.sh"),
    "node-syntax": ("/case/a.js:1\nf(;\n  ^\n\nSyntaxError: Unexpected token ';'", "/case/a.js"),
    "inline-syntax": ('  File "<stdin>", line 2\n    a b\n      ^\nSyntaxError: invalid syntax', "a b"),
    "python-write": ("OSError: [Errno 30] Read-only file system: '/case/out.json'", "/case/out.json"),
    "shell-write": ("mkdir: cannot create directory '../out': Permission denied", "../out"),
    "linker-write": ("/usr/bin/ld: cannot open output file prog: Read-only file system", "prog"),
    "script": ("python3: can't open file '/case/a.py': [Errno 2] No such file", "can't open file '/case/a.py'"),
    "permission": ("verify.sh: line 1: ./a.sh: Permission denied", "./a.sh: Permission denied"),
    "header": ("a.c:1:10: fatal error: z.h: No such file or directory", "z.h"),
    "linker": ("/usr/bin/ld: cannot find -lz: No such file or directory", "-lz"),
    "java-package": ("A.java:1: error: package org.junit does not exist", "org.junit"),
    "go-module": ("a.go:3:8: no required module provides package a.b/c; to", "a.b/c"),
    "crate": ("error: no matching package named `rand` found", "rand"),
    "python-name": ("ImportError: cannot import name 'batched' from 'itertools' (unknown location)", "batched"),
    "pytest-plugin": ("pytest: error: unrecognized arguments: --cov=app\n  inifile: None", "--cov"),
    "pytest-fixture": ("E       fixture 'mocker' not found", "mocker"),
    "no-tests": ("\nno tests ran in 0.01s", "no tests ran"),
}


@pytest.mark.parametrize("message", LACK_MESSAGES, ids=lambda message: message.name)
def test_each_message_names_what_is_lacking(message):
    log, name = MESSAGES[message.name]
    assert needs_in(log) == [Need(message.lack, name)]


def test_a_tool_comes_before_a_library_whatever_their_languages():
    log = MESSAGES["header"][0] + "\n" + MESSAGES["spawn"][0]
    assert [need.name for need in needs_in(log)] == ["jq", "z.h"]
