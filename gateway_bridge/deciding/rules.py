"""Whether a finished run speaks to one target, and what it says. Pure functions of the run and the marks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Literal

from gateway_bridge.deciding import wording
from wakeline.common.durations import parse_duration
from wakeline.model.markers import why_silent
from wakeline.model.messages import DedupRecord, digest
from wakeline.model.runs import FAILURES, Run

ALERT_WINDOW = timedelta(hours=6)
# Longer than a yearly job's period.
_LONG = timedelta(days=400)
# A late run compares its slot with a mark that is older by the clock than by the schedule.
_LATENESS = timedelta(days=1)
# If a job that fails again has its next run within this time, that run shows whether it stays failed.
_NEXT_RUN_SOON = timedelta(hours=1)
_FAILING = "failing"  # the target has been told that the job fails, and not yet that it has recovered
_STREAK = "streak"  # the job's failures in a row, told or not: since when, how many, and the last run's id
_LAST_TEXT = "last"
# A topic that starts with this is shared by all jobs of a chat.
OF_CHAT = "chat:"


@dataclass(frozen=True)
class Remember:
    mark: DedupRecord | None  # None forgets the topic
    keep_for: timedelta = _LONG


@dataclass(frozen=True)
class Verdict:
    text: str | None = None
    reason: str | None = None  # why there is no text
    format: Literal["text", "markdown"] = "text"
    group: Literal["alert", "recovery"] | None = None
    summary: str | None = None
    marks: Mapping[str, Remember] = field(default_factory=dict)
    look_again_at: datetime | None = None  # an alert that is held back may be due then, with no further run


@dataclass(frozen=True)
class Outlook:
    """How long a failure may go untold, and what its job will do next."""

    alert_after: int
    grace: timedelta  # a job that fails again for this long has stayed failed
    ended: bool  # the job gets no further run
    next_run_at: datetime | None = None
    expires: datetime | None = None


def _text(run: Run) -> str:
    return run.output.rstrip().lstrip("\r\n")


def _alert_topic(run: Run) -> str:
    return f"alert:{run.status}:{run.exit_code}"


def _dedup_topics(run: Run) -> list[str]:
    job, text = run.job, _text(run)
    if job.dedup in ("off", "change"):
        return [_LAST_TEXT] * (job.dedup == "change")
    if not job.traits.is_wake:
        return [f"text:{digest(text)}"]
    # A wake repeats itself by its summary, and another wake by its summary and its report.
    summary = " ".join(run.response.summary.split()) if run.response else ""
    return [f"summary:{digest(summary)}", f"{OF_CHAT}{digest(summary, text)}"] if summary else []


def topics(run: Run) -> list[str]:
    """The marks that `decide` may read."""
    if run.status in FAILURES:
        return [_FAILING, _STREAK, _alert_topic(run)]
    return [_FAILING, _STREAK, *_dedup_topics(run)]


def decide(
    run: Run,
    marks: Mapping[str, DedupRecord],
    message_id: str,
    *,
    now: datetime,
    outlook: Callable[[], Outlook],
    results: bool = True,
) -> Verdict:
    """`results` is False for a target that hears only of failure and recovery."""
    if run.job.traits.answers_person and run.status not in ("succeeded", "cancelled"):
        return Verdict(wording.no_reply(run))
    if run.status in FAILURES:
        return _failure(run, marks, message_id, run.finished_at or run.scheduled_at, now, outlook())
    if run.status != "succeeded":
        return Verdict(reason=run.reason if run.status == "skipped" else run.status)
    verdict = _result(run, marks, message_id, now) if results else Verdict(reason="silent")
    # A run that its script kept from the model is no recovery.
    if run.job.asks_model and run.usage is None:
        return verdict
    forgotten = {topic: Remember(None) for topic in (_FAILING, _STREAK) if topic in marks}
    verdict = replace(verdict, marks={**verdict.marks, **forgotten})
    if _FAILING not in marks:
        return verdict

    # A run sends one message, so the news of a recovery leads its output.
    line = wording.recovery(run, marks.get(_STREAK, marks[_FAILING]).count)
    if verdict.text is None:
        return Verdict(line, group="recovery", summary=line, marks=verdict.marks)
    line = wording.as_markdown(line) if verdict.format == "markdown" else line
    return replace(verdict, text=f"{line}\n\n{verdict.text}")


def look_again(
    run: Run, marks: Mapping[str, DedupRecord], message_id: str, now: datetime, outlook: Outlook
) -> Verdict:
    """Judges a job's last run once more, if the target has still not heard that the job fails."""
    if run.status not in FAILURES or _STREAK not in marks or _FAILING in marks:
        return Verdict()
    verdict = _failure(run, marks, message_id, now, now, outlook)
    if verdict.text is None:  # the run has been counted already
        return Verdict(look_again_at=verdict.look_again_at)
    return verdict


