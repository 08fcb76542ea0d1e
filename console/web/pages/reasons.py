"""Why a run did not start or did not speak, in sentences. The store keeps one word for each."""

from wakeline.model.runs import FAILURES, Delivery, Run

_UNSENT = {
    "silent": "The job is silent: it speaks only when it fails. To get its output, edit it and set “Speaks”.",
    "empty": "The run printed nothing, so there was nothing to send.",
    "marker": "The output was a silence marker, such as [SILENT]: the job had nothing to report.",
    "not_notified": "The agent decided that this was not worth a message.",
    "duplicate": "The same was sent before, and the job's `dedup` rule holds repeats back.",
    "alert_after": "The job has not yet failed as many times in a row as its `alert_after` asks for.",
    "flapping": "The job failed again soon after it had recovered. That is reported if it stays failed.",
    "outage": "It failed because of an outage, and that outage has been reported already.",
    "no_home_channel": "The job has no target and there is no home channel, so nobody was alerted. "
    "Run `wakeline setup`.",
    "cancelled": "The run was cancelled.",
    "restored": "The run was restored from a backup, and may have been told already.",
    "quiet_hours": "It is held until quiet hours end.",
    "grouped": "It is held for a moment, to go out with other alerts in one message.",
}
_SHORT = {
    "silent": "a silent job",
    "empty": "no output",
    "marker": "nothing to report",
    "not_notified": "nothing to report",
    "duplicate": "a repeat",
    "alert_after": "too few failures in a row",
    "flapping": "failed again soon",
    "outage": "a reported outage",
    "no_home_channel": "no home channel",
    "quiet_hours": "quiet hours",
}
_AWAITED = {
    "model": "the model",
    "engine": "the Docker engine",
    "slot": "a free slot",
    "worker": "a newer worker",
}
_REPEATED_ALERT = "The same failure was reported within the last 6 hours, so it is not reported again."
_SKIPPED = {
    "overlap": "The job's previous run had not finished, and its `overlap` rule skips a slot then.",
    "missed": "Wakeline, the model or the Docker engine was down at that time, and the job's `catch_up` rule "
    "does not make up for it.",
    "off": "The job was paused, or wakes were off in its chat.",
    "budget": "A daily budget, or the chat's daily number of wakes, was spent.",
}


def delivery_word(delivery: Delivery) -> str:
    if delivery.status == "sent":
        return "kept here" if delivery.target == "local" else "sent"
    return {"suppressed": "not sent", "pending": "waiting", "dead": "dead"}[delivery.status]


def in_short(reason: str) -> str:
    return _SHORT.get(reason, reason)


def why_unsent(reason: str | None) -> str:
    return _UNSENT.get(reason or "") or _SKIPPED.get(reason or "") or reason or ""


def why_delivery(run: Run, delivery: Delivery) -> str:
    if delivery.status == "sent" and delivery.target == "local":
        if run.job.traits.in_conversation:
            return "It was said in `wakeline chat`."
        return (
            "The job has no chat to speak in, so its output is only kept here. Edit it and set “Deliver to”."
        )
    if delivery.status == "sent":
        return "An answer was lost on the way, so it may have arrived twice." * delivery.possible_duplicate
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
    return "It did not run, so there was nothing to send." if not run.attempt else "There was nobody to tell."


def why_status(run: Run) -> str:
    if run.status == "skipped":
        slots = f" This stands for {run.slots:,} slots." * (run.slots > 1)
        blocker = f" That was run {run.blocked_by}." if run.blocked_by else ""
        return why_unsent(run.reason) + blocker + slots
    if run.waiting_for:
        until = f", until {run.wait_until:%Y-%m-%d %H:%M} at most" if run.wait_until else ""
        return f"It waits for {_AWAITED[run.waiting_for]}{until}: {run.reason}"
    if run.status == "queued" and run.attempt:
        return f"Attempt {run.attempt} ended ({run.reason}). It waits for its retry."
    if run.status == "queued":
        gap = ", for a gap in its chat" * (run.job.traits.is_wake)
        return f"It waits for a free worker of queue {run.job.queue}{gap}, or for the job's previous run."
    reason = run.reason or ""
    return (
        reason[:1].upper() + reason[1:]
        if reason.startswith(("exit ", "it", "the ", "cancelled "))
        else reason
    )


def last_words(run: Run) -> str:
    """The end of what a failed run printed, which is where the cause usually stands."""
    lines = (run.stderr.strip() or run.stdout.strip())[-2000:].splitlines()
    return lines[-1].strip()[:300] if lines else ""
