"""Makes docs/reference/settings.md from the descriptions of the settings."""

from collections.abc import Iterator
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from wakeline.common.value_types import value_text, value_type_of
from wakeline.config.settings import NOT_SETTINGS, Settings

_INTRODUCTION = """\
# Settings

<!-- Made from the models in wakeline/config/ by `python -m console.reference`. Edit the descriptions there. -->

A profile's settings are in its `config.yaml`, and all of them are optional. A dot in a name below stands for a level
of the file, so this sets `timezone` and `worker.concurrency`:

```yaml
timezone: Europe/Berlin
worker:
  concurrency: 8
```

A duration is seconds, or text such as `90s` and `1h30m`. A size is text such as `512m`.

Edits apply without a restart, except those under `worker`. After a broken edit, running services keep the last good
version and `wakeline status` warns. `wakeline up` does not start with a broken file.

A misspelt setting is refused. A top-level section whose name is like none of these is passed over, and
`wakeline doctor` names it, so the file can be shared with another agent.
"""
_TABLE_HEAD = ["| Setting | Default | Meaning |", "| --- | --- | --- |"]


def page() -> str:
    general, sections = [], []
    for name, field in Settings.model_fields.items():
        if name in NOT_SETTINGS:
            continue
        rows = [_row(path, inner) for path, inner in settings_under(name, field)]
        if rows:
            sections += ["", f"## {name}", "", field.description or "", "", *_TABLE_HEAD, *rows]
        else:
            general.append(_row(name, field))
    return "\n".join([_INTRODUCTION, "## General", "", *_TABLE_HEAD, *general, *sections]) + "\n"


def settings_under(path: str, field: FieldInfo) -> Iterator[tuple[str, FieldInfo]]:
    """The dotted name and the field of each setting inside this one, at any depth."""
    # The description of a list says what its items are, so they get no rows.
    if value_type_of(field) == "list":
        return
    model = _model_in(field.annotation)
    if model is None:
        return
    if get_origin(field.annotation) is dict:
        path += ".NAME"
    for name, inner in model.model_fields.items():
        yield f"{path}.{name}", inner
        yield from settings_under(f"{path}.{name}", inner)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    """The model that a type holds, also inside `| None`, `dict` or `Annotated`."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    for argument in get_args(annotation):
        model = _model_in(argument)
        if model:
            return model
    return None


def _row(path: str, field: FieldInfo) -> str:
    return f"| `{path}` | {_default(field)} | {field.description} |"


def _default(field: FieldInfo) -> str:
    if field.is_required() or isinstance(field.default, BaseModel | dict):
        return ""
    text = value_text(field.default, value_type_of(field))
    if not text:
        return ""
    return f"`{text}`"
