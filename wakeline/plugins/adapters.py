"""Wraps a plugin's tools and memory providers in the interfaces that the agent uses."""

import asyncio
import inspect
import json
from collections.abc import Awaitable, Mapping
from typing import Any

from wakeline.llm.memory import MemoryProvider, MemoryTarget
from wakeline.model.tools import Answer, Tool
from wakeline.plugins.host import Host
from wakeline.plugins.registrations import Callback, ToolRegistration

# Hermes passes these too, so a function that was written for it may require them.
_HERMES_IDS = ("task_id", "turn_id", "sender_id", "session_id")


def accepted(function: Callback, offered: Mapping[str, object]) -> dict[str, object]:
    """Keeps only the keyword arguments that the function takes, so that Wakeline can add more and break no plugin."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return dict(offered)
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    takes_all = any(p.kind == p.VAR_KEYWORD for p in parameters)
    names = {p.name for p in named}
    required_ids = {p.name: "" for p in named if p.name in _HERMES_IDS and p.default is p.empty}
    taken = {name: value for name, value in offered.items() if takes_all or name in names}
    return {**required_ids, **taken}


def as_tool(host: Host, tool: ToolRegistration) -> Tool:
    what = f"tool {tool.name}"

    async def awaited(work: Awaitable[object]) -> str:
        result = await asyncio.wrap_future(host.start(what, work))
        with host.guarded(what):
            return _text(result)

    def call(arguments: dict[str, Any]) -> Answer:
        with host.guarded(what):
            result = tool.handler(arguments, **accepted(tool.handler, {}))
            if inspect.isawaitable(result):
                return awaited(result)
            return _text(result)

    return Tool(tool.name, tool.toolset, tool.description, tool.schema, call)


class PluginMemory:
    """Wraps a plugin's memory provider, so that its results are text and its errors name the plugin."""

    def __init__(self, host: Host, provider: MemoryProvider) -> None:
        self._host = host
        self._provider = provider

    def recall(self, prompt: str) -> str:
        return self._call("recall", prompt)

    def add(self, target: MemoryTarget, content: str) -> str:
        return self._call("add", target, content)

    def replace(self, target: MemoryTarget, old_text: str, content: str) -> str:
        return self._call("replace", target, old_text, content)

    def remove(self, target: MemoryTarget, old_text: str) -> str:
        return self._call("remove", target, old_text)

    def _call(self, method: str, *args: str) -> str:
        what = f"its memory provider's {method}"
        with self._host.guarded(what):
            return _text(self._host.call(what, getattr(self._provider, method), *args))


def _text(result: object) -> str:
    if result is None:
        return ""
    if isinstance(result, str):
        return result
    return json.dumps(result, ensure_ascii=False, default=str)
