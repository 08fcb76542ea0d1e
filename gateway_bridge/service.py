"""A bridge process: one loop that decides, and a sender thread for each chat that has mail."""

import time
from threading import Event, Thread

from gateway_bridge.catalog import Catalog
from gateway_bridge.deciding.reader import Reader
from gateway_bridge.platform_kit.http import TIMEOUT_SECONDS
from gateway_bridge.receiving.listeners import Listeners
from gateway_bridge.sending.alarm import Alarm
from gateway_bridge.sending.auditing import SHORTEST_INTERVAL, Auditing
from gateway_bridge.sending.chat_sender import ChatSender
from wakeline.config.home import Home
from wakeline.operations.context import Context
from wakeline.runtime.service import ServiceRuntime
from wakeline.store.outbox import ChatLease

_MAX_CHAT_SENDERS = 256
# After a turn that found runs. Under load they are then decided in batches, and a turn costs as much as five runs.
_GATHER_SECONDS = 0.1
_RENEW_SECONDS = 2
_RECORDS_SECONDS = 60
_LATE_RECORDS_SECONDS = 2


class Bridge:
    def __init__(self, home: Home, stop: Event) -> None:
        self._home = home
        self._catalog = Catalog()
        self._alarm = Alarm(home)
        # Before the service runtime, which waits for Redis.
        Thread(target=self._alarm.watch, args=(stop,), name="Alarm", daemon=True).start()
        self._service_runtime = ServiceRuntime("bridge", home, stop)
        self._store = self._service_runtime.store
        self._reader = Reader(home, self._catalog, self._store)
        self._chat_senders: dict[ChatLease, Thread] = {}
        self._ended = Event()

    def run(self) -> None:
        service_runtime, wakeup = self._service_runtime, self._store.wakeup("bridge")
        service_runtime.every(_RENEW_SECONDS, "Renewing chat leases", self._renew, until=self._ended)
        service_runtime.every(_RECORDS_SECONDS, "Tending records", self._reader.tend_records)
        service_runtime.every(_LATE_RECORDS_SECONDS, "Writing late records", self._reader.catch_up_on_records)
        auditing = Auditing(self._home, self._catalog, self._store, service_runtime.id)
        service_runtime.every(SHORTEST_INTERVAL.total_seconds(), "Auditing", auditing.look)
        listeners = Listeners(self._home, self._catalog, service_runtime)
        hearing = service_runtime.every(_RENEW_SECONDS, "Hearing chats", listeners.look)
        while not service_runtime.stop.is_set():
            with service_runtime.log_errors("Deciding"):
                try:
                    found = self._reader.read()
                finally:
                    wait = self._dispatch()
                service_runtime.heartbeat(troubles=listeners.troubles)
                self._alarm.note_working()
                if found == "some":
                    time.sleep(min(wait, _GATHER_SECONDS))
                # Only an event that finds the stream empty rings.
                wakeup.wait(wait if found == "none" else 0)
        hearing.join(TIMEOUT_SECONDS)
        listeners.close()
        # A send under way may finish, so that it need not be repeated.
        deadline = time.monotonic() + TIMEOUT_SECONDS
        for thread in self._chat_senders.copy().values():
            thread.join(max(0, deadline - time.monotonic()))
        self._ended.set()
        service_runtime.close()

    def _dispatch(self) -> float:
        """Returns how long the loop may sleep."""
        room = _MAX_CHAT_SENDERS - len(self._chat_senders)
        leases, wait = self._store.outbox.take_chats(room)
        for lease in leases:
            thread = self._chat_senders[lease] = Thread(
                target=self._carry, args=(lease,), name="Courier", daemon=True
            )
            try:
                thread.start()
            except BaseException:
                # Nothing renews this lease or the later ones now, so they lapse and are taken again.
                del self._chat_senders[lease]
                raise
        return 1 if wait is None else min(1, max(wait, 0 if room else 0.1))

    def _carry(self, lease: ChatLease) -> None:
        try:
            with self._service_runtime.log_errors("Sending"):
                context = Context(self._home.profile(lease.profile), self._catalog, self._store)
                ChatSender(context, self._catalog, self._service_runtime, lease, self._ended).work()
        finally:
            del self._chat_senders[lease]

    def _renew(self) -> None:
        if leases := list(self._chat_senders.copy()):
            self._store.outbox.renew(leases)
