# An agent's shell. It runs each line that the host sends, and is started again if the agent kills it.
#
# arguments:  the two halves of the mark, which must not show whole in a list of processes
# stdin:      `run ID COMMAND`, `stop ID`, `relay`, `end_processes` and `snapshot`, quoted for bash
# stdout:     the commands' output, and `MARK WORD VALUE…` lines: `ready`, `exit ID STATUS`, and `tar` and `end` round a tar

first_half=$1 second_half=$2
exec 2>/dev/null
# Each command gets a process group, so that it can be stopped while the servers that others started go on.
set -m

say() { printf '%s%s %s\n' "$first_half" "$second_half" "$*"; }

run() {
    {
        trap : HUP INT TERM # A command's `kill 0` is not meant for us.
        bash -c "$2" </dev/null 2>&1
        say exit "$1" $?
    } &
}

# Sets `state`, `parent` and `born` for a process. Its name may hold `) ` or a newline.
read_stat() {
    local line=
    read -r -d '' line <"/proc/$1/stat"
    set -- ${line##*) }
    state=$1 parent=$2 born=${20}
    [ -n "$born" ]
}

# What the command started in a group or a session of its own is an orphan once its parent is killed, and is younger
# than the command. An earlier command's server is older, and its workers are no orphans.
kill_orphans() {
    local job=$1 since=$2 pid found=
    for pid in /proc/[0-9]*; do
        pid=${pid#/proc/}
        read_stat "$pid" && [ "$parent" = 1 ] && [ "$state" != Z ] || continue
        if ((born > since || (born == since && pid > job))); then kill -KILL "$pid" && found=yes; fi
    done
    [ -n "$found" ]
}

stop() {
    local job=$! since= round
    read_stat "$job" && since=$born
    kill -KILL -- "-$job"
    wait "$job"
    # The first rounds may come before a killed process has died and left its children.
    for ((round = 0; round < 1000 && ${#since}; round++)); do
        kill_orphans "$job" "$since" || ((round < 3)) || break
    done
    say exit "$1" stopped
}

# In the foreground, since it needs our stdin.
relay() {
    python3 -I /case/.scar/relay.py "$first_half" "$second_half" /case/.scar/agent.json 2>&1
    say exit relay $?
}

end_processes() {
    kill -KILL -1
    wait
    chmod -R u+rX /case/starter
    # No patch holds such a file, and a sparse one, such as a database's, may be far larger than the folder.
    find /case/starter -type f -size +70000k -exec sh -c 'chmod u+w "$0"; truncate -s 70000K "$0"' {} \;
}

snapshot() {
    say tar
    tar -cf - -C /case/starter .
    say end
}

say ready
while IFS= read -r request; do eval "$request"; done
