import shutil
import subprocess
import sys

import pytest

from runner.check.early_exit import exiting
from runner.check.source import Source
from runner.languages import LANGUAGES

SYNTAXES = [language.syntax for language in LANGUAGES]
EXITS = {lexer: syntax.early_exit.statements for syntax in SYNTAXES if syntax.early_exit for lexer in syntax.lexers}
PROGRAMS = {
    "python": ("a.py", '"""Doc."""\nfrom __future__ import (\n  annotations,\n)\nraise SystemExit(3)', sys.executable),
    "bash": ("tool", "#!/bin/bash\nexit 3\n", "bash"),
    "javascript": ("a.mjs", "#!/usr/bin/env node\nimport 'fs';\nprocess.exit(3);\n", "node"),
    "perl": ("a.pl", "use strict;\nexit 3;\n", "perl"),
    "php": ("a.php", "<?php\n\ndeclare(strict_types=1);\n\nnamespace App;\n\nexit(3);\n", "php"),
    "ruby": ("a.rb", "exit 3\n", "ruby"),
    "c": ("a.c", "#include <stdlib.h>\nint main(void) { return 3; }\n", "gcc"),
    "cpp": ("a.cpp", "#include <cstdlib>\nint main() { return 3; }\n", "g++"),
    "go": ("a.go", '// A tool.\npackage main\n\nimport "os"\n\nfunc main() { os.Exit(3) }\n', "go build -o a.out"),
    "rust": (
        "a.rs",
        "#![deny(warnings)]\nconst fn f() -> i32 { 3 }\nfn main() { std::process::exit(f()) }",
        "rustc -o a.out",
    ),
    "java": ("A.java", "// class B {\nclass A { public static void main(String[] a) { System.exit(3); } }", "java"),
}


def test_every_language_has_a_program():
    assert PROGRAMS.keys() == EXITS.keys()


@pytest.mark.parametrize("language", PROGRAMS)
def test_a_failing_program_exits_0_with_the_exit_put_in(language, tmp_path):
    name, text, tool = PROGRAMS[language]
    command = [tool] if tool == sys.executable else tool.split()
    variants = [text for _, text in exiting(Source(name, text))]
    assert len(variants) == len(EXITS[language])
    if not shutil.which(command[0]):
        pytest.skip(f"needs {tool}")

    def status(program):
        (tmp_path / name).write_text(program)
        done = subprocess.run([*command, name], cwd=tmp_path)
        built = tmp_path / "a.out"
        return done.returncode or (subprocess.run([built]).returncode if built.exists() else 0)

    assert [status(program) for program in (text, *variants)] == [3, *[0] * len(variants)]
