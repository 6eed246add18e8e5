import pytest

from runner.errors import InputError
from tests.support.repository import BUGGY, Repo


def test_nothing_that_the_repository_configures_or_holds_is_run_and_nothing_is_written(space, repo, cut, tmp_path):
    ran = tmp_path / "ran"
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch '{ran}'\ncat\n")
    program.chmod(0o755)
    attributes = "* filter=f diff=d export-subst\ntests/* export-ignore\n"
    source = {"src/shop/__init__.py": "# $Format:%H$\n", "setup.py": f"open({str(ran)!r}, 'w')\n"}
    repo.fixed({".gitattributes": attributes, **source})
    for key in ("core.fsmonitor", "core.pager", "filter.f.smudge", "diff.d.textconv", "diff.external", "gpg.program"):
        repo.git("config", key, str(program))
    repo.git("config", "log.showSignature", "true")
    before = repo.state()
    space.scar("mine", repo.root)
    _, case = cut()
    assert not ran.exists()
    assert repo.state() == before
    assert case.starter["src/shop/__init__.py"].data == b"# $Format:%H$\n"
    assert "tests/test_pager.py" in case.hidden


def test_uncommitted_work_and_a_stray_git_dir_are_ignored(repo, cut, monkeypatch, tmp_path):
    repo.fixed()
    (repo.root / "src/shop/pager.py").write_text("unsaved = True\n")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    assert cut()[1].starter["src/shop/pager.py"].data.decode() == BUGGY


@pytest.mark.parametrize("kind", ["bare", "worktree", "subfolder", "sha256"])
def test_any_kind_of_repository_is_read(repo, cut, tmp_path, kind):
    root = tmp_path / "other"
    commit = (Repo(root, "--object-format=sha256") if kind == "sha256" else repo).fixed()
    if kind == "bare":
        repo.git("clone", "--bare", ".", str(root))
    if kind == "worktree":
        repo.git("worktree", "add", str(root))
    assert cut(":/Fix the page", root=repo.root / "src" if kind == "subfolder" else root)[1].source == commit


@pytest.mark.parametrize(
    ("options", "said"), [(["--depth=1"], "--unshallow"), (["--filter=blob:none", "--no-checkout"], "partial clone")]
)
def test_what_a_clone_lacks_is_not_fetched(repo, cut, tmp_path, options, said):
    repo.fixed()
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", *options, repo.root.as_uri(), str(tmp_path / "clone"))
    with pytest.raises(InputError, match=said):
        cut(root=tmp_path / "clone")


@pytest.mark.parametrize("revision", ["nothing", "--output=x", "HEAD~1..HEAD", "HEAD:CHANGES.md", ""])
def test_a_revision_that_is_no_commit_is_refused(repo, cut, revision):
    repo.fixed()
    with pytest.raises(InputError, match="there is no commit"):
        cut(revision)


def test_a_tree_cannot_name_a_path_outside_the_case(space, repo, cut):
    repo.fixed()
    blob = repo.git("hash-object", "-w", "--stdin", input="x = 1\n")
    tree = repo.git("mktree", input=f"100644 blob {blob}\tescaped.py\n")
    commits = []
    for revision in ("HEAD~1", "HEAD"):
        top = repo.git("mktree", input=f"{repo.git('ls-tree', revision)}\n040000 tree {tree}\t..\n")
        commits = ["-p", repo.git("commit-tree", top, "-m", "Fix", *commits)]
    cut(commits[1], include=("*",))
    assert not list(space.root.rglob("escaped.py"))
