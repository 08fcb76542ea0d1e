"""The parts of the bridge that the console may import."""

from importlib import import_module
from threading import Event
from typing import TYPE_CHECKING

from gateway_bridge.catalog import Catalog, adapter_class
from gateway_bridge.platform import OutgoingFile
from wakeline.config.home import Home

if TYPE_CHECKING:
    from gateway_bridge.sending.alarm import RedisAlarm
    from gateway_bridge.sending.direct import ask, send_now

__all__ = ["Catalog", "OutgoingFile", "RedisAlarm", "adapter_class", "ask", "run_bridge", "send_now"]

# Most commands import this module only to check targets, so the code that sends is loaded when it is asked for.
_IN_SENDING = {"RedisAlarm": "alarm", "ask": "direct", "send_now": "direct"}


def __getattr__(name: str) -> object:
    if name not in _IN_SENDING:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"gateway_bridge.sending.{_IN_SENDING[name]}"), name)


def run_bridge(home: Home, stop: Event) -> None:
    from gateway_bridge.service import Bridge

    Bridge(home, stop).run()
