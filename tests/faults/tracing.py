"""Ties outcomes to faults by their times. On an overloaded machine, outcomes have other causes too."""

from collections import defaultdict

from tests.faults.workload import TIMEOUT
from wakeline.model.runs import FAILURES
from wakeline.store.scripts import LEASE_SECONDS

RESCUE_SECONDS = 15
# How long a service takes to reconnect, or holds a message before it claims the run.
_SLACK = 2
# A lost attempt keeps its overlap place for this long after its start.
_LOST_HOLD = TIMEOUT + 5


def _attempts(run):
    return [*run.earlier_attempts, *([run] if run.started_at else [])]


def _outage(faults, start, end):
    """Redis, or every beat, was away."""
    return any(fault.target in ("redis", "beats") and fault.meets(start, end) for fault in faults)


def _worker_hit(attempt, faults):
    start, end = attempt.started_at.timestamp(), attempt.finished_at.timestamp()
    return any(fault.service == attempt.worker and fault.meets(start, end) for fault in faults)


def _failure_has_fault(attempt, faults):
    """An agent reads and writes Redis as it works, so it fails if Redis is away just then."""
    if _worker_hit(attempt, faults):
        return True
    start, end = attempt.started_at.timestamp(), attempt.finished_at.timestamp()
    redis_was_away = any(fault.target == "redis" and fault.meets(start, end) for fault in faults)
    return redis_was_away and (attempt.reason or "").startswith("Redis at ")


def _took_message(fault, run):
    """Whether the run waited for a worker at a moment when the fault could swallow its message."""
    if fault.kind == "drop":
        return fault.run_id == run.id
    if not fault.service or fault.target.startswith("bridge") or not run.started_at:
        return False
    # A request for a message can still arrive, from an abandoned connection, after the link is back.
    last = fault.end + LEASE_SECONDS if fault.kind == "cut off" else fault.start + _SLACK
    start, end = run.scheduled_at.timestamp(), run.started_at.timestamp()
    return end - start > _SLACK and start <= last and fault.start <= end


def _held_up(runs, faults):
    """The spans in which a run of one job held its overlap place because of a fault."""
    spans = []
    for run in runs:
        if run.status == "skipped":
            continue
        start, end = run.scheduled_at.timestamp(), run.finished_at.timestamp()
        if (
            _outage(faults, start - _SLACK, end)
            or any(_worker_hit(attempt, faults) for attempt in _attempts(run))
            or any(_took_message(fault, run) for fault in faults)
            or any(first <= start <= last for first, last in spans)  # it waited behind such a run
        ):
            holds = [a.started_at.timestamp() + _LOST_HOLD for a in _attempts(run) if a.status == "lost"]
            spans.append((start, max([end, *(hold + _SLACK for hold in holds)])))
    return spans


def _traces(run, spans, faults):
    end = run.finished_at.timestamp()
    if run.status in FAILURES:
        return _failure_has_fault(run, faults)
    if run.reason == "missed":
        start = run.scheduled_at.timestamp()
        # A worker that is cut off takes the model to be down, and other runs then wait until they are overtaken.
        model_seemed_down = any(f.kind == "cut off" and f.meets(start - LEASE_SECONDS, end) for f in faults)
        return _outage(faults, start - _SLACK, end) or (run.job.asks_model and model_seemed_down)
    return run.reason == "overlap" and any(first <= end <= last for first, last in spans)


def untraced(evidence):
    """A line for each outcome other than success that no fault accounts for, retried attempts included."""
    by_job, faults = defaultdict(list), evidence.faults
    for run in evidence.runs + evidence.conversation.turns:
        if run.scheduled_at <= evidence.end and run.finished:
            by_job[run.job_id].append(run)
    for runs in by_job.values():
        spans = _held_up(runs, faults) if any(run.reason == "overlap" for run in runs) else []
        for run in runs:
            if run.status != "succeeded" and not _traces(run, spans, faults):
                yield f"{run.id} of {run.job_id} at {run.scheduled_at}: {run.status} ({run.reason})"
            for attempt in run.earlier_attempts:
                if not _failure_has_fault(attempt, faults):
                    yield f"attempt {attempt.attempt} of {run.id}: {attempt.status} ({attempt.reason})"


def rescue_times(evidence):
    """Seconds from a worker's kill until each of its attempts was given up, while Redis and a beat were up."""
    kills = {
        fault.service: fault.start
        for fault in evidence.faults
        if fault.kind == "kill"
        and fault.service
        and not _outage(evidence.faults, fault.start, fault.start + RESCUE_SECONDS)
    }
    return [
        attempt.finished_at.timestamp() - kills[attempt.worker]
        for run in evidence.runs + evidence.conversation.turns
        for attempt in _attempts(run)
        if attempt.status == "lost"
        and attempt.worker in kills
        and attempt.finished_at.timestamp() >= kills[attempt.worker]
    ]
