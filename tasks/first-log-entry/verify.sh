# This verifier applies the diff itself. Because its code names candidate.patch, the runner leaves the starter unpatched.
set -e
if [ -s candidate.patch ]; then
    git apply candidate.patch
fi
PYTHONPATH=. python3 ../searches.py
