"""Finds the platforms by their file names in `platforms/`, and imports one only when it is asked for."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from importlib import import_module
from typing import TypeVar

from gateway_bridge import platforms
from gateway_bridge.platform import Platform
from gateway_bridge.receiver import BaseReceiver
from wakeline.common.errors import NotSetUp
from wakeline.model.targets import Target

_NAMES = tuple(module.name for module in pkgutil.iter_modules(platforms.__path__))
# A platform that only sends is one file. One that also receives is a folder, with sender.py and receiver.py.
RECEIVING_PLATFORMS = tuple(
    module.name for module in pkgutil.iter_modules(platforms.__path__) if module.ispkg
)


T = TypeVar("T")


def _subclass_in(module_name: str, base: type[T]) -> type[T]:
    """Imports one module of `platforms/`, and returns the one subclass of `base` that it defines."""
    module = import_module(f"{platforms.__name__}.{module_name}")
    found = [
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, base) and value.__module__ == module.__name__
    ]
    if len(found) != 1:
        raise TypeError(f"{module.__name__} must define exactly one subclass of {base.__name__}")
    return found[0]


@cache
def adapter_class(name: str) -> type[Platform]:
    """The class that sends to a platform, such as `TelegramSender` for "telegram"."""
    module_name = f"{name}.sender" if name in RECEIVING_PLATFORMS else name
    return _subclass_in(module_name, Platform)  # type: ignore[type-abstract]


@cache
def _receiver_class(name: str) -> type[BaseReceiver]:
    return _subclass_in(f"{name}.receiver", BaseReceiver)  # type: ignore[type-abstract]


def chat_lookup(name: str) -> Callable[[Platform, str], str]:
    """The function in a receiving platform's names.py. It gives the spelling that its receiver has for a chat."""
    lookup: Callable[[Platform, str], str] = import_module(f"{platforms.__name__}.{name}.names").heard_as
    return lookup


@lru_cache(maxsize=64)
def _adapter(name: str, credentials: frozenset[tuple[str, str]]) -> Platform:
    """One instance is kept for each set of credentials, since it may hold an access token."""
    return adapter_class(name)(dict(credentials))


def _missing(needs: Mapping[str, str], credentials: Mapping[str, str]) -> str | None:
    """A sentence that asks for the needed variables that are not set. None if all are set."""
    missing = [f"{variable} ({hint})" for variable, hint in needs.items() if variable not in credentials]
    if not missing:
        return None
    return f"Set {' and '.join(missing)}."


class Catalog:
    """The platforms that Wakeline knows, by name."""

    def names(self) -> Sequence[str]:
        return _NAMES

    def adapter(self, name: str, credentials: Mapping[str, str]) -> Platform:
        """The object that sends to a platform. Raises NotSetUp if a variable that it needs is not set."""
        fix = _missing(adapter_class(name).needs, credentials)
        if fix:
            raise NotSetUp(f"{name} is not set up", fix)
        return _adapter(name, frozenset(credentials.items()))

    def receiving_names(self) -> Sequence[str]:
        """The names of the platforms from which Wakeline can receive messages."""
        return RECEIVING_PLATFORMS

    def receiver(self, name: str, credentials: Mapping[str, str]) -> BaseReceiver:
        return _receiver_class(name)(credentials)

    def why_not_receiving(self, platform: str, credentials: Mapping[str, str]) -> str | None:
        """What the user must do before Wakeline receives from a platform. None if it receives already."""
        if platform not in RECEIVING_PLATFORMS:
            return f"Wakeline can receive messages only from {', '.join(RECEIVING_PLATFORMS)}."
        switch = f"{platform.upper()}_RECEIVE"
        users = f"{platform.upper()}_ALLOWED_USERS"
        if credentials.get(switch, "true").lower() not in ("true", "yes", "on", "1"):
            return f"Set {switch}=true."
        # With no allow-list nobody could use the bot, and polling it would only take another program's messages.
        if switch not in credentials and users not in credentials:
            return f"Put your id in {users}; with {switch}=true the log tells the id of whoever writes."
        return _missing({**adapter_class(platform).needs, **_receiver_class(platform).needs}, credentials)

    def command_prefix(self, platform: str) -> str:
        return adapter_class(platform).command_prefix

    def target(self, platform: str, address: str, credentials: Mapping[str, str]) -> Target:
        return self.adapter(platform, credentials).target(address)
