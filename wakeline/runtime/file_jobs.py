"""Saves the progress of a job file's jobs outside Redis, and puts it back if Redis loses its data.

A job file says what its jobs are, but not that one has finished or was paused. Without this copy, an empty
Redis would make them all start from the beginning.
"""

import logging
import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from wakeline.config.home import Home, Profile, command_for, write_private
from wakeline.model.catch_up import first_slot, stays_scheduled, warning_time
from wakeline.model.jobs import Pause, State, StoredJob, load_job
from wakeline.model.messages import Notice
from wakeline.store import Store
from wakeline.store.jobs import JobExtras, JobFileState

log = logging.getLogger(__name__)
_MAX_NAMED = 10


class _SavedJob(BaseModel):
    job: str  # as the store holds it, with the times that `in 1h` and `every 2h` came to mean
    source: str | None
    entry: str | None
    state: State
    paused_reason: str | None = None
    pause: Pause | None = None
    extras: JobExtras = JobExtras()
    # These two are saved only for a job with a limited number of runs. Other jobs do not need them, and they would
    # change the file at each run.
    fires: int = 0
    next_run_at: datetime | None = None


class _SavedJobs(BaseModel):
    store_id: str
    jobs: list[_SavedJob]


def _folder(home: Home) -> Path:
    return home.state / "snapshots" / "job-files"


def _file(profile: Profile) -> Path:
    return _folder(profile.home) / f"{profile.name}.json"


def _read(profile: Profile) -> _SavedJobs | None:
    try:
        return _SavedJobs.model_validate_json(_file(profile).read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        log.warning("%s cannot be read. It will be written again from what Redis holds.", _file(profile))
        return None


def _saved(stored: StoredJob, hook_token: str | None) -> _SavedJob:
    saved = _SavedJob(
        job=stored.job.stored(),
        source=stored.source,
        entry=stored.entry,
        state=stored.state,
        paused_reason=stored.paused_reason,
        pause=stored.pause,
        extras=JobExtras(muted_until=stored.muted_until, hook_token=hook_token),
    )
    if stored.job.run_limit is not None or stored.job.schedule.kind == "once":
        saved.fires, saved.next_run_at = stored.fires, stored.next_run_at
    return saved


def save_file_jobs(profile: Profile, store: Store) -> None:
    """Brings the copy up to date. If Redis has lost its data, the copy is kept as it is for `recover_file_jobs`."""
    earlier, store_id = _read(profile), store.identity()
    if earlier is None and not any(path.exists() for path in profile.job_files):
        return  # the jobs in Redis, if there are any, come from the files of another home
    if earlier is None or earlier.store_id == store_id:
        _write(profile, store, store_id, earlier)


def _write(profile: Profile, store: Store, store_id: str, earlier: _SavedJobs | None) -> None:
    tokens = store.hooks.tokens(profile.name)
    jobs = [_saved(stored, tokens.get(stored.job.id)) for stored in store.jobs.owned_by_file(profile.name)]
    current = _SavedJobs(store_id=store_id, jobs=jobs)
    if current == earlier or store.identity() != store_id:  # Redis may have been emptied just now
        return
    if jobs:
        _folder(profile.home).mkdir(parents=True, exist_ok=True)
        write_private(_file(profile), current.model_dump_json(exclude_defaults=True))
    else:
        _file(profile).unlink(missing_ok=True)


def forget_file_jobs(home: Home) -> None:
    if _folder(home).exists():
        shutil.rmtree(_folder(home))


def recover_file_jobs(profile: Profile, store: Store) -> None:
    """If Redis has lost the jobs of the profile's job files, puts them back as they were and tells the owner."""
    earlier, store_id = _read(profile), store.identity()
    if earlier is None or earlier.store_id == store_id:
        return

    now, uncertain = store.now(), []
    for saved in earlier.jobs:
        stored = _recovered(profile, saved, now)
        present = store.jobs.get(profile.name, stored.job.id)
        # If Redis was emptied while the file was being applied, the job has just been created afresh.
        if present and present.entry == saved.entry and present.state == "scheduled" and not present.fires:
            stored = replace(stored, revision=present.revision)
        if store.jobs.save(stored) and stored.fires > saved.fires:
            uncertain.append(stored.job.id)
        store.jobs.put_back_extras(profile.name, stored.job.id, saved.extras)
    # This records that the home has applied its job files, so a job file that is missing later counts as deleted.
    store.jobs.set_file_state(profile.name, JobFileState(profile.home.id, []), None)

    text = _report(profile, len(earlier.jobs), uncertain)
    log.error("%s", text)
    store.events.announce(profile.name, Notice(text=text, topic=f"lost-file-jobs:{store_id}"))
    _write(profile, store, store_id, earlier)


def _recovered(profile: Profile, saved: _SavedJob, now: datetime) -> StoredJob:
    job = load_job(saved.job)
    stored = StoredJob(
        profile.name,
        job,
        saved.state,
        now,
        fires=saved.fires,
        source=saved.source,
        entry=saved.entry,
        paused_reason=saved.paused_reason,
        pause=saved.pause,
    )
    if saved.state != "scheduled":
        return stored
    # A slot that has passed may have fired after the copy was written. It is counted, so that it cannot run twice.
    if saved.next_run_at is not None and saved.next_run_at <= now:
        stored = replace(stored, fires=saved.fires + 1)
    slot = first_slot(job, now)
    if not stays_scheduled(job, slot) or (job.run_limit is not None and stored.fires >= job.run_limit):
        return replace(stored, state="completed")
    return replace(stored, next_run_at=slot, warn_at=warning_time(job, now))


def _report(profile: Profile, count: int, uncertain: list[str]) -> str:
    text = (
        "Redis has lost its data: it came back empty, or is another one. "
        f"The jobs of the job file in {profile.job_files[0].parent} are back ({count} in all), and those that "
        "had finished or were paused stay so. Their history and unsent messages are gone."
    )
    if uncertain:
        names = ", ".join(uncertain[:_MAX_NAMED])
        if len(uncertain) > _MAX_NAMED:
            names += f" and {len(uncertain) - _MAX_NAMED} more"
        text += (
            f" These were due around the loss, and count as having run, though they may not have: {names}. "
            f"`{command_for(profile.name)} cron run ID` runs one now."
        )
    return text
