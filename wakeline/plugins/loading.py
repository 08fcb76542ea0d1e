"""Keeps each profile's plugins loaded, and loads one again when its files, settings or variables change."""

import time
from contextvars import Context
from pathlib import Path
from threading import Event, Lock, Thread

from wakeline.common.errors import suggestion
from wakeline.config.home import Profile, current_profile
from wakeline.plugins.plugin import Plugin, load_plugin
from wakeline.plugins.registry import Plugins
from wakeline.plugins.sources import PluginSource, all_sources, find_source

# After this, runs go on without the plugin until it is done.
LOAD_SECONDS = 20.0
# A package may have been installed, or a server have come back, with no change to the plugin's files.
RETRY_SECONDS = 60.0


class _Load:
    """It has a thread of its own, and no lock is held meanwhile, so a plugin that hangs blocks nothing."""

    def __init__(self, profile: Profile, source: PluginSource, inputs: object) -> None:
        self._inputs = inputs
        self._started = time.monotonic()
        self._done = Event()
        self._outcome: Plugin | str = (
            f"Plugin {source.name}: it has not loaded within {LOAD_SECONDS:g}s, and is left out until it has. "
            f"Move slow work out of the import and register() of {source.place}."
        )
        # An empty context, or the plugin would keep the variables of the run that came first.
        arguments = (self._load, profile, source)
        Thread(target=Context().run, args=arguments, name=f"Loading {source.name}", daemon=True).start()

    def _load(self, profile: Profile, source: PluginSource) -> None:
        current_profile.set(profile)
        try:
            self._outcome = load_plugin(profile, source)
        finally:
            self._done.set()

    def stands_for(self, inputs: object) -> bool:
        failed = self._done.is_set() and isinstance(self._outcome, str)
        return inputs == self._inputs and not (failed and time.monotonic() >= self._started + RETRY_SECONDS)

    def outcome(self) -> Plugin | str:
        self._done.wait(max(0, self._started + LOAD_SECONDS - time.monotonic()))
        return self._outcome


class _LoadedPlugins:
    """One profile's loads."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._loads: dict[str, _Load] = {}
        self._last: tuple[object, Plugins] | None = None

    def plugins(self, profile: Profile) -> Plugins:
        settings = profile.settings.plugins
        outcomes: dict[str, Plugin | str] = {}
        origins = []
        for name in settings.active:
            source = find_source(profile, name)
            if source is None:
                outcomes[name] = _not_found(profile, name)
            # It may be named twice: by its folder and by its manifest.
            elif source.place not in origins and not _disabled(source, settings.disabled):
                origins.append(source.place)
                inputs = (source.stamps(), settings.settings_of(name), profile.env)
                with self._lock:
                    load = self._loads.get(name)
                    if load is None or not load.stands_for(inputs):
                        load = self._loads[name] = _Load(profile, source, inputs)
                outcomes[name] = load.outcome()
        made_of = (list(outcomes.items()), settings.memory.provider)
        with self._lock:
            self._loads = {name: load for name, load in self._loads.items() if name in outcomes}
            if self._last is None or self._last[0] != made_of:
                self._last = (made_of, Plugins(profile, outcomes, settings.memory.provider))
            return self._last[1]


_shelves: dict[Path, _LoadedPlugins] = {}


def load_plugins(profile: Profile) -> Plugins:
    """The profile's enabled plugins as they are now. With no change, it costs one `stat` for each file."""
    return _shelves.setdefault(profile.root, _LoadedPlugins()).plugins(profile)


def _disabled(source: PluginSource, names: tuple[str, ...]) -> bool:
    return isinstance(source.origin, Path) and source.origin.name in names


def _not_found(profile: Profile, name: str) -> str:
    fix = suggestion(name, [source.name for source in all_sources(profile)])
    return f"Plugin {name}: it is enabled, but is neither in {profile.plugins} nor installed. " + (
        fix or f"Add it, or remove it from `plugins` in {profile.config_file}."
    )
