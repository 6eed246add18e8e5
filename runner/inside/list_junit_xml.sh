# Lists the JUnit XML that the verifier wrote, as globs. The files of the starter and the patch are no newer than this one.
{
    find /tmp/junit*.xml /tmp/junit/*.xml -type f
    find /case \( -name node_modules -o -name .git \) -prune -o -type f -name '*.xml' -newer "$0" \( \
        -iname '*junit*' -o -name 'TEST-*' -o -name test-results.xml \
        -o -path '*/test-results/*' -o -path '*/test-reports/*' \) -print
} 2>/dev/null | tr ' \t[\\' '????'
