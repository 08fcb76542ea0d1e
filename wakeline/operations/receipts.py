"""The answer to creating or updating a job: the job, its next times, and any warnings."""

from typing import Any

from wakeline.model.jobs import StoredJob
from wakeline.model.watch_view import WatchView
from wakeline.operations.checks import cautions, surprises
from wakeline.operations.context import Context
from wakeline.operations.jobs import next_times
from wakeline.operations.status import missing_service_warnings


def receipt(context: Context, stored: StoredJob, view: WatchView | None = None) -> dict[str, Any]:
    """`view` is what the job's watcher sees."""
    job = stored.job
    facts = stored.public()
    if view:
        facts["check"] = view.model_dump(mode="json")
    return facts | {
        "next_times": [slot.isoformat() for slot in next_times(stored, 3)],
        "warnings": [
            *cautions(context, job),
            *surprises(context, job),
            *missing_service_warnings(context, job.queue),
        ],
    }
