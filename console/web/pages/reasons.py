"""Sentences that explain a run's status, and why it sent no message. The store keeps only a code for each."""

from wakeline.model.runs import FAILURES, Delivery, Run

_UNSENT = {
    "silent": "The job is silent: it speaks only when it fails. To get its output, edit it and set “Speaks”.",
    "empty": "The run printed nothing, so there was nothing to send.",
    "marker": "The output was a silence marker, such as [SILENT]: the job had nothing to report.",
    "not_notified": "The agent decided that this was not worth a message.",
    "duplicate": "The same was sent before, and the job's `dedup` rule holds repeats back.",
    "alert_after": "The job has not yet failed as many times in a row as its `alert_after` asks for.",
    "flapping": "The job failed again soon after it had recovered. That is reported if it stays failed.",
    "muted": "The job's alerts were muted.",
    "outage": "It failed because of an outage, and that outage has been reported already.",
    "no_home_channel": "The job has no target and there is no home channel, so nobody was alerted. "
    "Run `wakeline setup`.",
    "cancelled": "The run was cancelled.",
    "restored": "The run was restored from a backup, and may have been told already.",
    "quiet_hours": "It is held until quiet hours end.",
    "digest": "It waits for the digest.",
    "grouped": "It is held for a moment, to go out with other alerts in one message.",
}
_SHORT_REASONS = {
    "silent": "a silent job",
    "empty": "no output",
    "marker": "nothing to report",
    "not_notified": "nothing to report",
    "duplicate": "a repeat",
    "alert_after": "too few failures in a row",
    "flapping": "failed again soon",
    "muted": "muted",
    "outage": "a reported outage",
    "no_home_channel": "no home channel",
    "quiet_hours": "quiet hours",
    "digest": "for the digest",
}
_AWAITED = {
    "model": "the model",
    "engine": "the Docker engine",
    "container": "its container",
    "image": "the job image",
    "slot": "a free slot",
    "worker": "a newer worker",
    "lock": "its turn",
    "files": "the files of its message",
}
_REPEATED_ALERT = "The same failure was reported within the last 6 hours, so it is not reported again."
_SKIPPED = {
    "overlap": "The job's previous run had not finished, and its `overlap` rule skips a slot then.",
    "missed": "Wakeline, the model or the Docker engine was down at that time, and the job's `catch_up` rule "
    "does not make up for it.",
    "log": "This ping only sent a log, which counts as neither a success nor a failure.",
    "off": "The job was paused, or wakes were off in its chat.",
    "budget": "A daily or monthly budget, or the chat's daily number of wakes, was spent.",
}


def delivery_word(delivery: Delivery) -> str:
    if delivery.status == "sent" and delivery.target == "local":
        return "kept here"
    return {"sent": "sent", "suppressed": "not sent", "pending": "waiting", "dead": "dead"}[delivery.status]


def short_reason(reason: str) -> str:
    return _SHORT_REASONS.get(reason, reason)


def why_unsent(reason: str | None) -> str:
    """The sentence for a reason's code. Any other reason, such as a platform's error, is returned as it is."""
    if not reason:
        return ""
    return _UNSENT.get(reason) or _SKIPPED.get(reason, reason)


def why_delivery(run: Run, delivery: Delivery) -> str:
    if delivery.status == "sent" and delivery.target == "local":
        if run.job.traits.in_conversation:
            return "It was said in `wakeline chat`."
        return (
            "The job has no chat to speak in, so its output is only kept here. Edit it and set “Deliver to”."
        )
    if delivery.status == "sent":
        if delivery.possible_duplicate:
            return "An answer was lost on the way, so it may have arrived twice."
        return ""
    if delivery.reason == "silent" and delivery.target == "local":
        return _UNSENT["silent"].replace("“Speaks”", "“Deliver to”")
    if delivery.reason == "duplicate" and run.status in FAILURES:
        return _REPEATED_ALERT
    return why_unsent(delivery.reason) or "It is in the outbox."


def why_no_delivery(run: Run) -> str:
    if not run.finished:
        return "Whether it speaks is decided when it ends."
    if not run.decided:
        return "The bridge has yet to decide whether it speaks."
    if not run.attempt:
        return "It did not run, so there was nothing to send."
    return "There was nobody to tell."


def why_status(run: Run) -> str:
    """Why a run was skipped, waits or failed. Empty if there is nothing to explain."""
    if run.status == "skipped":
        return _why_skipped(run)
    if run.waiting_for == "approval":
        return "It waits for your answer, and holds no worker meanwhile."
    if run.waiting_for == "hours":
        return f"It waits, because {run.reason}."
    if run.waiting_for:
        awaited = _AWAITED[run.waiting_for]
        if run.wait_until:
            awaited += f", until {run.wait_until:%Y-%m-%d %H:%M} at most"
        return f"It waits for {awaited}: {run.reason}"
    if run.status == "queued":
        return _why_queued(run)
    reason = run.reason or ""
    # Only our own sentences get a capital. Another reason may start with the name of a file or a program.
    if reason.startswith(("exit ", "it", "the ", "cancelled ", "denied ", "nobody ")):
        return reason[0].upper() + reason[1:]
    return reason


def _why_skipped(run: Run) -> str:
    if run.skip_cause:
        return f"Its chain was broken: {run.skip_cause}."
    text = why_unsent(run.reason)
    if run.blocked_by:
        text += f" That was run {run.blocked_by}."
    if run.slots > 1:
        text += f" This stands for {run.slots:,} slots."
    return text


def _why_queued(run: Run) -> str:
    if run.attempt:
        return f"Attempt {run.attempt} ended ({run.reason}). It waits for its retry."
    awaited = f"a free worker of queue {run.job.queue}"
    if run.job.traits.is_wake:
        awaited += ", for a gap in its chat"
    return f"It waits for {awaited}, or for the job's previous run."


def last_output_line(run: Run) -> str:
    """The last line that a run printed. For a failed run, it usually names the cause."""
    output = run.stderr.strip() or run.stdout.strip()
    if not output:
        return ""
    last_line = output[-2000:].splitlines()[-1]
    return last_line.strip()[:300]
