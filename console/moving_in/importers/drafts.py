"""Drafts, which the reader of each format returns. A draft is a job's entry, with warnings of what was lost."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

from console.moving_in.importers.values import job_name
from wakeline.common.errors import BadInput
from wakeline.model.entries import Entry, read_entry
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

    def warn_of_windows_path(self, name: str, path: str) -> None:
        if _WINDOWS_PATH.match(path):
            self.warnings.append(
                f"{name}: {path[:200]} is a Windows path. Give this machine's with `cron update --{name}`."
            )
            self.covered.add(name)

    def warn_of_ignored(self, fields: Mapping[str, object], read: Collection[str], prefix: str = "") -> None:
        """Warns of the fields that are set but not in `read`. It quotes no value, since that may be secret."""
        left = [
            f"{prefix}{name[:60]}" for name, value in fields.items() if name not in read and is_set(value)
        ]
        if left:
            self.warnings.append(
                f"{', '.join(left[:20])}: not honoured, as the import does not carry it over."
            )


@dataclass
class Drafts:
    jobs: list[Draft] = field(default_factory=list)
    problems: list[ImportProblem] = field(default_factory=list)  # those of the file as a whole


def is_set(value: object) -> bool:
    """False for what stands for "not set" or "off", in any spelling that files have."""
    if isinstance(value, str):
        return value.strip().lower() not in ("", "null", "none", "false", "no", "off", "0")
    return bool(value)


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


def drafts_of(values: Iterable[object], where: str, fill: Callable[[Entry, Draft], None]) -> Drafts:
    """Makes a draft of each entry by calling `fill`. A broken entry gets an `error`, and stops no other."""
    drafts = Drafts()
    for index, value in enumerate(values):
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
        drafts.jobs.append(draft)
    return drafts
