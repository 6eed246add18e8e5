"""How `scar new` runs a crate's tests, and the image that they need."""

import datetime
import json
import re
import shlex
from collections.abc import Sequence

from runner.languages.rust.source import items_of
from runner.languages.settings import spliced
from runner.languages.toolchain import ImageRecipe, InlineTests, ProjectFiles, Toolchain, copies
from runner.text import lossy_text
from runner.tree import File

_TARGET = r"(?:^|/)(?:lib|main|build|(?:bin|tests|benches|examples)/[^/]+)\.rs$"
_PACKAGE_NAME = r"""(?ms)^\[package\].*?^name\s*=\s*["']([\w-]+)"""


def _cargo_test(tree: ProjectFiles, home: str, tests: list[str]) -> str | None:
    targets = dict.fromkeys(_target_of(path, tree, home) for path in tests)
    if not targets:
        return None
    return f"cargo test --offline --no-fail-fast {'--tests' if '--tests' in targets else ' '.join(targets)}"


def _target_of(path: str, tree: ProjectFiles, home: str) -> str:
    if named := re.fullmatch(r"tests/([\w-]+)(?:/main)?\.rs", path):
        return f"--test={named[1]}"
    has_programs = f"{home}src/main.rs" in tree or tree.under(f"{home}src/bin")
    return "--lib" if path.startswith("src/") and not has_programs else "--tests"


def _skipping_failed(command: str, passed: Sequence[str], failed: Sequence[str]) -> str:
    names = sorted({name.partition(" (")[0] for name in failed})
    return " ".join([command, "-- --exact", *(f"--skip {shlex.quote(name)}" for name in names)])


def _image(tree: ProjectFiles, home: str, date: datetime.date) -> ImageRecipe:
    top = "" if "[workspace" in tree.text("Cargo.toml") else home
    paths = [path.removeprefix(top) for path in tree.under(top.rstrip("/"))]
    files = copies(tree, top, tuple(path for path in paths if path.endswith(("Cargo.toml", "Cargo.lock"))))
    manifests = "\n".join(lossy_text(file.data) for path, file in files.items() if path.endswith(".toml"))
    # Cargo reads no manifest whose targets are missing, but empty ones will do.
    files |= {path: File(b"fn main() {}\n") for path in paths if re.search(_TARGET, path)}
    own = " ".join(re.findall(_PACKAGE_NAME, manifests))
    steps = (
        "WORKDIR /deps",
        "RUN mkdir /.cargo /vendor && cargo vendor /vendor > config && mv config /.cargo/config.toml",
        "# The empty targets are removed again, or Cargo might take them for the project's own.",
        "RUN export CARGO_TARGET_DIR=/target && mkdir /target && (cargo test --offline --no-run || true) \\\n"
        f'    && for name in {own}; do find /target -path "*/.fingerprint/$name-*" -delete; done \\\n'
        "    && chmod -R a+rX /vendor /target",
    )
    copy_of_target = "cp -r --preserve=timestamps /target /tmp/target && export CARGO_TARGET_DIR=/tmp/target"
    return ImageRecipe("rust:1-bookworm", steps, files, (copy_of_target,))


def _code_and_tests(text: str) -> tuple[str, str]:
    """Splits a file into its code and its tests.

    Only the tests at the top of the file: those inside another module could not be put back from its end.
    """
    try:
        tests = [item for item in items_of(text) if item.is_test and text[item.end - 1] == "}"]
    except ValueError:
        return text, ""
    code = spliced(text, [(test.start, test.end, "") for test in tests])
    return code, "".join(text[test.start : test.end].lstrip() + "\n" for test in tests)


TOOLCHAIN = Toolchain(
    endings=(".rs",),
    manifests=("Cargo.toml",),
    build_files=("cargo.toml",),
    command=_cargo_test,
    declares_test=r"#\[(?:\w+::)*test\]",
    narrow=_skipping_failed,
    inline_tests=InlineTests(_code_and_tests, lambda name: f"include!({json.dumps(name, ensure_ascii=False)});"),
    image=_image,
    exports={"CARGO_HOME": "$HOME/.cargo"},
)
