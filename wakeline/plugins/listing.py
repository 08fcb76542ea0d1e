"""Lists every plugin that a profile has or enables, with its status, what it adds, and its problems."""

from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from wakeline.common.errors import BadInput
from wakeline.config.home import Profile
from wakeline.plugins.loading import load_plugins
from wakeline.plugins.plugin import Plugin
from wakeline.plugins.registry import Plugins
from wakeline.plugins.sources import PluginManifest, PluginSource, all_sources, find_source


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
    """Lists the plugins, enabled ones first. `own_commands` are the names that a plugin's command cannot take."""
    plugins = load_plugins(profile)
    sources = {name: find_source(profile, name) for name in plugins.problems_of}
    places = {source.place for source in sources.values() if source}
    sources |= {source.name: source for source in all_sources(profile) if source.place not in places}
    listings = []
    for name, source in sources.items():
        listing = _as_disabled(name, source)
        if name in plugins.problems_of:  # it has an entry for each enabled plugin
            listing.status = "failed" if source else "missing"
            listing.problems = list(plugins.problems_of[name])
        if name in plugins.loaded:
            listing.status = "loaded"
            _add_registrations(listing, plugins, own_commands)
        listings.append(listing)
    return listings


def _as_disabled(name: str, source: PluginSource | None) -> PluginListing:
    """What can be said of a plugin without loading it."""
    manifest, place = PluginManifest(), None
    if source:
        place = source.place
        with suppress(BadInput):
            manifest = source.manifest()
    return PluginListing(name, "disabled", manifest.version, manifest.description, place)


def _add_registrations(listing: PluginListing, plugins: Plugins, own_commands: Container[str]) -> None:
    plugin = plugins.loaded[listing.name]
    listing.tools = [tool for tool, owner in plugins.tool_owners.items() if owner is plugin]
    listing.hooks = list(dict.fromkeys(hook for hook, _ in plugin.registered.hooks))
    listing.chat_commands = _names_owned_by(plugin, plugins.chat_commands)
    listing.memory_providers = _names_owned_by(plugin, plugins.memory_providers)
    for command in _names_owned_by(plugin, plugins.cli_commands):
        if command in own_commands:
            listing.problems.append(plugin.host.problem(f"command {command} is rejected: Wakeline has it."))
        else:
            listing.cli_commands.append(command)


def _names_owned_by(plugin: Plugin, table: Mapping[str, tuple[Plugin, object]]) -> list[str]:
    return [name for name, (owner, _) in table.items() if owner is plugin]
