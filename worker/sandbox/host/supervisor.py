"""A supervisor: a small process that runs one host command at a time and answers for its whole tree.

Being a process of its own, it holds the timeout while the worker is frozen and stops the command when the
worker dies. Being the parent of every orphan, it knows without a search whether a command left anything.
"""

import os
import select
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

from wakeline.common.errors import WakelineError
from worker.sandbox.command import LINGER, CommandOutcome, ended
from worker.sandbox.host import wire
from worker.sandbox.host.pid_file import PidFile
from worker.sandbox.host.spawn import spawn
from worker.sandbox.host.tree import ProcessTree, adopt_orphans

_MAX_WAIT = 3600  # select refuses very long timeouts
_KILLED = (
    "The command was killed by SIGKILL, which is what the system does when it runs out of memory. "
    "Check the system's log."
)
_SURVIVORS = "Some of the command's processes could not be stopped. Check if it starts them as another user."


class CommandSupervisor:
    def __init__(self, worker: socket.socket, folder: Path) -> None:
        self._worker = worker
        self._pid_file = PidFile(folder)
        self._adopting = adopt_orphans()
        self._signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def serve(self) -> None:
        while True:
            order, fds = wire.receive(self._worker)
            if not isinstance(order, wire.Order):
                break
            finished = self._run(order, fds[0], fds[1])
            self._tell(finished)
            if not finished.reusable:
                break
        self._pid_file.remove()
        if fds[2:]:
            self._discard_output(fds[2:])

    def _run(self, order: wire.Order, stdout: int, stderr: int) -> wire.Finished:
        try:
            leader = spawn(order, stdout, stderr)
        except WakelineError as error:
            return wire.Finished(CommandOutcome("failed", cause=str(error)), reusable=not order.keep_children)
        finally:
            os.close(stdout)
            os.close(stderr)
        self._pid_file.note(leader)
        self._tell(wire.ProcessStarted(leader))
        tree = ProcessTree(leader, adopting=self._adopting)
        outcome = self._watch(tree, time.monotonic() + order.timeout)
        settled = tree.status is not None and (tree.ends_within(LINGER) or order.keep_children)
        if not settled and not tree.stop():
            return wire.Finished(
                CommandOutcome(outcome.status, outcome.exit_code, _SURVIVORS), reusable=False
            )
        self._pid_file.note(0)
        return wire.Finished(outcome, reusable=not order.keep_children)

    def _watch(self, tree: ProcessTree, deadline: float) -> CommandOutcome:
        worker = self._worker.fileno()
        while True:
            left = max(deadline - time.monotonic(), 0)
            ready, _, _ = select.select([self._signals, worker], [], [], min(left, _MAX_WAIT))
            if self._signals in ready:
                os.read(self._signals, 4096)
            tree.reap()
            if tree.status is not None:
                code = tree.status if tree.status >= 0 else 128 - tree.status
                return ended(code, _KILLED if tree.status == -signal.SIGKILL else None)
            if worker in ready:  # it hung up, to cancel or by dying
                return CommandOutcome("cancelled")
            if not left:
                return CommandOutcome("timed_out")

    def _tell(self, message: wire.Message) -> None:
        with suppress(OSError):  # a dead worker is noticed at the next read
            wire.send(self._worker, message)

    def _discard_output(self, pipes: list[int]) -> None:
        """Read for as long as a daemon keeps its output open, or its next write would kill it."""
        wire.receive(self._worker)  # it hangs up once it has read the command's own output
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        os.close(2)  # whoever reads the worker's log waits for its last writer
        while pipes:
            for pipe in select.select(pipes, [], [])[0]:
                with suppress(BlockingIOError):
                    if not os.read(pipe, 2**16):
                        pipes.remove(pipe)
