"""Importing a job file of any format."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from console.moving_in.importers.compose import host_warnings
from console.moving_in.importers.crontab import ID_PREFIX, read_crontab
from console.moving_in.importers.drafts import Draft, Drafts, drafts_of
from console.moving_in.importers.formats import Format, read_format
from console.moving_in.importers.hermes import HermesJobs
from console.moving_in.importers.hermes_home import HermesHome, usual_root
from console.moving_in.importers.host_access import HostAccess, needed_access
from console.moving_in.importers.openclaw import OpenClawJobs
from console.moving_in.importers.preview import PreviewProfile
from console.moving_in.importers.reimport import keep_states
from wakeline.common.documents.encoding import plain_lines
from wakeline.common.documents.limits import MAX_BYTES, too_large
from wakeline.common.errors import BadInput
from wakeline.common.masking import MASK, secret_values
from wakeline.model.entries import Entry
from wakeline.operations.checks import success_hints
from wakeline.operations.context import Context
from wakeline.operations.imports import ImportProblem, ImportReport, import_entry, labelled
from wakeline.schedules import machine_zone, parse_zone


@dataclass
class Imported(ImportReport):
    format: Format = "wakeline"
    zone: str = ""  # of the jobs that name none
    zone_source: str = ""

    def public(self) -> dict[str, Any]:
        found = super().public()
        for job in found["jobs"]:
            job["env"] = {
                name: MASK if secret_values({name: value}, presume=False) else value
                for name, value in job["env"].items()
            }
        return found | {"format": self.format, "zone": self.zone}


def import_text(
    context: Context,
    text: str,
    where: str,
    *,
    zone: ZoneInfo | None = None,
    dry_run: bool = False,
    form: Format | None = None,
    path: Path | None = None,
    approve: Callable[[HostAccess], bool] | None = None,
) -> Imported:
    """Create or update the jobs in `text`, which messages call `where`. Raises BadInput if it is no job file.

    `path` is its file, beside which a Hermes or OpenClaw home may lie. `approve` is asked once, if the jobs need
    the host and the machine does not allow that. Without its yes they are imported with a warning.
    """
    if len(text) > MAX_BYTES:
        raise too_large(where)
    text, profile = plain_lines(text), context.profile
    form, values = read_format(text, where, path, form)
    report = Imported(format=form, zone_source="as --tz says" if zone else "")
    folder = path.parent.parent if path and path.parent.name == "cron" else None
    home = _hermes_home(folder, report) if form == "hermes" else None
    if not zone and home and home.zone:
        zone, report.zone_source = _hermes_zone(home), f"as Hermes in {home.root} has it"
    assumed = zone or profile.settings.zone
    report.zone = assumed.key
    report.zone_source = report.zone_source or _whose(assumed, form, bool(profile.settings.timezone))

    if form == "wakeline":
        drafts = drafts_of(values, where, _as_it_is)
    elif form == "hermes":
        drafts = HermesJobs(profile, assumed, home).read(values, where)
    elif form == "openclaw":
        workspace = folder / "workspace" if folder and (folder / "workspace").is_dir() else None
        drafts = OpenClawJobs(context, workspace).read(values, where)
    else:
        drafts = read_crontab(text, where, assumed, system=form == "system-crontab")
    if zone and form != "wakeline":
        fix_zone(drafts, zone)

    store = None if dry_run else context.store
    if store and form in ("hermes", "openclaw"):
        keep_states(context, drafts)
    if access := needed_access(profile, drafts.jobs):
        if store:
            store.now()  # nothing is asked or written while Redis is away
        if not (approve and approve(access)):
            report.problems.append(ImportProblem(where, access.refusal, "warning"))
        elif not dry_run:
            access.grant()
        # That is said once. Each job is checked for what else it lacks.
        context = Context(PreviewProfile(profile, sandbox=access.sandbox), context.platforms, store)
    apply_drafts(context, drafts, report, assumed, dry_run=dry_run)
    report.problems += host_warnings(where, report.applied, reading=form != "wakeline")
    if form.endswith("crontab") and not dry_run:
        report.problems += _earlier_versions(context, report, where)
    return report


def _whose(zone: ZoneInfo, form: Format, configured: bool) -> str:
    machine = machine_zone().key
    if form != "wakeline" and machine.removeprefix("Etc/") != zone.key.removeprefix("Etc/"):
        return f"the profile's. If they ran by this machine's clock, import again with --tz {machine}"
    return "the profile's" if configured else "this machine's"


def fix_zone(drafts: Drafts, zone: ZoneInfo) -> None:
    """A zone that is known, and not only assumed, also corrects the jobs of an earlier import."""
    for draft in drafts.jobs:
        schedule = draft.entry.get("schedule")
        if not draft.entry.get("tz") and not (isinstance(schedule, dict) and schedule.get("tz")):
            draft.entry["tz"] = zone.key


def apply_drafts(
    context: Context, drafts: Drafts, report: ImportReport, zone: ZoneInfo, *, dry_run: bool
) -> None:
    report.problems += drafts.problems
    for draft in drafts.jobs:
        if draft.error:
            report.problems.append(ImportProblem(draft.where, draft.error))
            continue
        entry = {name: value for name, value in draft.entry.items() if value is not None}
        start, count = len(report.problems), len(report.applied)
        import_entry(context, entry, draft.where, report, zone=zone, dry_run=dry_run, lenient=draft.lenient)
        if len(report.applied) > count:
            told = tuple(f"{name}:" for name in draft.covered)
            place, applied = labelled(draft.where, entry), report.applied[-1]
            if applied.change != "unchanged":
                hints = success_hints(applied.stored.job)
                report.problems += [ImportProblem(place, hint, "warning") for hint in hints]
            report.problems[start:] = [
                *(ImportProblem(place, warning, "warning") for warning in draft.warnings),
                *(problem for problem in report.problems[start:] if not problem.message.startswith(told)),
            ]


def _as_it_is(fields: Entry, draft: Draft) -> None:
    draft.entry, draft.lenient = fields, False


def _hermes_home(folder: Path | None, report: ImportReport) -> HermesHome | None:
    """The home that the file lies in, else the user's own."""
    home = HermesHome(folder or usual_root())
    if not home.root.is_dir():
        return None
    try:
        _ = home.config, home.env
    except BadInput as error:
        message = f"{error} The jobs are read without Hermes's zone, scripts and variables."
        report.problems.append(ImportProblem(str(home.root), message, "warning"))
        return None
    return home


def _hermes_zone(home: HermesHome) -> ZoneInfo:
    try:
        return parse_zone(home.zone)
    except BadInput as error:
        raise BadInput(error.cause, f"{error.fix} Or give --tz.", field=f"{home.root}: timezone") from None


def _earlier_versions(context: Context, report: ImportReport, where: str) -> list[ImportProblem]:
    """A line has no id, so one whose times were edited is a new job, and the old one would run beside it."""
    commands = {applied.stored.job.command for applied in report.applied if applied.change == "created"}
    return [
        ImportProblem(
            where,
            f"job {job.id} ({job.schedule.display}), from an earlier import, runs the same command as a new line. "
            f"If that line replaces it, run `cron remove {job.id}`.",
            "warning",
        )
        for stored in (context.store.jobs.all(context.profile.name) if commands else ())
        if (job := stored.job).id.startswith(ID_PREFIX)
        and job.id not in report.ids
        and job.command in commands
    ]
