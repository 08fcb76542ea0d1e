"""The OpenAPI schema of a job in a request's body, made from the descriptions of the job's fields.

The schema only documents the body. `wakeline.model.entries` reads and checks it, as it does a job file.
"""

from typing import Annotated, Any

from fastapi import Body
from pydantic import TypeAdapter, WithJsonSchema

from wakeline.model.entries import STATE_FIELDS
from wakeline.model.field_specs import JobField
from wakeline.model.jobs import JOB_FIELDS, Job

_ENABLED = {"type": "boolean", "description": "With false, the job is paused."}
_EXAMPLE = {"name": "disk", "schedule": "every 1h", "command": "df -h"}


def _entry_schema() -> dict[str, Any]:
    stored = Job.model_json_schema()["properties"]
    properties = {"enabled": _or_null(_ENABLED)}
    for name, field in JOB_FIELDS.items():
        if name not in STATE_FIELDS:
            properties[name] = _or_null(_value_schema(field, stored[name])) | _documentation(field)
    return {"title": "JobEntry", "type": "object", "properties": properties}


def _value_schema(field: JobField, stored: dict[str, Any]) -> dict[str, Any]:
    """The schema of the stored value, which has the limits, unless users write the field in another form."""
    if field.name == "env":  # in an update, null removes a variable
        return TypeAdapter(dict[str, str | None]).json_schema()
    if field.spec.written_as or field.value_type in ("duration", "size"):
        return TypeAdapter(field.input_type).json_schema()
    return {word: value for word, value in stored.items() if word not in ("default", "title", "description")}


def _documentation(field: JobField) -> dict[str, Any]:
    keywords: dict[str, Any] = {"description": field.description}
    if field.default_text:
        keywords["description"] += f" Default: {field.default_text}."
    if field.spec.example:
        keywords["examples"] = [field.spec.example]
    return keywords


def _or_null(schema: dict[str, Any]) -> dict[str, Any]:
    """Any field may be null, which means its default."""
    return {"anyOf": [schema, {"type": "null"}]}


JobEntry = Annotated[dict[str, Any], WithJsonSchema(_entry_schema()), Body(examples=[_EXAMPLE])]
