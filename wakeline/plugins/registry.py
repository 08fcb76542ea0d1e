"""Combines what a profile's plugins have registered, settles clashes of names, and calls their hooks."""

import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypeVar

from wakeline.common.errors import WakelineError, quoted, suggestion
from wakeline.config.home import Profile
from wakeline.config.plugin_settings import FILE_MEMORY
from wakeline.llm.memory import MemoryProvider
from wakeline.model.tools import BUILT_IN, Tool
from wakeline.plugins.adapters import PluginMemory, accepted, as_tool
from wakeline.plugins.host import Host
from wakeline.plugins.plugin import Plugin
from wakeline.plugins.registrations import Callback, Registrations, ToolRegistration

T = TypeVar("T")
Report = Callable[[str], None]


class Directive(NamedTuple):
    """What a `pre_tool_call` hook wants done about a call. `approve` means that the owner must approve it."""

    action: Literal["block", "approve"]
    message: str


class Plugins:
    """A profile's loaded plugins, in the order of `enabled`.

    It never changes. A reload makes a new one, so a run keeps the plugins that it began with.
    """

    def __init__(self, profile: Profile, outcomes: Mapping[str, Plugin | str], memory_provider: str) -> None:
        self.loaded = {name: plugin for name, plugin in outcomes.items() if isinstance(plugin, Plugin)}
        self.problems_of = {name: _load_problems(outcome) for name, outcome in outcomes.items()}
        tools = self._tools()
        self.tools: tuple[Tool, ...] = tuple(as_tool(plugin.host, tool) for plugin, tool in tools.values())
        self.tool_owners = {name: plugin for name, (plugin, _) in tools.items()}
        self.cli_commands = self._first_of_each_name("command", lambda registered: registered.cli_commands)
        self.chat_commands = self._first_of_each_name(
            "chat command", lambda registered: registered.chat_commands
        )
        self.memory_providers = self._first_of_each_name(
            "memory provider", lambda registered: registered.memory_providers
        )

        problems = [problem for own in self.problems_of.values() for problem in own]
        self._memory: MemoryProvider | None = None
        if memory_provider in self.memory_providers.keys() - {FILE_MEMORY}:
            plugin, provider = self.memory_providers[memory_provider]
            self._memory = PluginMemory(plugin.host, provider)
        elif memory_provider != FILE_MEMORY:
            fix = suggestion(memory_provider, [FILE_MEMORY, *self.memory_providers])
            problems.append(
                f"No loaded plugin has the memory provider {quoted(memory_provider)}, so memories/ is used. "
                + (fix or f"Enable its plugin in {profile.config_file}, or mend it if it has failed to load.")
            )
        self.problems: tuple[str, ...] = tuple(dict.fromkeys(problems))

    def memory(self, default: MemoryProvider) -> MemoryProvider:
        """The plugin's provider that the settings choose, or else the default."""
        return self._memory or default

    def pre_llm_call(self, report: Report, **kw: Any) -> list[str]:
        """The context that the plugins add to the prompt."""
        kw.setdefault("is_first_turn", not kw.get("conversation_history"))
        return list(self._call_hooks("pre_llm_call", report, kw))

    def transform_llm_output(self, report: Report, **kw: Any) -> str | None:
        """The reply to use instead, from the first plugin that has one."""
        return next(self._call_hooks("transform_llm_output", report, kw), None)

    def post_llm_call(self, report: Report, **kw: Any) -> None:
        list(self._call_hooks("post_llm_call", report, kw))

    def post_tool_call(self, report: Report, **kw: Any) -> None:
        list(self._call_hooks("post_tool_call", report, kw))

    def pre_tool_call(self, report: Report, **kw: Any) -> Directive | None:
        """The strictest directive of all guards. A guard that fails, or whose directive is unclear, blocks."""
        directives = []
        for host, callback in self._callbacks("pre_tool_call"):
            try:
                directives.append(_directive(host, _call(host, "pre_tool_call", callback, kw)))
            except WakelineError as error:
                problem = host.failure("pre_tool_call", error)
                report(f"{problem.removesuffix('.')}. The call was blocked.")
                return Directive("block", problem)
        given = [directive for directive in directives if directive]
        return min(given, key=lambda directive: directive.action != "block", default=None)

    def has_hook(self, hook: str) -> bool:
        return bool(self._callbacks(hook))

    def _callbacks(self, hook: str) -> list[tuple[Host, Callback]]:
        return [
            (plugin.host, callback)
            for plugin in self.loaded.values()
            for name, callback in plugin.registered.hooks
            if name == hook
        ]

    def _call_hooks(self, hook: str, report: Report, arguments: Mapping[str, object]) -> Iterator[str]:
        """Calls the callbacks of a hook one by one, and yields the texts that they return."""
        for host, callback in self._callbacks(hook):
            try:
                result = _call(host, hook, callback, arguments)
            except WakelineError as error:
                report(host.failure(hook, error))
                continue
            if hook == "pre_llm_call" and isinstance(result, Mapping) and "context" in result:
                result = result["context"]
            if isinstance(result, str):
                if result.strip():
                    yield result
            elif result and not hook.startswith("post_"):
                report(host.problem(f"{hook} returned a {type(result).__name__}, where text is expected."))

    def _tools(self) -> dict[str, tuple[Plugin, ToolRegistration]]:
        taken: dict[str, tuple[Plugin, ToolRegistration]] = {}
        for plugin in self.loaded.values():
            for tool in plugin.registered.tools:
                shadowed = _shadowed(plugin, tool, taken.get(tool.name))
                if shadowed and not tool.override:
                    fix = "Rename it, or register it with override=True."
                    self._note(plugin, f"tool {tool.name} is rejected: it would shadow {shadowed}. {fix}")
                else:
                    taken[tool.name] = (plugin, tool)
        return taken

    def _first_of_each_name(
        self, what: str, part: Callable[[Registrations], Mapping[str, T]]
    ) -> dict[str, tuple[Plugin, T]]:
        """Merges one kind of registration from all plugins. If two plugins use a name, the earlier one keeps it."""
        taken: dict[str, tuple[Plugin, T]] = {}
        for plugin in self.loaded.values():
            for name, item in part(plugin.registered).items():
                owner, _ = taken.setdefault(name, (plugin, item))
                if owner is not plugin:
                    self._note(plugin, f"{what} {name} is rejected: plugin {owner.host.source.name} has it.")
        return taken

    def _note(self, plugin: Plugin, problem: str) -> None:
        self.problems_of[plugin.host.source.name].append(plugin.host.problem(problem))


