# Lists the files that the verifier wrote in the starter, with their hashes, and prints the name of that list.
# The files of the starter and the patch are no newer than this one. No patch holds a file of over 4 MiB.
list=/run/lock/.scar-written
cd /case/starter || exit
find . \( -name __pycache__ -o -name node_modules -o -name .git \) -prune \
    -o -type f -newer "$0" -size -4097k -exec sha256sum {} + >$list 2>/dev/null
echo $list
