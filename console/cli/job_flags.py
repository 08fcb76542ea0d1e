"""The flags of `cron create` and `cron update`: one for each field of a job, made from its description."""

import inspect
import os
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from wakeline.access.containers import is_volume
from wakeline.common.errors import BadInput, suggestion
from wakeline.common.fields import field_name
from wakeline.model.entries import Entry
from wakeline.model.field_specs import FieldGroup, JobField
from wakeline.model.jobs import JOB_FIELDS, UNTIL_FIELDS, Job

_EVERYDAY = "Everyday options"
# `create` and `update` take these in different ways, so each declares them itself.
_DECLARED_BY_COMMANDS = ("id", "schedule", "prompt")
_METAVARS = {"integer": "N", "number": "N", "duration": "TIME", "size": "SIZE", "list": "A,B"}


class JobFlagsCommand(TyperCommand):
    """A command whose `--help` lists the job flags under headings. Its own options join the everyday ones."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            heading = getattr(parameter, "rich_help_panel", None) or _EVERYDAY
            if parameter.param_type_name == "argument":
                heading = "Arguments"
            row = parameter.get_help_record(ctx)
            if row:
                sections.setdefault(heading, []).append(row)
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


def with_job_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command all job flags, which reach it as `**flags`."""
    signature = inspect.signature(command)
    own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
    command.__signature__ = signature.replace(parameters=[*own, *_parameters()])  # type: ignore[attr-defined]
    command.__annotations__.pop("flags")
    return command


def fields_with_flags() -> list[JobField]:
    """In the order of `--help`: the everyday fields, and then group by group."""
    fields = [
        field
        for field in (*JOB_FIELDS.values(), UNTIL_FIELDS["max_fires"])
        if field.spec.group != FieldGroup.ORIGIN and field.name not in _DECLARED_BY_COMMANDS
    ]
    groups = list(FieldGroup)
    return sorted(fields, key=lambda field: (not field.spec.everyday, groups.index(field.spec.group)))


def flags_of(field: JobField) -> list[str]:
    """The spellings of a field's flag, such as `--skill` and `--skills`."""
    dashed = field.name.replace("_", "-")
    if field.value_type == "switch":
        return [f"--{dashed}/--no-{dashed}"]
    if field.spec.flag_alias:
        return [field.spec.flag_alias, f"--{dashed}"]
    return [f"--{dashed}"]


@cache
def _parameters() -> list[inspect.Parameter]:
    return [_parameter(field) for field in fields_with_flags()]


def _parameter(field: JobField) -> inspect.Parameter:
    # Values stay text here, because `Job` reads them later and its errors name the field and the fix.
    value_type: Any = str | None
    if field.value_type == "switch":
        value_type = bool | None
    elif _is_repeatable(field):
        value_type = list[str] | None
    heading = _EVERYDAY if field.spec.everyday else field.spec.group.value
    option = typer.Option(
        *flags_of(field), metavar=_metavar(field), help=_help(field), rich_help_panel=heading
    )
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[value_type, option]
    )


def _is_repeatable(field: JobField) -> bool:
    return field.spec.repeatable or field.value_type == "list"


def _metavar(field: JobField) -> str | None:
    if field.value_type == "switch":
        return None
    return field.spec.metavar or "|".join(field.choices) or _METAVARS.get(field.value_type, "TEXT")


def _help(field: JobField) -> str:
    sentences = [field.description]
    if field.name == "deliver":
        sentences.append("Implies --no-silent.")
    if _is_repeatable(field):
        sentences.append("Repeatable.")
    if field.default_text and field.default is not False:
        sentences.append(f"Default: {field.default_text}.")
    return " ".join(sentences)


def entry_from(flags: dict[str, Any], unset: list[str] | None = None) -> Entry:
    """The job entry that the flags describe. The fields in `unset` are None, which restores their default."""
    entry = {name: value for name, value in flags.items() if value is not None and value != []}
    for name in entry:
        if name in JOB_FIELDS and JOB_FIELDS[name].is_comma_list:
            entry[name] = _words(entry[name])
    if "deliver" in entry:
        entry.setdefault("silent", False)
    if "env" in entry:
        entry["env"] = dict(map(_variable, entry["env"]))
    if "budget" in entry:
        entry["budget"] = _budget(entry["budget"])
    _join_until(entry)
    _resolve_paths(entry)
    for name in unset or ():
        entry.setdefault(_known_field(name), None)
    return entry


def _words(values: list[str]) -> list[str]:
    return [word.strip() for word in ",".join(values).split(",") if word.strip()]


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise BadInput(
            "a variable has no value", "Write NAME=VALUE, or use --env-allowlist NAME.", field="env"
        )
    return name, value


def _budget(values: list[str]) -> str | dict[str, str]:
    """Either an amount alone, such as `50k`, or limits that are written as NAME=N."""
    parts = ",".join(values).split(",")
    if "=" not in parts[0]:
        return parts[0]
    limits = {}
    for part in parts:
        name, _, amount = part.partition("=")
        limits[name] = amount
    return limits


def _join_until(entry: Entry) -> None:
    """--until and --max-fires are two parts of the one field `until`."""
    until = {}
    if "until" in entry:
        until["expires"] = entry.pop("until")
    if "max_fires" in entry:
        until["max_fires"] = entry.pop("max_fires")
    if until:
        entry["until"] = until


def _resolve_paths(entry: Entry) -> None:
    """On a command line, a relative path starts at the current folder. A script's bare name stays in scripts/."""
    if entry.get("cwd"):
        entry["cwd"] = _absolute(entry["cwd"])
    if entry.get("script", "").startswith(("./", "../")):
        entry["script"] = _absolute(entry["script"])
    if "mounts" in entry:
        entry["mounts"] = [mount if is_volume(mount) else _absolute_mount(mount) for mount in entry["mounts"]]


def _absolute(path: str) -> str:
    if path.startswith(("/", "~")):
        return path
    return os.path.abspath(path)


def _absolute_mount(mount: str) -> str:
    source, colon, rest = mount.partition(":")
    if not source:
        return mount
    return f"{_absolute(source)}{colon}{rest}"


def _known_field(given: str) -> str:
    name = field_name(given)
    if name not in Job.model_fields:
        raise BadInput(f"a job has no field {name!r}", suggestion(name, Job.model_fields), field="--unset")
    return name
