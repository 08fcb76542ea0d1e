"""Reads one container's labels, both Wakeline's and Ofelia's, into the entries of jobs."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput, quoted, suggestion
from wakeline.model import ofelia
from wakeline.model.entries import Entry
from wakeline.schedules import read_schedule

PREFIXES = ("wakeline.", "ofelia.job-")
# None of these reaches beyond the label's own container.
_FIELDS = ("schedule", "command", "shell", "user", "tz", "timeout", "overlap", "retries", "tags")
_TIME_SCHEDULES = ("cron", "rrule", "interval", "once")


@dataclass
class LabelledJob:
    """The labels that share a job's name. Where both kinds set a field, Wakeline's own wins."""

    fields: dict[str, str] = field(default_factory=dict)
    ofelia_options: dict[str, list[str]] = field(default_factory=dict)

    def entry(self, container_name: str, zone: ZoneInfo, warnings: list[str]) -> Entry:
        """Raises BadInput if the labels ask for more than labels may."""
        for name in self.fields:
            if name not in _FIELDS:
                fix = suggestion(name, _FIELDS) or f"They may set only {', '.join(_FIELDS)}."
                raise BadInput("labels cannot set it", fix, field=name[:80])
        entry: Entry = {}
        if self.ofelia_options:
            entry = _from_ofelia(self.ofelia_options, container_name, warnings)
        entry |= self.fields
        for name in ("schedule", "command"):
            if not entry.get(name):
                raise BadInput(
                    "it is missing", "Add its label. One that the image has too does not count.", field=name
                )
        if read_schedule(entry["schedule"], zone, datetime.now(UTC)).schedule.kind not in _TIME_SCHEDULES:
            fix = "Give one such as `0 3 * * *`, or make the job in a job file."
            raise BadInput("labels may give only a time", fix, field="schedule")
        return entry


def labelled_jobs(labels: Mapping[str, str], errors: list[str]) -> dict[str, LabelledJob]:
    """The jobs by name. A label that seems meant for us, and belongs to no job, is added to `errors`."""
    jobs: dict[str, LabelledJob] = {}
    for label, value in sorted(labels.items()):
        if not label.startswith(PREFIXES):
            continue
        match label.split("."):
            case ["wakeline", "job", name, field_name] if name:
                jobs.setdefault(name, LabelledJob()).fields[field_name.lower()] = value
            case ["ofelia", "job-exec", name, option] if name:
                options = jobs.setdefault(name, LabelledJob()).ofelia_options
                options[option.lower()] = _values(option.lower(), value)
            case ["ofelia", job_type, name, _] if job_type != "job-exec":
                errors.append(
                    f"{quoted(name)} is a {job_type[:30]}, and only Ofelia's job-exec labels are read. "
                    "Put it in an INI file for `cron import`."
                )
            case _:
                errors.append(f"{quoted(label)} is not a job's label. Write wakeline.job.NAME.FIELD.")
    return jobs


def is_switched_off(labels: Mapping[str, str]) -> bool:
    """Whether it has Ofelia's jobs without the label that Ofelia needs to run them."""
    has_jobs = any(label.startswith("ofelia.job-") for label in labels)
    return has_jobs and labels.get("ofelia.enabled") != "true"


def _values(option: str, value: str) -> list[str]:
    """A label has one value, so several variables are written as a JSON list."""
    if option == "environment":
        with suppress(ValueError, RecursionError):
            values = json.loads(value)
            if isinstance(values, list):
                return [str(item) for item in values]
    return [value]


def _from_ofelia(options: ofelia.Options, container_name: str, warnings: list[str]) -> Entry:
    if ofelia.last(options, "container") not in ("", container_name):
        fix = "Move the labels to the container that the job is for."
        raise BadInput("a label's job runs only in its own container", fix, field="container")
    entry = ofelia.common_fields(options, ("container", "user"), warnings)
    variables = ofelia.variables(options)
    if variables:  # labels cannot set `env`
        entry["command"] = [
            "env",
            *(f"{name}={value}" for name, value in variables.items()),
            *entry["command"],
        ]
    return entry | {"user": ofelia.last(options, "user") or "root"}
