#!/bin/sh
# Gates a change of model, in any CI system. Run it in a workspace:
#
#   sh gate.sh OLD_MODEL NEW_MODEL [flags of scar compare]
#
# It exits 0 to promote, 1 to hold and 2 for bad input, and leaves the rows and the reports in gate/.
set -u
[ $# -ge 2 ] || { echo "usage: sh gate.sh OLD_MODEL NEW_MODEL [flags of scar compare]" >&2; exit 2; }
old=$1 new=$2 rows=gate/rows.jsonl
shift 2

# An earlier job's rows must never stand in for this one's.
mkdir gate || exit 2

# Both models in one run: they meet the same cases, the same sandbox and the same day's endpoint.
scar run -m "$old" -m "$new" --repeat 3 --out $rows
status=$?
if [ $status -eq 3 ]; then
    # Some attempts were errors. Only those are tried again; if any remains, the gate holds.
    scar run --resume --out $rows
    status=$?
fi
case $status in 0 | 1 | 3) ;; *) exit $status ;; esac

for file in gate.md gate.html gate.xml; do
    scar compare "$rows#$old" "$rows#$new" --diff "$@" --out gate/$file
    [ $? -le 1 ] || exit 2
done
scar compare "$rows#$old" "$rows#$new" --diff "$@"
