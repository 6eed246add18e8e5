"""Records the tests of pytest and unittest, and who ends a process, by a module that Python imports as it starts."""

from collections.abc import Mapping

from runner.environment import Variable
from runner.languages.records import read_records
from runner.languages.sources import Sources
from runner.languages.test_results import EXITS, SCRIPTS, TestRecorder, TestRun

_RECORDS = "/run/lock/.scar-python-tests"
_FOLDER = f"/case/{SCRIPTS}/python"
LAUNCHER_SCRIPTS = {"launcher": "launcher.py", "blame": "blame.py"}
"""With no ending, so that a verifier's linter or test runner passes them by."""
_USER_SITE_HOOK = "hook_user_site.sh"
_USER_SITES = [f"python/lib/python3.{minor}/site-packages" for minor in range(6, 17)]

_RUNNERS = (rb"py\.?test", b"unittest", rb"django\.test")
_STARTS_PYTHON = (*_RUNNERS, b"python", rb"sys\.executable")
_USES_USER_BASE = (
    *(b"PYTHONUSERBASE", b"getuser(?:base|sitepackages)", b"USER_(?:BASE|SITE)", b"--user-(?:base|site)"),
    *(rb"\.local/lib/python", rb"pip(?<!\wpip)[\d.]*\W.{0,100}?install\b"),
    *(rb"install\b.{0,100}?--user\b", rb"develop\b.{0,100}?--user\b"),
)


def _pythonpath_is_free(sources: Sources) -> bool:
    """Whether the verifier starts Python, and leaves PYTHONPATH alone.

    A value of ours would change what `$PYTHONPATH:src` and `${PYTHONPATH:-src}` mean.
    """
    return sources.mention(*_STARTS_PYTHON) and not sources.mention(b"PYTHONPATH")


def _only_user_base_is_free(sources: Sources) -> bool:
    """Whether the verifier uses PYTHONPATH, but not the user base. Ours is read-only, so nothing could be installed."""
    is_taken = sources.mention(*_STARTS_PYTHON) and sources.mention(b"PYTHONPATH")
    return is_taken and not sources.own_and_scripts.mention(*_USES_USER_BASE)


def _neither_is_free(sources: Sources) -> bool:
    is_recorded = _pythonpath_is_free(sources) or _only_user_base_is_free(sources)
    return sources.mention(*_STARTS_PYTHON) and not is_recorded


def _read(log: str, files: Mapping[str, bytes]) -> TestRun | None:
    return read_records(files[_RECORDS], "::") if _RECORDS in files else None


RECORDERS = (
    TestRecorder(
        "pytest and unittest",
        lambda sources: sources.mention(*_RUNNERS),
        _read,
        scripts={"record_python_tests": "record_python_tests.py"},
        collect=(_RECORDS,),
    ),
    # The launcher starts that script. It is itself started in one of three ways.
    TestRecorder(
        "Python",
        _pythonpath_is_free,
        environment=(Variable("PYTHONPATH", _FOLDER, ":"),),
        scripts={**LAUNCHER_SCRIPTS, "python/sitecustomize.py": "site_hook.py"},
        collect=(EXITS,),
    ),
    TestRecorder(
        "Python",
        _only_user_base_is_free,
        # If the image has a user base of its own, the path climbs back to / and leads there.
        environment=(Variable("PYTHONUSERBASE", _FOLDER, "/.." * _FOLDER.count("/")),),
        scripts={**LAUNCHER_SCRIPTS, **{f"{site}/usercustomize.py": "site_hook.py" for site in _USER_SITES}},
        collect=(EXITS,),
    ),
    TestRecorder(
        "Python",
        _neither_is_free,
        # This expands to nothing, which leaves the image's own value. Bash expands it before it runs a script.
        environment=(Variable("BASH_ENV", f"$(sh /case/{SCRIPTS}/{_USER_SITE_HOOK})", ""),),
        scripts={**LAUNCHER_SCRIPTS, _USER_SITE_HOOK: _USER_SITE_HOOK},
        collect=(EXITS,),
    ),
)
