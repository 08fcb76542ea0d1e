"""Decides whether a finished run leads to a message for one target, and what that message says.

These functions are pure. What a target has been told before is in dedup records, one for each topic, such as "the
job is failing" or "this text was sent". The functions get those as `known`, and return the changes to make.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Literal

from gateway_bridge.deciding import wording
from wakeline.common.durations import parse_duration
from wakeline.model.files import NOT_ATTACHED, RunFile
from wakeline.model.markers import speaks_of_files, why_silent
from wakeline.model.messages import DedupRecord, ForDigest, digest
from wakeline.model.runs import FAILURES, Run

ALERT_WINDOW = timedelta(hours=6)
# How long a dedup record is kept, unless a rule says otherwise. It is longer than a yearly job's period.
_DEFAULT_KEEP = timedelta(days=400)
# A dedup record is kept up to this long after its window ends, so that a run which starts late still finds it.
_LATENESS = timedelta(days=1)
# If a job that fails again has its next run within this time, that run shows whether it stays failed.
_NEXT_RUN_SOON = timedelta(hours=1)
_FAILING = "failing"  # the target has been told that the job fails, and not yet that it has recovered
_STREAK = "streak"  # the job's failures in a row, told or not: since when, how many, and the last run's id
_LAST_TEXT = "last"  # the last text that was sent, for `dedup: change`
# A topic that starts with this is shared by all jobs of a chat.
CHAT_TOPIC_PREFIX = "chat:"


@dataclass(frozen=True)
class Remember:
    """A change to one topic's dedup record."""

    record: DedupRecord | None  # None forgets the topic
    keep_for: timedelta = _DEFAULT_KEEP


@dataclass(frozen=True)
class Verdict:
    """What to send to one target, if anything, and what to remember of it."""

    text: str | None = None
    reason: str | None = None  # why there is no text
    format: Literal["text", "markdown"] = "text"
    group: Literal["alert", "recovery"] | None = None  # messages of one group may be merged into one
    summary: str | None = None  # its line in such a merged message
    files: tuple[RunFile, ...] = ()
    for_digest: ForDigest | None = None
    changes: Mapping[str, Remember] = field(default_factory=dict)  # by topic
    look_again_at: datetime | None = None  # an alert that is held back may be due then, with no further run


@dataclass(frozen=True)
class Outlook:
    """What the rules need to know of a failed run's job: how long its alert may wait, and when it runs next."""

    alert_after: int  # the number of failures in a row at which an alert is sent
    grace: timedelta  # a job that fails again for this long has stayed failed
    ended: bool  # the job gets no further run
    next_run_at: datetime | None = None
    expires: datetime | None = None
    muted_until: datetime | None = None


def _text(run: Run) -> str:
    """The run's output, followed by a line for each file that could not be attached."""
    left_out = [note for note in run.notes if note.startswith(NOT_ATTACHED)]
    if run.job.format == "markdown":
        left_out = [wording.as_markdown(note) for note in left_out]
    return "\n\n".join(filter(None, [run.output.rstrip().lstrip("\r\n"), *left_out]))


def _substance(run: Run) -> list[str]:
    """What dedup compares: the text, and what is in the files. Their names do not count, as they often hold a date."""
    return [_text(run), *(file.sha256 for file in run.attached)]


def _alert_topic(run: Run) -> str:
    return f"alert:{run.status}:{run.exit_code}"


def _dedup_topics(run: Run) -> list[str]:
    """The topics under which an earlier result would make this one a repeat."""
    job = run.job
    if job.dedup == "off":
        return []
    if job.dedup == "change":
        return [_LAST_TEXT]
    substance = _substance(run)
    if not job.traits.is_wake:
        return [f"text:{digest(*substance)}"]
    if run.response is None:
        return []
    summary = " ".join(run.response.summary.split())
    if not summary:
        return []
    # A wake repeats itself if its summary is the same. It repeats another wake in the chat only if both its
    # summary and its text are the same.
    _, *files = substance
    return [f"summary:{digest(summary, *files)}", f"{CHAT_TOPIC_PREFIX}{digest(summary, *substance)}"]


