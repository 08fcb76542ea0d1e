"""Lists the scripts that may still write when Redis is over its maxmemory.

Redis refuses the writes of all other scripts, so no new work begins.
"""

# These add only as much as the work that has already begun.
_ENDING_WORK = {
    "renew",
    "note_log",
    "finish",
    "rescue",
    "fail_dead_worker",
    "charge_spend",
    "cancel_run",
    "write_journal",
}
_DOWNLOADING = {"take_downloads", "end_download"}
_PUTTING_BACK = {"wait_out_outage", "decline_run", "ask_question", "advance_question", "answer_question"}
_SENDING = {
    "commit_decisions",
    "take_chats",
    "renew_chats",
    "begin_send",
    "end_send",
    "link_key",
    "retime_digest",
}
_SENDING_BUTTONS = {"add_offer", "note_offer"}
_MAKING_ROOM = {
    "mark_grown",
    "prune_job_runs",
    "prune_old_runs",
    "measure_output",
    "prune_output",
    "find_large_outputs",
    "move_output",
    "prune_dead",
    "keep_payload",
    "prune_removed_jobs",
    "read_retention_clock",
    "remove_job",
    "remove_profile",
    "drop_message",
}
_AUDITING = {"begin_audit", "end_audit", "save_findings", "set_backup_state"}
# Retention cannot make room before the store has been opened.
_OPENING = {"migrate_1_jobs", "migrate_1_spend", "migrate_1_rest", "set_format"}
ALLOWED = (
    _ENDING_WORK
    | _DOWNLOADING
    | _PUTTING_BACK
    | _SENDING
    | _SENDING_BUTTONS
    | _MAKING_ROOM
    | _AUDITING
    | _OPENING
)


def first_line(script: str) -> str:
    """The line that tells Redis to run the script even when full. It is empty for a script that is not allowed to."""
    return "#!lua flags=allow-oom\n" if script in ALLOWED else ""
