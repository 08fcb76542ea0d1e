"""A job as the texts of a form, and back."""

import json
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from console.web.pages.job_fields import FIELDS, MORE, Field
from wakeline.common.durations import format_duration
from wakeline.common.errors import BadInput
from wakeline.model.budgets import Budget
from wakeline.model.entries import Entry
from wakeline.model.jobs import Job
from wakeline.model.messages import digest
from wakeline.schedules import as_text

_WITH_COMMAS = ("skills", "toolsets", "context_from", "env_allowlist")
_OF_UNTIL = {"until": "expires", "max_fires": "max_fires", "done": "done"}
_VERBATIM = ("command", "prompt", "note", "text", "verify")


def values_of(job: Job) -> dict[str, str]:
    entry = job.model_dump(mode="json", exclude_defaults=True)
    until = entry.get("until", {})
    entry |= {
        "schedule": as_text(job.schedule, job.zone),
        "queue": job.queue,  # an empty field means the profile's, which may be another
        "until": job.expires.astimezone(job.zone).isoformat(timespec="seconds")
        if job.expires
        else until.get("expires"),
        "max_fires": job.until.max_fires,
        "done": until.get("done"),
    }
    if job.deliver == "local" and job.silent and job.kind in ("shell", "script"):
        del entry["silent"]  # as it was created, so that giving it a target makes it speak
    return {"kind": job.kind} | {field.name: _text(field.name, entry.get(field.name)) for field in FIELDS}


def other_settings(job: Job) -> dict[str, str]:
    """For the job's page. The values of variables may be secrets, so only the form shows them."""
    values = values_of(job) | {"env": ", ".join(job.env), "dedup": job.dedup * (job.dedup != "off")}
    values["queue"] *= job.queue != "default"
    told = ("timeout", "cwd", "runtime", "image", "format", "description", "until", "alert_to")
    fields = (field for group in MORE.values() for field in group if field.name not in told)
    return {f.label: dict(f.choices).get(values[f.name], values[f.name]) for f in fields if values[f.name]}


def fingerprints(values: Mapping[str, str]) -> dict[str, str]:
    """They travel with the form, so that only what its user changed is saved, and other edits stand."""
    return {f"was.{name}": _fingerprint(text) for name, text in values.items()}


def is_changed(form: Mapping[str, str], name: str) -> bool:
    return name in form and _fingerprint(form[name]) != form.get(f"was.{name}", _fingerprint(""))


def entry_from(form: Mapping[str, str], old: Job | None = None) -> Entry:
    """The changed fields. An emptied one is None, which puts it back to its default."""
    kind = form.get("kind") or (old.kind if old else "shell")
    entry: Entry = {"kind": kind} if old is None or is_changed(form, "kind") else {}
    for field in FIELDS:
        if is_changed(form, field.name) and kind in (field.kinds or [kind]):
            entry[field.name] = _value(field, form[field.name], old)
    if old and old.until.done and kind != "wake":
        entry["done"] = None
    if until := {part: entry.pop(name) for name, part in _OF_UNTIL.items() if name in entry}:
        entry["until"] = until
    if (
        (old is None or entry.keys() & {"silent", "deliver"})
        and not form.get("silent")
        and form.get("deliver", "").strip() not in ("", "local")
    ):
        entry["silent"] = False
    return entry


def _fingerprint(text: str) -> str:
    # A browser drops the line ends of a one-line field, and unifies those of the others.
    return digest(re.sub(r"\r\n?", "\n", text).strip("\n"))[:12]


def _text(name: str, value: Any) -> str:
    if value is None:
        return ""
    if name in ("timeout", "retry_delay", "expect_every", "wait_for_outage"):
        return format_duration(value)
    if name == "memory" and value % 2**20 == 0:
        return f"{value // 2**20}m"
    if name == "env":
        return "\n".join(f"{variable}={_quoted(text)}" for variable, text in value.items())
    if name == "budget":
        return ", ".join(f"{limit}={amount}" for limit, amount in value.items())
    if isinstance(value, list):
        return (
            ", ".join(value) or "none"
            if name in _WITH_COMMAS
            else "\n".join(value)
            if name == "mounts"
            else shlex.join(value)
        )
    return str(value).lower() if isinstance(value, bool) else str(value)


def _quoted(text: str) -> str:
    plain = text.isprintable() and text == text.strip() and not text.startswith('"')
    return text if plain else json.dumps(text, ensure_ascii=False)


def _value(field: Field, text: str, old: Job | None) -> object:
    name, lines = field.name, [line.strip() for line in text.split("\n") if line.strip()]
    if not lines:
        return None
    if name == "args" or (name == "command" and old and isinstance(old.command, tuple)):
        try:
            return shlex.split(text)
        except ValueError:
            raise BadInput("a quote is not closed", "Close it.", field=name) from None
    if name == "env":
        return dict.fromkeys(old.env if old else ()) | dict(map(_variable, lines))
    parts = [part.strip() for part in text.split(",") if part.strip()]
    if name == "budget":
        limits = (part.rpartition("=") for part in parts)
        given = {k.strip() or ("run_cost" if "$" in v else "run_tokens"): v.strip() for k, _, v in limits}
        return dict.fromkeys(Budget.model_fields) | given
    if name in _WITH_COMMAS:
        return [] if parts == ["none"] and name == "toolsets" else parts
    return lines if name == "mounts" else text if name in _VERBATIM else text.strip()


def _variable(line: str) -> tuple[str, str]:
    name, equals, value = line.partition("=")
    if not equals:
        raise BadInput("a variable has no value", "Write NAME=VALUE.", field="env")
    with suppress(ValueError):
        value = json.loads(value) if value.startswith('"') else value
    return name.strip(), value
