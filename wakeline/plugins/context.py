"""The `ctx` object that a plugin's `register` function is given.

Plugins depend on it, so you may add to it, but must never change what is there.
"""

import copy
import json
import logging
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from wakeline.common.errors import quoted, suggestion
from wakeline.config.home import Profile
from wakeline.llm.memory import MemoryProvider
from wakeline.model.slash_names import YIELDING_TO_PLUGINS, SlashCommand
from wakeline.plugins.registrations import (
    HOOKS,
    Callback,
    ChatCommand,
    CliCommand,
    Registrations,
    ToolRegistration,
)
from wakeline.plugins.sources import variable_names

log = logging.getLogger(__name__)
# What model providers take as a tool's name.
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,63}")


class PluginContext:
    """What a plugin uses to register its tools, hooks, commands and memory providers.

    A wrong argument raises. The whole plugin then fails to load, and the error names the plugin's line.
    """

    def __init__(self, name: str, profile: Profile, registrations: Registrations) -> None:
        self.plugin_name = name
        self.profile_name = profile.name
        self.settings: Mapping[str, Any] = copy.deepcopy(profile.settings.plugins.settings_of(name))
        self.env: Mapping[str, str] = MappingProxyType(dict(profile.credentials))
        # The data folder is inside plugins/, so no container sees it. It is outside the plugin's own folder, because
        # any change in there reloads the plugin.
        self._data_dir = profile.plugins / ".data" / name
        self._registrations = registrations

    @property
    def data_dir(self) -> Path:
        """A folder for this plugin in this profile, made on first use."""
        # Not `parents=True`, which would bring back the folder of a profile that has been deleted.
        for folder in (self._data_dir.parent.parent, self._data_dir.parent, self._data_dir):
            folder.mkdir(mode=0o700, exist_ok=True)
        return self._data_dir

    def register_tool(
        self,
        name: str,
        toolset: str,
        schema: Mapping[str, Any],
        handler: Callback,
        override: bool | Callback = False,
        *,
        description: str = "",
        check_fn: Callback | None = None,
        requires_env: object = None,
        **_: object,
    ) -> None:
        if callable(override):  # Hermes has check_fn in this place
            check_fn, override = override, False
        about, parameters = _read_schema(schema)
        self._open_registrations().tools.append(
            ToolRegistration(
                _checked_name(name),
                _checked_name(toolset),
                str(about or description or name),
                parameters,
                _checked_function(handler),
                check_fn,
                variable_names(requires_env),
                bool(override),
            )
        )

    def register_hook(self, name: str = "", callback: Callback | None = None, **more: Any) -> None:
        name = name or more.get("hook_name", "")  # Hermes's word for it
        if name in HOOKS:
            self._open_registrations().hooks.append((name, _checked_function(callback)))
        else:
            hint = suggestion(str(name), HOOKS, cutoff=0.85) or f"The hooks are {', '.join(HOOKS)}."
            self._note(f"Wakeline has no hook {quoted(name)}, so it is never called. {hint}")

    def register_cli_command(
        self,
        name: str,
        help: str = "",
        setup_fn: Callback | None = None,
        handler_fn: Callback | None = None,
        description: str = "",
        **_: object,
    ) -> None:
        _checked_function(handler_fn or setup_fn)
        self._open_registrations().cli_commands[name] = CliCommand(
            _checked_name(name), help, description, setup_fn, handler_fn
        )

    def register_command(
        self, name: str, handler: Callback, description: str = "", args_hint: str = "", **_: object
    ) -> None:
        name = _checked_name("-".join(name.lower().split()).removeprefix("/"))
        if name in tuple(SlashCommand) and name not in YIELDING_TO_PLUGINS:
            self._note(f"chat command {name} is rejected: Wakeline has it.")
        else:
            self._open_registrations().chat_commands[name] = ChatCommand(
                name, description, args_hint, _checked_function(handler)
            )

    def register_memory_provider(
        self, provider: MemoryProvider, name: str | None = None, **_: object
    ) -> None:
        """The provider is known by `name`, else by its own `name` attribute, else by the plugin's name."""
        if isinstance(provider, type):
            raise TypeError(f"give an instance of {provider.__name__}, not the class")
        for method in ("recall", "add", "replace", "remove"):
            if not callable(getattr(provider, method, None)):
                raise TypeError(f"a memory provider needs a method `{method}`")
        chosen_name = str(name or getattr(provider, "name", "") or self.plugin_name)
        self._open_registrations().memory_providers[chosen_name] = provider

    # A plugin that was written for another agent may use parts of `ctx` that Wakeline lacks. This is hidden from
    # type checkers, so that they still find misspelt names.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name.startswith("_"):
                raise AttributeError(name)
            return _MissingFeature(f"ctx.{name}", self._note)

    def _open_registrations(self) -> Registrations:
        if self._registrations.closed:
            raise RuntimeError("a plugin can register things only until its register() returns")
        return self._registrations

    def _note(self, problem: str) -> None:
        if self._registrations.closed:
            log.warning("Plugin %s: %s", self.plugin_name, problem)
        else:
            self._registrations.problems.append(problem)


class _MissingFeature:
    """Stands in for a part of `ctx` that Wakeline lacks. It is false, so that a plugin can test for it."""

    def __init__(self, name: str, note: Callable[[str], None]) -> None:
        self._name = name
        self._note = note

    def __bool__(self) -> bool:
        return False

    def __call__(self, *_: object, **__: object) -> None:
        self._note(f"Wakeline has no {self._name}(), so that call does nothing.")

    def __getattr__(self, name: str) -> "_MissingFeature":
        if name.startswith("_"):
            raise AttributeError(name)
        return _MissingFeature(f"{self._name}.{name}", self._note)


def _checked_name(value: object) -> str:
    if not isinstance(value, str) or not _NAME.fullmatch(value):
        raise ValueError(f"{quoted(value)} is not a name of 1 to 64 letters, digits, - and _")
    return value


def _checked_function(value: Callback | None) -> Callback:
    if not callable(value):
        raise TypeError(f"{quoted(value)} is not a function")
    return value


def _read_schema(schema: object) -> tuple[object, dict[str, Any]]:
    """The description and the arguments, from `{description, parameters}` or from a bare JSON Schema."""
    if not isinstance(schema, Mapping):
        raise TypeError("a tool's schema must be a dict")
    # A schema that is not valid JSON must fail here. Later it would fail every model request of the profile.
    fields = json.loads(json.dumps(dict(schema), allow_nan=False))
    if isinstance(fields.get("function"), dict):
        fields = fields["function"]
    about = fields.pop("description", "")
    parameters = fields.get("parameters") or fields.get("input_schema") or {}
    if not parameters and fields.keys() & {"type", "properties"}:
        parameters = fields
    if isinstance(parameters, dict):
        parameters = {"type": "object", "properties": {}, **parameters}
        if parameters["type"] == "object" and isinstance(parameters["properties"], dict):
            return about, parameters
    raise ValueError(
        'a tool\'s parameters must be a JSON Schema like {"type": "object", "properties": {...}}'
    )