def is_repeat(mark: DedupRecord | None, now: datetime) -> bool:
    return mark is not None and _is_within(ALERT_WINDOW, mark, now, now)


def _is_within(window: timedelta, mark: DedupRecord, moment: datetime, now: datetime) -> bool:
    """A mark that is dated in the future was made while the clock was wrong, so it holds nothing back."""
    if mark.at.timestamp() > now.timestamp():
        return False
    return moment.timestamp() - mark.at.timestamp() < window.total_seconds()


def _failure(
    run: Run,
    marks: Mapping[str, DedupRecord],
    message_id: str,
    moment: datetime,
    now: datetime,
    outlook: Outlook,
) -> Verdict:
    """The failure is judged as of `moment`, which is earlier than `now` if the bridge is behind."""
    if run.outage_told:
        return Verdict(reason="outage")
    topic, streak = _alert_topic(run), _streak_with(run, marks, moment, now)
    earlier, told = marks.get(topic), _FAILING in marks
    changes = {_STREAK: Remember(streak)}
    if not told and streak.count < outlook.alert_after and not outlook.ended:
        return Verdict(reason="alert_after", marks=changes, look_again_at=outlook.expires)

    again = False
    if earlier and _is_within(ALERT_WINDOW, earlier, moment, now):
        held_back = {**changes, topic: Remember(_counted(earlier))}
        if told:
            return Verdict(reason="duplicate", marks=held_back)
        # The target's last news is that the job has recovered. That is corrected once the job stays failed.
        settled_at = _settled_at(streak, outlook)
        if moment.timestamp() < settled_at.timestamp() and not outlook.ended:
            return Verdict(reason="flapping", marks=held_back, look_again_at=settled_at)
        again = True

    mark = DedupRecord(at=moment, message=message_id)
    changes[topic] = Remember(mark)
    if not told:
        changes[_FAILING] = Remember(mark)
    return Verdict(
        wording.alert(run, earlier, again=again, in_a_row=streak.count if outlook.alert_after > 1 else 1),
        group="alert",
        summary=wording.alert_summary(run, again=again),
        marks=changes,
    )


def _streak_with(run: Run, marks: Mapping[str, DedupRecord], moment: datetime, now: datetime) -> DedupRecord:
    # Version 0.1.0 kept no streak, and counted failures in the mark of having told.
    streak = marks.get(_STREAK) or marks.get(_FAILING) or DedupRecord(at=moment)
    since = moment if streak.at.timestamp() > now.timestamp() else streak.at
    # A run is judged twice at a second look, or when it was lost and then its result came.
    count = streak.count if streak.value == run.id else streak.count + 1
    return DedupRecord(at=since.astimezone(UTC), value=run.id, count=count)


def _settled_at(streak: DedupRecord, outlook: Outlook) -> datetime:
    """When a job that has failed again counts as staying failed, unless it succeeds before."""
    soon = streak.at + _NEXT_RUN_SOON
    if streak.count == 1 and outlook.next_run_at and outlook.next_run_at <= soon:
        return soon + outlook.grace
    return streak.at + outlook.grace


def _counted(mark: DedupRecord) -> DedupRecord:
    return mark.model_copy(update={"count": mark.count + 1})


def _nothing_to_say(run: Run) -> str | None:
    if run.job.silent:
        return "silent"
    return why_silent(run.job.kind, run.output, run.response)


def _result(run: Run, marks: Mapping[str, DedupRecord], message_id: str, now: datetime) -> Verdict:
    job, text, names = run.job, _text(run), _dedup_topics(run)
    earlier = [marks[name] for name in names if name in marks]
    if reason := _nothing_to_say(run):
        return Verdict(
            reason=reason, marks={_LAST_TEXT: Remember(None)} if job.dedup == "change" and earlier else {}
        )
    mark, keep_for = DedupRecord(at=run.scheduled_at, value=digest(text), message=message_id), _LONG
    if job.dedup == "change":
        if earlier and earlier[0].value == mark.value:
            return Verdict(reason="duplicate", marks={_LAST_TEXT: Remember(earlier[0])})
    elif names:
        # By slot, not by the clock, so that a daily job with `dedup: 24h` speaks each day.
        window = timedelta(seconds=parse_duration(job.dedup))
        if any(_is_within(window, sent, run.scheduled_at, now) for sent in earlier):
            return Verdict(reason="duplicate")
        keep_for = window + min(window, _LATENESS)
    return Verdict(text, format=job.format, marks=dict.fromkeys(names, Remember(mark, keep_for)))