def _call(host: Host, hook: str, callback: Callback, arguments: Mapping[str, object]) -> Any:
    with host.guarded(hook):
        return host.call(hook, callback, **copy.deepcopy(accepted(callback, arguments)))


def _directive(host: Host, result: object) -> Directive | None:
    """Reads what a `pre_tool_call` hook has returned. A hook that only watches may return anything without `action`."""
    if not isinstance(result, Mapping) or result.get("action") in (None, "allow"):
        return None
    action, plugin = result["action"], host.source.name
    if action == "block":
        return Directive(action, str(result.get("message") or f"Plugin {plugin} has blocked this call."))
    if action == "approve":
        return Directive(action, str(result.get("message") or f"Plugin {plugin} wants your approval."))
    raise WakelineError(f"it returned the action {quoted(action)}", "Return `block` or `approve`.")


def _load_problems(outcome: Plugin | str) -> list[str]:
    if isinstance(outcome, str):
        return [outcome]
    return [outcome.host.problem(problem) for problem in outcome.registered.problems]


def _shadowed(
    plugin: Plugin, tool: ToolRegistration, earlier: tuple[Plugin, ToolRegistration] | None
) -> str | None:
    """Names the tool that this one would hide, if there is one."""
    if earlier:
        earlier_plugin, earlier_tool = earlier
        if earlier_plugin is not plugin or earlier_tool.toolset != tool.toolset:
            return f"the one in toolset {earlier_tool.toolset} of plugin {earlier_plugin.host.source.name}"
    for toolset, names in BUILT_IN.items():
        if tool.name in names:
            return f"the built-in one in toolset {toolset}"
    if tool.name.startswith("mcp_"):
        return "an MCP server's, whose names start with mcp_"
    return None
