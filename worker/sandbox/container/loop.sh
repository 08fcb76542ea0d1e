# PID 1 of a warm container: runs one command after another for the worker at the other end of stdin.
# For dash, bash and BusyBox. Its arguments are the scratch folders. It comes after program_check.sh.
#
#   out: /proc/self/mountinfo, then "ready" or "unfit"
#   in:  PREFIX                         out: PREFIX ready
#   in:  SECONDS again|keep|once
#   in:  a line of shell                out: the command's output, perhaps with PREFIX fault NAME
#   in:  any line, to stop it early     out: PREFIX stopping
#                                       out: PREFIX exit CODE OOM_KILLS REFUSED_FORKS, on both streams
#
# PREFIX is random for each command, and tells these reports from the command's output.
#
# Whenever it doubts that the container is clean, it exits. Its names start with wl_, and no job's
# variable of such a name passes through the shell.

# `kill -1` means every process. Only as the first of a PID namespace is that just the container.
[ $$ = 1 ] || exit 1

# Descriptor 3 marks our own processes. The shell's remarks, such as "Killed", are not the job's output.
exec 3<&0 4>&2 2>/dev/null
trap : URG # URG is the engine's stop signal. It interrupts the `read` of an idle loop, which then ends.
unset HOSTNAME

# The timer and the guard inherit this, so that they outlast a job's `kill 0` or `pkill sleep`.
wl_signals='HUP INT QUIT TERM USR1 USR2 PIPE'
trap '' $wl_signals

# Kills every other process, and reaps them all. `command eval` keeps a failed fork from ending the shell.
wl_kill_all() {
    while kill -KILL -1; do
        command eval '(:)' # waiting for any child reaps the orphans too
    done
    wait # until this, the shell remembers the timer
    wl_timer_is_for=
}

# The timer kills the command after $wl_seconds, and works while the worker is frozen. Starting one costs as much
# as a short command. So commands that start in the same second, with the same timeout, share it.
wl_set_timer() {
    read -r wl_now wl_word </proc/uptime || wl_now=$wl_prefix
    wl_wanted="${wl_now%.*} $wl_seconds"
    [ "$wl_timer_is_for" = "$wl_wanted" ] && [ -e "/proc/$wl_timer/fd/3" ] && return
    wl_kill_all
    { sleep "$wl_seconds" && kill -KILL -1; } &
    wl_timer=$!
    wl_timer_is_for=$wl_wanted
}

# The guard stops the command when the worker asks or dies.
wl_guard() {
    trap 'kill -KILL -1' EXIT # also runs if the job has left no room for another process
    read -r wl_word <&3 && echo "$wl_prefix stopping"
    kill -TERM -1
    sleep @GRACE@
}

# Reads the command's line, and runs it beside a guard. In a subshell, so that no job's variables stay in the
# memory of PID 1.
wl_run() (
    IFS= read -r wl_line || exit
    wl_guard &
    trap : $wl_signals # unlike an ignored signal, a trapped one is back to its default in the command
    (
        echo 1000 >/proc/self/oom_score_adj # when memory runs out, the job goes and this loop reports it
        exec 2>&4 3<&- 4>&- </dev/null
        [ "$wl_reopen" ] && exec >>/proc/self/fd/1 2>>/proc/self/fd/2
        unset PWD OLDPWD SHLVL
        eval "$wl_line"
    )
    wl_code=$?
    # The guard is reaped too, because one that is killed in its `read` can still take a byte of the next line.
    trap '' $wl_signals
    kill -KILL $!
    wait $!
    exit $wl_code
)

wl_job_has_processes() {
    for wl_process in /proc/[0-9]*; do
        [ "$wl_process/fd/3" -ef /proc/1/fd/3 ] || return 0
    done
    return 1
}