def topics(run: Run) -> list[str]:
    """The topics whose dedup records `decide` may read for this run."""
    if run.status in FAILURES:
        return [_FAILING, _STREAK, _alert_topic(run)]
    return [_FAILING, _STREAK, *_dedup_topics(run)]


def decide(
    run: Run,
    known: Mapping[str, DedupRecord],
    message_id: str,
    *,
    now: datetime,
    outlook: Callable[[], Outlook],
    results: bool = True,
) -> Verdict:
    """The verdict on a finished run. `results` is false for a target that gets only alerts and recoveries."""
    if run.job.traits.answers_person and run.status not in ("succeeded", "cancelled"):
        return Verdict(wording.no_reply(run))
    if run.status in FAILURES:
        return _failure(run, known, message_id, run.finished_at or run.scheduled_at, now, outlook())
    if run.status == "skipped":
        return Verdict(reason=run.reason)
    if run.status != "succeeded":
        return Verdict(reason=run.status)
    verdict = Verdict(reason="silent")
    if results:
        verdict = _result(run, known, message_id, now)
    # If the job's script decided not to call the model, this run does not show that the job works again.
    if run.job.asks_model and run.usage is None:
        return verdict
    return _with_recovery(verdict, run, known)


def _with_recovery(verdict: Verdict, run: Run, known: Mapping[str, DedupRecord]) -> Verdict:
    """Forgets the job's failures. If the target was told of them, it is now told that the job has recovered."""
    forgotten = {topic: Remember(None) for topic in (_FAILING, _STREAK) if topic in known}
    verdict = replace(verdict, changes={**verdict.changes, **forgotten})
    if _FAILING not in known:
        return verdict

    line = wording.recovery(run, known.get(_STREAK, known[_FAILING]).count)
    if verdict.text is None:
        return Verdict(line, group="recovery", summary=line, changes=verdict.changes)
    # A run sends only one message, so the news of the recovery goes above its output.
    if verdict.format == "markdown":
        line = wording.as_markdown(line)
    return replace(verdict, text=f"{line}\n\n{verdict.text}".rstrip())


def look_again(
    run: Run, known: Mapping[str, DedupRecord], message_id: str, now: datetime, outlook: Outlook
) -> Verdict:
    """Judges a job's last run once more, if its alert was held back and the target has still not been told."""
    if run.status not in FAILURES or _STREAK not in known or _FAILING in known:
        return Verdict()
    verdict = _failure(run, known, message_id, now, now, outlook)
    if verdict.text is None:  # the changes are dropped, because the first look has counted this run
        return Verdict(look_again_at=verdict.look_again_at)
    return verdict


def is_repeat(record: DedupRecord | None, now: datetime) -> bool:
    """Whether a notice with this dedup record was sent too recently to be sent again."""
    return record is not None and _is_within(ALERT_WINDOW, record, now, now)


def _is_within(window: timedelta, record: DedupRecord, moment: datetime, now: datetime) -> bool:
    """Whether `moment` is less than `window` after the record was made.

    A record that is dated in the future was made while the clock was wrong, so it holds nothing back.
    """
    if record.at.timestamp() > now.timestamp():
        return False
    return moment.timestamp() - record.at.timestamp() < window.total_seconds()


