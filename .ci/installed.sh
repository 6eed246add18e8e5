#!/usr/bin/env bash
# Installs HEAD as a user would, with only its declared dependencies, and runs the bundled cases' solutions.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

python=$checkout/.venv/bin/python
url=$("$python" -c 'import pathlib, sys; print(pathlib.Path(sys.argv[1]).as_uri())' "$checkout")
"$python" -m venv --without-pip "$folder/venv"
"$python" -m pip --python "$folder/venv/bin/python" install --quiet "git+$url@$(git -C "$checkout" rev-parse HEAD)"

mkdir "$folder/suite" && cd "$folder/suite"
"$folder/venv/bin/scar" init
"$folder/venv/bin/scar" run -m reference --fail-under 100
