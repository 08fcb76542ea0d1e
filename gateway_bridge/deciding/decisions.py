"""Decides one event of the stream: applies `rules.py` to each of its targets, and collects what is to be stored."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import Literal

from gateway_bridge.deciding import rules, wording
from gateway_bridge.deciding.digest_timing import digest_time, leaves_at
from gateway_bridge.deciding.redaction import masked_button, masked_message, masked_run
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
    ForDigest,
    MessageFile,
    Notice,
    Outgoing,
    QuietJob,
    digest,
)
from wakeline.model.runs import FAILURES, Delivery, Run
from wakeline.model.targets import LOCAL, Target, shown_target
from wakeline.operations.context import Context
from wakeline.operations.quiet import held_until


def _role(run: Run | None) -> Literal["assistant", "job"] | None:
    """Who the chat's transcript shows as the author of this run's message. None if it is not added there."""
    if run is None:
        return "job"
    if run.job.traits.answers_person:
        return None
    if run.job.traits.is_wake and run.status == "succeeded":
        return "assistant"
    return "job"


def _is_reminder(run: Run | None, verdict: Verdict) -> bool:
    """Whether the message carries the text of a message job, and is not an alert or a bare recovery."""
    if run is None or verdict.group:
        return False
    return run.job.traits.sends_fixed_text and run.status == "succeeded"


def _message_files(run: Run | None, verdict: Verdict) -> tuple[MessageFile, ...]:
    if run is None:
        return ()
    return tuple(MessageFile(job_id=run.job_id, run_id=run.id, file=file) for file in verdict.files)


@dataclass
class EventBatch:
    """What the events of one profile share while they are decided together."""

    context: Context
    now: datetime
    # By name. They include the changes of this batch's earlier events, which the store does not hold yet.
    dedup_records: dict[str, DedupRecord | None] = field(default_factory=dict)

    def load_dedup_records(self, names: Iterable[str]) -> None:
        unknown = [name for name in names if name not in self.dedup_records]
        found = self.context.store.events.dedup_records(self.context.profile.name, unknown)
        self.dedup_records.update({name: found.get(name) for name in unknown})

    def dedup_names(self, scope: tuple[str, Target], topic: str) -> list[str]:
        """The names under which the store may keep a topic's dedup record. The scope is a job's id and a target.

        There is one for each spelling of the target, and new records get the first.
        """
        job_id, target = scope
        if topic.startswith(rules.CHAT_TOPIC_PREFIX):
            job_id = ""
        return [digest(job_id, spelling, topic) for spelling in self.resolver.spellings(target)]

    @cached_property
    def resolver(self) -> TargetResolver:
        return TargetResolver(self.context)

    def outlook(self, run: Run) -> Outlook:
        settings = self.context.profile.usable_settings
        alert_after = run.job.alert_after or settings.delivery.alert_after
        grace = timedelta(seconds=settings.audit.grace)
        stored = self.context.store.jobs.get(run.profile, run.job_id)
        if run.ended_job or stored is None or stored.state != "scheduled":
            return Outlook(alert_after, grace, ended=True, muted_until=stored.muted_until if stored else None)
        expires = stored.job.expires
        # A job on a timetable has no next run when it expires before its next slot.
        out_of_slots = stored.job.schedule.repeats_by_clock and stored.next_run_at is None
        expired = expires is not None and expires <= self.now
        ended = out_of_slots or expired
        return Outlook(alert_after, grace, ended, stored.next_run_at, expires, stored.muted_until)


@dataclass
class Decider:
    """Decides one event."""

    batch: EventBatch
    event: Event
    mask: Mask
    notices: list[Notice] = field(default_factory=list)  # to announce along with the decision
    _deliveries: list[Delivery] = field(default_factory=list)
    _messages: list[Outgoing] = field(default_factory=list)
    _local: list[Content] = field(default_factory=list)
    _dedup_changes: list[DedupChange] = field(default_factory=list)
    _quiet_jobs: list[QuietJob] = field(default_factory=list)
    _second_looks: list[datetime] = field(default_factory=list)

    def likely_dedup_names(self) -> list[str]:
        """The dedup records that this event will probably need, so that a whole batch's can be read in one call."""
        run = self.event.run
        if run is None:
            return []
        targets = [*self._result_targets, *self._alert_targets]
        names = []
        for target in targets:
            for topic in rules.topics(run):
                names += self.batch.dedup_names((run.job_id, target), topic)
        return names

    @cached_property
    def _result_targets(self) -> list[Target]:
        if self.event.run is None:
            return []
        return self.batch.resolver.result_targets(self.event.run.job)

    @cached_property
    def _alert_targets(self) -> list[Target]:
        if self.event.run is None:
            return []
        return self.batch.resolver.alert_targets(self.event.run.job)

    def decide(self) -> Decision:
        if self.event.run:
            run = masked_run(self.event.run, self.mask)
            if self.event.second_look:
                self._look_again(run)
            else:
                self._decide_run(run)
                self._announce_job_end(run)
        elif self.event.notice:
            self._decide_notice(self.event.notice)
        return Decision(
            event=self.event,
            deliveries=self._deliveries,
            messages=self._messages,
            marks=self._dedup_changes,
            local=self._local,
            notices=self.notices,
            quiet_jobs=self._quiet_jobs,
            look_again_at=min(self._second_looks, default=None),
        )

    def _decide_run(self, run: Run) -> None:
        if run.job.traits.answers_person:  # its reply, or its failure, is for the one who asked
            self._decide_for(run, self._result_targets[0])
        elif run.status in FAILURES:
            self._decide_failure(run)
        else:
            self._decide_result(run)

    def _decide_failure(self, run: Run) -> None:
        for target in self._alert_targets:
            self._decide_for(run, target)
        if not self._alert_targets:
            self._deliveries.append(Delivery(target="local", status="suppressed", reason="no_home_channel"))
        if run.job.waits_for_digest:
            for target in self._result_targets:
                self._note_quiet_job(run, target, None)

    def _decide_result(self, run: Run) -> None:
        for_digest = self._for_digest(run)
        for target in self._result_targets:
            if for_digest and target != LOCAL:
                self._decide_for_digest(run, target, for_digest)
            else:
                self._decide_for(run, target)
        result_chats = [self.batch.resolver.heard_as(target) for target in self._result_targets]
        for target in self._alert_targets:
            if self.batch.resolver.heard_as(target) not in result_chats:
                self._decide_for(run, target, results=False)

    def _for_digest(self, run: Run) -> ForDigest | None:
        """The digest that this run's result waits for. None if it does not wait."""
        if run.status != "succeeded" or not run.job.waits_for_digest:
            return None
        result_at = run.finished_at or self.batch.now
        digest_at = digest_time(self.batch.context.profile.usable_settings, result_at)
        if digest_at is None:
            return None
        return ForDigest(digest_at=digest_at, result_at=result_at)

    def _decide_for_digest(self, run: Run, target: Target, for_digest: ForDigest) -> None:
        # The news of a recovery does not wait, so it is decided first, as a message of its own.
        self._decide_for(run, target, results=False)
        message_id = digest(run.id, run.attempt, "digest", target)
        verdict = self._verdict(run, target, message_id, results=True)
        ended = for_digest.result_at.astimezone(self.batch.context.profile.usable_settings.zone)
        heading = f"{run.job_name}, {ended:%a %H:%M}"
        self._apply(replace(verdict, summary=heading, for_digest=for_digest), run, target, message_id)
        if verdict.text is None:
            self._suppress(target, verdict)
            self._note_quiet_job(run, target, for_digest.digest_at)

    def _note_quiet_job(self, run: Run, target: Target, digest_at: datetime | None) -> None:
        chat = self.batch.resolver.heard_as(target)
        self._quiet_jobs.append(QuietJob(job_id=run.job_id, target=chat, digest_at=digest_at))

    def _announce_job_end(self, run: Run) -> None:
        text = wording.job_ended(run)
        if text:
            paused = run.ended_job == "paused"
            buttons = wording.job_ended_buttons(run)
            self._decide_notice(
                Notice(text=text, job=run.job, topic=f"ended:{run.id}", alert=paused, buttons=buttons)
            )

    def _decide_for(self, run: Run, target: Target, results: bool = True) -> None:
        """Decides a run for one target. `results` is false if that target gets only alerts and recoveries."""
        message_id = digest(run.id, run.attempt, run.status, target)
        verdict = self._verdict(run, target, message_id, results)
        self._apply(verdict, run, target, message_id)
        if verdict.text is None and results:
            self._suppress(target, verdict)

    def _verdict(self, run: Run, target: Target, message_id: str, results: bool) -> Verdict:
        known = self._recall((run.job_id, target), rules.topics(run))
        outlook = partial(self.batch.outlook, run)
        return rules.decide(run, known, message_id, now=self.batch.now, outlook=outlook, results=results)

    def _suppress(self, target: Target, verdict: Verdict) -> None:
        shown = shown_target(str(target))
        self._deliveries.append(Delivery(target=shown, status="suppressed", reason=verdict.reason))

    def _look_again(self, run: Run) -> None:
        for target in self._alert_targets:
            message_id = digest(self.event.id, run.id, target)
            known = self._recall((run.job_id, target), rules.topics(run))
            verdict = rules.look_again(run, known, message_id, self.batch.now, self.batch.outlook(run))
            self._apply(verdict, run, target, message_id)

    def _apply(self, verdict: Verdict, run: Run, target: Target, message_id: str) -> None:
        self._remember((run.job_id, target), verdict.changes)
        if verdict.look_again_at:
            self._second_looks.append(verdict.look_again_at)
        if verdict.text is None:
            return
        shown = shown_target(str(target))
        if target == LOCAL:
            self._deliveries.append(Delivery(target=shown, status="sent"))
        else:
            self._deliveries.append(Delivery(target=shown, status="pending", message_id=message_id))
        self._add_message(message_id, target, verdict, run.job, run)

    def _notice_targets(self, notice: Notice) -> list[Target]:
        """The chats of the notice's job, or else the home channel, or else the notice's own fallback."""
        resolver = self.batch.resolver
        if notice.only_to:
            return [notice.only_to]
        if notice.home_first and resolver.home:
            return resolver.home
        if notice.job and notice.alert:
            return resolver.alert_targets(notice.job)
        if notice.job:
            chats = [target for target in resolver.result_targets(notice.job) if target != LOCAL]
            if chats:
                return chats
        if resolver.home:
            return resolver.home
        if notice.fallback:
            return [notice.fallback]
        return []

    def _decide_notice(self, notice: Notice) -> None:
        for target in self._notice_targets(notice):
            if notice.avoid in [str(spelling) for spelling in self.batch.resolver.spellings(target)]:
                continue
            message_id = digest(self.event.id, notice.text, target)
            if notice.topic:
                scope = ("", target)  # a notice's topic belongs to no job
                earlier = self._recall(scope, [notice.topic]).get(notice.topic)
                if rules.is_repeat(earlier, self.batch.now):
                    continue
                record = DedupRecord(at=self.batch.now, message=message_id)
                self._remember(scope, {notice.topic: Remember(record, rules.ALERT_WINDOW)})
            self._add_message(message_id, target, Verdict(notice.text), notice.job, None, notice)

    def _add_message(
        self,
        message_id: str,
        target: Target,
        verdict: Verdict,
        job: Job | None,
        run: Run | None,
        notice: Notice | None = None,
    ) -> None:
        settings = self.batch.context.profile.usable_settings
        text, format = masked_message(verdict.text or "", verdict.format, self.mask)
        content = Content(
            id=message_id,
            target=target,
            text=text,
            format=format,
            status=run.status if run else "notice",
            job_id=job.id if job else None,
            run_id=run.id if run else None,
            role=_role(run),
            is_reminder=_is_reminder(run, verdict),
            job_name=self.mask.text(job.name) if job else None,
            group=verdict.group,
            summary=self.mask.text(verdict.summary) if verdict.summary else None,
            files=_message_files(run, verdict),
            buttons=[masked_button(button, self.mask) for button in (notice.buttons if notice else ())],
            question_id=notice.question_id if notice else None,
            answers_button=run.button if run else None,
        )
        if target == LOCAL:
            self._local.append(content)
            return
        outgoing = partial(Outgoing, content=content, spellings=self.batch.resolver.spellings(target))
        if job and job.urgent:
            self._messages.append(outgoing())
        elif verdict.for_digest:
            leaves = leaves_at(settings, verdict.for_digest.digest_at, self.batch.now)
            self._messages.append(outgoing(hold_until=leaves, digest=verdict.for_digest))
        else:
            hold_until = held_until(job, settings, self.batch.now)
            self._messages.append(
                outgoing(hold_until=hold_until, group_window=settings.delivery.group_alerts)
            )

    def _recall(self, scope: tuple[str, Target], topics: Sequence[str]) -> dict[str, DedupRecord]:
        """The dedup records of those topics that have one, by topic."""
        topic_by_name = {name: topic for topic in topics for name in self.batch.dedup_names(scope, topic)}
        self.batch.load_dedup_records(topic_by_name)
        known: dict[str, DedupRecord] = {}
        for name, topic in topic_by_name.items():
            record = self.batch.dedup_records[name]
            if record and (topic not in known or record.at > known[topic].at):
                known[topic] = record
        return known

    def _remember(self, scope: tuple[str, Target], changes: Mapping[str, Remember]) -> None:
        for topic, change in changes.items():
            name, *other_names = self.batch.dedup_names(scope, topic)
            self._change_record(name, change)
            for other_name in other_names:
                self._change_record(other_name, Remember(None))

    def _change_record(self, name: str, change: Remember) -> None:
        self.batch.dedup_records[name] = change.record
        self._dedup_changes.append(
            DedupChange(name=name, mark=change.record, keep_for=change.keep_for.total_seconds())
        )
