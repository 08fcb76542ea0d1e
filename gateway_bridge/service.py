"""The bridge process: one loop decides on finished runs, and each chat with waiting messages gets a sender thread."""

import time
from threading import Event, Thread

from gateway_bridge.catalog import Catalog
from gateway_bridge.deciding.reader import EventReader
from gateway_bridge.platform_kit.http import TIMEOUT_SECONDS
from gateway_bridge.receiving.downloader import Downloader
from gateway_bridge.receiving.listeners import Listeners
from gateway_bridge.sending.alarm import RedisAlarm
from gateway_bridge.sending.auditing import SHORTEST_INTERVAL, Auditing
from gateway_bridge.sending.chat_sender import ChatSender
from wakeline.config.home import Home
from wakeline.operations.context import Context
from wakeline.runtime.service import ServiceRuntime
from wakeline.store.outbox import ChatLease

_MAX_CHAT_SENDERS = 256
# After a pass of the loop that found runs, the bridge pauses so that the next pass gets a batch of them. The
# fixed cost of a pass is as much as that of deciding five runs.
_GATHER_SECONDS = 0.1
_RENEW_SECONDS = 2
_RECORDS_SECONDS = 60
_LATE_RECORDS_SECONDS = 2


class Bridge:
    def __init__(self, home: Home, stop: Event) -> None:
        self._home = home
        self._catalog = Catalog()
        self._alarm = RedisAlarm(home)
        # The alarm reports that Redis is away, so it starts before the service runtime, which waits for Redis.
        Thread(target=self._alarm.watch, args=(stop,), name="Alarm", daemon=True).start()
        self._service_runtime = ServiceRuntime("bridge", home, stop)
        self._store = self._service_runtime.store
        self._reader = EventReader(home, self._catalog, self._store)
        self._chat_senders: dict[ChatLease, Thread] = {}
        self._ended = Event()

    def run(self) -> None:
        service_runtime = self._service_runtime
        wakeup = self._store.wakeup("bridge")
        service_runtime.every(_RENEW_SECONDS, "Renewing chat leases", self._renew, until=self._ended)
        service_runtime.every(_RECORDS_SECONDS, "Maintaining records", self._reader.maintain_records)
        service_runtime.every(_RECORDS_SECONDS, "Flushing records", self._reader.records.flush)
        service_runtime.every(
            _LATE_RECORDS_SECONDS, "Writing late records", self._reader.records.write_after_full_disk
        )
        service_runtime.every(_RENEW_SECONDS, "Looking up chats", self._reader.look_up_chats)
        auditing = Auditing(self._home, self._catalog, self._store, service_runtime.id)
        service_runtime.every(SHORTEST_INTERVAL.total_seconds(), "Auditing", auditing.audit_if_due)
        Downloader(self._home, self._catalog, service_runtime).start()
        listeners = Listeners(self._home, self._catalog, service_runtime)
        refresher = service_runtime.every(_RENEW_SECONDS, "Receiving from chats", listeners.refresh)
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
                # An event wakes the bridge only if the stream was empty. So wait only after finding it empty.
                wakeup.wait(wait if found == "none" else 0)
        refresher.join(TIMEOUT_SECONDS)
        listeners.close()
        # A send under way may finish, so that it need not be repeated.
        deadline = time.monotonic() + TIMEOUT_SECONDS
        for thread in self._chat_senders.copy().values():
            thread.join(max(0, deadline - time.monotonic()))
        self._ended.set()
        with service_runtime.log_errors("Flushing records"):
            self._reader.records.flush()
        service_runtime.close()

    def _dispatch(self) -> float:
        """Starts a sender thread for each chat that has a message due. Returns how many seconds the loop may sleep."""
        room = _MAX_CHAT_SENDERS - len(self._chat_senders)
        leases, wait = self._store.outbox.take_chats(room)
        for lease in leases:
            thread = Thread(target=self._send_to_chat, args=(lease,), name="ChatSender", daemon=True)
            self._chat_senders[lease] = thread
            try:
                thread.start()
            except BaseException:
                # Nothing renews this lease or the later ones now, so they lapse and are taken again.
                del self._chat_senders[lease]
                raise
        if wait is None:
            return 1
        if not room:  # chats may be due, but none can be taken until a thread ends
            wait = max(wait, 0.1)
        return min(1, max(wait, 0))

    def _send_to_chat(self, lease: ChatLease) -> None:
        try:
            with self._service_runtime.log_errors("Sending"):
                context = Context(self._home.profile(lease.profile), self._catalog, self._store)
                ChatSender(context, self._catalog, self._service_runtime, lease, self._ended).work()
        finally:
            del self._chat_senders[lease]

    def _renew(self) -> None:
        leases = list(self._chat_senders.copy())
        if leases:
            self._store.outbox.renew(leases)
