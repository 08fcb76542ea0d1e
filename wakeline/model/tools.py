"""The type that describes one of the agent's tools, whether it is built in or comes from a plugin or an MCP server."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from wakeline.common.fields import validated

M = TypeVar("M", bound=BaseModel)
Answer = str | Awaitable[str]
MAX_ANSWER = 30_000

# Toolset -> its tools. A plugin's tool takes one of these names only with `override=True`.
# `web_search` is left out on purpose. Release 0.1.0 did not have it, so a plugin's tool of that name wins.
BUILT_IN = {
    "terminal": ("terminal",),
    "file": ("read_file", "write_file"),
    "web": ("web_fetch",),
    "skills": ("skills_list", "skill_view"),
    "memory": ("memory",),
    "cronjob": ("cronjob",),
    "pulse": ("pulse", "respond"),
}
# The name and the toolset of every built-in tool, also of those that came later.
BUILT_IN_TOOLS = (
    *((name, toolset) for toolset, names in BUILT_IN.items() for name in names),
    ("web_search", "web"),
    ("attach", "file"),
)


class ToolFailed(Exception):
    """A tool ran, and its answer says that it did not work. The model is told that answer as it is."""


@dataclass(frozen=True)
class Tool:
    """A tool that the agent can call.

    `call` runs in a thread of its own. If it returns an awaitable, that runs on the worker's event loop.
    The runner holds the deadline, caps and masks the answer, and tells the model of any exception.
    A WakelineError is passed on in its own words.
    """

    name: str
    toolset: str
    description: str
    schema: Mapping[str, Any]  # JSON Schema of its arguments
    call: Callable[[dict[str, Any]], Answer]
    # True if the tool itself stops at the run's deadline or on a cancel. The run then waits for it to end.
    bounded: bool = False


def reports_failure(answer: str) -> bool:
    """Whether an answer is JSON such as {"error": "..."}, which is how Hermes's plugins report a failure."""
    try:
        parsed = json.loads(answer)
    except (ValueError, RecursionError):
        return False
    if not isinstance(parsed, dict):
        return False
    return bool(parsed.get("error")) or parsed.get("success") is False or parsed.get("ok") is False


def shortened(text: str, limit: int) -> str:
    """The start and the end of a text that is over the limit, with a note of what is cut between them."""
    if len(text) <= limit:
        return text
    start, end = text[: limit // 2], text[-limit // 2 :]
    return f"{start}\n[... {len(text) - limit:,} characters cut ...]\n{end}"


def typed_tool(
    name: str, toolset: str, arguments: type[M], call: Callable[[M], Answer], bounded: bool = False
) -> Tool:
    """A tool whose arguments are a model. The model's docstring is the tool's description."""
    schema = arguments.model_json_schema()
    description = schema.pop("description")
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    return Tool(name, toolset, description, schema, lambda given: call(validated(arguments, given)), bounded)
