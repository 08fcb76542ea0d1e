"""Creates or updates jobs from the entries of a job file, for `cron import`, `cron apply` and watched job files."""

import json
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import Field

from wakeline.common.errors import BadInput, StoreUnavailable, quoted, suggestion
from wakeline.common.fields import Fields, Flag, Text, field_name, validated
from wakeline.model.entries import Entry, build_job, id_of, read_entry
from wakeline.model.job_changes import Author, ChangeNote
from wakeline.model.jobs import Job, StoredJob
from wakeline.operations.checks import cautions, time_warnings, unmet_needs
from wakeline.operations.completion import completed
from wakeline.operations.context import Context
from wakeline.operations.listed_jobs import ListedJobs
from wakeline.operations.pauses import with_entry_pause
from wakeline.operations.revisions import Change, revise, revised, unsaved
from wakeline.schedules.text import zone_in_text

MAX_ENTRIES = 100_000
# A key that is added to the stored entry of a job that came from another program, such as cron or Hermes.
_FOREIGN = "foreign"


@dataclass(frozen=True)
class ImportProblem:
    where: str
    message: str
    severity: Literal["error", "warning"] = "error"  # after a warning, the job is there all the same

    def __str__(self) -> str:
        return f"{self.where}: {self.message}"


@dataclass(frozen=True)
class Applied:
    stored: StoredJob
    change: Literal["created", "updated", "unchanged"]
    before: StoredJob | None = None


@dataclass
class ImportReport:
    applied: list[Applied] = field(default_factory=list)
    problems: list[ImportProblem] = field(default_factory=list)
    ids: set[str] = field(default_factory=set)  # of all entries, broken ones too
    # Whether a dry run compares each entry with its stored job. If not, each counts as new, which needs no Redis.
    compares: bool = False
    changes: dict[str, Change] = field(default_factory=dict)  # by id, what such a dry run has left undone

    @property
    def failed(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)

    def public(self) -> dict[str, Any]:
        return {
            "jobs": [applied.stored.public() | {"change": applied.change} for applied in self.applied],
            "problems": [vars(problem) for problem in self.problems],
        }


class _EntryState(Fields):
    """What an entry says about its job's state, beside the definition."""

    enabled: Flag = True
    fires: Annotated[int, Field(ge=0, le=10**15)] = 0
    completed: bool = False
    paused_reason: Text | None = None


def entries_of(document: object, where: str) -> list[object]:
    """The entries in a job file, which is `{"jobs": [...]}`, a bare list, or one job."""
    if isinstance(document, Mapping):
        names = {field_name(name): name for name in document}
        near = next((name for name in names if suggestion(name, ["jobs"]) and "schedule" not in names), None)
        if "jobs" in names:
            document = document[names["jobs"]]
        elif near:
            raise BadInput(f"{where} has {quoted(near)}, which is not a field", "Did you mean 'jobs'?")
        elif document:
            document = [document]
    if not isinstance(document, list):
        raise BadInput(f"{where} holds no list of jobs", 'Write {"jobs": [...]}, a bare list, or one job.')
    if len(document) > MAX_ENTRIES:
        raise BadInput(f"{where} has over {MAX_ENTRIES:,} jobs", "Split it.")
    return document


def import_jobs(
    context: Context,
    document: object,
    where: str,
    *,
    zone: ZoneInfo | None = None,
    dry_run: bool = False,
    source: str | None = None,
    report: ImportReport | None = None,
    only: Container[str] | None = None,
    listed: ListedJobs | None = None,
) -> ImportReport:
    """Apply each entry on its own: a broken one stops no other. `source` is the watched file, if it is one.

    If `only` is given, entries with other ids are checked but not stored. `listed` is for an import of several
    documents, and has the entries of them all.
    """
    report = report or ImportReport()
    zone = zone or context.profile.settings.zone
    values = entries_of(document, where)
    all_listed = listed or ListedJobs(context, values)
    for index, value in sorted(enumerate(values), key=lambda pair: all_listed.position(pair[1])):
        place = f"{where}: jobs[{index}]"
        import_entry(
            context, value, place, report, all_listed, zone=zone, dry_run=dry_run, source=source, only=only
        )
    return report


