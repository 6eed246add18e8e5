# Each scenario fills a fresh folder, prunes it, and compares what is left.
set -u
export LC_ALL=C

# scenario FOLDER KEEP FILE...   A file that should be deleted is written with a leading "-".
scenario() {
    local dir keep=$2 file wanted left status age=0
    dir="$(mktemp -d)/$1"
    mkdir "$dir"
    shift 2
    # The files' own times run backwards, as they may after a restore.
    for file in "$@"; do touch -d "$((age += 1)) hours ago" "$dir/${file#-}"; done
    wanted=$(for file in "$@"; do [[ $file == -* ]] || echo "$file"; done | sort)

    bash prune.sh "$dir" "$keep"
    status=$?
    left=$(ls "$dir")
    if [[ $status != 0 || $left != "$wanted" ]]; then
        echo "FAIL: keeping $keep of [${*#-}] in '${dir##*/}' (status $status)"
        echo "  left:   ${left//$'\n'/, }"
        echo "  wanted: ${wanted//$'\n'/, }"
        exit 1
    fi
}

scenario plain 2 -backup-2026-01-01.tar -backup-2026-01-02.tar backup-2026-01-03.tar backup-2026-01-04.tar
scenario mixed 1 README audit.log -backup-2026-01-01.tar backup-2026-01-02.tar backup-notes.txt zone.tar
scenario "night jobs" 1 -backup-2026-01-01.tar "-backup-2026-01-02 (manual).tar" backup-2026-01-03.tar
scenario few 5 backup-2026-01-01.tar backup-2026-01-02.tar backup-2026-01-03.tar
scenario exact 1 backup-2026-01-01.tar
scenario none-kept 0 README -backup-2026-01-01.tar
scenario empty 0
echo "ok: all folders are as they should be"
