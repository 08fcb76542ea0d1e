"""Finds the platforms by their file names, and imports one only when it is asked for."""

import pkgutil
from collections.abc import Mapping, Sequence
from functools import lru_cache
from importlib import import_module

from gateway_bridge import platforms
from gateway_bridge.platform import Platform
from gateway_bridge.receiver import BaseReceiver
from wakeline.common.errors import NotSetUp
from wakeline.model.targets import Target

_NAMES = tuple(module.name for module in pkgutil.iter_modules(platforms.__path__))
# A platform that only sends is one file. One that also receives is a folder, with sender.py and receiver.py.
HEARD = tuple(module.name for module in pkgutil.iter_modules(platforms.__path__) if module.ispkg)


def adapter_class(name: str) -> type[Platform]:
    module = f"{name}.sender" if name in HEARD else name
    found: type[Platform] = import_module(f"{platforms.__name__}.{module}").Adapter
    return found


def _receiver_class(name: str) -> type[BaseReceiver]:
    found: type[BaseReceiver] = import_module(f"{platforms.__name__}.{name}.receiver").Receiver
    return found


@lru_cache(maxsize=64)
def _adapter(name: str, credentials: frozenset[tuple[str, str]]) -> Platform:
    """Kept while its credentials stand, since an adapter may hold an access token."""
    return adapter_class(name)(dict(credentials))


class Catalog:
    def names(self) -> Sequence[str]:
        return _NAMES

    def adapter(self, name: str, credentials: Mapping[str, str]) -> Platform:
        missing = {
            variable: hint
            for variable, hint in adapter_class(name).needs.items()
            if variable not in credentials
        }
        if missing:
            wanted = " and ".join(f"{variable} ({hint})" for variable, hint in missing.items())
            raise NotSetUp(f"{name} is not set up", f"Set {wanted}.")
        return _adapter(name, frozenset(credentials.items()))

    def heard(self) -> Sequence[str]:
        return HEARD

    def receiver(self, name: str, credentials: Mapping[str, str]) -> BaseReceiver:
        return _receiver_class(name)(credentials)

    def why_unheard(self, platform: str, credentials: Mapping[str, str]) -> str | None:
        """With no allow-list nobody could use the bot, and polling it would only take another program's messages."""
        if platform not in HEARD:
            return f"Only {', '.join(HEARD)} can be heard."
        switch, users = (f"{platform.upper()}_{word}" for word in ("RECEIVE", "ALLOWED_USERS"))
        if credentials.get(switch, "true").lower() not in ("true", "yes", "on", "1"):
            return f"Set {switch}=true."
        if switch not in credentials and users not in credentials:
            return f"Put your id in {users}; with {switch}=true the log tells the id of whoever writes."
        needs = {**adapter_class(platform).needs, **_receiver_class(platform).needs}
        missing = [f"{variable} ({hint})" for variable, hint in needs.items() if variable not in credentials]
        return f"Set {' and '.join(missing)}." if missing else None

    def target(self, platform: str, address: str, credentials: Mapping[str, str]) -> Target:
        return self.adapter(platform, credentials).target(address)
