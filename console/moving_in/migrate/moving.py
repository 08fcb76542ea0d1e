"""`Migration`, which the `migrate` command calls: it makes a plan for each profile, and activates the jobs."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from console.moving_in.importers import hermes_home
from console.moving_in.importers.drafts import Draft
from console.moving_in.importers.host_access import HostAccess, needed_access
from console.moving_in.keep_agent.jobs import waits_to_be_named
from console.moving_in.keep_agent.profiles import is_kept, keep_agent
from console.moving_in.migrate import openclaw_home
from console.moving_in.migrate.activation import Activated, MigrationSource, activate
from console.moving_in.migrate.hermes import read_hermes_home
from console.moving_in.migrate.openclaw import read_openclaw_home
from console.moving_in.migrate.plan import MigrationPlan, make_plan, waiting_reason
from console.moving_in.migrate.source_profile import SourceProfile
from wakeline.access.routes import Platforms
from wakeline.common.errors import BadInput, NotFound, quoted
from wakeline.config.home import Home
from wakeline.model.entries import id_of, read_entry
from wakeline.model.job_changes import Author
from wakeline.model.jobs import StoredJob
from wakeline.operations.context import Context
from wakeline.operations.jobs import list_jobs

# For each program: the function that finds its usual home, and the one that reads a home.
_READERS = {
    "hermes": (hermes_home.usual_root, read_hermes_home),
    "openclaw": (openclaw_home.usual_root, read_openclaw_home),
}


@dataclass(frozen=True)
class Migration:
    program: str
    folder: str | None  # None: the program's usual home
    home: Home
    platforms: Platforms
    into: str | None  # the Wakeline profile into which the other program's main profile goes
    keeps_agent: bool = False

    @property
    def root(self) -> Path:
        if self.folder:
            return Path(self.folder).expanduser().resolve()
        usual_root, _ = _READERS[self.program]
        return usual_root()

    def _source_profiles(self) -> list[SourceProfile]:
        if not self.root.is_dir():
            raise BadInput(
                f"{self.root} is not a folder", f"Name the home: `wakeline migrate {self.program} DIR`."
            )
        if self.home.root.is_relative_to(self.root.resolve()):
            raise BadInput(
                f"Wakeline's home lies in {self.root}, which is only to be read", "Set WAKELINE_HOME."
            )
        _, read_home = _READERS[self.program]
        source_profiles = read_home(self.root, self.into)
        for name, count in Counter(source_profile.profile for source_profile in source_profiles).items():
            if count > 1:
                fix = "Give the main one another with -p NAME, or rename one of them."
                raise BadInput(f"two of its profiles would both become {quoted(name)}", fix)
        for index, each in enumerate(source_profiles):
            profile = self.home.profile(each.profile)
            if self.keeps_agent or is_kept(self.program, profile):
                keep_agent(each, self.program, profile, is_main=index == 0)
        return source_profiles

    def _context(self, name: str) -> Context:
        return Context(self.home.profile(name), self.platforms).by(Author("import"))

    def plans(self) -> list[MigrationPlan]:
        return [
            make_plan(source_profile, self._context(source_profile.profile), self.program)
            for source_profile in self._source_profiles()
        ]

    def activate(
        self, reference: str | None, approve: Callable[[HostAccess], bool], *, dry_run: bool
    ) -> list[Activated]:
        """Activates all migrated jobs, or the one whose id or name is `reference`.

        If they need the host, `approve` is asked once. Without its yes, those jobs stay paused.
        """
        reason = waiting_reason(self.program)
        sources = self._jobs_in_source()
        jobs = [stored for name in sources for stored in list_jobs(self._context(name))]
        jobs = [_find_job(jobs, reference)] if reference else self._migrated(jobs, sources)
        waiting = [stored for stored in jobs if stored.paused_reason == reason]
        if reference and waits_to_be_named(jobs[0].paused_reason):
            waiting = jobs
        wanted = total_access([self._access(stored) for stored in waiting])
        approved = wanted is not None and approve(wanted)
        results = []
        for stored in jobs:
            if stored in waiting:
                results.append(self._activate_one(stored, sources[stored.profile], approved, dry_run))
            else:
                results.append(Activated(stored, "unchanged"))
        return results

    def _migrated(self, jobs: list[StoredJob], sources: dict[str, MigrationSource | None]) -> list[StoredJob]:
        """The jobs that came from the migration: those that wait for activation, and those that the source has too."""
        reason = waiting_reason(self.program)
        in_source = {
            (name, job_id) for name, source in sources.items() if source for job_id in source.entries
        }
        migrated = [
            stored
            for stored in jobs
            if stored.paused_reason == reason or (stored.profile, stored.job.id) in in_source
        ]
        if in_source and not migrated:
            raise NotFound("no job has been migrated yet", f"Run `wakeline migrate {self.program}` first.")
        return migrated

    def _activate_one(
        self, stored: StoredJob, source: MigrationSource | None, approved: bool, dry_run: bool
    ) -> Activated:
        access = self._access(stored)
        if access and not approved:
            return Activated(stored, "refused", access.refusal)
        if dry_run:
            return Activated(stored, "activated")
        if access:
            access.grant()
        return activate(self._context(stored.profile), stored, stored.paused_reason or "", source)

    def _access(self, stored: StoredJob) -> HostAccess:
        return needed_access(self.home.profile(stored.profile), [Draft("", stored.job.as_entry())])

    def _jobs_in_source(self) -> dict[str, MigrationSource | None]:
        """The source's jobs for each profile to activate, or None where they cannot be read.

        If the user named no folder, the source may have been removed since. Its jobs may then be in any profile.
        """
        if self.folder:
            return self._read_jobs()
        with suppress(BadInput):
            return self._read_jobs()
        if self.into:
            return {self.into: None}
        return {profile.name: None for profile in self.home.profiles()}

    def _read_jobs(self) -> dict[str, MigrationSource | None]:
        found: dict[str, MigrationSource | None] = {}
        for source_profile in self._source_profiles():
            drafts = source_profile.read_jobs(self._context(source_profile.profile))
            entries = {
                id_of(read_entry(draft.entry)): draft.entry for draft in drafts.jobs if not draft.error
            }
            problems = [*source_profile.problems, *drafts.problems]
            if any(problem.severity == "error" for problem in problems):
                found[source_profile.profile] = None
            else:
                found[source_profile.profile] = MigrationSource(source_profile.source, entries)
        if not self.folder and not self.into:
            return {profile.name: None for profile in self.home.profiles()} | found
        return found


def _find_job(jobs: list[StoredJob], reference: str) -> StoredJob:
    found = [stored for stored in jobs if stored.job.id == reference]
    if not found:
        found = [stored for stored in jobs if stored.job.name == reference]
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
    needed = [access for access in each if access]
    if not needed:
        return None
    folders = tuple(dict.fromkeys(folder for access in each for folder in access.folders))
    jobs = sum(access.jobs for access in each)
    host = any(access.host for access in each)
    return replace(needed[0], jobs=jobs, host=host, folders=folders)


def public(plans: list[MigrationPlan]) -> dict[str, Any]:
    """What `migrate --json` prints."""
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