def import_entry(
    context: Context,
    value: object,
    place: str,
    report: ImportReport,
    listed: ListedJobs,
    *,
    zone: ZoneInfo,
    dry_run: bool = False,
    source: str | None = None,
    lenient: bool = False,
    only: Container[str] | None = None,
) -> None:
    """Applies one entry, and adds its job or its problem to the report. `place` says where it is in its file.

    `lenient` is for a job from another program: what this machine lacks for it is then a warning, not an error.
    The same holds for an entry that Wakeline exported.
    """
    try:
        entry = read_entry(value)
        place = labelled(place, entry)
        job_id = id_of(entry)
        if job_id in report.ids:
            raise BadInput("an earlier entry is the same job", "Give each an id of its own.", field="id")
        report.ids.add(job_id)
        if only is not None and job_id not in only:
            dry_run = True
        was_exported = "fires" in entry
        importing = _EntryImport(
            context, job_id, entry, zone, source, listed, lenient=lenient or was_exported, foreign=lenient
        )
        importing.apply(report, place, dry_run)
    except BadInput as error:
        report.problems.append(ImportProblem(place, str(error)))


def labelled(place: str, entry: Entry) -> str:
    """An entry's place in its file, followed by its id or name if it has one."""
    label = entry.get("id") or entry.get("name")
    return f"{place} ({quoted(label)})" if label else place


def entry_after_edit(stored: StoredJob) -> str | None:
    """What `StoredJob.entry` becomes when the job is edited by hand.

    An import leaves a job alone if its entry is the stored one. A Wakeline entry is forgotten, so that importing it
    again undoes the edit. Another program's is kept, because its file has no way to say what the edit says.
    """
    if _FOREIGN in json.loads(stored.entry or "{}"):
        return stored.entry
    return None


