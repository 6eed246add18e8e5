# Runs the command as a user would, from another folder and under homes that it has never seen.
set -eu
program=$PWD/jot.py
notes=.local/share/jot/notes.txt
cd "$(mktemp -d)"

jot() { python3 -B "$program" "$@"; }
expect() {
    [[ $2 == "$3" ]] && return
    echo "FAIL: $1: got '$2', wanted '$3'"
    exit 1
}

export HOME="$(mktemp -d)/build agent"
mkdir -p "$HOME/${notes%/*}"
echo "old note" >"$HOME/$notes"
listed=$(jot list)
expect "list, in a home that has notes" "$listed" "old note"
jot add "new note"
expect "the file after add" "$(cat "$HOME/$notes")" $'old note\nnew note'

export HOME="$(mktemp -d)/new account"
mkdir "$HOME"
listed=$(jot list)
expect "list, in an empty home" "$listed" ""
expect "what list created in an empty home" "$(ls -A "$HOME")" ""
jot add "first note"
expect "the file after add, in an empty home" "$(cat "$HOME/$notes")" "first note"

expect "what was left in the current folder" "$(ls -A)" ""
echo "ok: both homes work"
