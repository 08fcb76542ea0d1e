"""Starts and stops a `Listener` for each profile and platform that is set up to receive."""

import logging
from contextlib import suppress
from functools import partial

from gateway_bridge.bot_profiles import bot_of
from gateway_bridge.catalog import RECEIVING_PLATFORMS, Catalog
from gateway_bridge.receiving.listener import Listener
from gateway_bridge.receiving.shared_bot import BotProfile, SharingListener
from wakeline.common.errors import BadInput, StoreUnavailable
from wakeline.config.home import Home, Profile
from wakeline.model.messages import digest
from wakeline.operations.context import Context
from wakeline.runtime.service import ServiceRuntime

log = logging.getLogger(__name__)


class Listeners:
    def __init__(self, home: Home, catalog: Catalog, service_runtime: ServiceRuntime) -> None:
        self._home = home
        self._catalog = catalog
        self._service_runtime = service_runtime
        # Both have a profile's name and a platform's name as their key.
        self._listeners: dict[tuple[str, str], Listener] = {}
        self._logged_reasons: dict[tuple[str, str], str] = {}  # why there is no listener

    @property
    def troubles(self) -> tuple[str, ...]:
        return tuple(filter(None, (listener.trouble for listener in self._listeners.copy().values())))

    def refresh(self) -> None:
        """Makes the listeners match the settings, and renews the bots' leases. Call it every few seconds."""
        wanted = {
            (profile.name, name): profile for profile in self._home.profiles() for name in RECEIVING_PLATFORMS
        }
        for key in self._listeners.keys() - wanted.keys():
            self._drop(key)
        for key, profile in wanted.items():
            with suppress(BadInput):  # `status` tells of a broken .env
                self._refresh_one(key, profile)
        # A listener may hand a message to another profile's, so none starts before all are there.
        for listener in self._listeners.values():
            if self._service_runtime.store.chats.hold_bot(listener.bot, listener.holder):
                listener.start()
            else:
                listener.stop()

    def _refresh_one(self, key: tuple[str, str], profile: Profile) -> None:
        _, name = key
        prefix = f"{name.upper()}_"
        credentials = {
            variable: value for variable, value in profile.credentials.items() if variable.startswith(prefix)
        }
        listener = self._listeners.get(key)
        if listener and listener.receiver.credentials != credentials:
            self._drop(key)
            listener = None
        if listener is None:
            why = self._catalog.why_not_receiving(name, credentials)
            if why:
                if credentials and self._logged_reasons.get(key) != why:
                    log.info("Profile %s does not receive from %s: %s", profile.name, name, why)
                self._logged_reasons[key] = why
                return
            context = Context(profile, self._catalog, self._service_runtime.store)
            receiver = self._catalog.receiver(name, credentials)
            sharing = partial(self._profiles_with_bot, name)
            listener = SharingListener(context, name, receiver, self._service_runtime, sharing)
            self._listeners[key] = listener

    def _profiles_with_bot(self, name: str, bot: str) -> list[BotProfile]:
        """The profiles that have this bot, whether or not they receive. The default profile comes first."""
        found = []
        for profile in self._home.profiles():
            if digest(name, bot_of(profile, name)) == bot:
                context = Context(profile, self._catalog, self._service_runtime.store)
                why_not = self._catalog.why_not_receiving(name, profile.credentials)
                found.append(BotProfile(context, self._listeners.get((profile.name, name)), why_not))
        return found

    def _drop(self, key: tuple[str, str]) -> None:
        listener = self._listeners.pop(key)
        listener.stop()
        with suppress(StoreUnavailable):
            self._service_runtime.store.chats.hold_bot(listener.bot, listener.holder, release=True)

    def close(self) -> None:
        for key in list(self._listeners):
            self._drop(key)
