"""The cards at the top of the Overview page: everything that needs the owner's attention, worst first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from console.web.pages.page_request import PageRequest, Tone
from console.web.pages.reasons import last_output_line, why_status, why_unsent
from console.web.pages.words import counted, distance
from wakeline.audit.findings import Finding, by_cause
from wakeline.model.jobs import StoredJob
from wakeline.operations.audit import current_findings
from wakeline.operations.browsing import ends_soon, failing_at
from wakeline.operations.status import Status
from wakeline.store.dashboard_queries import JobRow

_MAX_OF_A_KIND = 5
# Warnings of `status` that start with these words are left out, because a card below says the same.
_WARNINGS_WITH_OWN_CARD = ("Dead messages:", "Findings in profile ")
# Warnings that start with these words are shown in red.
_SERIOUS_WARNINGS = ("The disk that holds ", "Runs that cannot start:", "Watchers that nobody checks:")
_MAX_CAUSES = 10


@dataclass(frozen=True)
class ProblemCard:
    tone: Tone
    title: str
    detail: str = ""
    url: str | None = None
    quote: str = ""  # the last line that a failed run printed
    aside: str = ""  # when it happened, such as "5m ago"
    renew: str | None = None  # the id of the job for which the card has a Renew button
    repair: str | None = None  # the same for a Repair button
    count: int = 1  # how many problems the card stands for


def find_problems(page_request: PageRequest, status: Status, rows: Sequence[JobRow]) -> list[ProblemCard]:
    problems = [
        *(_from_text("bad", text, page_request.url("workers")) for text in status.problems),
        *_findings(page_request, status),
        *_missing_workers(page_request),
        *_failing_jobs(page_request, rows),
        *_questions(page_request, status),
        *_jobs_over_budget(page_request, rows),
        *_dead_messages(page_request, status),
        *_expiring_jobs(page_request, rows),
        *_other_profiles(page_request),
        *_warnings(page_request, status),
    ]
    return sorted(problems, key=lambda problem: problem.tone != "bad")


def _from_text(tone: Tone, text: str, url: str | None) -> ProblemCard:
    title, _, detail = text.partition(". ")
    return ProblemCard(tone, title.rstrip("."), detail, url)


def _warnings(page_request: PageRequest, status: Status) -> Iterator[ProblemCard]:
    for text in status.other_warnings:
        if text.startswith(_WARNINGS_WITH_OWN_CARD):
            continue
        url = page_request.url("outbox") if "outbox list" in text else None
        if text.endswith(" spend`."):
            url = page_request.url("spend")
        yield _from_text("bad" if text.startswith(_SERIOUS_WARNINGS) else "warn", text, url)


def _ago(page_request: PageRequest, moment: datetime | None) -> str:
    if moment is None:
        return ""
    return distance(moment, page_request.now)


def _first_jobs(page_request: PageRequest, rows: Sequence[JobRow]) -> list[StoredJob]:
    """The jobs that get a card each. `_card_for_the_rest` sums up the others."""
    ids = [row.id for row in rows[:_MAX_OF_A_KIND]]
    return page_request.context.store.jobs.get_many(page_request.profile, ids)


def _card_for_the_rest(rows: Sequence[object], tone: Tone, what: str, url: str) -> Iterator[ProblemCard]:
    more = len(rows) - _MAX_OF_A_KIND
    if more > 0:
        yield ProblemCard(tone, f"{more:,} more {what}", url=url, count=more)


def _missing_workers(page_request: PageRequest) -> Iterator[ProblemCard]:
    url = page_request.url("workers")
    for worker in page_request.context.store.services.missing_workers()[:_MAX_OF_A_KIND]:
        detail = f"It stopped answering, on machine {worker.machine}. Its queues: {', '.join(worker.queues)}."
        last_seen = _ago(page_request, worker.seen_at)
        yield ProblemCard("warn", f"Worker {worker.id} is missing", detail, url, aside=last_seen)


def _findings(page_request: PageRequest, status: Status) -> Iterator[ProblemCard]:
    groups = by_cause(status.audited)
    for first, *others in groups[:_MAX_CAUSES]:
        title = first.what
        if others:
            title += f" So it is for {counted(len(others), 'more job')}."
        yield ProblemCard(
            "bad",
            title,
            first.cause.text,
            _url_of(page_request, first),
            aside=_ago(page_request, first.since),
            repair=first.job_id if "cron repair" in first.cause.text else None,
            count=1 + len(others),
        )
    more = sum(len(group) for group in groups[_MAX_CAUSES:])
    if more:
        yield ProblemCard("bad", f"{more:,} more findings", "`wakeline status` lists them.", count=more)


def _url_of(page_request: PageRequest, finding: Finding) -> str:
    if finding.job and not finding.job.traits.answers_person:
        return page_request.url("jobs", finding.job.id)
    if finding.kind == "messages":
        return page_request.url("outbox")
    return page_request.url("workers")


def _failing_jobs(page_request: PageRequest, rows: Sequence[JobRow]) -> Iterator[ProblemCard]:
    # The cards are sorted by name. If they were sorted by time, they would move as the page updates.
    failing = sorted(filter(failing_at(page_request.now), rows), key=lambda row: row.name.casefold())
    for stored in _first_jobs(page_request, failing):
        title = _failure_title(stored)
        ago = _ago(page_request, stored.last_run_at)
        run = page_request.context.store.runs.get(page_request.profile, stored.last_run_id or "")
        if run:
            url = page_request.url("runs", run.id)
            yield ProblemCard("bad", title, why_status(run), url, quote=last_output_line(run), aside=ago)
        else:
            yield ProblemCard("bad", title, url=page_request.url("jobs", stored.job.id), aside=ago)
    yield from _card_for_the_rest(failing, "bad", "failing", page_request.url("jobs", show="failing"))


def _failure_title(stored: StoredJob) -> str:
    name = stored.job.name
    if stored.paused_reason:
        return f"{name} is paused: {stored.paused_reason}"
    verb = {"timed_out": "timed out", "lost": "was lost"}.get(stored.last_status or "", "failed")
    if stored.failures > 1:
        return f"{name} {verb} {stored.failures:,} times in a row"
    return f"{name} {verb}"


def _questions(page_request: PageRequest, status: Status) -> Iterator[ProblemCard]:
    if not status.questions:
        return
    store = page_request.context.store
    run_ids = store.questions.waiting_run_ids(page_request.profile)
    for run in store.runs.get_many(page_request.profile, run_ids[:_MAX_OF_A_KIND]):
        question = run.open_question
        if question:
            url, ago = page_request.url("runs", run.id), _ago(page_request, question.asked_at)
            yield ProblemCard("warn", f"{run.job_name} waits for your answer", question.text, url, aside=ago)
    yield from _card_for_the_rest(run_ids, "warn", "waiting for your answer", page_request.url("runs"))


def _jobs_over_budget(page_request: PageRequest, rows: Sequence[JobRow]) -> Iterator[ProblemCard]:
    """A job's last status is `skipped` only when a budget was spent. Other skips leave it as it was."""
    skipped = [row for row in rows if row.state == "scheduled" and row.last_status == "skipped"]
    for stored in _first_jobs(page_request, skipped):
        yield ProblemCard(
            "warn",
            f"{stored.job.name} was skipped",
            "A budget was spent.",
            page_request.url("jobs", stored.job.id),
            aside=_ago(page_request, stored.last_run_at),
        )
    yield from _card_for_the_rest(skipped, "warn", "skipped for a budget", page_request.url("spend"))


