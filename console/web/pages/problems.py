"""What needs the owner, worst first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from console.web.pages.page_request import PageRequest, Tone
from console.web.pages.reasons import last_words, why_status, why_unsent
from console.web.pages.words import counted, distance
from wakeline.audit.findings import Finding, by_cause
from wakeline.model.jobs import StoredJob
from wakeline.operations.audit import current_findings
from wakeline.operations.browsing import ends_soon, failing_at
from wakeline.operations.status import Status
from wakeline.store.dashboard_queries import JobRow

_MAX_OF_A_KIND = 5
# The warnings of `status` that get a card of their own here.
_SHOWN_OTHERWISE = ("Dead messages:", "Findings in profile ")
_GRAVE = ("The disk that holds ", "Runs that cannot start:", "Watchers that nobody checks:")
_MAX_CAUSES = 10


@dataclass(frozen=True)
class ProblemCard:
    tone: Tone
    title: str
    detail: str = ""
    url: str | None = None
    quote: str = ""  # a job's own words
    aside: str = ""
    renew: str | None = None  # a job's id
    repair: str | None = None  # a job's id
    count: int = 1


def find_problems(page_request: PageRequest, status: Status, rows: Sequence[JobRow]) -> list[ProblemCard]:
    problems = [
        *(_from_text("bad", text, page_request.url("workers")) for text in status.problems),
        *_findings(page_request, status),
        *_missing_workers(page_request),
        *_failing_jobs(page_request, rows),
        *_starved_jobs(page_request, rows),
        *_dead_messages(page_request, status),
        *_expiring_jobs(page_request, rows),
        *_other_profiles(page_request),
        *(
            _from_text(
                "bad" if text.startswith(_GRAVE) else "warn",
                text,
                page_request.url("outbox") if "outbox list" in text else None,
            )
            for text in status.warnings
            if not text.startswith(_SHOWN_OTHERWISE)
        ),
    ]
    return sorted(problems, key=lambda problem: problem.tone != "bad")


def _from_text(tone: Tone, text: str, url: str | None) -> ProblemCard:
    title, _, detail = text.partition(". ")
    return ProblemCard(tone, title.rstrip("."), detail, url)


def _first(page_request: PageRequest, rows: Sequence[JobRow]) -> list[StoredJob]:
    return page_request.context.store.jobs.get_many(
        page_request.profile, [row.id for row in rows[:_MAX_OF_A_KIND]]
    )


def _rest(rows: Sequence[JobRow], tone: Tone, what: str, url: str) -> list[ProblemCard]:
    more = len(rows) - _MAX_OF_A_KIND
    return [ProblemCard(tone, f"{more:,} more {what}", url=url, count=more)] if more > 0 else []


def _missing_workers(page_request: PageRequest) -> Iterator[ProblemCard]:
    url = page_request.url("workers")
    for worker in page_request.context.store.services.missing_workers()[:_MAX_OF_A_KIND]:
        detail = f"It stopped answering, on machine {worker.machine}. Its queues: {', '.join(worker.queues)}."
        heard = distance(worker.seen_at, page_request.now) if worker.seen_at else ""
        yield ProblemCard("warn", f"Worker {worker.id} is missing", detail, url, aside=heard)


def _findings(page_request: PageRequest, status: Status) -> Iterator[ProblemCard]:
    groups = by_cause(status.audited)
    for first, *others in groups[:_MAX_CAUSES]:
        yield ProblemCard(
            "bad",
            f"{first.what} So it is for {counted(len(others), 'more job')}." if others else first.what,
            first.cause.text,
            _page_of(page_request, first),
            aside=distance(first.since, page_request.now) if first.since else "",
            repair=first.job_id if "cron repair" in first.cause.text else None,
            count=1 + len(others),
        )
    if more := sum(len(group) for group in groups[_MAX_CAUSES:]):
        yield ProblemCard("bad", f"{more:,} more findings", "`wakeline status` lists them.", count=more)


def _page_of(page_request: PageRequest, finding: Finding) -> str:
    if finding.job and not finding.job.traits.answers_person:
        return page_request.url("jobs", finding.job.id)
    return page_request.url("outbox" if finding.kind == "messages" else "workers")


def _failing_jobs(page_request: PageRequest, rows: Sequence[JobRow]) -> Iterator[ProblemCard]:
    # By name, since an order by time would move the cards under the pointer.
    failing = sorted(filter(failing_at(page_request.now), rows), key=lambda row: row.name.casefold())
    for stored in _first(page_request, failing):
        job = stored.job
        run = page_request.context.store.runs.get(page_request.profile, stored.last_run_id or "")
        verb = {"timed_out": "timed out", "lost": "was lost"}.get(stored.last_status or "", "failed")
        streak = f" {stored.failures:,} times in a row" * (stored.failures > 1)
        yield ProblemCard(
            "bad",
            f"{job.name} is paused: {stored.paused_reason}"
            if stored.paused_reason
            else f"{job.name} {verb}{streak}",
            why_status(run) if run else "",
            page_request.url("runs", run.id) if run else page_request.url("jobs", job.id),
            last_words(run) if run else "",
            distance(stored.last_run_at, page_request.now) if stored.last_run_at else "",
        )
    yield from _rest(failing, "bad", "failing", page_request.url("jobs", show="failing"))


def _starved_jobs(page_request: PageRequest, rows: Sequence[JobRow]) -> Iterator[ProblemCard]:
    """Only a spent budget makes a skip a job's last status."""
    starved = [row for row in rows if row.state == "scheduled" and row.last_status == "skipped"]
    for stored in _first(page_request, starved):
        yield ProblemCard(
            "warn",
            f"{stored.job.name} was skipped",
            "A daily budget was spent.",
            page_request.url("jobs", stored.job.id),
            aside=distance(stored.last_run_at, page_request.now) if stored.last_run_at else "",
        )
    yield from _rest(starved, "warn", "skipped for a budget", page_request.url("spend"))


def _other_profiles(page_request: PageRequest) -> Iterator[ProblemCard]:
    """One look must tell of the whole home."""
    store, is_failing = page_request.context.store, failing_at(page_request.now)
    for name in page_request.profiles:
        if name == page_request.profile:
            continue
        findings = current_findings(store, page_request.context.profile.home.profile(name), whole_home=False)
        counts = {
            "finding": len(findings),
            "failing job": sum(is_failing(row) for row in store.dashboard_queries.job_rows(name)),
            "dead message": store.outbox.counts(name).dead,
        }
        if found := [counted(count, what) for what, count in counts.items() if count]:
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
    for stored in _first(page_request, ending):
        job = stored.job
        yield ProblemCard(
            "warn",
            f"{job.name} expires {distance(job.expires or page_request.now, page_request.now)}",
            "After that it no longer fires.",
            page_request.url("jobs", job.id),
            renew=None if stored.source else job.id,
        )
    yield from _rest(ending, "warn", "about to expire", page_request.url("jobs", show="expiring"))
