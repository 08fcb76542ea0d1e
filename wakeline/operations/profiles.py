"""Creating, cloning, listing, choosing and deleting profiles."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from wakeline.common.disk import flush_disk
from wakeline.common.documents import read_document
from wakeline.common.documents.files import read_text
from wakeline.common.errors import BadInput, StoreUnavailable, WakelineError, quoted, suggestion
from wakeline.config.home import DEFAULT_PROFILE, Home, Profile, is_profile_name, locked, write_private
from wakeline.model.jobs import StoredJob
from wakeline.operations.context import Context
from wakeline.operations.imports import ImportReport, import_jobs
from wakeline.operations.profile_files import copy_profile, paths_into, remove_tree
from wakeline.operations.revisions import unsaved
from wakeline.store import Store
from wakeline.store.jobs import JobFileState
from wakeline.store.profiles import Removed

# A folder has this prefix while it is being made or deleted. Home.profiles() skips it, so no service sees it.
_HIDDEN_PREFIX = ".unfinished-"
_ACTIVE_PROFILE_FILE = "active_profile"
_NEW_CONFIG = """\
# The settings of this profile. Secrets go in .env, beside this file.
# With no `sandbox` section here, it has the home's. It follows no other setting of the home.
"""


@dataclass(frozen=True)
class ProfileListing:
    profile: Profile
    active: bool
    jobs: int | None  # None: Redis did not answer

    def public(self) -> dict[str, Any]:
        return {
            "name": self.profile.name,
            "path": str(self.profile.root),
            "active": self.active,
            "jobs": self.jobs,
        }


@dataclass(frozen=True)
class Created:
    profile: Profile
    jobs: list[StoredJob] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    cloned_from: str | None = None

    def public(self) -> dict[str, Any]:
        facts = {"name": self.profile.name, "path": str(self.profile.root), "cloned_from": self.cloned_from}
        return facts | {"jobs": [stored.public() for stored in self.jobs], "warnings": self.warnings}


@dataclass(frozen=True)
class Deleted:
    name: str
    removed: Removed
    was_active: bool
    warnings: list[str]

    def public(self) -> dict[str, Any]:
        return asdict(self)


def active_name(home: Home, option: str | None = None) -> str:
    """The name of the profile that commands would act on, even if that profile no longer exists."""
    return (option or os.environ.get("WAKELINE_PROFILE") or _saved_active_name(home)).lower()


def find_profile(home: Home, name: str) -> Profile:
    known = [profile.name for profile in home.profiles()]
    if _checked_name(name) not in known:
        fix = suggestion(name, known) or "`wakeline profile list` shows the profiles."
        raise BadInput(f"there is no profile {quoted(name)}", fix)
    return home.profile(_checked_name(name))


def list_profiles(home: Home, option: str | None = None) -> list[ProfileListing]:
    profiles, counts = home.profiles(), {}
    with suppress(WakelineError):
        jobs = Store.of(home).jobs
        counts = {profile.name: jobs.count(profile.name) for profile in profiles}
    active = active_name(home, option)
    return [ProfileListing(profile, profile.name == active, counts.get(profile.name)) for profile in profiles]


def use_profile(home: Home, name: str) -> Profile:
    with _profiles_lock(home):
        profile = find_profile(home, name)
        write_private(home.root / _ACTIVE_PROFILE_FILE, f"{profile.name}\n")
    return profile


def create_profile(home: Home, name: str) -> Created:
    """Makes an empty profile, which starts with the home's time zone."""
    home.check_holds_profiles()
    profile = home.profile(_checked_name(name))
    config, warnings = _NEW_CONFIG, []
    try:
        zone = home.profile(DEFAULT_PROFILE).settings.timezone
    except BadInput as error:
        zone = None
        warnings.append(
            f"The home's time zone cannot be read, so {profile.name} has this machine's. "
            f"For another, set `timezone` in {profile.config_file}. The cause: {error}"
        )
    if zone:
        config += f"timezone: {zone}\n"
    with _draft_folder(profile) as draft:
        draft.make_folders()
        write_private(draft.config_file, config)
        write_private(draft.env_file, "")
        draft.root.rename(profile.root)
    return Created(profile, warnings=warnings)


def clone_profile(source: Context, name: str) -> Created:
    """Copies a profile's files and jobs. The copied jobs are paused.

    They are stored before the new folder appears. Otherwise a beat would find them new in the job file, and start them.
    """
    home = source.profile.home
    home.check_holds_profiles()
    profile = home.profile(_checked_name(name))
    with _draft_folder(profile) as draft:
        warnings = copy_profile(source.profile, draft.root)
        flush_disk(draft.root)
        draft.make_folders()
        entries = _file_jobs(source, draft, profile)
        if not entries and home.redis_url() is None:
            draft.root.rename(profile.root)
            jobs = []
            warnings.append("This home has no Redis yet, so there were no jobs to copy.")
        else:
            jobs = _paused_copies(source, entries, profile)
            _store_jobs_then_rename(source.store, jobs, draft, profile)
    warnings += paths_into(source.profile, profile, [stored.job for stored in jobs])
    if source.profile.env_file.exists():
        warnings.append(f".env is not copied. Put the keys that {profile.name} needs in {profile.env_file}.")
    return Created(profile, jobs, warnings, source.profile.name)


