"""Whether a finished run speaks to one target, and what it says. Pure functions of the run and the marks."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal

from gateway_bridge import wording
from wakeline.durations import parse_duration
from wakeline.markers import why_silent
from wakeline.messages import Mark, digest
from wakeline.runs import FAILURES, Run

ALERT_WINDOW = timedelta(hours=6)
# Longer than a yearly job's period.
_LONG = timedelta(days=400)
# A late run compares its slot with a mark that is older by the clock than by the schedule.
_LATENESS = timedelta(days=1)
_FAILING, _LAST_TEXT = "failing", "last"
# A topic that starts with this is shared by all jobs of a chat.
OF_CHAT = "chat:"


@dataclass(frozen=True)
class Remember:
    mark: Mark | None  # None forgets the topic
    keep_for: timedelta = _LONG


@dataclass(frozen=True)
class Verdict:
    text: str | None = None
    reason: str | None = None  # why there is no text
    format: Literal["text", "markdown"] = "text"
    group: Literal["alert", "recovery"] | None = None
    summary: str | None = None
    marks: Mapping[str, Remember] = field(default_factory=dict)


def _text(run: Run) -> str:
    return run.output.rstrip().lstrip("\r\n")


def _alert_topic(run: Run) -> str:
    return f"alert:{run.status}:{run.exit_code}"


def _dedup_topics(run: Run) -> list[str]:
    job, text = run.job, _text(run)
    if job.dedup in ("off", "change"):
        return [_LAST_TEXT] * (job.dedup == "change")
    if job.kind != "wake":
        return [f"text:{digest(text)}"]
    # A wake repeats itself by its summary, and another wake by its summary and its report.
    summary = " ".join(run.response.summary.split()) if run.response else ""
    return [f"summary:{digest(summary)}", f"{OF_CHAT}{digest(summary, text)}"] if summary else []


def topics(run: Run) -> list[str]:
    """The marks that `decide` may read."""
    if run.status in FAILURES:
        return [_FAILING, _alert_topic(run)]
    return [_FAILING, *_dedup_topics(run)]


def decide(run: Run, marks: Mapping[str, Mark], message_id: str, *, results: bool = True) -> Verdict:
    """`results` is False for a home channel, which hears only of failure and recovery."""
    if run.job.kind == "chat" and run.status not in ("succeeded", "cancelled"):
        return Verdict(wording.no_reply(run))
    if run.status in FAILURES:
        return _alert(run, marks, message_id)
    if run.status != "succeeded":
        return Verdict(reason=run.reason if run.status == "skipped" else run.status)
    verdict = _result(run, marks, message_id) if results else Verdict(reason="silent")
    failing = marks.get(_FAILING)
    # A run that its script kept from the model is no recovery.
    if failing is None or (run.job.asks_model and run.usage is None):
        return verdict

    # A run sends one message, so the news of a recovery leads its output.
    line = wording.recovery(run, failing.count)
    changes = {**verdict.marks, _FAILING: Remember(None)}
    if verdict.text is None:
        return Verdict(line, group="recovery", summary=line, marks=changes)
    line = wording.as_markdown(line) if verdict.format == "markdown" else line
    return replace(verdict, text=f"{line}\n\n{verdict.text}", marks=changes)


def is_repeat(mark: Mark | None, now: datetime) -> bool:
    return mark is not None and now.timestamp() - mark.at.timestamp() < ALERT_WINDOW.total_seconds()


def _alert(run: Run, marks: Mapping[str, Mark], message_id: str) -> Verdict:
    topic, now = _alert_topic(run), run.finished_at or run.scheduled_at
    earlier, failing = marks.get(topic), marks.get(_FAILING)
    # Only a chat that has been told of a failure is told of its end, so a flapping job stays quiet.
    changes = {_FAILING: Remember(_counted(failing))} if failing else {}
    if earlier and is_repeat(earlier, now):
        return Verdict(reason="duplicate", marks={**changes, topic: Remember(_counted(earlier))})
    mark = Mark(at=now, message=message_id)
    return Verdict(
        wording.alert(run, earlier),
        group="alert",
        summary=wording.alert_summary(run),
        marks={_FAILING: Remember(_counted(mark)), **changes, topic: Remember(mark)},
    )


def _counted(mark: Mark) -> Mark:
    return mark.model_copy(update={"count": mark.count + 1})


def _nothing_to_say(run: Run) -> str | None:
    if run.job.silent:
        return "silent"
    return why_silent(run.job.kind, run.output, run.response)


def _result(run: Run, marks: Mapping[str, Mark], message_id: str) -> Verdict:
    job, text, names = run.job, _text(run), _dedup_topics(run)
    earlier = [marks[name] for name in names if name in marks]
    if reason := _nothing_to_say(run):
        return Verdict(
            reason=reason, marks={_LAST_TEXT: Remember(None)} if job.dedup == "change" and earlier else {}
        )
    mark, keep_for = Mark(at=run.scheduled_at, value=digest(text), message=message_id), _LONG
    if job.dedup == "change":
        if earlier and earlier[0].value == mark.value:
            return Verdict(reason="duplicate", marks={_LAST_TEXT: Remember(earlier[0])})
    elif names:
        # By slot, not by the clock, so that a daily job with `dedup: 24h` speaks each day.
        window = timedelta(seconds=parse_duration(job.dedup))
        if any(mark.at.timestamp() - sent.at.timestamp() < window.total_seconds() for sent in earlier):
            return Verdict(reason="duplicate")
        keep_for = window + min(window, _LATENESS)
    return Verdict(text, format=job.format, marks=dict.fromkeys(names, Remember(mark, keep_for)))
