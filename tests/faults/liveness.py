"""After each fault, every job runs again or its owner is told.

Only what was seen from outside counts: the starts that the jobs logged, and the notices that the chat took.
"""

import re
from bisect import bisect_right
from collections import defaultdict

# Beside two of its own periods, a job has this long to start again. A lost attempt may hold it up for 25 s,
# further faults may follow, and the auditor needs its grace.
PATIENCE = 90


def deadline(fault, owed):
    period = owed.period.total_seconds() if owed.period else 0
    return fault.end + 2 * period + PATIENCE


def _reports(notice, job_id):
    """The workload's jobs have their ids as their names, and one id may be part of another."""
    findings = [part for part in notice["text"].split("\n\n") if not part.startswith("All clear")]
    return any(re.search(rf"(?<![\w-]){re.escape(job_id)}(?![\w-])", finding) for finding in findings)


def silences(owed_by_job, faults, effects, notices):
    """Yields (job id, fault) where the job neither started nor was reported in time."""
    starts = defaultdict(list)
    for effect in effects:
        if effect.step == "start":
            starts[effect.job_id].append(effect.seen_at)
    for job_id, owed in owed_by_job.items():
        times = starts[job_id]
        told_at = [notice["at"] for notice in notices if _reports(notice, job_id)]
        for fault in faults:
            following = bisect_right(times, fault.end)
            if following < len(times) and times[following] <= deadline(fault, owed):
                continue
            # The owner is told only once, so a notice from before the fault counts if the job has not run since.
            last_start = times[following - 1] if following else 0
            if not any(last_start < at <= deadline(fault, owed) for at in told_at):
                yield job_id, fault


def check_liveness(evidence):
    for job_id, fault in silences(evidence.owed, evidence.faults, evidence.effects, evidence.notices):
        owed = evidence.owed[job_id]
        # A trial does not wait for a job that runs rarely, so its time may not be up yet.
        if owed.is_rare and deadline(fault, owed) > evidence.watched_until:
            continue
        yield f"job stopped in silence: {job_id}, after {fault}"
