"""A whole migration: the plans of all its profiles, and the activation of its jobs."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from console.moving_in.importers import hermes_home
from console.moving_in.importers.drafts import Draft
from console.moving_in.importers.host_access import HostAccess, needed_access
from console.moving_in.migrate import openclaw_home
from console.moving_in.migrate.activation import Activated, MigrationSource, activate
from console.moving_in.migrate.hermes import pack_hermes
from console.moving_in.migrate.openclaw import pack_openclaw
from console.moving_in.migrate.plan import MigrationPlan, make_plan, waiting_reason
from console.moving_in.migrate.source_profile import SourceProfile
from wakeline.access.routes import Platforms
from wakeline.common.errors import BadInput, NotFound, quoted
from wakeline.config.home import Home
from wakeline.model.entries import read_entry
from wakeline.model.jobs import StoredJob
from wakeline.operations.context import Context
from wakeline.operations.imports import id_of
from wakeline.operations.jobs import list_jobs

_READERS = {
    "hermes": (hermes_home.usual_root, pack_hermes),
    "openclaw": (openclaw_home.usual_root, pack_openclaw),
}


@dataclass(frozen=True)
class Migration:
    program: str
    folder: str | None  # None: the program's usual home
    home: Home
    platforms: Platforms
    into: str | None  # the profile for the source's main one

    @property
    def root(self) -> Path:
        return Path(self.folder).expanduser().resolve() if self.folder else _READERS[self.program][0]()

    def _source_profiles(self) -> list[SourceProfile]:
        if not self.root.is_dir():
            raise BadInput(
                f"{self.root} is not a folder", f"Name the home: `wakeline migrate {self.program} DIR`."
            )
        if self.home.root.is_relative_to(self.root.resolve()):
            raise BadInput(
                f"Wakeline's home lies in {self.root}, which is only to be read", "Set WAKELINE_HOME."
            )
        source_profiles = _READERS[self.program][1](self.root, self.into)
        for name, count in Counter(source_profile.profile for source_profile in source_profiles).items():
            if count > 1:
                fix = "Give the main one another with -p NAME, or rename one of them."
                raise BadInput(f"two of its profiles would both become {quoted(name)}", fix)
        return source_profiles

    def _context(self, name: str) -> Context:
        return Context(self.home.profile(name), self.platforms)

    def plans(self) -> list[MigrationPlan]:
        return [
            make_plan(source_profile, self._context(source_profile.profile), self.program)
            for source_profile in self._source_profiles()
        ]

    def activate(
        self, reference: str | None, approve: Callable[[HostAccess], bool], *, dry_run: bool
    ) -> list[Activated]:
        """All jobs that wait, or one by its id or name. One that could only fail for want of the host stays paused."""
        reason, sources = waiting_reason(self.program), self._jobs_in_source()
        jobs = [stored for name in sources for stored in list_jobs(self._context(name))]
        if reference:
            jobs = [_one(jobs, reference)]
        else:
            there = {(name, job) for name, source in sources.items() if source for job in source.entries}
            jobs = [s for s in jobs if s.paused_reason == reason or (s.profile, s.job.id) in there]
            if not jobs and there:
                raise NotFound(
                    "no job has been migrated yet", f"Run `wakeline migrate {self.program}` first."
                )
        waiting = [stored for stored in jobs if stored.paused_reason == reason]
        wanted = total_access([self._access([stored]) for stored in waiting])
        approved = bool(wanted) and wanted is not None and approve(wanted)
        found = []
        for stored in jobs:
            access = self._access([stored] if stored in waiting else [])
            if access and not approved:
                found.append(Activated(stored, "refused", access.refusal))
            elif dry_run:
                found.append(Activated(stored, "activated" if stored in waiting else "unchanged"))
            else:
                if access:
                    access.grant()
                found.append(activate(self._context(stored.profile), stored, reason, sources[stored.profile]))
        return found

    def _access(self, jobs: list[StoredJob]) -> HostAccess:
        profile = self.home.profile(jobs[0].profile if jobs else "default")
        return needed_access(profile, [Draft("", stored.job.as_entry()) for stored in jobs])

    def _jobs_in_source(self) -> dict[str, MigrationSource | None]:
        """By profile; None if they cannot be read. Without a DIR the source may be gone, and all profiles count."""
        if not self.folder:
            with suppress(BadInput):
                return self._read_jobs()
            return dict.fromkeys([self.into] if self.into else [p.name for p in self.home.profiles()])
        return self._read_jobs()

    def _read_jobs(self) -> dict[str, MigrationSource | None]:
        found: dict[str, MigrationSource | None] = {}
        for source_profile in self._source_profiles():
            drafts = source_profile.read_jobs(self._context(source_profile.profile))
            entries = {id_of(read_entry(d.entry)): d.entry for d in drafts.jobs if not d.error}
            broken = any(
                problem.severity == "error" for problem in (*source_profile.problems, *drafts.problems)
            )
            found[source_profile.profile] = (
                None if broken else MigrationSource(source_profile.source, entries)
            )
        if not self.folder and not self.into:
            return {profile.name: None for profile in self.home.profiles()} | found
        return found


def _one(jobs: list[StoredJob], reference: str) -> StoredJob:
    found = [s for s in jobs if s.job.id == reference] or [s for s in jobs if s.job.name == reference]
    if not found:
        raise NotFound(f"there is no job {quoted(reference)}", "`wakeline cron list` shows a profile's jobs.")
    if len(found) > 1:
        each = ", ".join(f"{stored.job.id} in profile {stored.profile}" for stored in found[:10])
        raise BadInput(
            f"{len(found)} jobs are named {quoted(reference)}", f"Use an id, or `cron resume`: {each}."
        )
    return found[0]


def total_access(each: list[HostAccess]) -> HostAccess | None:
    """What several profiles need, to ask for in one question. None if they need nothing."""
    if not any(each):
        return None
    folders = tuple(dict.fromkeys(folder for access in each for folder in access.folders))
    jobs, host = sum(access.jobs for access in each), any(access.host for access in each)
    return replace(next(filter(None, each)), jobs=jobs, host=host, folders=folders)


def public(plans: list[MigrationPlan]) -> dict[str, Any]:
    reports = [plan.report.public() for plan in plans]
    return {
        "profiles": [plan.public() for plan in plans],
        "jobs": [job for report in reports for job in report["jobs"]],
        "problems": [problem for report in reports for problem in report["problems"]],
        "left_behind": [
            {"profile": plan.source_profile.profile, **vars(left)} for plan in plans for left in plan.left
        ],
        "hints": [{"job": hint.where, "message": hint.message} for plan in plans for hint in plan.hints],
    }
