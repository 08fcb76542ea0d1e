"""The answer to creating or updating a job: the job, its next times, and any warnings."""

from typing import Any

from wakeline.model.jobs import StoredJob
from wakeline.operations.checks import cautions, surprises
from wakeline.operations.context import Context
from wakeline.operations.jobs import next_times
from wakeline.operations.status import missing_service_warnings


def receipt(context: Context, stored: StoredJob) -> dict[str, Any]:
    job = stored.job
    return stored.public() | {
        "next_times": [slot.isoformat() for slot in next_times(stored, 3)],
        "warnings": [
            *cautions(context, job),
            *surprises(context, job),
            *missing_service_warnings(context, job.queue),
        ],
    }
