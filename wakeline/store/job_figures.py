"""Reads a limited number of a profile's jobs, for the metrics that have a series for each job."""

from dataclasses import dataclass
from datetime import datetime

from wakeline.model.jobs import StoredJob
from wakeline.store.connection import Connection, from_ms
from wakeline.store.jobs import stored_from
from wakeline.store.keys import key


@dataclass(frozen=True)
class JobFigures:
    stored: StoredJob
    scheduled_since: datetime  # when it was created, or last resumed


def read_job_figures(
    connection: Connection, profile: str, *, limit: int, search: int
) -> tuple[list[JobFigures], int]:
    """Returns up to `limit` jobs that are not completed, and how many such jobs are left out.

    Only the oldest jobs are looked at, and `search` says how many. The others count as left out, and so do jobs that
    cannot be read.
    """
    with connection.client() as client:
        total, ids = client.zcard(key("jobs", profile)), client.zrange(key("jobs", profile), 0, search - 1)
        with client.pipeline(transaction=False) as pipe:
            for job_id in ids:
                pipe.hget(key("job", profile, job_id), "state")
            states = pipe.execute()
    unfinished = [job_id for job_id, state in zip(ids, states, strict=True) if state != "completed"]

    figures = []
    for fields in connection.hashes([key("job", profile, job_id) for job_id in unfinished[:limit]]):
        try:
            stored = stored_from(profile, fields)
        except (ValueError, KeyError):
            # The job has just been removed, or it is damaged and the auditor reports it.
            continue
        figures.append(JobFigures(stored, from_ms(fields.get("scheduled_since", fields["created_at"]))))
    return figures, max(total - states.count("completed") - len(figures), 0)
