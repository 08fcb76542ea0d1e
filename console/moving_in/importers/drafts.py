"""What a reader makes of a foreign file: entries of ours, each with what was lost on the way."""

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
    where: str
    entry: Entry = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    covered: set[str] = field(default_factory=set)  # fields of which the warnings say all there is to say
    error: str | None = None  # why it is not imported
    lenient: bool = True  # false for an entry in our own format

    def check_path(self, name: str, path: str) -> None:
        if _WINDOWS_PATH.match(path):
            self.warnings.append(
                f"{name}: {path[:200]} is a Windows path. Give this machine's with `cron update --{name}`."
            )
            self.covered.add(name)

    def not_honoured(self, fields: Mapping[str, object], read: Collection[str], prefix: str = "") -> None:
        """Name the fields that say something and are not among those `read`. Their values may be secret."""
        left = [f"{prefix}{name[:60]}" for name, value in fields.items() if name not in read and says(value)]
        if left:
            self.warnings.append(f"{', '.join(left[:20])}: not honoured, as Wakeline has no such setting.")


@dataclass
class Drafts:
    jobs: list[Draft] = field(default_factory=list)
    problems: list[ImportProblem] = field(default_factory=list)  # that belong to no one job


def says(value: object) -> bool:
    """False for what stands for "not set" or "off", in any spelling that files have."""
    if isinstance(value, str):
        return value.strip().lower() not in ("", "null", "none", "false", "no", "off", "0")
    return bool(value)


def _identify(fields: Entry, draft: Draft) -> None:
    """By what the file says, since the entry also has what --tz, this machine and the job's last run have added."""
    entry = draft.entry
    if draft.lenient and not (entry.get("id") or entry.get("name")):
        entry["id"] = digest(json.dumps([fields.get(name) for name in _IDENTITY], sort_keys=True))[:12]
        script = str(entry.get("script") or "").rpartition("/")[2]
        action = job_name(entry.get("prompt") or entry.get("note") or script)
        entry["name"] = action and action[:40].strip()


def drafts_of(values: Iterable[object], where: str, fill: Callable[[Entry, Draft], None]) -> Drafts:
    """One draft for each entry of a list. A broken entry stops no other."""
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