def deletable(home: Home, name: str) -> Profile:
    """The profile of this name, if it may be deleted. That includes one whose folder is gone but whose jobs remain."""
    home.check_holds_profiles()
    if _checked_name(name) == DEFAULT_PROFILE:
        raise BadInput("the default profile is the home itself, and cannot be deleted")
    profile = home.profile(_checked_name(name))
    if not profile.root.is_dir():
        with suppress(StoreUnavailable):
            if profile.name in Store.of(home).jobs.profiles():
                return profile
    return find_profile(home, name)


def delete_profile(home: Home, name: str) -> Deleted:
    with _profiles_lock(home):
        profile = deletable(home, name)
        store, removed = None, Removed()
        if home.redis_url():
            # If Redis is down, this raises. Deleting only the folder would leave the profile's jobs running.
            store = Store.of(home)
            removed = store.profiles.remove(profile.name)
        gone = _hidden_profile(home).root
        with suppress(FileNotFoundError):
            profile.root.rename(gone)
        was_active = _saved_active_name(home) == profile.name
        if was_active:
            (home.root / _ACTIVE_PROFILE_FILE).unlink(missing_ok=True)
        warnings = []
        if not remove_tree(gone):
            warnings.append(f"Some files cannot be removed. They are in {gone}.")
        try:
            # A beat may have applied the job file again before the folder went.
            if store:
                store.profiles.remove(profile.name)
        except WakelineError as error:
            warnings.append(f"{error} Then run `wakeline profile delete {profile.name}` again.")
    return Deleted(profile.name, removed, was_active, warnings)


def _checked_name(name: str) -> str:
    if not is_profile_name(name.strip().lower()):
        fix = "Use up to 64 letters, digits, - and _, starting with a letter or a digit."
        raise BadInput(f"{quoted(name)} is not a profile's name", fix)
    return name.strip().lower()


def _saved_active_name(home: Home) -> str:
    with suppress(BadInput):
        return (read_text(home.root / _ACTIVE_PROFILE_FILE) or "").strip().lower() or DEFAULT_PROFILE
    return DEFAULT_PROFILE


def _hidden_profile(home: Home) -> Profile:
    return Profile(home, f"{_HIDDEN_PREFIX}{secrets.token_hex(4)}")


@contextmanager
def _profiles_lock(home: Home) -> Iterator[None]:
    """Allows one change to the profiles at a time, and removes the hidden folders that killed commands have left."""
    folder = home.root / "profiles"
    home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    with locked(folder / ".lock"):
        for leftover in folder.glob(f"{_HIDDEN_PREFIX}*"):
            remove_tree(leftover)
        yield


@contextmanager
def _draft_folder(profile: Profile) -> Iterator[Profile]:
    """A hidden folder to build the profile in. It is removed at the end, unless the caller has renamed it."""
    with _profiles_lock(profile.home):
        if os.path.lexists(profile.root):
            raise BadInput(f"there is a profile {profile.name} already", "Choose another name.")
        draft = _hidden_profile(profile.home)
        try:
            draft.root.mkdir(mode=0o700)
            yield draft
        finally:
            remove_tree(draft.root)


def _file_jobs(source: Context, draft: Profile, profile: Profile) -> list[StoredJob]:
    """The jobs in the clone's job files. They are read from the copies, since those are what a beat will apply."""
    report = ImportReport()
    for original, copy, final in zip(
        source.profile.job_files, draft.job_files, profile.job_files, strict=True
    ):
        if os.path.lexists(copy):
            try:
                document = read_document(copy)
                if document is not None:
                    import_jobs(
                        source, document, str(original), dry_run=True, source=str(final), report=report
                    )
                problem = next((str(p) for p in report.problems if p.severity == "error"), None)
            except BadInput as error:
                problem = str(error).replace(str(copy), str(original))
            # A broken entry cannot be stored as paused. Once mended, it would be a new job and start at once.
            if problem:
                raise WakelineError(
                    f"a job cannot be copied paused. {problem}", "Mend that, then clone again."
                )
    return [applied.stored for applied in report.applied]


def _paused_copies(source: Context, entries: list[StoredJob], profile: Profile) -> list[StoredJob]:
    now = source.store.now()
    stored = {old.job.id: old for old in source.store.jobs.all(source.profile.name)}
    wanted = {job_id: old for job_id, old in stored.items() if not old.source}
    for entry in entries:
        old = stored.get(entry.job.id)
        if old is not None and old.entry == entry.entry:
            # Prefer the stored job, which knows from when `every 2h` and `in 30d` count.
            wanted[entry.job.id] = replace(old, source=entry.source)
        else:
            wanted[entry.job.id] = entry
    return [
        replace(
            unsaved(profile.name, old.job, now, paused=True, fires=old.fires),
            source=old.source,
            entry=old.entry,
        )
        for old in wanted.values()
    ]


def _store_jobs_then_rename(store: Store, jobs: list[StoredJob], draft: Profile, profile: Profile) -> None:
    if profile.name in store.jobs.profiles():
        raise WakelineError(
            f"Redis still holds the data of a profile {profile.name}",
            f"Remove it with `wakeline profile delete {profile.name}`, or choose another name.",
        )
    try:
        for stored in jobs:
            store.jobs.save(stored)
        if any(stored.source for stored in jobs):
            # This records that the home has applied the job file. Removing the file then removes its jobs, even if no
            # beat has seen it yet.
            store.jobs.set_file_state(profile.name, JobFileState(profile.home.id, []), None)
        draft.root.rename(profile.root)
    except BaseException:
        with suppress(WakelineError):
            if not profile.root.exists():
                store.profiles.remove(profile.name)
        raise
