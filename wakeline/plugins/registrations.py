"""The data types for what a plugin registers: its tools, hooks, commands and memory providers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from wakeline.llm.memory import MemoryProvider

Callback = Callable[..., Any]
HOOKS = ("pre_llm_call", "transform_llm_output", "post_llm_call", "pre_tool_call", "post_tool_call")


@dataclass(frozen=True)
class ToolRegistration:
    name: str
    toolset: str
    description: str
    schema: Mapping[str, Any]
    handler: Callback
    check: Callback | None
    requires_env: tuple[str, ...]
    override: bool


@dataclass(frozen=True)
class CliCommand:
    name: str
    help: str
    description: str
    setup: Callback | None
    handler: Callback | None


@dataclass(frozen=True)
class ChatCommand:
    name: str
    description: str
    args_hint: str
    handler: Callback


@dataclass
class Registrations:
    tools: list[ToolRegistration] = field(default_factory=list)
    hooks: list[tuple[str, Callback]] = field(default_factory=list)
    cli_commands: dict[str, CliCommand] = field(default_factory=dict)
    chat_commands: dict[str, ChatCommand] = field(default_factory=dict)
    memory_providers: dict[str, MemoryProvider] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    closed: bool = False  # register() has returned
