#!/bin/sh
# sandbox.sh [--for-tests]: makes sure that cases have somewhere to run.
# With a Docker engine there is nothing to install. Without one they run in bubblewrap, on the tools in the host's /usr.
set -eu
cd "$(dirname "$0")/.."
. scripts/packages.sh

for_tests=${1:-}

# What must be there, then its package for apt-get, dnf, apk and pacman.
NEEDS='
bwrap   bubblewrap      bubblewrap      bubblewrap  bubblewrap
bash    bash            bash            bash        bash
python3 python3         python3         python3     python
pytest  python3-pytest  python3-pytest  py3-pytest  python-pytest
git     git             git             git         git
patch   patch           patch           patch       patch
zones   tzdata          tzdata          tzdata      tzdata
'

present() {
    case $1 in
        bwrap) have bwrap ;;
        pytest) /usr/bin/python3 -I -c 'import pytest' 2>/dev/null ;;
        zones) [ -e /usr/share/zoneinfo/Europe/Berlin ] ;;
        *) [ -x "/usr/bin/$1" ] || [ -x "/bin/$1" ] ;;
    esac
}

missing_packages() {
    manager=$(package_manager)
    echo "$NEEDS" | while read -r need apt dnf apk pacman; do
        if [ -n "$need" ] && ! present "$need"; then
            case $manager in
                dnf) printf '%s ' "$dnf" ;;
                apk) printf '%s ' "$apk" ;;
                pacman) printf '%s ' "$pacman" ;;
                *) printf '%s ' "$apt" ;;
            esac
        fi
    done
}

set_up_bubblewrap() {
    if [ "$(uname)" != Linux ]; then
        say "Bubblewrap, the other sandbox, is for Linux only. Start Docker, then try again."
        return 1
    fi
    missing=$(missing_packages)
    [ -n "$missing" ] || return 0
    say "Cases will run in bubblewrap, which needs some packages."
    # shellcheck disable=SC2086
    install_packages $missing
}

if why=$(.venv/bin/python scripts/engine_answers.py); then
    # Now, with progress, rather than in silence inside the first test that needs it.
    [ -z "$for_tests" ] || .venv/bin/scar image --default >/dev/null
    [ "${SCAR_SANDBOX:-}" = bwrap ] || exit 0
elif [ -n "$for_tests" ]; then
    say "The Docker tests will be SKIPPED: $why"
elif [ "${SCAR_SANDBOX:-}" = docker ]; then
    say "$why"
    exit 1
fi

if ! set_up_bubblewrap; then
    [ -n "$for_tests" ] || exit 1
    say "Going on without: the tests that need a sandbox will be skipped, or fail for want of a tool."
fi
