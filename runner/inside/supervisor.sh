# Process 1 of every container, in POSIX sh. It is root, so that the job can neither signal it nor change /case.
#
# arguments:               the seconds to wait for a job, `warm` or `cold`, and the folder of the container's own cgroup
# stdin, from the runner:  this script, a line of assignments, a tar of /case, and then the lines `poll` and `stop`
# stderr, to the runner:   `scar` and then `ready`, `cpu NS`, `started`, `sample RUNNABLE NS`, `exit CODE OOM_KILLS`
#                          or `fault WHY`
# stdout:                  the job's output, and then the mark that the runner chose
#
# A connected job, for which `_restarts` is set, gets the rest of stdin for itself, and is not timed or sampled.
#
# Once the job runs, only builtins are used: the job may have taken every process slot.
# Variables start with _ so that none of the image's environment is overwritten.

_cgroup=$3
_nl='
'
say() { echo "scar $*" >&2; }
fail() { say fault "$@"; exit 1; }
trap 'exit 1' TERM

# Under another locale each of our own tools would read a dozen more files. The job gets its LANG back.
_lang=$LANG
LANG=C

# Ends the container in $1 seconds, for a runner that hangs or is cut off without a word.
alarm() { (nap "$1" && end_all) </dev/null >/dev/null 2>&1 & }
# Under another name, or a verifier that looks for a leaked `sleep` would find ours. BusyBox goes by its name alone.
nap() { /proc/self/fd/9 "$1" 9</bin/sleep || sleep "$1"; }
end_all() {
    kill -TERM 1
    kill -KILL -1
    # The job may have been just about to start.
    while sleep 1; do kill -KILL -1; done
}

# On fuse-overlayfs every container reads its programs afresh, which is better done while the model thinks.
warm_up() {
    [ "$1" = warm ] || return 0
    sleep 1
    for _word in head tar setpriv bash; do $_word --version; done
    LANG=$_lang python3 -c pass
    true
}

# Sets _value to what follows the word $1 in the first of the other arguments that has it.
look_up() {
    _key=$1
    shift
    for _file; do
        [ -r "$_file" ] || continue
        while read -r _word _value; do [ "$_word" = "$_key" ] && return; done <"$_file"
    done
    _value=-
}

# Sets _value to the container's CPU time in nanoseconds.
cpu_used() {
    if [ -r "$_cgroup/cpuacct/cpuacct.usage" ]; then
        read -r _value <"$_cgroup/cpuacct/cpuacct.usage"
    else
        look_up usage_usec "$_cgroup/cpu.stat"
        if [ "$_value" = - ]; then cpu_of_processes; else _value=${_value}000; fi
    fi
}

# The same without a cgroup: the times of each process and of the children that it has reaped, in ticks of 10 ms.
cpu_of_processes() {
    _value=0
    for _file in /proc/[0-9]*/stat; do
        read_stat "$_file" && set -- $_line && _value=$((_value + ${12} + ${13} + ${14} + ${15}))
    done 2>/dev/null
    _value=${_value}0000000
}

# Sets _line to the fields after a process's name. The job chooses that name, which may hold `) ` or a newline.
read_stat() {
    _line=
    while read -r _word; do _line=$_word; done <"$1"
    _line=${_line##*) }
    [ -n "$_line" ]
}

job_is_runnable() {
    for _file in /proc/[0-9]*/task/*/stat; do
        case $_file in /proc/1/* | /proc/"$_self"/*) continue ;; esac
        read_stat "$_file" && case $_line in R*) return 0 ;; esac
    done 2>/dev/null
    return 1
}

listen() {
    read -r _self _line </proc/self/stat
    while read -r _word && [ "$_word" = poll ]; do
        job_is_runnable && _runnable=1 || _runnable=0
        cpu_used
        say sample $_runnable "$_value"
    done
    [ "$_word" = stop ] || end_all
    kill -KILL -1
}

become_nobody() {
    for _file in /usr/bin/setpriv /bin/setpriv; do
        # BusyBox has a setpriv too, but it cannot change the user.
        if [ -x $_file ] && ! [ $_file -ef /bin/busybox ]; then
            _caps=-chown,-dac_override,-fowner,-kill,-setgid,-setuid,-setpcap
            exec $_file --reuid=65534 --regid=65534 --clear-groups --inh-caps=$_caps --bounding-set=$_caps \
                /bin/sh -c "$1"
        fi
    done
    exec su -m -s /bin/sh nobody -c "$1"
}

for _word in chmod head sleep tar; do command -v $_word >/dev/null || fail "the image has no $_word"; done
# Still ours only on Podman, which has no mount option for a folder's owner.
if [ -O "$HOME" ]; then
    chown 65534:65534 "$HOME" || fail "the home folder could not be given to the user nobody"
fi
# Lets the job open /dev/stdout and /dev/stderr.
chmod 622 /proc/1/fd/1 2>/dev/null
umask 022
(warm_up "$2" && sleep "$1" && end_all) </dev/null >/dev/null 2>&1 &
say ready

IFS= read -r _line || exit
kill -KILL -1
eval "$_line" # _bytes, _seconds, _mark, _launch, _restarts
alarm "$_seconds"
head -c "$_bytes" | tar -xf - -C /case >&2 || fail "the case's files could not be unpacked"

if [ "$_restarts" -gt 0 ]; then
    # By way of cat, so that the end of stdin ends the container whatever the job is doing.
    { cat; kill -KILL -1; } | {
        until (
            echo 1000 >/proc/self/oom_score_adj
            become_nobody "LANG=$_lang; $_launch"
        ) || [ $((_restarts -= 1)) -le 0 ]; do :; done
        say exit 0 -
        kill -KILL -1
    }
    exit
fi

exec 3<&0
listen <&3 >/dev/null &
cpu_used
say cpu "$_value"
# In the foreground: this shell reaps orphans while it waits, and a background job would ignore SIGINT.
(
    echo 1000 >/proc/self/oom_score_adj
    become_nobody "LANG=$_lang; $_launch" </dev/null 3<&-
)
_code=$?
kill -KILL -1 2>/dev/null
look_up oom_kill "$_cgroup/memory.events" "$_cgroup/memory/memory.oom_control"
say exit $_code "$_value"

# Opened afresh, since the job may have made its own copy non-blocking. Without the mark, the runner reads to the end.
printf %s "$_mark" >>/proc/1/fd/1 || exit
# An engine may drop output that is still on its way when a container ends, so wait until the runner has it all.
alarm 600
while read -r _word && [ "$_word" != stop ]; do :; done
