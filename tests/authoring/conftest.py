import pytest

from runner.authoring.drafts import CutOptions
from runner.authoring.from_commit import CutRequest, make_from_commit
from runner.authoring.recipe import Recipe
from tests.support.repository import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "the project")


@pytest.fixture
def cut(space, repo):
    """Cuts a case from a commit without running anything, and gives what was made and the case as it loads."""

    def cut(revision="HEAD", *, root=None, sandbox=None, command=None, **options):
        request = CutRequest(
            name="pages",
            repository=root or repo.root,
            revision=revision,
            options=CutOptions(Recipe(test=command), **options),
            sandbox=sandbox,
        )
        made = make_from_commit(space.workspace, request, lambda line: None)
        return made, space.load(made.path.name)

    return cut
