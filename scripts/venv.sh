#!/bin/sh
# venv.sh [EXTRA]: makes .venv and installs scar in it, unless that was done for this pyproject.toml in this folder.
set -eu
cd "$(dirname "$0")/.."
. scripts/packages.sh

extra=${1:-}
stamp=.venv/installed${extra:+-$extra}
wanted="$(pwd -P) $(cksum <pyproject.toml)"

fit() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }

has_pip() { .venv/bin/python -m pip --version >/dev/null 2>&1; }

find_python() {
    if [ -n "${PYTHON:-}" ]; then
        fit "$PYTHON" && echo "$PYTHON" && return
        say "PYTHON=$PYTHON is not Python 3.11 or newer; name one that is, or unset it."
        return 1
    fi
    for python in python3 python python3.15 python3.14 python3.13 python3.12 python3.11; do
        fit "$python" && echo "$python" && return
    done
    say "There is no Python 3.11 or newer on the PATH; install one, or name it with PYTHON=/path/to/python3."
    return 1
}

# Debian and Ubuntu ship Python without ensurepip. Their pip wheel can be fetched and used without root.
pip_from_debian() (
    have apt-get || exit 1
    venv=$(pwd)/.venv
    mkdir -p "$venv/pip-wheel" && cd "$venv/pip-wheel" || exit 1
    trap 'rm -rf "$venv/pip-wheel"' EXIT
    apt-get download python3-pip-whl && dpkg-deb -x python3-pip-whl*.deb . || exit 1
    set -- usr/share/python-wheels/pip-*.whl
    "$venv/bin/python" "$1/pip" install --no-index "$1"
)

add_pip() {
    .venv/bin/python -m ensurepip --default-pip >/dev/null 2>&1 && return
    pip_from_debian >/dev/null 2>&1 && return
    say "This Python cannot put pip in a virtual environment: it has no ensurepip."
    install_packages "$(.venv/bin/python -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')"
    .venv/bin/python -m ensurepip --default-pip >/dev/null
}

# With no extra, the pattern takes in every stamp: each of those installs included scar itself.
if fit .venv/bin/python && grep -qsxF "$wanted" "$stamp"*; then
    exit 0
fi

# A virtual environment's commands hold its path, so one that was moved or copied here has to be made again.
made_here() { ! [ -f .venv/place ] || [ "$(cat .venv/place)" = "$(pwd -P)" ]; }

if ! fit .venv/bin/python || ! made_here; then
    python=$(find_python)
    say "Making .venv with $("$python" --version)"
    "$python" -m venv --clear --without-pip .venv
    pwd -P >.venv/place
fi
has_pip || add_pip
say "Installing scar${extra:+ and its $extra tools} in .venv"
.venv/bin/python -m pip install --quiet --disable-pip-version-check --editable ".${extra:+[$extra]}"
echo "$wanted" >"$stamp"
