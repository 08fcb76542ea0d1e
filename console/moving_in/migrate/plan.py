"""The plan of one profile's migration: what it would copy, set and import, and the step that does it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from console.moving_in.importers.drafts import Draft, Drafts
from console.moving_in.importers.holds import held_reason, hold_warnings, is_active, is_held, pause_held
from console.moving_in.importers.host_access import HostAccess, needed_access
from console.moving_in.importers.importing import FileImportReport, apply_drafts, pin_zone
from console.moving_in.importers.preview import PreviewProfile
from console.moving_in.importers.values import fields_of, words
from console.moving_in.migrate.copying import FileCopies
from console.moving_in.migrate.drift import changed_fields, differs_only_in_zone
from console.moving_in.migrate.polls import watcher_hint
from console.moving_in.migrate.settings import Sections, new_sections
from console.moving_in.migrate.source_profile import LeftBehind, SourceProfile
from console.moving_in.migrate.variables import new_variables
from console.setup.config_file import set_section
from console.setup.env_file import set_variables
from wakeline.common.errors import BadInput, StoreUnavailable
from wakeline.config.home import Profile
from wakeline.llm.memory.files import LIMITS
from wakeline.model.entries import id_of, read_entry
from wakeline.model.jobs import StoredJob
from wakeline.operations.context import Context
from wakeline.operations.imports import Applied, ImportProblem, labelled
from wakeline.operations.jobs import list_jobs, update_job
from wakeline.operations.migrated_jobs import awaits_activation
from wakeline.operations.revisions import revise


def waiting_reason(program: str) -> str:
    """The `paused_reason` of a job that waits for its activation. Stored jobs are found by it, so do not change it."""
    return f"it waits for `wakeline migrate {program} --activate`"


@dataclass
class MigrationPlan:
    source_profile: SourceProfile
    context: Context
    preview: PreviewProfile
    copies: FileCopies
    variables: dict[str, str]
    sections: Sections
    drafts: Drafts
    report: FileImportReport
    corrects_zones: bool = False  # --tz was given, so it also applies to the jobs of an earlier migration

    @property
    def access(self) -> HostAccess:
        return needed_access(self.context.profile, self.drafts.jobs)

    @property
    def left(self) -> list[LeftBehind]:
        return [*self.copies.left, *self.source_profile.left]

    @property
    def hints(self) -> list[ImportProblem]:
        now = datetime.now(UTC)
        hints = []
        for applied in self.report.applied:
            if applied.stored.state == "completed":
                continue
            hint = watcher_hint(applied.stored.job, now)
            if hint:
                hints.append(ImportProblem(applied.stored.job.name, hint, "warning"))
        return hints

    def import_jobs(self, *, dry_run: bool) -> None:
        """Fills in the report, and stores the new jobs unless `dry_run`. A job that is here already stays as it is."""
        if dry_run:
            profile: Profile = self.preview
            store = None
        else:
            profile = self.context.profile
            store = self.context.store
        with_access = PreviewProfile(profile, sandbox=self.access.sandbox)
        self.report = FileImportReport(
            problems=[*self.source_profile.problems], zone=self.source_profile.zone.key
        )
        existing = self._existing_jobs(dry_run)
        new = Drafts(problems=self.drafts.problems)
        for draft in self.drafts.jobs:
            stored = None
            if not draft.error:
                stored = existing.get(id_of(read_entry(draft.entry)))
            if stored is None:
                new.jobs.append(draft)
            elif self.source_profile.newly_keeps_agent and _is_untouched(self.context, stored, draft):
                new.jobs.append(self._replacement(stored, draft, dry_run))
            else:
                self._keep(stored, draft, dry_run)
        context = Context(with_access, self.context.platforms, store)
        apply_drafts(context, new, self.report, self.source_profile.zone, dry_run=dry_run)

    def _replacement(self, stored: StoredJob, draft: Draft, dry_run: bool) -> Draft:
        """The draft that fits a job of an earlier migration to the kept agent.

        The owner may have paused the job in the other program since, to hand it over. So its state there is ignored.
        """
        waiting = waiting_reason(draft.entry["came_from"])
        reason = stored.paused_reason
        if reason == waiting or is_held(stored):
            reason = held_reason(draft) or waiting
        entry = draft.entry | {"enabled": False, "paused_reason": reason}
        if not self.corrects_zones:
            entry["tz"] = stored.job.tz
        if not dry_run:  # an import does not change the reason of a job that is here
            revise(self.context, stored.job.id, lambda old, _: replace(old or stored, paused_reason=reason))
        return replace(draft, entry=entry)

    def _keep(self, stored: StoredJob, draft: Draft, dry_run: bool) -> None:
        """Reports a job that is here already. Only --tz changes it, and a hold whose cause is gone is lifted."""
        if not dry_run and stored.entry and "came_from" not in json.loads(stored.entry):
            stored = self._with_origin(stored, draft.entry["came_from"])
        applied = Applied(stored, "unchanged")
        if not dry_run and differs_only_in_zone(stored, draft.entry):
            zone, reason = draft.entry.get("tz"), draft.entry.get("paused_reason")
            if self.corrects_zones and zone and zone != stored.job.tz:
                applied = Applied(update_job(self.context, stored.job.id, {"tz": zone}), "updated")
            if is_held(stored) and not draft.holds and zone in (None, applied.stored.job.tz):
                lifted = revise(
                    self.context, stored.job.id, lambda old, _: _with_reason(old or stored, reason)
                )
                applied = Applied(lifted, "updated")
        self.report.applied.append(applied)
        place = labelled(draft.where, draft.entry)
        if is_held(applied.stored):
            self.report.problems += hold_warnings(draft, applied.stored, place)
        warning = changed_fields(stored, draft.entry)
        if (
            self.source_profile.newly_keeps_agent
            and stored.entry
            and not differs_only_in_zone(stored, draft.entry)
        ):
            warning = (
                "It has been started or edited here, so it is not fitted to the kept agent, and may fail there. "
                f"To fit it, run `cron remove {stored.job.id}` and migrate again."
            )
        if warning:
            self.report.problems.append(ImportProblem(place, warning, "warning"))

    def _with_origin(self, stored: StoredJob, program: str) -> StoredJob:
        """Release 0.1.0 did not note which program a job came from, and so that agent could not see the job."""

        def change(old: StoredJob | None, _now: datetime) -> StoredJob:
            current = old or stored
            origin = {"came_from": program}
            entry = json.dumps(json.loads(current.entry or "{}") | origin, sort_keys=True)
            return replace(current, job=current.job.model_copy(update=origin), entry=entry)

        return revise(self.context, stored.job.id, change)

    def _existing_jobs(self, dry_run: bool) -> dict[str, StoredJob]:
        try:
            return {stored.job.id: stored for stored in list_jobs(self.context)}
        except StoreUnavailable:
            if dry_run:  # a plan can be shown without Redis
                return {}
            raise

    def carry_out(self) -> None:
        """Each step adds only what is missing, so a migration that was cut short can simply be run again."""
        profile = self.context.profile
        profile.make_folders()
        self.copies.carry_out()
        if self.variables:
            set_variables(profile.env_file, self.variables)
        for name, value in self.sections.items():
            set_section(profile.config_file, name, value)
        self.import_jobs(dry_run=False)

    def public(self) -> dict[str, Any]:
        return {
            "name": self.source_profile.profile,
            "source": str(self.source_profile.source),
            "zone": self.source_profile.zone.key,
            "files": self.copies.counts(),
            "variables": list(self.variables),
            "settings": list(self.sections),
        }


def _is_untouched(context: Context, stored: StoredJob, draft: Draft) -> bool:
    """Whether an earlier migration from the same program made the job, and nobody has started or edited it since."""
    if stored.job.came_from != draft.entry["came_from"] or not awaits_activation(stored):
        return False
    changes = context.store.job_changes.of(stored.profile, stored.job.id)
    return bool(changes) and changes[0].before is None  # the newest change is the one that made it


def _with_reason(stored: StoredJob, reason: str | None) -> StoredJob:
    if not is_held(stored):
        return stored
    return replace(stored, paused_reason=reason)


def make_plan(
    source_profile: SourceProfile, context: Context, program: str, *, corrects_zones: bool = False
) -> MigrationPlan:
    """Works out what the migration would do. It writes nothing, and works while Redis is away."""
    profile = context.profile
    copies = FileCopies(profile.root)
    for file in (profile.env_file, profile.config_file):
        _refuse_overlap(file, source_profile.source)
    for place, content in source_profile.files:
        _refuse_overlap(profile.root / place, source_profile.source)
        copies.add(place, content)
    _warn_of_long_memories(source_profile, copies)
    variables = new_variables(source_profile, context)
    sections, settings = new_sections(source_profile, profile)
    preview = PreviewProfile(profile, settings=settings, env={**profile.env, **variables})
    # Nothing is copied yet, so the jobs are checked against the source's scripts and skills.
    preview.scripts = _source_folder(source_profile, "scripts") or profile.scripts
    preview.skills = _source_folder(source_profile, "skills") or profile.skills

    drafts = source_profile.read_jobs(Context(preview, context.platforms))
    for place, content in drafts.files.items():
        _refuse_overlap(profile.root / place, source_profile.source)
        copies.add(place, content)
    pin_zone(drafts, source_profile.zone)
    for draft in drafts.jobs:
        draft.entry = draft.entry | {"came_from": program}
        _hold_if_unheard(draft, context.platforms.names())
    pause_held(drafts)
    for draft in drafts.jobs:
        if is_active(draft.entry):
            draft.entry = draft.entry | {"enabled": False, "paused_reason": waiting_reason(program)}
    plan = MigrationPlan(
        source_profile,
        context,
        preview,
        copies,
        variables,
        sections,
        drafts,
        FileImportReport(),
        corrects_zones,
    )
    plan.import_jobs(dry_run=True)
    return plan


def _warn_of_long_memories(source_profile: SourceProfile, copies: FileCopies) -> None:
    for name, limit in LIMITS.items():
        source = copies.new.get(Path("memories", name))
        if isinstance(source, Path) and source.is_file() and len(source.read_text(errors="replace")) > limit:
            source_profile.warn(
                source, f"it is copied whole, and the agent sees its first {limit:,} characters. Shorten it."
            )


def _source_folder(source_profile: SourceProfile, wanted: str) -> Path | None:
    """The first of the source's folders that is copied to this place."""
    for place, source in source_profile.files:
        if place == wanted and isinstance(source, Path):
            return source
    return None


def _hold_if_unheard(draft: Draft, platforms: Sequence[str]) -> None:
    """Holds a job that speaks on a platform which Wakeline lacks."""
    origin = fields_of(draft.entry.get("origin"))
    for name in ("deliver", "alert_to"):
        for target in words(draft.entry.get(name)):
            platform, _, _ = target.lower().partition(":")
            if platform == "origin":
                platform = origin.get("platform", "local")
            if platform not in ("local", "all", *platforms) and "://" not in target:
                draft.covered.add(name)
                draft.hold(
                    f"{name}: it spoke on {platform[:60]}, and Wakeline has no platform of that name. "
                    f"Name a chat with `cron update JOB --{name.replace('_', '-')} TARGET`, "
                    "or migrate with --keep-agent."
                )


def _refuse_overlap(place: Path, source: Path) -> None:
    """A migration never writes into the source, not even through a link."""
    if place.resolve().is_relative_to(source.resolve()):
        raise BadInput(
            f"{place} lies in {source}, which is only to be read",
            "Give Wakeline a home of its own in WAKELINE_HOME, with no link into that folder.",
        )
