"""Jobs that look often, and would be cheaper as watchers."""

import re
from datetime import datetime, timedelta

from wakeline.common.masking import shown_url
from wakeline.model.jobs import Job
from wakeline.schedules import Cron, Interval, next_slot, slots_due

# Every quarter of an hour. A model's calls cost, so half an hour counts there.
_OFTEN, _OFTEN_FOR_A_MODEL = 96, 48


def watcher_hint(job: Job, now: datetime) -> str | None:
    if not isinstance(job.schedule, Cron | Interval) or not (first := next_slot(job.schedule, job.zone, now)):
        return None
    daily = slots_due(job.schedule, job.zone, first, first + timedelta(days=1, seconds=-1), 1).count
    pays = job.asks_model and not job.script
    if daily < (_OFTEN_FOR_A_MODEL if pays else _OFTEN):
        return None
    said = job.prompt or job.note or ""
    if url := re.search(r"https?://[^\s\"'<>)]+", said):
        watcher = f"url {shown_url(url[0].rstrip('.,'))}"
    elif path := re.search(r"(?<![\w:/])~?/[\w./-]+\.(?:log|json|txt|csv|md)\b", said):
        watcher = f"file {path[0]}"
    else:
        watcher = "command CMD"
    return (
        f"it {'asks the model' if pays else 'runs'} {daily:,} times a day. If it only looks for a change, a watcher "
        f'runs it just when there is one: `cron update {job.id} --schedule "{watcher}"`.'
    )
