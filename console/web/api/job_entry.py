"""A job as a request writes it. `entries` reads it, as it does a job file's; this describes it."""

from typing import Annotated, Any

from fastapi import Body
from pydantic import WithJsonSchema

from wakeline.model.entries import STATE_FIELDS
from wakeline.model.jobs import Job
from wakeline.model.kinds import USER_KINDS

_TEXT_OR_GROUP, _TEXT_OR_NUMBER = ["string", "object"], ["string", "number"]
# The fields that are written in other forms than they are stored in.
_WRITTEN: dict[str, dict[str, Any]] = {
    "kind": {"enum": list(USER_KINDS), "description": "Default: told from the other fields."},
    "schedule": {"type": _TEXT_OR_GROUP, "examples": ["every 2h", "0 9 * * 1-5", "in 30m", "event deploy"]},
    "until": {"type": _TEXT_OR_GROUP, "examples": ["in 30d", {"max_fires": 100}]},
    "origin": {"type": _TEXT_OR_GROUP, "examples": ["telegram:123"]},
    "budget": {"type": ["string", "integer", "object"], "examples": ["$0.50", {"daily_tokens": 100000}]},
    "timeout": {"type": _TEXT_OR_NUMBER, "examples": [300, "5m"]},
    "retry_delay": {"type": _TEXT_OR_NUMBER},
    "expect_every": {"type": _TEXT_OR_NUMBER, "examples": ["26h"]},
    "wait_for_outage": {"type": _TEXT_OR_NUMBER, "examples": ["1h", 0]},
    "memory": {"type": _TEXT_OR_NUMBER, "examples": ["512m"]},
    "env": {"type": "object", "additionalProperties": {"type": ["string", "null"]}},
    "enabled": {"type": "boolean", "description": "false: paused."},
}


def _schema() -> dict[str, Any]:
    stored = {
        name: {word: value for word, value in field.items() if word not in ("default", "title")}
        for name, field in Job.model_json_schema()["properties"].items()
        if name not in STATE_FIELDS
    }
    fields = {name: {"anyOf": [field, {"type": "null"}]} for name, field in (stored | _WRITTEN).items()}
    return {"title": "JobEntry", "type": "object", "properties": fields}


_EXAMPLE = {"name": "disk", "schedule": "every 1h", "command": "df -h"}
JobEntry = Annotated[dict[str, Any], WithJsonSchema(_schema()), Body(examples=[_EXAMPLE])]
