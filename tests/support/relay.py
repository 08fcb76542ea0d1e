import socket
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.engine import require_engine
from worker.sandbox.background import in_background
from worker.sandbox.engine import Engine


class Relay:
    """A way to the real engine that can be cut, while other tests go on using it."""

    def __init__(self, path: Path, engine: Path) -> None:
        self.address = f"unix://{path}"
        self.requests = 0
        self._path, self._engine = path, engine
        self._sockets: list[socket.socket] = []

    def open(self) -> None:
        server = socket.socket(socket.AF_UNIX)
        server.bind(str(self._path))
        server.listen()
        self._sockets.append(server)
        in_background(lambda: self._accept(server))

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        while self._sockets:
            with self._sockets.pop() as each, suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self, server: socket.socket) -> None:
        while True:
            near, far = server.accept()[0], socket.socket(socket.AF_UNIX)
            self._sockets += [near, far]
            far.connect(str(self._engine))
            in_background(lambda near=near, far=far: self._copy(near, far))
            in_background(lambda near=near, far=far: self._copy(far, near))

    def _copy(self, source: socket.socket, target: socket.socket) -> None:
        while data := source.recv(2**16):
            self.requests += data.count(b" HTTP/1.1\r\n")
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


@contextmanager
def engine_relay() -> Iterator[Relay]:
    """Not open yet."""
    require_engine()
    with closing(Engine()) as engine:
        if (real := engine.info().socket) is None:
            pytest.skip("the engine is not on a Unix socket")
    with tempfile.TemporaryDirectory() as folder, closing(Relay(Path(folder, "engine"), real)) as relay:
        yield relay
