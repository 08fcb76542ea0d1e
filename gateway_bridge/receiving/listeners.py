"""Keeps a listener for each bot that a profile of this machine is to hear."""

import logging
from contextlib import suppress

from gateway_bridge.catalog import RECEIVING_PLATFORMS, Catalog
from gateway_bridge.receiving.listener import Listener
from wakeline.common.errors import BadInput, StoreUnavailable
from wakeline.config.home import Home, Profile
from wakeline.operations.context import Context
from wakeline.runtime.service import ServiceRuntime

log = logging.getLogger(__name__)


class Listeners:
    def __init__(self, home: Home, catalog: Catalog, service_runtime: ServiceRuntime) -> None:
        self._home = home
        self._catalog = catalog
        self._service_runtime = service_runtime
        self._listeners: dict[tuple[str, str], Listener] = {}
        self._unset: dict[tuple[str, str], str] = {}

    @property
    def troubles(self) -> tuple[str, ...]:
        return tuple(filter(None, (listener.trouble for listener in self._listeners.copy().values())))

    def look(self) -> None:
        """Called every few seconds: it also renews the leases."""
        wanted = {
            (profile.name, name): profile for profile in self._home.profiles() for name in RECEIVING_PLATFORMS
        }
        for place in self._listeners.keys() - wanted.keys():
            self._drop(place)
        for place, profile in wanted.items():
            with suppress(BadInput):  # `status` tells of a broken .env
                self._keep(place, profile)

    def _keep(self, place: tuple[str, str], profile: Profile) -> None:
        name = place[1]
        own = {key: value for key, value in profile.credentials.items() if key.startswith(f"{name.upper()}_")}
        listener = self._listeners.get(place)
        if listener and listener.receiver.credentials != own:
            self._drop(place)
            listener = None
        if listener is None:
            if why := self._catalog.why_unheard(name, own):
                if own and self._unset.get(place) != why:
                    log.info("Profile %s does not hear %s: %s", profile.name, name, why)
                self._unset[place] = why
                return
            context = Context(profile, self._catalog, self._service_runtime.store)
            listener = self._listeners[place] = Listener(
                context, name, self._catalog.receiver(name, own), self._service_runtime
            )
        if self._service_runtime.store.chats.hold_bot(listener.bot, listener.holder):
            listener.start()
        else:
            listener.stop()

    def _drop(self, place: tuple[str, str]) -> None:
        listener = self._listeners.pop(place)
        listener.stop()
        with suppress(StoreUnavailable):
            self._service_runtime.store.chats.hold_bot(listener.bot, listener.holder, release=True)

    def close(self) -> None:
        for place in list(self._listeners):
            self._drop(place)