@dataclass(frozen=True)
class _EntryImport:
    context: Context
    id: str
    entry: Entry
    zone: ZoneInfo
    source: str | None
    listed: ListedJobs
    lenient: bool
    foreign: bool

    def apply(self, report: ImportReport, place: str, dry_run: bool) -> None:
        before: StoredJob | None = None
        warnings: list[str] = []

        def change(old: StoredJob | None, now: datetime) -> StoredJob:
            nonlocal before, warnings
            new = self._changed(old, now)
            before = old
            unmet = unmet_needs(self.context, new.job, lenient=self.lenient)
            # A watcher and its action can lack the same thing.
            warnings = [*dict.fromkeys(map(str, unmet)), *cautions(self.context, new.job)]
            for job_id in self.listed.missing_links(new.job):
                warnings.append(f"schedule: there is no job {quoted(job_id)}, so this one cannot start.")
            if old is None or old.job.schedule != new.job.schedule:
                warnings += time_warnings(new.job, now)
            if old is None and self._is_too_late(new):
                warnings.append(
                    "schedule: its time has passed, so it is listed as completed and will not run."
                )
            return new

        if dry_run and report.compares:
            store = self.context.store
            stored = change(store.jobs.get(self.context.profile.name, self.id), store.now())
            report.changes[self.id] = change
        elif dry_run:
            # The entry is checked as if its job were new, which needs no Redis.
            try:
                stored = change(None, datetime.now(self.zone))
            except StoreUnavailable as error:
                if self.source:
                    raise
                cause = "it runs after a job that is not in this file, and the stored jobs cannot be read"
                raise BadInput(cause, f"Check the name. {error}", field="schedule") from None
        else:
            author = Author("job_file", file=self.source) if self.source else Author("import")
            stored = revise(self.context, self.id, change, ChangeNote(author))
        report.applied.append(_applied(before, stored))
        report.problems.extend(ImportProblem(place, warning, "warning") for warning in warnings)

    def _is_too_late(self, new: StoredJob) -> bool:
        """Whether a new job is completed only because its time has passed."""
        return new.state == "completed" and not new.fires and not _state_of(self.entry).completed

    def _entry_text(self) -> str:
        entry = dict(self.entry)
        if self.foreign:
            entry[_FOREIGN] = True
        return json.dumps(entry, sort_keys=True)

    def _changed(self, old: StoredJob | None, now: datetime) -> StoredJob:
        """The job as it is to be stored, given the one that is there."""
        text = self._entry_text()
        state = _state_of(self.entry)
        if old is None:
            job = self._job({}, self.zone, now)
            new = unsaved(self.context.profile.name, job, now, paused=not state.enabled, fires=state.fires)
            if state.completed:
                new = replace(new, state="completed", next_run_at=None, warn_at=None)
            elif new.state == "paused" and state.paused_reason:
                new = replace(new, paused_reason=state.paused_reason[:500])
            new = with_entry_pause(None, new, self.entry, state.enabled, now)
            return replace(new, source=self.source, entry=text)
        if old.source and not self.source:
            if self.entry | {"fires": old.fires} == old.exported():
                return old
            raise BadInput(f"this job comes from {old.source}", "Change it there.", field="id")
        # If a job in its `after` has left, the name may now stand for another job, or for none.
        if old.entry == text and not self.listed.missing_links(old.job):
            return replace(old, source=self.source)

        earlier: Entry = json.loads(old.entry or "{}")
        # A job keeps its zone, unless that came from a schedule's text which may be gone now.
        zone = self.zone if zone_in_text(old.job.schedule.display, now) else old.job.zone
        job = self._job(self._carried(old.job, earlier), zone, now, old.job)
        # A pause or a resume by hand stays in force until the entry's own `enabled` changes.
        paused = None
        if state.enabled != _state_of(earlier).enabled:
            paused = not state.enabled
        new = with_entry_pause(old, revised(old, job, now, paused=paused), self.entry, state.enabled, now)
        return replace(new, source=self.source, entry=text)

    def _job(self, carried: Entry, zone: ZoneInfo, now: datetime, earlier: Job | None = None) -> Job:
        job = build_job(self.entry | carried, zone, now, default_id=self.id)
        return completed(self.context, self.listed.linked(job, lenient=self.lenient), now, earlier)

    def _carried(self, old: Job, earlier: Entry) -> Entry:
        """The old job's `schedule` and `until`, where the entry has not changed them.

        They are carried over so that `every 2h` and `in 30d` count from when they were first read, not from each edit.
        """
        carried: Entry = {}
        entry, dump = self.entry, old.model_dump(mode="json", include={"schedule", "until"})
        same_zone = entry.get("tz") == earlier.get("tz") or old.schedule.kind == "interval"
        same_schedule = entry.get("schedule") == earlier.get("schedule", old.schedule.display)
        if same_zone and same_schedule and not self.listed.missing_links(old):
            carried["schedule"] = dump["schedule"]
            if entry.get("tz") == earlier.get("tz"):
                carried["tz"] = old.tz  # the schedule's text may have named it
        if same_zone and "until" in entry and entry["until"] == earlier.get("until"):
            carried["until"] = dump["until"]
        return carried


def _applied(before: StoredJob | None, after: StoredJob) -> Applied:
    if before is None:
        return Applied(after, "created")
    if (before.job, before.state) == (after.job, after.state):
        return Applied(after, "unchanged", before)
    return Applied(after, "updated", before)


def _state_of(entry: Entry) -> _EntryState:
    fires = entry.get("fires") or None
    repeat = entry.get("repeat")
    if fires is None and isinstance(repeat, Mapping):
        fires = repeat.get("completed")  # where Hermes counts a job's runs
    state = str(entry.get("state")).strip().lower()
    enabled = entry.get("enabled", True)
    if state == "paused":
        enabled = False
    reason = entry.get("paused_reason")
    return validated(
        _EntryState,
        {
            "enabled": enabled,
            "fires": fires,
            "completed": state == "completed",
            "paused_reason": reason if isinstance(reason, str) else None,
        },
    )
