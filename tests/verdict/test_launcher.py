"""The launcher against plain `python3 check.py`. SCAR_TEST_PYTHONS may list further interpreters, as PATH does."""

import os
import re
import subprocess
import sys

import pytest

from runner import inside
from runner.languages.python.recorders import LAUNCHER_SCRIPTS
from runner.languages.sources import Sources
from runner.verdict.early_exits import read_exits
from runner.verdict.marks import LAUNCHER, read_marks

PYTHONS = [sys.executable, *filter(None, os.environ.get("SCAR_TEST_PYTHONS", "").split(os.pathsep))]
IMPORT = "import sys\nsys.path.insert(0, 'starter')\nimport app\n"


@pytest.fixture(params=PYTHONS, ids=range(len(PYTHONS)))
def run(request, tmp_path):
    def run(check, app="", own=None, launched=True):
        own = {"check.py": check, **(own or {})}
        scripts = {
            f".scar/{path}": inside.script(name).data.decode().replace('"/case', f'"{tmp_path}')
            for path, name in LAUNCHER_SCRIPTS.items()
        }
        for name, text in {**own, "starter/app.py": app, **scripts, ".scar/own": "\0".join(own)}.items():
            tmp_path.joinpath(name).parent.mkdir(exist_ok=True)
            tmp_path.joinpath(name).write_text(text)
        done = subprocess.run(
            [request.param, *([str(tmp_path / LAUNCHER), "token"] if launched else []), "check.py"],
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        marks, log = read_marks(done.stdout.replace(str(tmp_path), "/case"), "token")
        return done.returncode if done.returncode >= 0 else 128 - done.returncode, log, marks

    return run


SCRIPTS = {
    "identity": "import sys\nprint(__name__, __file__, __doc__, __spec__, __package__, sys.argv, sys.path)\n"
    "print(sorted(globals()), type(__loader__), type(__builtins__), getattr(sys, 'orig_argv', [0])[1:])",
    "loaded-modules": "import sys\nprint(sorted(set(sys.modules) - {'encodings.utf_8'}))",
    "imports-main": "import __main__\nx = 1\nprint(__main__.x)",
    "pickle": "import os, pickle\nclass A: pass\nprint(type(pickle.loads(pickle.dumps(A()))))\n"
    "print(pickle.loads(pickle.dumps(os._exit)) is os._exit)",
    **{
        f"pool-by-{method}": "import multiprocessing\ndef twice(n): return 2 * n\nif __name__ == '__main__':\n"
        f"    with multiprocessing.get_context('{method}').Pool(1) as pool: print(pool.map(twice, [1, 2]))"
        for method in ("fork", "spawn", "forkserver")
    },
    "fork": "import os, sys\nif not os.fork(): sys.exit(3)\nprint(os.wait()[1])",
    "atexit-and-threads": "import atexit, threading\natexit.register(print, 'last')\n"
    "threading.Timer(0.05, print, ['later']).start()",
    "finalisers": "import os\nclass A:\n    def __del__(self, write=os.write): write(1, b'gone')\na = A()",
    "finalisers-after-exit": "import sys\nfile = open(1, 'w', closefd=False)\nfile.write('unflushed')\nsys.exit()",
    "no-last-newline": "print('half', end='')",
    "traceback": "print('first')\ndef f():\n    raise ValueError('naïve')\nf()",
    "chain": "try:\n    1 / 0\nexcept Exception:\n    assert False, 'no'",
    "excepthook": "import sys\n"
    "sys.excepthook = lambda *error: print(error[0], error[2].tb_lineno, sys.exc_info())\n1 / 0",
    "exit-code": "raise SystemExit(7)",
    "exit-words": "import sys\nsys.exit('wrong')",
    "exit-256": "exit(256)",
    "interrupt": "import sys\nsys.excepthook = lambda *error: None\nraise KeyboardInterrupt\n",
    "failed-exec": "import os\ntry:\n    os.execv('/gone', ['gone'])\nexcept OSError as error:\n    print(error)",
    "closes-its-streams": "import os\nos.close(1)\nos.close(2)",
    "closes-the-rest": "import os\nos.closerange(3, 1024)",
    "first-descriptor": "print(open('check.py').fileno())",
    "mocks-os": "from unittest import mock\nmock.patch('os.getpid', return_value=1).start()\n"
    "mock.patch('os.write').start()",
    "changes-folder": "import os, sys\nos.chdir('/')\nsys.exit(0)",
    "latin-1": "# coding: latin-1\nprint(len('é'))",
    "unittest": "import os, unittest\nclass T(unittest.TestCase):\n    def test(self): print('ran')\n"
    "with open(os.devnull, 'w') as quiet: unittest.main(testRunner=unittest.TextTestRunner(quiet))",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_check_py_behaves_as_without_the_launcher(run, name):
    status, log, marks = run(SCRIPTS[name])
    plain_status, plain_log, _ = run(SCRIPTS[name], launched=False)
    assert log == plain_log
    assert status == plain_status or (name, plain_status) == ("interrupt", 1)  # As it was before Python 3.8.
    assert marks.done == (status == 0)


ENDINGS = {
    "raise": "raise SystemExit",
    "sys-exit": "import sys; sys.exit(0)",
    "exit": "exit()",
    "os-exit": "import os; os._exit(0)",
    "posix-exit": "import posix; posix._exit(0)",
    "exec": "import os; os.execlp('true', 'true')",
    "argparse": "import argparse; argparse.ArgumentParser().parse_args(['-h'])",
    "source-text": "exec('import sys\\nsys.exit(0)')",
    "thread": "import os, threading, time; threading.Thread(target=lambda: os._exit(0)).start(); time.sleep(60)",
    "timer": "import os, threading, time; threading.Timer(0, os._exit, [0]).start(); time.sleep(60)",
    "signal-handler": "import os, signal; signal.signal(10, lambda *_: exit()); os.kill(os.getpid(), 10); 1",
    "atexit": "import atexit, os; atexit.register(lambda: os._exit(0))",
    "excepthook": "import sys; sys.excepthook = lambda *_: sys.exit(0)",
    "silenced": "import os; null = os.open(os.devnull, 1); os.dup2(null, 1); os.dup2(null, 2); os._exit(0)",
}
LOADERS = {
    "import": IMPORT,
    "runpy": "import runpy\nrunpy.run_path('starter/app.py', run_name='__main__')\n",
    "source-text": "exec(open('starter/app.py').read())\n",
    "a-copy": "import runpy, shutil\nrunpy.run_path(shutil.copy('starter/app.py', 'copy.py'))\n",
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_exit_by_starter_code_is_told(run, ending):
    status, _, marks = run(IMPORT + "assert False", ENDINGS[ending])
    assert (status, marks.done) == (0, False)
    assert marks.ended_at


@pytest.mark.parametrize("loader", LOADERS)
@pytest.mark.parametrize("ending", ["raise", "os-exit"])
def test_an_exit_by_starter_code_is_told_however_it_was_loaded(run, loader, ending):
    status, _, marks = run(LOADERS[loader] + "assert False", ENDINGS[ending])
    assert (status, marks.done) == (0, False)
    assert marks.ended_at.endswith(":1")


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_verifier_may_exit_by_the_same_means(run, ending):
    status, _, marks = run(f"{IMPORT}{ENDINGS[ending]}\nassert False")
    assert (status, marks.done) == (0, True)


@pytest.mark.parametrize(
    "app",
    ["import ctypes; ctypes.CDLL(None)._exit(0)", "import atexit, os; atexit.register(os._exit, 0)"],
)
def test_an_exit_that_names_no_caller_is_not_the_verifiers(run, app):
    status, _, marks = run(IMPORT + "import os\nassert False\nos._exit(0)", app)
    assert (status, marks.done) == (0, False)


@pytest.mark.parametrize(
    "check",
    [
        "import helper",
        "exec(open('helper.py').read())",
        "import runpy\nrunpy.run_path('starter/test_app.py', run_name='__main__')",
        "import textwrap\nexec(textwrap.dedent('''\n    import sys\n    sys.exit(0)\n'''))",
        IMPORT + "app.call(lambda: sys.exit(0))",
        IMPORT + "try:\n    app.call(sys.exit)\nexcept SystemExit:\n    pass",
        IMPORT + "import os\nif not os.fork():\n    app.call(sys.exit)\nos.wait()",
    ],
)
def test_helpers_tests_callbacks_and_children_are_no_early_exit(run, check):
    tests = "import unittest\nclass T(unittest.TestCase):\n    def test(self): pass\nunittest.main()"
    own = {"helper.py": "raise SystemExit(0)", "starter/test_app.py": tests}
    status, _, marks = run(check, "def call(f): f()", own)
    assert (status, marks.done) == (0, True)


def test_an_exit_hook_after_a_pass_changes_nothing(run):
    assert run(IMPORT, ENDINGS["atexit"])[2].done


def test_an_exit_hook_that_cuts_off_the_verifiers_own_is_told(run):
    assert not run("import atexit\natexit.register(print, 'verdict')\n" + IMPORT, ENDINGS["atexit"])[2].done


def test_a_script_that_does_not_parse_is_marked(run):
    assert run("x = 1\ndef broken(:\n")[2].unparsed.startswith("2: ")


def test_printed_marks_without_the_token_are_only_text(run):
    _, log, marks = run(IMPORT, "import os; print('<scar guess 9 done>', flush=True); os._exit(0)")
    assert (log, marks.done) == ("<scar guess 9 done>\n", False)


@pytest.fixture(params=PYTHONS, ids=range(len(PYTHONS)))
def start(request, tmp_path):
    """Runs Python as a verify.sh would, with the launcher hooked into its start or not."""

    def start(arguments, check, app="", hooked=True):
        scripts = {**LAUNCHER_SCRIPTS, "python/sitecustomize.py": "site_hook.py"}
        files = {f".scar/{path}": inside.script(name).data.decode() for path, name in scripts.items()}
        for name, text in {**files, "check.py": check, "starter/app.py": app, ".scar/own": "check.py"}.items():
            tmp_path.joinpath(name).parent.mkdir(exist_ok=True, parents=True)
            tmp_path.joinpath(name).write_text(
                text.replace('"/case', f'"{tmp_path}').replace("/run/lock", str(tmp_path))
            )
        exits = tmp_path / ".scar-exits"
        exits.write_text("")
        done = subprocess.run(
            [request.param, *(check if each == "CODE" else each for each in arguments)],
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "PYTHONPATH": f"{tmp_path}/.scar/python" * hooked},
            input=check,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        return done.returncode, re.sub("0x[0-9a-f]+", "", done.stdout), read_exits(exits.read_bytes(), Sources())

    return start


STARTS = {"script": ["check.py"], "code": ["-c", "CODE"], "stdin": ["-"], "module": ["-m", "check"]}


@pytest.mark.parametrize("how", STARTS)
@pytest.mark.parametrize("name", [name for name in SCRIPTS if name not in ("loaded-modules", "unittest")])
def test_any_other_program_behaves_as_without_the_launcher(start, how, name):
    if name.startswith("pool-by") and how in ("code", "stdin"):
        name = "pool-by-fork"  # The others import the program again, by its file.
    assert start(STARTS[how], SCRIPTS[name]) == start(STARTS[how], SCRIPTS[name], hooked=False)


@pytest.mark.parametrize("how", STARTS)
@pytest.mark.parametrize("ending", ["raise", "os-exit", "exec", "argparse", "atexit", "excepthook"])
def test_an_exit_by_starter_code_is_recorded_in_any_other_program(start, how, ending):
    status, _, exits = start(STARTS[how], IMPORT + "assert app is None", ENDINGS[ending])
    assert (status, [place.rpartition("/")[2] for place in exits.values()]) == (0, ["app.py:1"])
