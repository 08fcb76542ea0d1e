"""What a migration would do to one profile, and doing it."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from console.moving_in.importers.drafts import Drafts
from console.moving_in.importers.host_access import HostAccess, needed_access
from console.moving_in.importers.importing import Imported, apply_drafts, fix_zone
from console.moving_in.importers.preview import PreviewProfile
from console.moving_in.migrate.copying import Copies
from console.moving_in.migrate.drift import changed_fields
from console.moving_in.migrate.polls import watcher_hint
from console.moving_in.migrate.settings import Sections, new_sections
from console.moving_in.migrate.source_profile import Left, SourceProfile
from console.moving_in.migrate.variables import new_variables
from console.setup.config_file import set_section
from console.setup.env_file import set_variables
from wakeline.common.errors import BadInput, StoreUnavailable
from wakeline.llm.memory.files import LIMITS
from wakeline.model.entries import read_entry
from wakeline.operations.context import Context
from wakeline.operations.imports import Applied, ImportProblem, id_of, labelled
from wakeline.operations.jobs import list_jobs


def waiting_reason(program: str) -> str:
    """Marks the jobs that ran in the source. It is stored, so it must stay as it is."""
    return f"it waits for `wakeline migrate {program} --activate`"


@dataclass
class MigrationPlan:
    source_profile: SourceProfile
    context: Context
    preview: PreviewProfile
    copies: Copies
    variables: dict[str, str]
    sections: Sections
    drafts: Drafts
    report: Imported

    @property
    def access(self) -> HostAccess:
        return needed_access(self.context.profile, self.drafts.jobs)

    @property
    def left(self) -> list[Left]:
        return [*self.copies.left, *self.source_profile.left]

    @property
    def hints(self) -> list[ImportProblem]:
        now = datetime.now(UTC)
        jobs = [applied.stored.job for applied in self.report.applied if applied.stored.state != "completed"]
        return [ImportProblem(job.name, hint, "warning") for job in jobs if (hint := watcher_hint(job, now))]

    def check(self, *, dry_run: bool) -> None:
        """Fill in the report, and store the new jobs unless `dry_run`. A job that is here already stays as it is."""
        profile, store = self.context.profile, None if dry_run else self.context.store
        seen = PreviewProfile(self.preview if dry_run else profile, sandbox=self.access.sandbox)
        self.report = Imported(problems=[*self.source_profile.problems], zone=self.source_profile.zone.key)
        new, here = Drafts(problems=self.drafts.problems), {}
        with suppress(StoreUnavailable) if dry_run else nullcontext():
            here = {stored.job.id: stored for stored in list_jobs(self.context)}
        for draft in self.drafts.jobs:
            if not draft.error and (there := here.get(id_of(read_entry(draft.entry)))):
                self.report.applied.append(Applied(there, "unchanged"))
                if differs := changed_fields(there, draft.entry):
                    self.report.problems.append(
                        ImportProblem(labelled(draft.where, draft.entry), differs, "warning")
                    )
            else:
                new.jobs.append(draft)
        context = Context(seen, self.context.platforms, store)
        apply_drafts(context, new, self.report, self.source_profile.zone, dry_run=dry_run)

    def carry_out(self) -> None:
        """Each step adds only what is missing, so one that is cut short is finished by the next."""
        profile = self.context.profile
        profile.make_folders()
        self.copies.carry_out()
        if self.variables:
            set_variables(profile.env_file, self.variables)
        for name, value in self.sections.items():
            set_section(profile.config_file, name, value)
        self.check(dry_run=False)

    def public(self) -> dict[str, Any]:
        return {
            "name": self.source_profile.profile,
            "source": str(self.source_profile.source),
            "zone": self.source_profile.zone.key,
            "files": self.copies.counts(),
            "variables": list(self.variables),
            "settings": list(self.sections),
        }


def make_plan(source_profile: SourceProfile, context: Context, program: str) -> MigrationPlan:
    """Writes nothing, and does without Redis if that is away."""
    profile, copies = context.profile, Copies(context.profile.root)
    for file in (profile.env_file, profile.config_file):
        _refuse_overlap(file, source_profile.source)
    for place, content in source_profile.files:
        _refuse_overlap(profile.root / place, source_profile.source)
        copies.add(place, content)
    for name, limit in LIMITS.items():
        source = copies.new.get(Path("memories", name))
        if isinstance(source, Path) and source.is_file() and len(source.read_text(errors="replace")) > limit:
            source_profile.warn(
                source, f"it is copied whole, and the agent sees its first {limit:,} characters. Shorten it."
            )
    variables = new_variables(source_profile, context)
    sections, settings = new_sections(source_profile, profile)
    preview = PreviewProfile(profile, settings=settings, env={**profile.env, **variables})
    folders = {place: source for place, source in reversed(source_profile.files) if isinstance(source, Path)}
    preview.scripts, preview.skills = (
        folders.get("scripts", profile.scripts),
        folders.get("skills", profile.skills),
    )

    drafts = source_profile.read_jobs(Context(preview, context.platforms))
    fix_zone(drafts, source_profile.zone)
    drafts.jobs = [
        replace(draft, entry=draft.entry | {"enabled": False, "paused_reason": waiting_reason(program)})
        if _ran(draft.entry)
        else draft
        for draft in drafts.jobs
    ]
    plan = MigrationPlan(source_profile, context, preview, copies, variables, sections, drafts, Imported())
    plan.check(dry_run=True)
    return plan


def _ran(entry: dict[str, Any]) -> bool:
    off = str(entry.get("enabled")).strip().lower() in ("false", "no", "off", "0", "n", "f")
    return not off and str(entry.get("state")).strip().lower() != "paused"


def _refuse_overlap(place: Path, source: Path) -> None:
    if place.resolve().is_relative_to(source.resolve()):
        raise BadInput(
            f"{place} lies in {source}, which is only to be read",
            "Give Wakeline a home of its own in WAKELINE_HOME, with no link into that folder.",
        )
