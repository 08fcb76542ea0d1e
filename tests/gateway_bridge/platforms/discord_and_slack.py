"""What the tests of the two WebSocket receivers share: an inbox, a running receiver and a socket server."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from threading import Event, Thread

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.01)


class Killed(Exception):
    """Ends a receiver before the inbox has the message."""


class FakeInbox:
    def __init__(self):
        self.handed, self.typed, self.saved, self.connections = [], [], {}, 0
        self.available, self.waiting, self.dies_at = Event(), Event(), None
        self.available.set()

    @property
    def messages(self):
        first = {}
        for incoming in list(self.handed):
            # A repeat is the same, but for its quote, which the platform may have refused at first.
            earlier = first.setdefault((incoming.chat, incoming.id), incoming)
            assert replace(incoming, quote=earlier.quote) == earlier
        return list(first.values())

    @property
    def texts(self):
        return [incoming.text for incoming in self.messages]

    def wait_for(self, text):
        until(lambda: text in self.texts)

    def message(self, incoming):
        if not self.available.is_set():
            self.waiting.set()
            assert self.available.wait(20)
        if incoming.text == self.dies_at:
            self.dies_at = None
            raise Killed
        self.handed.append(incoming)

    def typing(self, chat, sender):
        self.typed.append((str(chat), sender))

    def cursors(self):
        return dict(self.saved)

    def save_cursor(self, name, value):
        self.saved[name] = value

    def connected(self):
        self.connections += 1


@contextmanager
def running(receiver, inbox):
    """Yields the future of `run`, once that has connected or ended."""
    stop, before = Event(), inbox.connections
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(receiver.run, inbox, stop)
        try:
            until(lambda: inbox.connections > before or future.done())
            yield future
        finally:
            stop.set()


def send(connection, frame):
    if connection:
        with suppress(ConnectionClosed):
            connection.send(json.dumps(frame))


class WithSocket:
    """Adds a WebSocket server to a stand-in, which writes `talk(connection)`."""

    def __enter__(self):
        self.connection = None
        self._sockets = serve(self._talk, "127.0.0.1", 0, close_timeout=1)
        self.socket_url = f"ws://127.0.0.1:{self._sockets.socket.getsockname()[1]}"
        Thread(target=self._sockets.serve_forever, daemon=True).start()
        return super().__enter__()

    def __exit__(self, *error):
        self._sockets.shutdown()
        super().__exit__(*error)

    def _talk(self, connection):
        try:
            self.talk(connection)
        except ConnectionClosed:
            pass
        except Exception as error:
            self._crashes.append(error)
