"""The auditor's check that a chat's wakes come on again when its `off` has ended."""

from collections.abc import Iterator

from wakeline.audit.facts import JobFacts, Situation
from wakeline.audit.findings import Cause, Finding
from wakeline.audit.words import sentence, subject, when
from wakeline.model.chats import conversation_id
from wakeline.model.jobs import StoredJob


def check_off_ended(facts: JobFacts, stored: StoredJob, situation: Situation) -> Iterator[Finding]:
    """Finds that a wake's last firing was skipped as `off`, although wakes were to be on by then."""
    end, skipped_at = facts.wakes_off_until, facts.skipped_as_off_at
    if end is None or skipped_at is None:
        return
    # Pausing the job skips its queued runs for the same reason, so a skip from before it was resumed does not count.
    if skipped_at <= max(end, facts.scheduled_since or end):
        return
    what = f"{subject(facts)} was skipped as off, although its chat's wakes were to come on at {when(facts, end)}"
    fix = "Write /pulse on in that chat, and check that all services are one version."
    cause = Cause(f"still-off:{conversation_id(stored.job.chat or '')}", fix, "wakes are no longer kept off.")
    yield Finding("overdue", sentence(what), cause, facts.id, facts.job, skipped_at)
