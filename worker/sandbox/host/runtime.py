"""Runs a command on the worker's own machine, with the worker's rights."""

import fcntl
import os
import selectors
import socket
import struct
import termios
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path
from threading import Event

from wakeline.containment import NATIVE_WORKER, contained
from wakeline.errors import WakelineError
from worker.sandbox import causes
from worker.sandbox.command import CANCEL_POLL, Command, Outcome, Sink, Stream
from worker.sandbox.host import wire
from worker.sandbox.host.keepers import Keepers
from worker.sandbox.host.trace import sweep_traces
from worker.sandbox.host.tree import kill_unkept

_STREAMS: tuple[Stream, ...] = ("stdout", "stderr")
_KEEPER_KILLED = (
    "The process that watched over the command was killed, so the command was stopped. "
    "Check that no job kills Python processes, and that the machine has memory to spare."
)


class HostRuntime:
    def __init__(self, worker: str, state_dir: Path) -> None:
        self._worker = worker
        self._state_dir = state_dir
        self._keepers = Keepers(self._folder(worker))

    def run(self, command: Command, sink: Sink, cancel: Event) -> Outcome:
        if contained():
            raise WakelineError(
                "This worker is in a container, so it cannot run a job on the host", NATIVE_WORKER
            )
        order = wire.Order(
            command.argv, str(command.cwd), dict(command.env), command.timeout, command.keep_children
        )
        with ExitStack() as hang_up, ExitStack() as stack:
            try:
                selector = stack.enter_context(
                    selectors.PollSelector()
                )  # unlike epoll, it takes no calls to set up
                readers, writers = zip(_pipe(stack), _pipe(stack), strict=True)
                keeper = hang_up.enter_context(self._keepers.take())
                ends = (*writers, *readers) if command.keep_children else writers
                wire.send(keeper, order, [end.fileno() for end in ends])
            except OSError as error:
                raise causes.system_refused(error) from None
            selector.register(keeper, selectors.EVENT_READ)
            for reader, stream in zip(readers, _STREAMS, strict=True):
                selector.register(reader, selectors.EVENT_READ, stream)
            finished = _follow(keeper, selector, writers, sink, cancel)
            for reader, stream in zip(readers, _STREAMS, strict=True):
                _drain(reader, stream, sink)
            if finished.reusable and not cancel.is_set():
                hang_up.pop_all()
                self._keepers.give_back(keeper)
            return finished.outcome

    def tidy(self) -> None:
        self._keepers.drop_idle()

    def sweep(self, worker: str) -> bool:
        return sweep_traces(self._folder(worker))

    def close(self) -> None:
        self._keepers.close()
        sweep_traces(self._folder(self._worker))

    def _folder(self, worker: str) -> Path:
        return self._state_dir / worker / "host"


def _pipe(stack: ExitStack) -> tuple[FileIO, FileIO]:
    reader, writer = os.pipe()
    return stack.enter_context(FileIO(reader, "r")), stack.enter_context(FileIO(writer, "w"))


def _follow(
    keeper: socket.socket,
    selector: selectors.BaseSelector,
    writers: tuple[FileIO, ...],
    sink: Sink,
    cancel: Event,
) -> wire.Finished:
    """Pass output on until the keeper reports the end. The pipes cannot tell: a daemon may hold them."""
    leader = None
    while True:
        if cancel.is_set():
            with suppress(OSError):
                keeper.shutdown(socket.SHUT_WR)
        for key, _ in selector.select(CANCEL_POLL):
            if key.fileobj is not keeper:
                if data := os.read(key.fd, 2**16):
                    sink(key.data, data)
                else:
                    selector.unregister(key.fileobj)
                continue
            message, _fds = wire.receive(keeper)
            if isinstance(message, wire.Finished):
                return message
            if not isinstance(message, wire.Started):
                if leader:
                    kill_unkept(leader)
                return wire.Finished(Outcome("failed", cause=_KEEPER_KILLED), reusable=False)
            leader = message.pid
            for writer in writers:  # only now: macOS can lose a descriptor that is closed on its way
                writer.close()


def _drain(reader: FileIO, stream: Stream, sink: Sink) -> None:
    """Pass on what is in the pipe now, and no more, for a daemon may never stop writing."""
    (waiting,) = struct.unpack("i", fcntl.ioctl(reader, termios.FIONREAD, bytes(4)))
    if waiting:
        sink(stream, os.read(reader.fileno(), waiting))
