# What a command's line needs, from script.py. This goes in front of both loop.sh and exec.sh.

wl_newline='
'

wl_fault() {
    echo "$wl_prefix fault $1"
    trap - EXIT
    exit 127
}

# Tells a program that cannot be started from one that exits with 126 or 127.
wl_check() {
    wl_problem=missing
    case $1 in
        */*) wl_rest=: ;;
        *) wl_rest=$PATH: ;;
    esac
    while [ "$wl_rest" ]; do
        wl_folder=${wl_rest%%:*}
        wl_rest=${wl_rest#*:}
        wl_file=${wl_folder:+$wl_folder/}$1
        if [ -f "$wl_file" ] && [ -x "$wl_file" ]; then
            trap 'wl_fault interpreter' EXIT # for a failed exec; bash skips it, and explains on stderr
            return
        fi
        [ -e "$wl_file" ] && wl_problem=mode
    done
    wl_fault $wl_problem
}
