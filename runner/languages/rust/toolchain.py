"""How `scar new` runs a crate's tests, and the image that they need."""

import datetime
import json
import re
import shlex
from collections.abc import Sequence

from runner.languages.rust.source import items_of
from runner.languages.settings import spliced
from runner.languages.toolchain import ImageRecipe, InlineTests, ProjectFiles, Toolchain, copies, outermost
from runner.limits import MIB
from runner.text import lossy_text
from runner.tree import File

_TARGET = r"(?:^|/)(?:lib|main|build|(?:bin|tests|benches|examples)/[^/]+)\.rs$"
_PINNED_VERSION = re.compile(r"""(?m)^(?:channel *= *["'])?(1\.\d+(?:\.\d+)?)\b""")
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
    top = outermost(home, lambda folder: "[workspace" in tree.text(f"{folder}Cargo.toml"))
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
        "RUN export CARGO_TARGET_DIR=/target CARGO_PROFILE_DEV_DEBUG=0 CARGO_INCREMENTAL=0 \\\n"
        "    && mkdir /target && (cargo test --offline --no-run || true) \\\n"
        f'    && for name in {own}; do find /target -path "*/.fingerprint/$name-*" -delete; done \\\n'
        "    && chmod -R a+rX /vendor /target",
    )
    copy_of_target = "cp -r --preserve=timestamps /target /tmp/target && export CARGO_TARGET_DIR=/tmp/target"
    pinned = _PINNED_VERSION.search(tree.text(f"{top}rust-toolchain.toml") + tree.text(f"{top}rust-toolchain"))
    base = f"rust:{pinned[1]}" if pinned else "rust:1-bookworm"
    return ImageRecipe(base, steps, files, (copy_of_target,), "cargo-web rustc-web gcc libc6-dev pkg-config")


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
    memory=3072 * MIB,
    exports={
        "CARGO_HOME": "$HOME/.cargo",
        # With no network, rustup cannot get the toolchain that the project names.
        "RUSTUP_TOOLCHAIN": "$(rustup default 2>/dev/null | cut -d' ' -f1)",
        "CARGO_PROFILE_DEV_DEBUG": "0",
        "CARGO_INCREMENTAL": "0",
    },
)
