"""Drafts, which the reader of each format returns. A draft is a job's entry, with warnings of what was lost."""

import json
import re
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from console.moving_in.importers.values import job_name
from wakeline.common.errors import BadInput
from wakeline.model.entries import Entry, id_of, read_entry
from wakeline.model.messages import digest
from wakeline.operations.imports import ImportProblem, labelled

_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\|%[A-Za-z_]+%[\\/]")
# The fields from which a job that has no id or name gets its id.
_IDENTITY = (
    "schedule",
    "cron",
    "tz",
    "prompt",
    "script",
    "skill",
    "skills",
    "payload",
    "exec",
    "deliver",
    "delivery",
)


@dataclass
class Draft:
    where: str  # its place in the file, for messages
    entry: Entry = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # Fields that `warnings` already explains. The usual checks' warnings about them are dropped.
    covered: set[str] = field(default_factory=set)
    error: str | None = None  # why it is not imported
    # A foreign job is imported even if this machine lacks something for it. False for an entry in our own format.
    lenient: bool = True
    holds: list[str] = field(default_factory=list)  # why the job stays paused; see holds.py
    # A second job that does a part of this one's work, and comes before or after it. Its id is set for it.
    before: Entry | None = None
    after: Entry | None = None

    def hold(self, reason: str) -> None:
        """Keeps the job paused, because it would run at other times, with other rights or for other readers."""
        if reason not in self.holds:
            self.holds.append(reason)

    def hold_for_unknown(
        self, fields: Mapping[str, object], known: Collection[str], prefix: str = ""
    ) -> None:
        """Holds the job if it has a field that is not `known`. Even `false` counts, since it may forbid something."""
        names = unknown_names(fields, known)
        if names:
            listed = ", ".join(prefix + name for name in names)
            self.hold(
                f"{listed}: not carried over, and may decide when it runs, what it may do or who hears it."
            )

    def warn_of_windows_path(self, name: str, path: str) -> None:
        if _WINDOWS_PATH.match(path):
            self.warnings.append(
                f"{name}: {path[:200]} is a Windows path. Give this machine's with `cron update JOB --{name} PATH`."
            )
            self.covered.add(name)

    def warn_of_dropped(
        self, fields: Mapping[str, object], harmless: Collection[str], prefix: str = ""
    ) -> None:
        """Warns of those `harmless` fields that are set. It quotes no value, since that may be secret."""
        left = [prefix + name for name in harmless if is_set(fields.get(name))]
        if left:
            self.warnings.append(f"{', '.join(left)}: not honoured, as the import does not carry it over.")


@dataclass
class Drafts:
    jobs: list[Draft] = field(default_factory=list)
    problems: list[ImportProblem] = field(default_factory=list)  # those of the file as a whole
    # What a migration must put into the profile for these jobs: a file to copy or a text, by its place there.
    files: dict[str, Path | str] = field(default_factory=dict)


def is_set(value: object) -> bool:
    """False for what stands for "not set" or "off", in any spelling that files have."""
    if isinstance(value, str):
        return value.strip().lower() not in ("", "null", "none", "false", "no", "off", "0")
    return bool(value)


def unknown_names(fields: Mapping[str, object], known: Collection[str]) -> list[str]:
    """The names that have a value and are not `known`. Both programs record a job's last run in fields `last...`."""
    names = [name for name, value in fields.items() if value not in (None, "", [], {})]
    return [name[:60] for name in names if name not in known and not name.startswith("last")][:20]


def _identify(fields: Entry, draft: Draft) -> None:
    """Gives an id and a name to a foreign job that has neither.

    The id comes from the file's own fields, so that it is the same at each import. It cannot come from the
    draft's entry, which also depends on --tz, on this machine and on the job's last run.
    """
    entry = draft.entry
    if not draft.lenient or entry.get("id") or entry.get("name"):
        return
    entry["id"] = digest(json.dumps([fields.get(name) for name in _IDENTITY], sort_keys=True))[:12]
    _, _, script = str(entry.get("script") or "").rpartition("/")
    name = job_name(entry.get("prompt") or entry.get("note") or script)
    entry["name"] = name[:40].strip() if name else None


def companion_ids(job_id: str) -> tuple[str, str]:
    """The ids of the jobs that a draft's `before` and `after` become."""
    return f"{job_id[:56]}.before", f"{job_id[:56]}.after"


def _with_companions(draft: Draft) -> list[Draft]:
    """The draft and its `before` and `after`, in the order in which they run. They share its state and its holds."""
    if draft.error or not (draft.before or draft.after):
        return [draft]
    own_id = id_of(read_entry(draft.entry))
    before_id, after_id = companion_ids(own_id)
    shared = {name: draft.entry.get(name) for name in ("enabled", "state", "tz")}
    drafts = [draft]
    if draft.before:
        draft.entry["schedule"] = {"kind": "after", "jobs": [before_id]}
        drafts.insert(0, Draft(draft.where, shared | draft.before | {"id": before_id}, holds=draft.holds))
    if draft.after:
        own = {"id": after_id, "schedule": {"kind": "after", "jobs": [own_id]}}
        drafts.append(Draft(draft.where, shared | draft.after | own, covered={"script"}, holds=draft.holds))
    return drafts


def drafts_of(
    values: Iterable[object], where: str, fill: Callable[[Entry, Draft], None], skip: Container[int] = ()
) -> Drafts:
    """Makes a draft of each entry by calling `fill`. A broken entry gets an `error`, and stops no other.

    `skip` has the indexes of entries to pass over.
    """
    drafts = Drafts()
    for index, value in enumerate(values):
        if index in skip:
            continue
        draft = Draft(f"{where}: jobs[{index}]")
        try:
            fields = read_entry(value)
            try:
                fill(fields, draft)
                _identify(fields, draft)
            except BadInput:
                draft.where = labelled(draft.where, fields)
                raise
        except BadInput as error:
            draft.error = str(error)
        drafts.jobs += _with_companions(draft)
    return drafts
