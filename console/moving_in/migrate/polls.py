"""Suggests a watcher for a migrated job that runs so often that it probably only polls for a change."""

import re
from datetime import datetime, timedelta

from wakeline.common.masking import shown_url
from wakeline.model.jobs import Job
from wakeline.schedules import next_slot, slots_due

# A job with at least this many runs a day gets the hint. The number is lower if each run pays for a model.
_OFTEN = 96
_OFTEN_FOR_A_MODEL = 48


def watcher_hint(job: Job, now: datetime) -> str | None:
    if not job.schedule.repeats_by_clock or job.run_limit == 1:
        return None
    first = next_slot(job.schedule, job.zone, now)
    if first is None:
        return None
    daily = slots_due(job.schedule, job.zone, first, first + timedelta(days=1, seconds=-1), 1).count
    if job.traits.uses_model and not job.script:
        threshold, verb = _OFTEN_FOR_A_MODEL, "asks the model"
    else:
        threshold, verb = _OFTEN, "runs"
    if daily < threshold:
        return None
    watcher = _suggested_watcher(job.prompt or job.note or "")
    return (
        f"it {verb} {daily:,} times a day. If it only looks for a change, a watcher "
        f'runs it just when there is one: `cron update {job.id} --schedule "{watcher}"`.'
    )


def _suggested_watcher(prompt: str) -> str:
    """A watcher of the URL or the file that the prompt names."""
    url = re.search(r"https?://[^\s\"'<>)]+", prompt)
    if url:
        return f"url {shown_url(url[0].rstrip('.,'))}"
    path = re.search(r"(?<![\w:/])~?/[\w./-]+\.(?:log|json|txt|csv|md)\b", prompt)
    if path:
        return f"file {path[0]}"
    return "command CMD"
