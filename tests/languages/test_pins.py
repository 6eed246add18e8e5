"""uv is run against an index on loopback."""

import datetime
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from runner.authoring.environment import Environments
from runner.authoring.fix import read_fix
from runner.authoring.git import Repository
from runner.authoring.recipe import Recipe
from runner.languages.python.pins import LockFile, resolve
from runner.languages.python.project import needs_of, read_project
from runner.languages.toolchain import DEFAULT_BASE
from tests.support.repository import Repo

# Each release: its version, its day, its wheel's tag, and what it requires.
RELEASES = {
    "web": [
        ("1.0", "2020-01-01", "py3", "fast"),
        ("2.0", "2020-06-01", "py3", "fast"),
        ("3.0", "2021-02-01", "py3", "fast"),
    ],
    "fast": [
        ("1.0", "2020-01-01", "cp27", "shop"),
        ("1.1", "2021-03-01", "py3", "shop"),
        ("2.0", "2024-01-01", "py3", "shop"),
    ],
    "mypy": [("1.0", "2020-01-01", "py3", "fast")],
    "old": [("1.0", "2020-01-01", "cp27", None)],
    "shop": [("9.0", "2019-01-01", "py3", None)],
}


class Index(BaseHTTPRequestHandler):
    def do_GET(self):
        name, _, file = self.path.strip("/").partition("/")
        if file:
            version = file.split("-")[1]
            needs = next(release[3] for release in RELEASES[name] if release[0] == version)
            body = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            body += f"Requires-Dist: {needs}\n" if needs else ""
        else:
            files = [
                {
                    "filename": wheel,
                    "url": wheel,
                    "hashes": {},
                    "core-metadata": True,
                    "upload-time": f"{day}T00:00:00Z",
                }
                for version, day, tag, _ in RELEASES[name]
                for wheel in (f"{name}-{version}-{tag}-none-any.whl", f"{name}-{version}.tar.gz")
            ]
            body = json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": files})
        self.send_response(200)
        self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def index(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Index) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("UV_NO_CACHE", "1")
        yield
        server.shutdown()


def test_versions_are_those_of_the_day_but_for_a_package_that_had_no_wheel_and_never_the_projects_own():
    pins = resolve(["web"], LockFile(), datetime.date(2021, 1, 1), "scar-default", ["Shop"])
    assert pins.requirements == ("fast==1.1", "web==2.0")
    assert "of: fast." in pins.note and "--no-deps" in pins.install_steps[0]


def test_the_lock_file_comes_before_the_date():
    pins = resolve(["web"], LockFile("uv.lock", {"web": "==1.0"}), datetime.date(2022, 1, 1), "scar-default", ["shop"])
    assert pins.requirements == ("fast==1.1", "web==1.0")


def test_what_cannot_be_resolved_is_left_as_declared_with_a_note():
    pins = resolve(["web>=4"], LockFile(), datetime.date(2022, 1, 1), "scar-default", ["shop"])
    assert (pins.requirements, pins.complete, "Not all" in pins.note) == (("web>=4",), False, True)


def test_a_package_with_no_wheel_in_its_version_or_in_any_unpins_no_other():
    pins = resolve(["web", "fast==1.0", "old"], LockFile(), datetime.date(2021, 1, 1), "scar-default", ["shop"])
    assert (pins.requirements, pins.from_source) == (("fast==1.1", "web==2.0"), ("old",))


def test_what_the_code_imports_is_installed_if_a_tool_of_its_developers_brings_it(space, tmp_path):
    repo = Repo(tmp_path / "project")
    imports = "import fast\nimport old\n"
    repo.fixed({"src/shop/speed.py": imports, "requirements-dev.txt": "mypy\nshop\n"})
    with Repository.open(repo.root) as repository:
        fix = read_fix(repository, "HEAD")
        project = read_project(fix.after, "")
        pins = Environments(Recipe(), space.root, object())._pinned(
            fix, project, needs_of(project, fix.after), DEFAULT_BASE
        )
    assert pins.names == {"fast", "shop"}


@pytest.mark.parametrize(("other", "skipped"), [("web; python_version < '3.15'", set()), ("fast", {"web"})])
def test_a_package_from_a_url_for_one_python_is_fetched_only_where_the_project_says_so(tmp_path, other, skipped):
    declared = ["web @ git+https://example.com/web ; python_version >= '3.15'", other]
    repo = Repo(tmp_path / "project")
    repo.fixed({"pyproject.toml": f'[project]\nname = "shop"\ndependencies = {declared}\n'})
    with Repository.open(repo.root) as repository:
        tree = read_fix(repository, "HEAD").after
        assert needs_of(read_project(tree, ""), tree).skipped == skipped