def _failure(
    run: Run,
    known: Mapping[str, DedupRecord],
    message_id: str,
    moment: datetime,
    now: datetime,
    outlook: Outlook,
) -> Verdict:
    """The verdict on a failed run, as of `moment`. That is earlier than `now` if the bridge is behind."""
    asked_for = run.retry_of is not None  # whoever pressed Retry is waiting to hear how it went
    # The news of an outage has not named the items that it made fail.
    if run.outage_told and not (asked_for or run.item_count):
        return Verdict(reason="outage")
    topic = _alert_topic(run)
    streak = _streak_with(run, known, moment, now)
    earlier = known.get(topic)
    told = _FAILING in known
    changes = {_STREAK: Remember(streak)}
    if outlook.muted_until and outlook.muted_until > now and not asked_for:
        return Verdict(reason="muted", changes=changes, look_again_at=outlook.muted_until)
    if not told and streak.count < outlook.alert_after and not outlook.ended and not asked_for:
        return Verdict(reason="alert_after", changes=changes, look_again_at=outlook.expires)

    again = False
    if earlier and _is_within(ALERT_WINDOW, earlier, moment, now) and not asked_for:
        held_back = {**changes, topic: Remember(_with_one_more(earlier))}
        if told:
            return Verdict(reason="duplicate", changes=held_back)
        # The job failed, was reported as recovered, and now fails again. It may be flapping, so the target is
        # told only once the job stays failed.
        settled_at = _settled_at(streak, outlook)
        # A failure with items is told at once, because the job's next run will not make up for it.
        if moment.timestamp() < settled_at.timestamp() and not (outlook.ended or run.item_count):
            return Verdict(reason="flapping", changes=held_back, look_again_at=settled_at)
        again = True

    record = DedupRecord(at=moment, message=message_id)
    changes[topic] = Remember(record)
    if not told:
        changes[_FAILING] = Remember(record)
    return Verdict(
        wording.alert(run, earlier, again=again, in_a_row=streak.count if outlook.alert_after > 1 else 1),
        group="alert",
        summary=wording.alert_summary(run, again=again),
        changes=changes,
    )


def _streak_with(run: Run, known: Mapping[str, DedupRecord], moment: datetime, now: datetime) -> DedupRecord:
    """The job's failures in a row, with this run counted."""
    # Version 0.1.0 kept no streak, and counted the failures in the `failing` record.
    streak = known.get(_STREAK) or known.get(_FAILING) or DedupRecord(at=moment)
    since = streak.at
    if since.timestamp() > now.timestamp():  # the clock was wrong then
        since = moment
    count = streak.count
    # A run counts once, though it is judged twice at a second look, or when it was lost and then its result came.
    if streak.value != run.id:
        count += 1
    return DedupRecord(at=since.astimezone(UTC), value=run.id, count=count)


def _settled_at(streak: DedupRecord, outlook: Outlook) -> datetime:
    """The time at which a job that has failed again counts as staying failed, unless it succeeds first."""
    soon = streak.at + _NEXT_RUN_SOON
    if streak.count == 1 and outlook.next_run_at and outlook.next_run_at <= soon:
        return soon + outlook.grace
    return streak.at + outlook.grace


def _with_one_more(record: DedupRecord) -> DedupRecord:
    return record.model_copy(update={"count": record.count + 1})


def _nothing_to_say(run: Run) -> str | None:
    if run.job.silent:
        return "silent"
    return why_silent(run.job.kind, run.output, run.response, speaks_of_files(run))


def _result(run: Run, known: Mapping[str, DedupRecord], message_id: str, now: datetime) -> Verdict:
    """The verdict on a successful run's output: it is sent unless it is silent or a repeat."""
    job = run.job
    dedup_topics = _dedup_topics(run)
    earlier = [known[topic] for topic in dedup_topics if topic in known]
    reason = _nothing_to_say(run)
    if reason:
        if job.dedup == "change" and earlier:  # after a silent run, the same text is a change again
            return Verdict(reason=reason, changes={_LAST_TEXT: Remember(None)})
        return Verdict(reason=reason)

    record = DedupRecord(at=run.scheduled_at, value=digest(*_substance(run)), message=message_id)
    keep_for = _DEFAULT_KEEP
    if job.dedup == "change":
        if earlier and earlier[0].value == record.value:
            return Verdict(reason="duplicate", changes={_LAST_TEXT: Remember(earlier[0])})
    elif dedup_topics:
        # The window is measured between slots, not by the clock, so that a daily job with `dedup: 24h` sends daily.
        window = timedelta(seconds=parse_duration(job.dedup))
        if any(_is_within(window, sent, run.scheduled_at, now) for sent in earlier):
            return Verdict(reason="duplicate")
        keep_for = window + min(window, _LATENESS)
    changes = dict.fromkeys(dedup_topics, Remember(record, keep_for))
    return Verdict(_text(run), format=job.format, files=run.attached, changes=changes)
