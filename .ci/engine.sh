# shellcheck shell=bash
# A Docker engine of the run's own, for machines that have none. Sourced by .ci/run.

engine_answers() { .venv/bin/python scripts/engine_answers.py >/dev/null; }

# wait_for_engine PID: until the engine answers, that process ends, or a minute has passed.
wait_for_engine() {
    local until=$((SECONDS + 60))
    until engine_answers; do
        kill -0 "$1" 2>/dev/null && ((SECONDS < until)) || return 1
        sleep 1
    done
}

start_private_engine() {
    # dockerd --bridge=none deletes docker0, even when that belongs to another daemon.
    local other
    if grep -q '^ *docker0:' /proc/net/dev && other=$(pidof -s dockerd); then
        wait_for_engine "$other" && return
        say "A dockerd (pid $other) runs here, but: $(.venv/bin/python scripts/engine_answers.py)"
        return 1
    fi

    # A short path: those of sockets are limited to about 100 bytes.
    engine_folder=$(mktemp -d /tmp/scar-ci.XXXXXX)
    echo '{}' >"$engine_folder/daemon.json"
    export DOCKER_HOST=unix://$engine_folder/docker.sock
    unset DOCKER_CONTEXT DOCKER_TLS_VERIFY DOCKER_CERT_PATH
    say "No engine answers, so starting a private one at $DOCKER_HOST"
    # In a session of its own, so that Ctrl-C leaves it up while the tests remove their containers.
    PATH=$PATH:/usr/sbin:/sbin setsid dockerd --host "$DOCKER_HOST" --config-file "$engine_folder/daemon.json" \
        --data-root "$engine_folder/data" --exec-root "$engine_folder/exec" --pidfile "$engine_folder/pid" \
        --containerd-namespace "scar-ci-$$" --containerd-plugins-namespace "scar-ci-$$-plugins" \
        --bridge=none --iptables=false --ip-forward=false --ip-masq=false >"$engine_folder/log" 2>&1 &
    engine_pid=$!
    trap stop_private_engine EXIT
    trap 'exit 130' INT TERM HUP
    if ! wait_for_engine "$engine_pid"; then
        tail -n 20 "$engine_folder/log" >&2
        say "The private engine did not start."
        return 1
    fi
}

stop_private_engine() {
    kill "$engine_pid" 2>/dev/null || true
    wait "$engine_pid" || true
    # dockerd leaves the host's network namespace mounted in its folder.
    awk -v folder="$engine_folder/" 'index($2, folder) == 1 { print $2 }' /proc/self/mounts | sort -r |
        xargs -r umount --lazy || true
    rm -rf --one-file-system "$engine_folder"
}