def _other_profiles(page_request: PageRequest) -> Iterator[ProblemCard]:
    """One card for each other profile that has problems, so that this page covers the whole home."""
    store, is_failing = page_request.context.store, failing_at(page_request.now)
    for name in page_request.profiles:
        if name == page_request.profile:
            continue
        findings = current_findings(store, page_request.context.profile.home.profile(name), whole_home=False)
        counts = {
            "finding": len(findings),
            "failing job": len([row for row in store.dashboard_queries.job_rows(name) if is_failing(row)]),
            "dead message": store.outbox.counts(name).dead,
        }
        found = [counted(count, what) for what, count in counts.items() if count]
        if found:
            yield ProblemCard(
                "bad", f"Profile {name} has {' and '.join(found)}", url=page_request.url(profile=name)
            )


def _dead_messages(page_request: PageRequest, status: Status) -> Iterator[ProblemCard]:
    for message in page_request.context.store.outbox.dead(page_request.profile, 1):
        yield ProblemCard(
            "bad",
            f"{counted(status.outbox.dead, 'message')} could not be delivered",
            f"To {message.public()['target']}: {why_unsent(message.reason)}",
            page_request.url("outbox"),
            aside=distance(message.created_at, page_request.now),
        )


def _expiring_jobs(page_request: PageRequest, rows: Sequence[JobRow]) -> Iterator[ProblemCard]:
    ending = [row for row in rows if ends_soon(row, page_request.now)]
    for stored in _first_jobs(page_request, ending):
        job = stored.job
        yield ProblemCard(
            "warn",
            f"{job.name} expires {distance(job.expires or page_request.now, page_request.now)}",
            "After that it no longer fires.",
            page_request.url("jobs", job.id),
            renew=None if stored.source else job.id,
        )
    yield from _card_for_the_rest(
        ending, "warn", "about to expire", page_request.url("jobs", show="expiring")
    )
