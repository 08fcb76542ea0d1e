"""Turns the events of the stream into deliveries, messages and marks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import Literal

from gateway_bridge.deciding import rules, wording
from gateway_bridge.deciding.redaction import masked_message, masked_run
from gateway_bridge.deciding.rules import Outlook, Remember, Verdict
from gateway_bridge.deciding.target_resolver import TargetResolver
from wakeline.common.masking import Mask
from wakeline.model.jobs import Job
from wakeline.model.messages import (
    Content,
    Decision,
    DedupChange,
    DedupRecord,
    Event,
    Notice,
    Outgoing,
    digest,
)
from wakeline.model.quiet_hours import quiet_until
from wakeline.model.runs import FAILURES, Delivery, Run
from wakeline.model.targets import LOCAL, Target, shown_target
from wakeline.operations.context import Context


def _mark_name(scope: tuple[str, Target], topic: str) -> str:
    job_id, target = scope
    return digest("" if topic.startswith(rules.OF_CHAT) else job_id, target, topic)


def _role(run: Run | None) -> Literal["assistant", "job"] | None:
    if run and run.job.traits.answers_person:
        return None
    return "assistant" if run and run.job.traits.is_wake and run.status == "succeeded" else "job"


@dataclass
class Batch:
    """What the events of one profile share while they are decided together."""

    context: Context
    now: datetime
    # With what earlier events changed, which the store does not hold yet.
    marks: dict[str, DedupRecord | None] = field(default_factory=dict)

    def load_marks(self, names: Iterable[str]) -> None:
        unknown = [name for name in names if name not in self.marks]
        found = self.context.store.events.marks(self.context.profile.name, unknown)
        self.marks.update({name: found.get(name) for name in unknown})

    @cached_property
    def resolver(self) -> TargetResolver:
        return TargetResolver(self.context)

    def outlook(self, run: Run) -> Outlook:
        settings = self.context.profile.usable_settings
        alert_after = run.job.alert_after or settings.delivery.alert_after
        grace = timedelta(seconds=settings.audit.grace)
        stored = self.context.store.jobs.get(run.profile, run.job_id)
        if run.ended_job or stored is None or stored.state != "scheduled":
            return Outlook(alert_after, grace, ended=True)
        expires = stored.job.expires
        # A job on a timetable has no next run when it expires before its next slot.
        out_of_slots = stored.job.schedule.kind in ("cron", "interval") and stored.next_run_at is None
        expired = expires is not None and expires <= self.now
        return Outlook(alert_after, grace, out_of_slots or expired, stored.next_run_at, expires)


@dataclass
class Decider:
    """Decides one event."""

    batch: Batch
    event: Event
    mask: Mask
    notices: list[Notice] = field(default_factory=list)  # to announce along with the decision
    _deliveries: list[Delivery] = field(default_factory=list)
    _messages: list[Outgoing] = field(default_factory=list)
    _local: list[Content] = field(default_factory=list)
    _marks: list[DedupChange] = field(default_factory=list)
    _second_looks: list[datetime] = field(default_factory=list)

    def likely_marks(self) -> list[str]:
        """So that a whole batch's can be read in one call. Any other is read when it is needed."""
        if (run := self.event.run) is None:
            return []
        targets = [*self._own_targets, *self._alert_targets]
        return [_mark_name((run.job_id, target), topic) for target in targets for topic in rules.topics(run)]

    @cached_property
    def _own_targets(self) -> list[Target]:
        return self.batch.resolver.result_targets(self.event.run.job) if self.event.run else []

    @cached_property
    def _alert_targets(self) -> list[Target]:
        return self.batch.resolver.alert_targets(self.event.run.job) if self.event.run else []

    def decide(self) -> Decision:
        run = self.event.run and masked_run(self.event.run, self.mask)
        if run and self.event.second_look:
            self._look_again(run)
        elif run:
            self._run(run)
            if text := wording.job_ended(run):
                paused = run.ended_job == "paused"
                self._notice(Notice(text=text, job=run.job, topic=f"ended:{run.id}", alert=paused))
        elif self.event.notice:
            self._notice(self.event.notice)
        return Decision(
            event=self.event,
            deliveries=self._deliveries,
            messages=self._messages,
            marks=self._marks,
            local=self._local,
            notices=self.notices,
            look_again_at=min(self._second_looks, default=None),
        )

    def _run(self, run: Run) -> None:
        if run.job.traits.answers_person:  # its reply, or its failure, is for the one who asked
            self._deliver(run, self._own_targets[0])
        elif run.status in FAILURES:
            for target in self._alert_targets:
                self._deliver(run, target)
            if not self._alert_targets:
                self._deliveries.append(
                    Delivery(target="local", status="suppressed", reason="no_home_channel")
                )
        else:
            for target in self._own_targets:
                self._deliver(run, target)
            for target in self._alert_targets:
                if target not in self._own_targets:
                    self._deliver(run, target, results=False)

    def _deliver(self, run: Run, target: Target, results: bool = True) -> None:
        message_id = digest(run.id, run.attempt, run.status, target)
        marks = self._recall((run.job_id, target), rules.topics(run))
        outlook = partial(self.batch.outlook, run)
        verdict = rules.decide(run, marks, message_id, now=self.batch.now, outlook=outlook, results=results)
        self._follow(verdict, run, target, message_id)
        if verdict.text is None and results:
            shown = shown_target(str(target))
            self._deliveries.append(Delivery(target=shown, status="suppressed", reason=verdict.reason))

    def _look_again(self, run: Run) -> None:
        for target in self._alert_targets:
            message_id = digest(self.event.id, run.id, target)
            marks = self._recall((run.job_id, target), rules.topics(run))
            verdict = rules.look_again(run, marks, message_id, self.batch.now, self.batch.outlook(run))
            self._follow(verdict, run, target, message_id)

    def _follow(self, verdict: Verdict, run: Run, target: Target, message_id: str) -> None:
        self._remember((run.job_id, target), verdict)
        if verdict.look_again_at:
            self._second_looks.append(verdict.look_again_at)
        if verdict.text is None:
            return
        shown = shown_target(str(target))
        if target == LOCAL:
            self._deliveries.append(Delivery(target=shown, status="sent"))
        else:
            self._deliveries.append(Delivery(target=shown, status="pending", message_id=message_id))
        self._post(message_id, target, verdict, run.job, run)

    def _notice_targets(self, notice: Notice) -> list[Target]:
        if notice.job and notice.alert:
            return self.batch.resolver.alert_targets(notice.job)
        chats = (
            [target for target in self.batch.resolver.result_targets(notice.job) if target != LOCAL]
            if notice.job
            else []
        )
        fallback = [notice.fallback] if notice.fallback else []
        return chats or self.batch.resolver.home or fallback

    def _notice(self, notice: Notice) -> None:
        for target in self._notice_targets(notice):
            message_id, topic = digest(self.event.id, notice.text, target), notice.topic
            earlier = self._recall(("", target), [topic]).get(topic) if topic else None
            if str(target) != notice.avoid and not rules.is_repeat(earlier, self.batch.now):
                mark = Remember(DedupRecord(at=self.batch.now, message=message_id), rules.ALERT_WINDOW)
                verdict = Verdict(notice.text, marks={topic: mark} if topic else {})
                self._remember(("", target), verdict)
                self._post(message_id, target, verdict, notice.job, None)

    def _post(
        self, message_id: str, target: Target, verdict: Verdict, job: Job | None, run: Run | None
    ) -> None:
        settings = self.batch.context.profile.usable_settings
        text, format = masked_message(verdict.text or "", verdict.format, self.mask)
        content = Content(
            id=message_id,
            target=target,
            text=text,
            format=format,
            status=run.status if run else "notice",
            job_id=job and job.id,
            run_id=run and run.id,
            role=_role(run),
            job_name=job and self.mask.text(job.name),
            group=verdict.group,
            summary=verdict.summary and self.mask.text(verdict.summary),
        )
        if target == LOCAL:
            self._local.append(content)
            return
        if job and job.urgent:
            self._messages.append(Outgoing(content=content))
            return
        own_hours = job and job.quiet_hours
        wake_hours = settings.pulse.quiet_hours if job and job.traits.is_wake else None
        zone = job.zone if job and own_hours else settings.zone
        hold_until = quiet_until(
            own_hours or wake_hours or settings.delivery.quiet_hours, zone, self.batch.now
        )
        self._messages.append(
            Outgoing(content=content, hold_until=hold_until, group_window=settings.delivery.group_alerts)
        )

    def _recall(self, scope: tuple[str, Target], topics: Sequence[str]) -> dict[str, DedupRecord]:
        names = {topic: _mark_name(scope, topic) for topic in topics}
        self.batch.load_marks(names.values())
        return {topic: mark for topic, name in names.items() if (mark := self.batch.marks[name])}

    def _remember(self, scope: tuple[str, Target], verdict: Verdict) -> None:
        for topic, change in verdict.marks.items():
            name = _mark_name(scope, topic)
            self.batch.marks[name] = change.mark
            self._marks.append(
                DedupChange(name=name, mark=change.mark, keep_for=change.keep_for.total_seconds())
            )
