"""The steps that a Redis over its maxmemory still takes. All others wait, so no new work begins."""

# What these add is bounded by the work already begun.
_ENDING_WORK = {"renew", "finish", "rescue", "bury_worker", "charge_spend", "cancel_run"}
_TELLING_OF_IT = {"commit_decisions", "take_chats", "renew_chats", "begin_send", "end_send"}
_MAKING_ROOM = {
    "mark_grown",
    "prune_job_runs",
    "prune_old_runs",
    "measure_output",
    "prune_output",
    "prune_dead",
    "read_retention_clock",
    "remove_job",
    "remove_profile",
    "drop_message",
}
ALLOWED = _ENDING_WORK | _TELLING_OF_IT | _MAKING_ROOM


def first_line(script: str) -> str:
    return "#!lua flags=allow-oom\n" if script in ALLOWED else ""
