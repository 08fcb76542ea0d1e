"""The parts of the bridge that the console may import."""

from threading import Event

from gateway_bridge.catalog import Catalog, adapter_class
from gateway_bridge.platform import OutgoingFile
from gateway_bridge.sending.alarm import RedisAlarm
from gateway_bridge.sending.direct import ask, send_now
from wakeline.config.home import Home

__all__ = ["Catalog", "OutgoingFile", "RedisAlarm", "adapter_class", "ask", "run_bridge", "send_now"]


def run_bridge(home: Home, stop: Event) -> None:
    # Imported late, because every command imports this module in order to check targets.
    from gateway_bridge.service import Bridge

    Bridge(home, stop).run()
