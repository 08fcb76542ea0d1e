"""Imports a job file of any format: detects the format, reads its drafts, and stores them as jobs."""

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
from console.moving_in.importers.holds import hold_warnings, pause_held
from console.moving_in.importers.host_access import HostAccess, needed_access
from console.moving_in.importers.ofelia import read_ofelia
from console.moving_in.importers.openclaw import OpenClawJobs
from console.moving_in.importers.preview import PreviewProfile
from console.moving_in.importers.reimport import keep_states
from wakeline.common.documents.encoding import plain_lines
from wakeline.common.documents.limits import MAX_BYTES, too_large
from wakeline.common.errors import BadInput, StoreUnavailable
from wakeline.common.masking import MASK, secret_values
from wakeline.config.home import Profile
from wakeline.model.entries import Entry
from wakeline.operations.checks import success_hints
from wakeline.operations.context import Context
from wakeline.operations.imports import Applied, ImportProblem, ImportReport, import_entry, labelled
from wakeline.operations.listed_jobs import ListedJobs
from wakeline.schedules import machine_zone, parse_zone


@dataclass
class FileImportReport(ImportReport):
    format: Format = "wakeline"
    zone: str = ""  # the time zone for jobs that name none
    zone_source: str = ""  # where that zone comes from, in words

    def public(self) -> dict[str, Any]:
        found = super().public()
        for job in found["jobs"]:
            job["env"] = dict(job["env"])
            for name, value in job["env"].items():
                if secret_values({name: value}, presume=False):
                    job["env"][name] = MASK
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
) -> FileImportReport:
    """Creates or updates the jobs in `text`. Raises BadInput if it is no job file.

    `where` is the name that messages give the text. `path` is its file, beside which a Hermes or OpenClaw home may lie.
    If the jobs need the host and the settings do not allow that, `approve` is asked once. Unless it says yes, the jobs
    are imported with a warning.
    """
    if len(text) > MAX_BYTES:
        raise too_large(where)
    text = plain_lines(text)
    form, values = read_format(text, where, path, form)
    report = FileImportReport(format=form)
    folder = _home_folder(path)
    home = _hermes_home(folder, report) if form == "hermes" else None
    known_zone = _known_zone(context.profile, zone, home, report)
    zone = known_zone or context.profile.settings.zone
    report.zone = zone.key

    if form == "wakeline":
        drafts = drafts_of(values, where, _as_it_is)
    elif form == "hermes":
        drafts = HermesJobs(context.profile, zone, home).read(values, where)
    elif form == "openclaw":
        drafts = OpenClawJobs(context, _openclaw_workspace(folder)).read(values, where)
    elif form == "ofelia":
        drafts = read_ofelia(text, where)
    else:
        drafts = read_crontab(text, where, zone, system=form == "system-crontab")
    if known_zone and form != "wakeline":
        pin_zone(drafts, known_zone)
    if form in ("hermes", "openclaw"):
        for draft in drafts.jobs:
            if draft.lenient:
                draft.entry["came_from"] = form
    pause_held(drafts)

    _import_drafts(context, drafts, report, where, zone, approve, dry_run=dry_run)
    return report


def _import_drafts(
    context: Context,
    drafts: Drafts,
    report: FileImportReport,
    where: str,
    zone: ZoneInfo,
    approve: Callable[[HostAccess], bool] | None,
    *,
    dry_run: bool,
) -> None:
    report.compares = dry_run and _reaches_store(context)
    store = context.store if report.compares or not dry_run else None
    if store and report.format in ("hermes", "openclaw"):
        keep_states(context, drafts)
    access = needed_access(context.profile, drafts.jobs)
    if access:
        if store:
            store.now()  # raises while Redis is away, before anything is asked or written
        if not (approve and approve(access)):
            report.problems.append(ImportProblem(where, access.refusal, "warning"))
        elif not dry_run:
            access.grant()
        # The jobs are checked as if the access were granted, so that each of them does not repeat that warning.
        context = Context(PreviewProfile(context.profile, sandbox=access.sandbox), context.platforms, store)
    apply_drafts(context, drafts, report, zone, dry_run=dry_run)
    report.problems += host_warnings(where, report.applied, reading=report.format != "wakeline")
    if report.format.endswith("crontab") and store:
        report.problems += _earlier_versions(context, report, where)


def _reaches_store(context: Context) -> bool:
    """A dry run works without Redis too, and then takes each job for a new one."""
    try:
        context.store.now()
    except StoreUnavailable:
        return False
    return True


