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

# How long runs wait for a plugin to load. After that they go on without it until it has loaded.
LOAD_SECONDS = 20.0
# A failed plugin is loaded again after this long even if its files are unchanged, since a missing package may have
# been installed, or a server may be back.
RETRY_SECONDS = 60.0


class _LoadAttempt:
    """One attempt to load a plugin. It has its own thread and holds no lock, so a plugin that hangs blocks nothing."""

    def __init__(self, profile: Profile, source: PluginSource, inputs: object) -> None:
        self._inputs = inputs
        self._started = time.monotonic()
        self._done = Event()
        self._outcome: Plugin | str = (
            f"Plugin {source.name}: it has not loaded within {LOAD_SECONDS:g}s, and is left out until it has. "
            f"Move slow work out of the import and register() of {source.place}."
        )
        # The thread gets an empty context. Otherwise the plugin would keep the context variables of the first run that
        # needed it.
        arguments = (self._load, profile, source)
        Thread(target=Context().run, args=arguments, name=f"Loading {source.name}", daemon=True).start()

    def _load(self, profile: Profile, source: PluginSource) -> None:
        current_profile.set(profile)
        try:
            self._outcome = load_plugin(profile, source)
        finally:
            self._done.set()

    def is_current(self, inputs: object) -> bool:
        """False if the plugin's files, settings or variables have changed, or if it failed and a retry is due."""
        failed = self._done.is_set() and isinstance(self._outcome, str)
        retry_is_due = failed and time.monotonic() >= self._started + RETRY_SECONDS
        return inputs == self._inputs and not retry_is_due

    def outcome(self) -> Plugin | str:
        """Waits for the plugin, and returns it or the reason why it is not loaded."""
        self._done.wait(max(0, self._started + LOAD_SECONDS - time.monotonic()))
        return self._outcome


class _LoadedPlugins:
    """The latest attempt to load each of one profile's plugins."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._loads: dict[str, _LoadAttempt] = {}
        self._last: tuple[object, Plugins] | None = None

    def plugins(self, profile: Profile) -> Plugins:
        settings = profile.settings.plugins
        outcomes: dict[str, Plugin | str] = {}
        origins = []
        for name in settings.active:
            source = find_source(profile, name)
            if source is None:
                outcomes[name] = _not_found(profile, name)
            # `enabled` may name one plugin twice: by its folder, and by the name in its manifest.
            elif source.place not in origins and not _disabled(source, settings.disabled):
                origins.append(source.place)
                inputs = (source.stamps(), settings.settings_of(name), profile.env)
                with self._lock:
                    load = self._loads.get(name)
                    if load is None or not load.is_current(inputs):
                        load = self._loads[name] = _LoadAttempt(profile, source, inputs)
                outcomes[name] = load.outcome()
        made_of = (list(outcomes.items()), settings.memory.provider)
        with self._lock:
            self._loads = {name: load for name, load in self._loads.items() if name in outcomes}
            if self._last is None or self._last[0] != made_of:
                self._last = (made_of, Plugins(profile, outcomes, settings.memory.provider))
            return self._last[1]


_by_profile_root: dict[Path, _LoadedPlugins] = {}


def load_plugins(profile: Profile) -> Plugins:
    """The profile's enabled plugins as they are now. With no change, it costs one `stat` for each file."""
    return _by_profile_root.setdefault(profile.root, _LoadedPlugins()).plugins(profile)


def _disabled(source: PluginSource, names: tuple[str, ...]) -> bool:
    return isinstance(source.origin, Path) and source.origin.name in names


def _not_found(profile: Profile, name: str) -> str:
    hint = suggestion(name, [source.name for source in all_sources(profile)])
    fix = hint or f"Add it, or remove it from `plugins` in {profile.config_file}."
    return f"Plugin {name}: it is enabled, but is neither in {profile.plugins} nor installed. {fix}"
