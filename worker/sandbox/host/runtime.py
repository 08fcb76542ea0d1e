"""Runs a command on the worker's own machine, with the worker's rights."""

import fcntl
import os
import select
import socket
import struct
import termios
from contextlib import closing, suppress
from pathlib import Path
from threading import Event

from wakeline.common.containment import NATIVE_WORKER, contained
from wakeline.common.errors import WakelineError
from worker.sandbox import causes
from worker.sandbox.command import CANCEL_POLL, Command, CommandOutcome, Sink, Stream
from worker.sandbox.host import wire
from worker.sandbox.host.pid_file import sweep_pid_files
from worker.sandbox.host.supervisor_pool import SupervisorPool
from worker.sandbox.host.tree import kill_unsupervised

_STREAMS: tuple[Stream, ...] = ("stdout", "stderr")
_SUPERVISOR_KILLED = (
    "The process that watched over the command was killed, so the command was stopped. "
    "Check that no job kills Python processes, and that the machine has memory to spare."
)


class HostRuntime:
    def __init__(self, worker: str, state_dir: Path) -> None:
        self._worker = worker
        self._state_dir = state_dir
        self._supervisors = SupervisorPool(self._folder(worker))

    def run(self, command: Command, sink: Sink, cancel: Event) -> CommandOutcome:
        if contained():
            raise WakelineError(
                "This worker is in a container, so it cannot run a job on the host", NATIVE_WORKER
            )
        order = wire.Order(
            command.argv, str(command.cwd), dict(command.env), command.timeout, command.keep_children
        )
        with closing(_Pipes()) as pipes:
            try:
                fds = pipes.open(share_readers=command.keep_children)
                supervisor = self._supervisors.send(order, fds)
            except OSError as error:
                raise causes.system_refused(error) from None
            reusable = False
            try:
                finished = _follow(supervisor, pipes, sink, cancel)
                reusable = finished.reusable and not cancel.is_set()
                return finished.outcome
            finally:
                if reusable:
                    self._supervisors.give_back(supervisor)
                else:
                    supervisor.close()

    def tidy(self) -> None:
        self._supervisors.drop_idle()

    def sweep(self, worker: str) -> bool:
        return sweep_pid_files(self._folder(worker))

    def close(self) -> None:
        self._supervisors.close()
        sweep_pid_files(self._folder(self._worker))

    def _folder(self, worker: str) -> Path:
        return self._state_dir / worker / "host"


class _Pipes:
    """The pipes for one command's stdout and stderr."""

    def __init__(self) -> None:
        self.readers: dict[int, Stream] = {}
        self._writers: list[int] = []

    def open(self, *, share_readers: bool) -> list[int]:
        """Returns the ends that the supervisor gets."""
        for stream in _STREAMS:
            reader, writer = os.pipe()
            self.readers[reader] = stream
            self._writers.append(writer)
        if not share_readers:
            return list(self._writers)
        # The supervisor gets the read ends too, to empty them for a daemon. After a cancel it starts to read while
        # we still do, so a read of ours must not block.
        for reader in self.readers:
            os.set_blocking(reader, False)
        return [*self._writers, *self.readers]

    def close_writers(self) -> None:
        while self._writers:
            os.close(self._writers.pop())

    def close(self) -> None:
        self.close_writers()
        for reader in self.readers:
            os.close(reader)


def _follow(supervisor: socket.socket, pipes: _Pipes, sink: Sink, cancel: Event) -> wire.Finished:
    """Passes output on until the supervisor reports the end. The pipes may stay open: a daemon can hold them."""
    streams = pipes.readers
    poll = select.poll()  # unlike epoll, it takes no system calls to set up
    for source in (supervisor.fileno(), *streams):
        poll.register(source, select.POLLIN)
    leader = None  # the pid of the command's first process
    finished = None
    while finished is None:
        if cancel.is_set():
            with suppress(OSError):
                supervisor.shutdown(socket.SHUT_WR)  # which tells it to stop the command
        polled = poll.poll(CANCEL_POLL * 1000)
        if leader and not polled:
            # Not before the command has started: macOS can lose a descriptor that is closed on its way. And not at
            # once, since each pipe of a short command would then wake this thread, only to say that it has ended.
            pipes.close_writers()
        for ready, _ in polled:
            if ready in streams:
                if not _pass_on(ready, streams[ready], sink):
                    poll.unregister(ready)
                continue
            message, _ = wire.receive(supervisor)
            if isinstance(message, wire.ProcessStarted):
                leader = message.pid
            elif isinstance(message, wire.Finished):
                finished = message
            else:
                finished = _after_supervisor_died(leader)
    _pass_on_rest(poll.poll(0), streams, sink)
    return finished


def _after_supervisor_died(leader: int | None) -> wire.Finished:
    if leader:
        kill_unsupervised(leader)
    return wire.Finished(CommandOutcome("failed", cause=_SUPERVISOR_KILLED), reusable=False)


def _pass_on(pipe: int, stream: Stream, sink: Sink) -> bool:
    """Passes one read on to the sink. False once the pipe has ended."""
    with suppress(BlockingIOError):
        data = os.read(pipe, 2**16)
        if not data:
            return False
        sink(stream, data)
    return True


def _pass_on_rest(polled: list[tuple[int, int]], streams: dict[int, Stream], sink: Sink) -> None:
    """Passes on what is in the pipes now, and no more, because a daemon may never stop writing."""
    for pipe, events in polled:
        if pipe in streams and events & select.POLLIN:
            (waiting,) = struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))
            with suppress(BlockingIOError):
                sink(streams[pipe], os.read(pipe, waiting))