def _home_folder(path: Path | None) -> Path | None:
    """The Hermes or OpenClaw home in which a job file lies. Both keep it in `cron/`."""
    if path and path.parent.name == "cron":
        return path.parent.parent
    return None


def _openclaw_workspace(folder: Path | None) -> Path | None:
    if folder and (folder / "workspace").is_dir():
        return folder / "workspace"
    return None


def _known_zone(
    profile: Profile, given: ZoneInfo | None, home: HermesHome | None, report: FileImportReport
) -> ZoneInfo | None:
    """The zone that --tz or Hermes names, or None if the profile's must be assumed. Sets `report.zone_source`."""
    if given:
        report.zone_source = "as --tz says"
        return given
    if home and home.zone:
        report.zone_source = f"as Hermes in {home.root} has it"
        return _hermes_zone(home)
    report.zone_source = _assumed_zone_source(profile, report.format)
    return None


def _assumed_zone_source(profile: Profile, form: Format) -> str:
    machine = machine_zone().key
    if form != "wakeline" and machine.removeprefix("Etc/") != profile.settings.zone.key.removeprefix("Etc/"):
        return f"the profile's. If they ran by this machine's clock, import again with --tz {machine}"
    return "the profile's" if profile.settings.timezone else "this machine's"


def pin_zone(drafts: Drafts, zone: ZoneInfo) -> None:
    """Writes the zone into each draft that names none, so that it also corrects the jobs of an earlier import.

    Call this only with a zone that is known, and not with one that is assumed.
    """
    for draft in drafts.jobs:
        schedule = draft.entry.get("schedule")
        if not draft.entry.get("tz") and not (isinstance(schedule, dict) and schedule.get("tz")):
            draft.entry["tz"] = zone.key


def apply_drafts(
    context: Context, drafts: Drafts, report: ImportReport, zone: ZoneInfo, *, dry_run: bool
) -> None:
    """Checks each draft and, unless `dry_run`, stores it as a job. The results go into `report`."""
    report.problems += drafts.problems
    listed = ListedJobs(context, [draft.entry for draft in drafts.jobs])
    for draft in sorted(drafts.jobs, key=lambda draft: listed.position(draft.entry)):
        if draft.error:
            report.problems.append(ImportProblem(draft.where, draft.error))
            continue
        entry = {name: value for name, value in draft.entry.items() if value is not None}
        problems_before = len(report.problems)
        applied_before = len(report.applied)
        import_entry(
            context, entry, draft.where, report, listed, zone=zone, dry_run=dry_run, lenient=draft.lenient
        )
        if len(report.applied) > applied_before:
            place = labelled(draft.where, entry)
            from_checks = report.problems[problems_before:]
            report.problems[problems_before:] = _job_warnings(draft, report.applied[-1], place, from_checks)


def _job_warnings(
    draft: Draft, applied: Applied, place: str, from_checks: list[ImportProblem]
) -> list[ImportProblem]:
    """An imported job's warnings: the reader's own, then those of the usual checks that add something."""
    others = list(from_checks)
    if applied.change != "unchanged":
        others += [ImportProblem(place, hint, "warning") for hint in success_hints(applied.stored.job)]
    covered = tuple(f"{name}:" for name in draft.covered)
    warnings = hold_warnings(draft, applied.stored, place)
    warnings += [ImportProblem(place, warning, "warning") for warning in draft.warnings]
    return warnings + [problem for problem in others if not problem.message.startswith(covered)]


def _as_it_is(fields: Entry, draft: Draft) -> None:
    draft.entry, draft.lenient = fields, False


def _hermes_home(folder: Path | None, report: ImportReport) -> HermesHome | None:
    """The Hermes home in `folder`, or else the user's own. None if it is missing or its files are broken."""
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
    """Warns of jobs from an earlier import that run the same command as a new line.

    A crontab's line has no id. So a line whose times were edited becomes a new job, and the old one still runs.
    """
    commands = {applied.stored.job.command for applied in report.applied if applied.change == "created"}
    if not commands:
        return []
    problems = []
    for stored in context.store.jobs.all(context.profile.name):
        job = stored.job
        if job.id.startswith(ID_PREFIX) and job.id not in report.ids and job.command in commands:
            message = (
                f"job {job.id} ({job.schedule.display}), from an earlier import, runs the same command as a new "
                f"line. If that line replaces it, run `cron remove {job.id}`."
            )
            problems.append(ImportProblem(where, message, "warning"))
    return problems
