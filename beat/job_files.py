"""The beat's chore of applying each profile's job files when they change, and of saving their jobs' progress."""

import logging
import time
from dataclasses import dataclass

from wakeline.access.routes import Platforms
from wakeline.common.watched_file import Stamp, stamp
from wakeline.config.home import Home, Profile
from wakeline.operations.context import Context
from wakeline.operations.job_files import apply_job_files
from wakeline.runtime.file_jobs import save_file_jobs
from wakeline.store import Store

log = logging.getLogger(__name__)

# Files with problems are applied again this often, since a problem such as a missing folder can go away by itself.
_RECHECK_SECONDS = 60
# A deleted file counts only after this long, because some editors delete a file before they write it again.
_DELETION_SECONDS = 3
# After saving the jobs' progress, the beat rests this many times as long as that took. So a large job file
# is saved less often.
_REST_FACTOR = 50
_RETRY_SAVE_SECONDS = 10


@dataclass
class _JobFileState:
    stamps: tuple[Stamp, ...]  # of the profile's job files, config.yaml and .env
    apply_at: float  # on the monotonic clock
    problems: tuple[str, ...] = ()
    applied: bool = False


class JobFiles:
    def __init__(self, home: Home, platforms: Platforms, store: Store) -> None:
        self._home = home
        self._platforms = platforms
        self._store = store
        self._seen: dict[str, _JobFileState] = {}
        self._store_id: str | None = None
        self._saved_change: int | None = None
        self._save_at = 0.0

    def look(self, *, at_once: bool = False) -> None:
        """Applies the files that have changed. With `at_once`, it does not wait for them to stop changing."""
        store_id = self._store.identity()
        if store_id != self._store_id:  # Redis may have come back empty
            self._store_id, self._saved_change = store_id, None
            for known in self._seen.values():
                if known.applied:
                    known.applied, known.apply_at = False, 0
        self._apply_changed_files(at_once)
        self._save_progress()

    def _save_progress(self) -> None:
        if time.monotonic() < self._save_at:
            return
        last_change, began = self._store.jobs.last_change(), time.thread_time()
        if last_change == self._saved_change:
            return
        self._save_at = time.monotonic() + _RETRY_SAVE_SECONDS  # in case saving raises, as on a full disk
        for profile in self._home.profiles():
            save_file_jobs(profile, self._store)
        self._saved_change = last_change
        self._save_at = time.monotonic() + (time.thread_time() - began) * _REST_FACTOR

    def _apply_changed_files(self, at_once: bool) -> None:
        for profile in self._home.profiles():
            stamps = tuple(map(stamp, (*profile.job_files, profile.config_file, profile.env_file)))
            seen, now = self._seen.get(profile.name), time.monotonic()
            if seen is None or seen.stamps != stamps:
                # A file is applied once it has stayed the same from one look to the next.
                apply_at = now
                if seen and _has_lost_a_file(seen.stamps, stamps):
                    apply_at += _DELETION_SECONDS
                seen = self._seen[profile.name] = _JobFileState(stamps, apply_at)
                if not at_once:
                    continue
            if now >= seen.apply_at:
                if not seen.applied or seen.problems or not self._store.jobs.file_state(profile.name).home_id:
                    self._apply(profile, seen)
                seen.apply_at = now + _RECHECK_SECONDS

    def _apply(self, profile: Profile, seen: _JobFileState) -> None:
        report = apply_job_files(Context(profile, self._platforms, self._store))
        if not profile.root.is_dir():  # it was deleted meanwhile
            self._store.profiles.remove(profile.name)
        changed = [applied for applied in report.applied if applied.change != "unchanged"]
        if changed:
            log.info("Applied %d of the jobs in the job file of profile %s.", len(changed), profile.name)
        problems = tuple(map(str, report.problems))
        for problem in problems:
            if problem not in seen.problems:
                log.warning("%s", problem)
        seen.problems, seen.applied = problems, True


def _has_lost_a_file(before: tuple[Stamp, ...], after: tuple[Stamp, ...]) -> bool:
    return any(old and not new for old, new in zip(before, after, strict=True))
