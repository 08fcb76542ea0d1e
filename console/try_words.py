"""Puts a try into words, for the command line and the dashboard alike."""

from wakeline.model.jobs import Job
from wakeline.model.runs import FAILURES, Run, WouldSend
from wakeline.schedules import Watch

WHAT_IS_REAL = "This is a try: it sends nothing and changes no job. Its commands and tools really run."

_WHY_NOTHING = {
    "silent": "the job is `silent`, so it speaks only when it fails",
    "empty": "the run has no output",
    "marker": "the output is a silence marker, such as [SILENT]",
    "not_notified": "the agent decided that this is not worth a message",
    "duplicate": "the same was sent before, and the job's `dedup` holds repeats back",
    "alert_after": "the job would not yet have failed as often in a row as `alert_after` asks for",
    "muted": "the job's alerts are muted",
    "flapping": "the job failed soon after it had recovered, which is reported only if it stays failed",
    "no_home_channel": "the job has no target and there is no home channel, so nobody would be alerted",
    "cancelled": "the run was cancelled",
    "budget": "a budget is spent, so the run was skipped",
}


def fate(run: Run, message: WouldSend) -> str:
    """What a real run would have done about one target."""
    if message.text is None:
        reason = _WHY_NOTHING.get(message.reason or "", message.reason)
        if message.reason == "duplicate" and run.status in FAILURES:
            reason = "the same failure was reported within the last 6 hours"
        return f"Nothing would be sent, because {reason}."
    if message.problem:
        return f"It could not be sent: {message.problem}"
    if message.target == "local" and run.job.traits.in_conversation:
        return "It would be said in `wakeline chat`."
    if message.target == "local":
        return "It would only be kept with the run, because `deliver` names no chat."
    if message.held_until:
        end = message.held_until.astimezone(run.job.zone)
        if message.in_digest:
            return f"It would be sent with the digest, at {end:%Y-%m-%d %H:%M}."
        return f"It would be sent when quiet hours end, at {end:%Y-%m-%d %H:%M}."
    return "It would be sent."


def _dollars(cost: float) -> str:
    if 0 < cost < 0.1:
        return f"${max(cost, 0.0001):.4f}"
    return f"${cost:,.2f}"


def cost_in_words(run: Run) -> str:
    if run.usage is None:
        return (
            "nothing, since no model answered" if run.job.traits.uses_model else "nothing: it asks no model"
        )
    if run.usage.cost is None:
        return "unknown, since the model has no known price. Set `model.price`."
    return _dollars(run.usage.cost)


def month_in_words(run: Run) -> str:
    month = run.month
    if month is None:
        return "unknown, since the schedule does not tell how often the job runs"
    runs = f"{month.runs:,} run{'' if month.runs == 1 else 's'} in the next 30 days"
    if not run.job.traits.uses_model or not month.runs:
        return runs
    if month.tokens is None:
        return f"{runs}. Their cost is unknown until a try succeeds with the model."
    if month.cost is None:
        return f"about {month.tokens:,} tokens, for {runs}"
    return f"about {_dollars(month.cost)} and {month.tokens:,} tokens, for {runs}"


def has_watcher(job: Job) -> bool:
    return isinstance(job.schedule, Watch)


def differences(run: Run) -> list[str]:
    """What this try was given that a real run is not, or the other way round."""
    found = []
    if run.try_prompt is not None:
        found.append("It was given a prompt in place of the job's own.")
    if has_watcher(run.job) and not run.change:
        found.append("It was given no change, while a real run gets what its watcher saw.")
    return found
