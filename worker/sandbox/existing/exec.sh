# Runs one command inside someone else's container, and stops it when asked: the engine cannot kill an exec.
# For dash, bash and BusyBox. The worker sends it on stdin, after program_check.sh and three variables: wl_prefix
# as in loop.sh, wl_seconds, and wl_mark, which is a NAME=VALUE that only this command's processes have.
#
#                                       out: PREFIX ready, or PREFIX unfit
#   in:  any number of `wl_step LINE`  out: PREFIX stepped, for each
#   in:  a line of shell                out: the command's output, perhaps with PREFIX fault NAME
#   in:  any line or its end, to stop   out: PREFIX exit CODE itself|stopped|survived
#
# It always waits for its own processes. An orphan goes to the container's first process, which may never reap it.

# Sets wl_found to the command's processes, and fails if there are none. They are the descendants of this shell, the
# members of their sessions, and whatever has the mark. Descriptor 3 tells our own processes from them.
wl_find() {
    wl_marked=$(grep -ls "$wl_mark" /proc/[0-9]*/environ)
    wl_before=
    while [ "$wl_known" != "$wl_before" ]; do
        wl_before=$wl_known wl_found=
        for wl_process in /proc/[0-9]*; do
            wl_consider "${wl_process#/proc/}"
        done
    done
    [ "$wl_found" ]
}

wl_consider() {
    read -r wl_status <"/proc/$1/stat" || return
    # The arguments become its id, state, parent, group and session.
    set -- "$1" ${wl_status##*) }
    case $wl_known in
        *" $1 "* | *" $3 "* | *" $5 "*) ;;
        *) case $wl_marked in *"/proc/$1/environ"*) ;; *) return ;; esac ;;
    esac
    if [ "$2" = Z ] || [ "/proc/$1/fd/3" -ef "/proc/$$/fd/3" ]; then return; fi
    wl_found="$wl_found $1"
    case $wl_known in *" $1 "*) ;; *) wl_known="$wl_known$1 " ;; esac
}

# Sends the signal $1, and gives the processes $2 seconds. Succeeds if they have ended by then.
wl_signal() {
    wl_find || return 0
    kill "-$1" $wl_found
    wl_ticks=$(($2 * 4))
    while [ $wl_ticks -gt 0 ]; do
        sleep 0.25 || { sleep 1 && wl_ticks=$((wl_ticks - 3)); }
        wl_find || return 0
        wl_ticks=$((wl_ticks - 1))
    done
    return 1
}

# Ends a guard, with 0 if it has stopped the command's processes and with 3 if some have survived.
wl_stop() {
    trap '' ALRM
    wl_find || sleep 1 # the command may be just about to start
    # As a first process, PostgreSQL takes an orphan that a signal ends for a crash, and drops all its connections.
    # On INT, a shell waits for its children before it ends, and so leaves no orphan.
    read -r wl_name </proc/1/comm
    case $wl_name in postgres | postmaster) wl_signal INT @GRACE@ ;; esac
    wl_signal TERM @GRACE@ || wl_signal KILL 1 || wl_signal KILL 1 || exit 3
    exit 0
}

# The two guards outlast a job's `kill 0`. ALRM dismisses one that has not begun to stop the command.
wl_guard_stdin() {
    trap '' HUP INT QUIT TERM PIPE
    read -r wl_word <&3
    wl_stop
}

wl_guard_timeout() {
    trap '' HUP INT QUIT TERM PIPE
    trap 'kill -KILL $!; wait; exit 1' ALRM
    sleep "$wl_seconds" &
    wait $! && wl_stop
    exit 1
}

# Makes the folder for the files that file_copier.py sends. It goes when this script ends.
wl_make_folder() {
    for wl_place in /tmp /dev/shm; do
        wl_files=$wl_place/wakeline-${wl_mark#*=}
        if mkdir -m 700 "$wl_files"; then
            trap 'rm -rf "$wl_files"' EXIT
            return
        fi
    done
    return 1
}

wl_step() {
    eval "$1" 2>&4 || exit
    echo "$wl_prefix stepped"
}

wl_main() {
    exec 3<&0 4>&2 2>/dev/null
    trap : HUP INT QUIT TERM PIPE
    if ! { wl_env=$(command -v env) && command -v sleep >/dev/null && [ -r "/proc/$$/stat" ]; }; then
        echo "$wl_prefix unfit"
        exit
    fi
    echo "$wl_prefix ready"
    while :; do
        IFS= read -r wl_line || exit
        case $wl_line in "wl_step "*) eval "$wl_line" ;; *) break ;; esac
    done
    wl_known=" $$ "
    wl_guard_timeout >/dev/null 4>&- &
    wl_guards=$!
    wl_guard_stdin >/dev/null 4>&- &
    wl_guards="$wl_guards $!"
    (
        exec 2>&4 3<&- 4>&- </dev/null
        export "$wl_mark"
        eval "$wl_line"
    )
    wl_code=$? wl_ending=itself
    kill -ALRM $wl_guards
    for wl_guard in $wl_guards; do
        wait "$wl_guard"
        case $? in 0) wl_ending=stopped ;; 3) wl_ending=survived ;; esac
    done
    echo "$wl_prefix exit $wl_code $wl_ending"
    exit 0
}

wl_main
