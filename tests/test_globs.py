import random

import pytest
from pathspec import GitIgnoreSpec

from runner.globs import is_glob, path_matches


def test_paths_match_as_pathspec_alone_would_have_it():
    rng = random.Random(3)
    pieces = ["a", "b", ".", "*", "**", "/", "/", "?", "[ab]", "!", "|", "(", "\\*", "#"]
    paths = ["/".join(rng.choices(["a", "b", "ab", "a.b", "*", "a|b", ".a"], k=rng.randint(1, 4))) for _ in range(60)]
    matched = 0
    for _ in range(600):
        globs = tuple(filter(is_glob, ("".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(3))))
        spec = GitIgnoreSpec.from_lines(globs, backend="simple")
        wanted = [spec.match_file(path) for path in paths]
        assert [path_matches(path, globs) for path in paths] == wanted, globs
        matched += sum(wanted)
    assert matched > 3000


@pytest.mark.parametrize(
    ("path", "glob", "matches"),
    [("a\nb/c.py", "*.py", True), ("a\nb.py", "a?b.py", True), ("a\nb.py", "a_b.py", False), ("a.py\n", "a.py", False)],
)
def test_a_newline_in_a_name_is_a_character_like_any_other(path, glob, matches):
    assert path_matches(path, (glob,)) is matches
