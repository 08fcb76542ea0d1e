"""Makes the JSON Schemas of job files and of config.yaml, for editors.

They describe what users write, such as `5m`, where the models describe what is stored, such as 300.
"""

from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from wakeline.common.fields import AsBytes, AsSeconds, Listed, NotBool, Split, Word
from wakeline.config.settings import NOT_SETTINGS, Settings
from wakeline.model.entries import STATE_FIELDS
from wakeline.model.jobs import JOB_FIELDS, Job

Schema = dict[str, Any]

_DIALECT = "http://json-schema.org/draft-07/schema#"  # the one that all editors know
_NULL = {"type": "null"}
# Where a limit follows a validator, pydantic writes it under its own name.
_KEYWORDS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}
_BESIDE_THE_FIELDS: dict[str, Schema] = {
    "enabled": {"type": "boolean", "description": "With false, the job is paused."},
    "paused_until": {"type": ["string", "null"], "description": "The time at which its pause ends."},
    "checked": {"type": "string", "description": "For a watcher, the schedule of its checks."},
}


class _AsWritten(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> Schema:
        return super().str_schema(schema) | {"type": ["string", "number"]}  # a number is read as its digits

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> Schema:
        """Adds the forms that a validator turns into the stored one."""
        stored, function = self.generate_inner(schema["schema"]), schema["function"]["function"]
        if function in (Word.func, NotBool.func):
            return stored
        if function in (AsSeconds.func, AsBytes.func):
            return {"type": ["string", "number"]}
        if function is Listed.func:
            return {"anyOf": [stored, stored["items"]]}
        if function is Split.func:
            return {"anyOf": [stored, {"type": "string"}]}
        if function.__qualname__ == "Fields._known_names":
            return stored
        # Any other validator reads short forms of its own, such as a name in place of a group of settings.
        return {"anyOf": [stored, {"type": ["string", "number", "boolean", "array", "null"]}]}

    def model_fields_schema(self, schema: core_schema.ModelFieldsSchema) -> Schema:
        group = super().model_fields_schema(schema)
        properties = {name: _or_null(field) for name, field in group["properties"].items()}
        return {"type": "object", "properties": properties, "additionalProperties": False}


def _or_null(schema: Schema) -> Schema:
    """Any field may be null, which means its default."""
    notes = {word: schema[word] for word in ("description", "examples") if word in schema}
    value = {word: item for word, item in schema.items() if word not in (*notes, "default")}
    return notes | {"anyOf": [value, _NULL]}


def _standard(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_standard(item) for item in schema]
    if isinstance(schema, dict):
        return {_KEYWORDS.get(word, word): _standard(item) for word, item in schema.items()}
    return schema


def _schema_of(annotation: Any) -> Schema:
    schema: Schema = _standard(TypeAdapter(annotation).json_schema(schema_generator=_AsWritten))
    return schema


def job_file_schema() -> Schema:
    stored = _schema_of(Job)
    properties: dict[str, Schema] = {name: {"description": "Passed over."} for name in sorted(STATE_FIELDS)}
    for name, field in JOB_FIELDS.items():
        forms = [stored["properties"][name]]
        if name in ("kind", "params"):
            forms = [_schema_of(field.spec.written_as), _NULL]
        elif name in (
            "schedule",
            "until",
            "origin",
            "repeat",
        ):  # `build_job` reads these before the model does
            forms = [{"type": ["string", "number", "object", "null"]}]
        description = field.description
        if field.default_text:
            description += f" Default: {field.default_text}."
        properties[name] = {"description": description, "anyOf": forms}
        if field.spec.example:
            properties[name]["examples"] = [field.spec.example]
    job = {
        "type": "object",
        "properties": properties | _BESIDE_THE_FIELDS,
        "required": ["schedule"],
        "additionalProperties": False,
    }
    one_job = {"$ref": "#/$defs/job"}
    return {
        "$schema": _DIALECT,
        "title": "A Wakeline job file",
        "if": {"type": "object", "required": ["schedule"]},
        "then": one_job,
        "else": {
            "type": ["object", "array"],
            "items": one_job,
            "properties": {"jobs": {"type": "array", "items": one_job}},
            "required": ["jobs"],
        },
        "$defs": stored["$defs"] | {"job": job},
    }


def settings_schema() -> Schema:
    schema = _schema_of(Settings)
    for name in NOT_SETTINGS:
        del schema["properties"][name]
    # A server is often copied from another program's settings, whose words Wakeline reads too.
    schema["$defs"]["McpServer"]["anyOf"][0]["additionalProperties"] = True
    # The file may be empty, or be shared with another agent, which has sections of its own.
    whole_file = {"type": ["object", "null"], "additionalProperties": True}
    return {"$schema": _DIALECT} | schema | {"title": "Wakeline's config.yaml"} | whole_file


SCHEMAS = {"jobs": job_file_schema, "settings": settings_schema}