# Gives the command's processes a moment to end, and then kills them. After a failure it always kills, because
# `wl_run` itself may have been killed, and have left its guard.
wl_end_processes() {
    [ "$wl_code" = 0 ] && ! wl_job_has_processes && return
    wl_ticks=@LINGER_TICKS@
    [ "$wl_code" = 143 ] && wl_ticks=@GRACE_TICKS@
    while [ $wl_ticks -gt 0 ] && wl_job_has_processes && command eval 'sleep @TICK@'; do
        wl_ticks=$((wl_ticks - 1))
    done
    wl_kill_all
}

# Prints the path of a file of counters: that of cgroup v2 ($1) or v1 ($2), or else an empty one.
wl_counter_file() {
    for wl_file in "/sys/fs/cgroup/$1" "/sys/fs/cgroup/$2" /dev/null; do
        [ -r "$wl_file" ] && echo "$wl_file" && return
    done
}

# Sets wl_count to the counter named $1 in the file $2.
wl_read_counter() {
    while read -r wl_word wl_count; do
        [ "$wl_word" = "$1" ] && return
    done <"$2"
    wl_count=0
}

# Calls $1 with each entry of the folder $2.
wl_each() {
    for wl_entry in "$2"/* "$2"/.[!.]* "$2"/..?*; do
        if [ -e "$wl_entry" ] || [ -L "$wl_entry" ]; then "$1" "$wl_entry"; fi
    done
}

# What is in scratch space before the first run is a mount point, and leads to a user's files.
wl_keep() {
    wl_kept=$wl_kept$1//
}

wl_wipe() {
    case $wl_kept in *"$wl_folder${1#.}//"*) return ;; esac
    wl_wiped=$((wl_wiped + 1))
    [ $wl_wiped -le 100 ] && rm -rf "$1" || exit 1 # beyond that, a new container is cheaper
}

# Empties the scratch folders, and fails if the container is not clean then. It works from inside each folder,
# because on fuse-overlayfs every path that starts at / costs a round trip to another process.
wl_clean_up() (
    wl_wiped=0
    for wl_folder; do
        cd "$wl_folder" && [ -r . ] && [ -w . ] || exit 1
        wl_each wl_wipe .
    done
    # System V objects outlive their processes. Each table has one line of headings.
    cd /proc/sysvipc || exit 0
    for wl_file in *; do
        [ -r "$wl_file" ] && { read -r wl_word && read -r wl_word; } <"$wl_file" && exit 1
    done
    exit 0
)

while IFS= read -r wl_word; do printf '%s\n' "$wl_word"; done </proc/self/mountinfo
if ! { wl_env=$(command -v env) && command -v rm >/dev/null && command -v sleep >/dev/null; }; then
    echo unfit
    exit
fi
wl_kept=
for wl_folder; do wl_each wl_keep "$wl_folder"; done
# Opened anew, the streams have their own flags: one job's O_NONBLOCK would cut the next one's output.
wl_reopen=
(: >>/proc/self/fd/1 >>/proc/self/fd/4) && wl_reopen=yes
wl_memory_counters=$(wl_counter_file memory.events memory/memory.oom_control)
wl_process_counters=$(wl_counter_file pids.events pids/pids.events)
wl_timer_is_for=
echo ready

while read -r wl_prefix; do
    echo "$wl_prefix ready"
    read -r wl_seconds wl_reuse || exit
    wl_set_timer
    wl_run
    wl_code=$?
    wl_end_processes
    wl_read_counter oom_kill "$wl_memory_counters"
    wl_oom_kills=$wl_count
    wl_read_counter max "$wl_process_counters"
    echo "$wl_prefix exit $wl_code $wl_oom_kills $wl_count" >&4
    echo "$wl_prefix exit $wl_code $wl_oom_kills $wl_count"

    [ "$wl_reuse" = keep ] && continue # the next command is the same run's, and needs its scratch space
    [ "$wl_reuse" = again ] || exit 0
    wl_clean_up "$@" || exit
done
