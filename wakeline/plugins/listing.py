"""Every plugin that a profile has or names, and how it fares."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from wakeline.common.errors import BadInput
from wakeline.config.home import Profile
from wakeline.plugins.loading import load_plugins
from wakeline.plugins.sources import PluginManifest, all_sources, find_source


@dataclass
class PluginListing:
    name: str
    status: Literal["loaded", "failed", "missing", "disabled"]
    version: str
    description: str
    source: str | None
    tools: list[str] = field(default_factory=list)
    hooks: list[str] = field(default_factory=list)
    cli_commands: list[str] = field(default_factory=list)
    chat_commands: list[str] = field(default_factory=list)
    memory_providers: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def list_plugins(profile: Profile, own_commands: Container[str]) -> list[PluginListing]:
    """The enabled ones first. `own_commands` are the names that a plugin's command cannot take."""
    plugins = load_plugins(profile)
    sources = {name: find_source(profile, name) for name in plugins.problems_of}
    places = {source.place for source in sources.values() if source}
    sources |= {source.name: source for source in all_sources(profile) if source.place not in places}
    found = []
    for name, source in sources.items():
        about = PluginManifest()
        with suppress(BadInput):
            about = source.manifest() if source else about
        listed = PluginListing(
            name, "disabled", about.version, about.description, source.place if source else None
        )
        found.append(listed)
        if name in plugins.problems_of:
            listed.status, listed.problems = "failed" if source else "missing", [*plugins.problems_of[name]]
        if plugin := plugins.loaded.get(name):
            listed.status = "loaded"
            listed.tools = [tool for tool, owner in plugins.tool_owners.items() if owner is plugin]
            listed.hooks = list(dict.fromkeys(hook for hook, _ in plugin.registered.hooks))
            commands, listed.chat_commands, listed.memory_providers = (
                [word for word, (owner, _) in table.items() if owner is plugin]
                for table in (plugins.cli_commands, plugins.chat_commands, plugins.memory_providers)
            )
            for command in commands:
                if command in own_commands:
                    listed.problems.append(
                        plugin.host.problem(f"command {command} is rejected: Wakeline has it.")
                    )
                else:
                    listed.cli_commands.append(command)
    return found
