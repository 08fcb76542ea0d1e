"""Turns a job into the texts that the form shows, and a submitted form into a job entry."""

import json
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from console.web.pages.job_fields import FIELDS, FOLDED, WHEN
from wakeline.common.errors import BadInput
from wakeline.common.value_types import value_text
from wakeline.model.budgets import Budget
from wakeline.model.entries import Entry
from wakeline.model.field_specs import JobField
from wakeline.model.jobs import Job
from wakeline.model.kinds import USER_KINDS
from wakeline.model.messages import digest
from wakeline.model.params import declared_as_lines
from wakeline.schedules import as_text

DEFAULT_KIND = "shell"
# The name of a control -> the part of the field `until` that it holds.
_UNTIL_PARTS = {"until": "expires", "max_fires": "max_fires", "done": "done"}
# White space at the ends of these fields is kept.
_VERBATIM = ("command", "prompt", "note", "text", "verify")
# A job's page has these in its own sentences, so its list of other settings leaves them out.
_SHOWN_ELSEWHERE = (
    "schedule",
    "tz",
    "timeout",
    "cwd",
    "runtime",
    "image",
    "format",
    "description",
    "until",
    "alert_to",
)


def values_of(job: Job) -> dict[str, str]:
    """The text of each control in the form that edits this job."""
    entry = job.model_dump(mode="json", exclude_defaults=True)
    until = entry.get("until", {})
    for name, part in _UNTIL_PARTS.items():
        entry[name] = until.get(part)
    if job.expires:
        entry["until"] = job.expires.astimezone(job.zone).isoformat(timespec="seconds")
    entry["schedule"] = as_text(job.schedule, job.zone)
    entry["params"] = declared_as_lines(job.params)
    entry["queue"] = job.queue  # an empty control would mean the profile's queue, which may be another
    if job.deliver == "local" and job.silent and job.traits.silent:
        del entry["silent"]  # shown as the default, so that giving the job a target makes it speak
    texts = {control.name: _text(control.field, entry.get(control.name)) for control in FIELDS}
    return {"kind": job.kind} | texts


def other_settings(job: Job) -> dict[str, str]:
    """The label and value of each further field that the job sets, for the list on the job's page."""
    values = values_of(job)
    values["env"] = ", ".join(job.env)  # only the names, since the values may be secrets
    values["params"] = ", ".join(declared_as_lines(job.params))
    if job.dedup == "off":
        values["dedup"] = ""
    if job.queue == "default":
        values["queue"] = ""
    settings = {}
    for controls in (WHEN, *FOLDED.values()):
        for control in controls:
            value = values[control.name]
            if value and control.name not in _SHOWN_ELSEWHERE:
                settings[control.label] = dict(control.choices).get(value, value)
    return settings


def fingerprints(values: Mapping[str, str]) -> dict[str, str]:
    """Hidden inputs with a hash of the text that each control had when the form was shown.

    They show which controls the user changed. Only those are saved, so an edit made elsewhere meanwhile is kept.
    """
    return {f"was.{name}": _fingerprint(text) for name, text in values.items()}


def is_changed(form: Mapping[str, str], name: str) -> bool:
    return name in form and _fingerprint(form[name]) != form.get(f"was.{name}", _fingerprint(""))


def _fingerprint(text: str) -> str:
    # A browser drops the line ends of a one-line field, and unifies those of the others.
    return digest(re.sub(r"\r\n?", "\n", text).strip("\n"))[:12]


def entry_from(form: Mapping[str, str], old: Job | None = None) -> Entry:
    """The fields that the user changed. An emptied one is None, which puts it back to its default."""
    kind = _chosen_kind(form, old)
    entry: Entry = {}
    if old is None or is_changed(form, "kind"):
        entry["kind"] = kind
    for control in FIELDS:
        if control.shows_for(kind) and is_changed(form, control.name):
            entry[control.name] = _value(control.field, form[control.name], old)

    is_wake = kind in USER_KINDS and USER_KINDS[kind].is_wake
    if old and old.until.done and not is_wake:
        entry["done"] = None
    _join_until(entry)
    delivery_changed = old is None or "silent" in entry or "deliver" in entry
    if delivery_changed and _speaks_by_default(form):
        entry["silent"] = False
    return entry


def _join_until(entry: Entry) -> None:
    until = {part: entry.pop(name) for name, part in _UNTIL_PARTS.items() if name in entry}
    if until:
        entry["until"] = until


def _speaks_by_default(form: Mapping[str, str]) -> bool:
    """A job that has a target sends its output there, unless the user chose otherwise."""
    has_target = form.get("deliver", "").strip() not in ("", "local")
    return has_target and not form.get("silent")


def _chosen_kind(form: Mapping[str, str], old: Job | None) -> str:
    if form.get("kind"):
        return form["kind"]
    if old:
        return old.kind
    return DEFAULT_KIND


def _text(field: JobField, value: Any) -> str:
    """A field's stored value, as its control shows it."""
    if value is None:
        return ""
    if field.name == "env":
        return "\n".join(f"{variable}={_quoted(text)}" for variable, text in value.items())
    if field.name == "budget":
        return ", ".join(f"{limit}={amount}" for limit, amount in value.items())
    if field.name in ("mounts", "params"):
        return "\n".join(value)
    if field.is_comma_list:
        return ", ".join(value) or "none"
    if isinstance(value, list):
        return shlex.join(value)
    return value_text(value, field.value_type)


def _quoted(text: str) -> str:
    """A variable's value, as a JSON string if a plain line would not keep it exactly."""
    if text.isprintable() and text == text.strip() and not text.startswith('"'):
        return text
    return json.dumps(text, ensure_ascii=False)


def _value(field: JobField, text: str, old: Job | None) -> object:
    """A control's text, as the value of its field in an entry."""
    name = field.name
    if not text.strip():
        return None
    if name == "env":
        return _variables(text, old)
    if name == "budget":
        return _budget(text)
    if name in ("mounts", "params"):
        return _split(text, "\n")
    if name == "toolsets" and _split(text, ",") == ["none"]:
        return []
    if field.is_comma_list:
        return _split(text, ",")
    was_word_list = name == "command" and old is not None and isinstance(old.command, tuple)
    if field.value_type == "list" or was_word_list:
        return _shell_words(name, text)
    if name in _VERBATIM:
        return text
    return text.strip()


def _split(text: str, separator: str) -> list[str]:
    return [part.strip() for part in text.split(separator) if part.strip()]


def _shell_words(name: str, text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise BadInput("a quote is not closed", "Close it.", field=name) from None


def _variables(text: str, old: Job | None) -> dict[str, str | None]:
    """Reads NAME=VALUE lines. A variable of the old job that they leave out becomes None, which removes it."""
    variables: dict[str, str | None] = {}
    if old:
        variables = dict.fromkeys(old.env)
    for line in _split(text, "\n"):
        name, equals, value = line.partition("=")
        if not equals:
            raise BadInput("a variable has no value", "Write NAME=VALUE.", field="env")
        if value.startswith('"'):
            with suppress(ValueError):
                value = json.loads(value)
        variables[name.strip()] = value
    return variables


def _budget(text: str) -> dict[str, str | None]:
    """Reads a budget. A limit that is left out becomes None, which removes it. An amount alone limits one run."""
    limits: dict[str, str | None] = dict.fromkeys(Budget.model_fields)
    for part in _split(text, ","):
        name, _, amount = part.rpartition("=")
        if not name.strip():
            name = "run_cost" if "$" in amount else "run_tokens"
        limits[name.strip()] = amount.strip()
    return limits
