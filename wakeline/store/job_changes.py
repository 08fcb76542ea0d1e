"""Reads the kept changes of jobs. The scripts that change a job write them, with shared/job_changes.lua."""

import json
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from wakeline.model.job_changes import Author, JobChange, JobVersion
from wakeline.model.jobs import Job, Pause, StoredJob, load_job
from wakeline.store.connection import Connection, from_ms
from wakeline.store.jobs import stored_from
from wakeline.store.keys import key

MAX_REMOVED_JOBS = 1000


class RemovedJob(NamedTuple):
    id: str
    name: str
    at: datetime
    by: Author


class JobChanges:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def of(self, profile: str, job_id: str) -> list[JobChange]:
        """The job's changes, newest first."""
        with self._redis.client() as client, client.pipeline() as pipe:
            pipe.hget(key("job", profile, job_id), "job")
            pipe.zrange(key("job_edits", profile, job_id), 0, -1)
            pipe.zrange(key("job_state_changes", profile, job_id), 0, -1)
            definition, edits, state_changes = pipe.execute()
        records = sorted(map(json.loads, edits + state_changes), key=lambda record: -record["number"])
        changes = []
        for record in records:
            after = _version(record.get("after"), definition)
            definition = record.get("before", {}).get("job", definition)
            before = _version(record.get("before"), definition)
            # Saving a job that an earlier release stored may spell the same definition in another way.
            if before != after:
                changes.append(_change(profile, record, before, after))
        return changes

    def is_removed(self, profile: str, job_id: str) -> bool:
        with self._redis.client() as client:
            return client.zscore(key("removed_jobs", profile), job_id) is not None

    def removed(self, profile: str) -> list[RemovedJob]:
        """The removed jobs whose changes are still kept, the last removed first."""
        with self._redis.client() as client, client.pipeline(transaction=False) as pipe:
            ids = client.zrevrange(key("removed_jobs", profile), 0, MAX_REMOVED_JOBS - 1)
            for job_id in ids:
                pipe.zrange(key("job_edits", profile, job_id), -1, -1)
            last_edits = pipe.execute()
        found = []
        for job_id, texts in zip(ids, last_edits, strict=True):
            for record in map(json.loads, texts):
                if "removed" in record:  # otherwise it has come back just now
                    name = record["removed"].get("name", job_id)
                    found.append(RemovedJob(job_id, name, from_ms(record["at"]), Author(**record["by"])))
        return found

    def forget(self, profile: str, job_id: str) -> None:
        with self._redis.client() as client, client.pipeline() as pipe:
            pipe.delete(key("job_edits", profile, job_id), key("job_state_changes", profile, job_id))
            pipe.zrem(key("removed_jobs", profile), job_id)
            pipe.execute()


def _change(
    profile: str, record: dict[str, Any], before: JobVersion | None, after: JobVersion | None
) -> JobChange:
    removed: StoredJob | None = None
    if "removed" in record:
        with suppress(ValueError, KeyError):
            removed = stored_from(profile, record["before"] | record["removed"])
    return JobChange(
        record["number"],
        from_ms(record["at"]),
        Author(**record["by"]),
        before,
        after,
        undoes=record.get("undoes"),
        back_to_before=record.get("back_to_before"),
        removed=removed,
    )


def _version(fields: dict[str, str] | None, definition: str | None) -> JobVersion | None:
    if fields is None:
        return None
    job: Job | None
    try:
        pause = Pause.model_validate_json(fields["pause"]) if "pause" in fields else None
        job = load_job(definition or "")
    except ValueError:
        job, pause = None, None
    state: Any = fields.get("state")
    muted_until = from_ms(fields["muted_until"]) if "muted_until" in fields else None
    return JobVersion(job, state, pause, fields.get("paused_reason"), fields.get("source"), muted_until)
