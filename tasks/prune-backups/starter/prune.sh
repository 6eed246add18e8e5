#!/usr/bin/env bash
# Usage: prune.sh DIR KEEP
set -eu

dir=$1
keep=$2

count=$(ls $dir | wc -l)
for name in $(ls $dir | head -n $((count - keep))); do
    rm -f $dir/$name
done
