"""Makes docs/reference/fields.md from the descriptions of a job's fields."""

from console.cli.job_flags import fields_with_flags, flags_of
from wakeline.model.field_specs import FieldGroup, JobField
from wakeline.model.jobs import JOB_FIELDS, UNTIL_FIELDS
from wakeline.model.kinds import USER_KINDS
from wakeline.model.reach_rules import Barred, Derived, Inherits, Sets

_INTRODUCTION = """\
# Job fields

<!-- Made from wakeline/model/job_fields.py by `python -m console.reference`. Edit the descriptions there. -->

A job has the same fields in a job file, in the API and as flags of `wakeline cron create` and `cron update`.
It needs a `schedule` and an action. These two make the same job:

```sh
wakeline cron create "every 1h" --id disk --command "df -h /" --timeout 90s
```

```yaml
jobs:
  - id: disk
    schedule: every 1h
    command: df -h /
    timeout: 90s
```

A duration is seconds, or text such as `90s` and `1h30m`. A size is text such as `512m`. A null means the default.
A wrong or unknown field is refused with its name and the fix, and nothing is stored. An entry may also have
`enabled: false`, which makes the job paused, as `--paused` does.

The column "Agent" says what an agent may do with the field when it makes a job with the `cronjob` tool:

- **sets**: it may choose the value, within [the limits of its own job](../agent.md).
- **inherits**: the new job gets the value that the agent's own job has.
- **no**: it has no say. Only you, or Wakeline itself, can set the field.
"""
_TABLE_HEAD = ["| Field | Flag | Default | Agent | Meaning |", "| --- | --- | --- | --- | --- |"]
_REACH_WORDS = {Sets: "sets", Inherits: "inherits", Barred: "no", Derived: "no"}
# `cron create` takes `schedule` and `prompt` as arguments, and only `cron update` has flags for them.
_OTHER_FLAGS = {
    "id": "`--id`",
    "schedule": "first argument, or `--schedule` to update",
    "prompt": "second argument, or `--prompt` to update",
    "expires": "`--until`",
    "done": "`--until done`",
}


def page() -> str:
    lines = [_INTRODUCTION, *_kinds_section()]
    for group in FieldGroup:
        lines += ["", f"## {group.value}", "", *_TABLE_HEAD]
        for name, field in JOB_FIELDS.items():
            if field.spec.group != group:
                continue
            lines.append(_row(name, field))
            if name == "until":
                lines += [_row(f"until.{part.name}", part) for part in UNTIL_FIELDS.values()]
    return "\n".join(lines) + "\n"


def _kinds_section() -> list[str]:
    lines = [
        "## Kinds of job",
        "",
        "A field in this table belongs only to the kinds that list it. Any other field applies to all kinds.",
        "",
        "| `kind` | Needs | May have |",
        "| --- | --- | --- |",
    ]
    for kind, traits in USER_KINDS.items():
        required, optional = list(traits.fields[:1]), list(traits.fields[1:])
        lines.append(f"| `{kind}` | {_as_code(required)} | {_as_code(optional)} |")
    return lines


def _row(name: str, field: JobField) -> str:
    meaning = f"{field.description} {field.spec.details}".strip()
    cells = [f"`{name}`", _flag(field), _default(field), _reach(field), meaning]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _flag(field: JobField) -> str:
    if field in fields_with_flags():
        return _as_code([spelling for flag in flags_of(field) for spelling in flag.split("/")])
    return _OTHER_FLAGS.get(field.name, "")


def _default(field: JobField) -> str:
    if field.spec.default_text or not field.default_text:
        return field.spec.default_text
    return f"`{field.default_text}`"


def _reach(field: JobField) -> str:
    reach = field.spec.reach
    if isinstance(reach, Sets) and not reach.in_tool:
        return "no"
    return _REACH_WORDS[type(reach)]


def _as_code(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
