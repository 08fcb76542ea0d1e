"""A supervisor: a small process that runs one host command at a time, and ends all of that command's processes.

Because it is a process of its own, it enforces the timeout while the worker is frozen, and stops the command when
the worker dies. It adopts the command's orphans, so it knows without a search whether any process is left.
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
from worker.sandbox.host.spawn import keep_descriptors_from_commands, spawn
from worker.sandbox.host.tree import ProcessTree, adopt_orphans

_MAX_WAIT = 3600  # select refuses very long timeouts
_KILLED = (
    "The command was killed by SIGKILL, which is what the system does when it runs out of memory. "
    "Check the system's log."
)
_SURVIVORS = "Some of the command's processes could not be stopped. Check if it starts them as another user."


class CommandSupervisor:
    def __init__(self, worker: socket.socket, folder: Path) -> None:
        keep_descriptors_from_commands()
        self._worker = worker
        self._pid_file = PidFile(folder)
        self._adopting = adopt_orphans()
        self._signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def serve(self) -> None:
        """Runs the worker's orders until the worker hangs up, or a command leaves processes behind."""
        while True:
            order, fds = wire.receive(self._worker)
            if not isinstance(order, wire.Order):
                break
            for descriptor in fds:
                os.set_inheritable(descriptor, False)
            finished = self._run(order, fds[0], fds[1])
            self._send(finished)
            if not finished.reusable:
                break
        self._pid_file.remove()
        read_ends = fds[2:]  # sent only with `keep_children`
        if read_ends:
            self._discard_output(read_ends)

    def _run(self, order: wire.Order, stdout: int, stderr: int) -> wire.Finished:
        try:
            leader = spawn(order, stdout, stderr)
        except WakelineError as error:
            return wire.Finished(CommandOutcome("failed", cause=str(error)), reusable=not order.keep_children)
        finally:
            os.close(stdout)
            os.close(stderr)
        self._pid_file.write(leader)
        self._send(wire.ProcessStarted(leader))
        tree = ProcessTree(leader, adopting=self._adopting)
        outcome = self._wait_for_end(tree, time.monotonic() + order.timeout)
        settled = tree.status is not None and (tree.ends_within(LINGER) or order.keep_children)
        if not settled and not tree.stop():
            return wire.Finished(
                CommandOutcome(outcome.status, outcome.exit_code, _SURVIVORS), reusable=False
            )
        self._pid_file.write(0)
        return wire.Finished(outcome, reusable=not order.keep_children)

    def _wait_for_end(self, tree: ProcessTree, deadline: float) -> CommandOutcome:
        worker = self._worker.fileno()
        while True:
            left = max(deadline - time.monotonic(), 0)
            ready, _, _ = select.select([self._signals, worker], [], [], min(left, _MAX_WAIT))
            if self._signals in ready:
                os.read(self._signals, 4096)
            tree.reap()
            if tree.status is not None:
                return _outcome_of(tree.status)
            if worker in ready:  # it hung up, to cancel or by dying
                return CommandOutcome("cancelled")
            if not left:
                return CommandOutcome("timed_out")

    def _send(self, message: wire.Message) -> None:
        with suppress(OSError):  # a dead worker is noticed at the next read
            wire.send(self._worker, message)

    def _discard_output(self, pipes: list[int]) -> None:
        """Empties the pipes for as long as a daemon holds them. Without a reader, its next write would kill it."""
        wire.receive(self._worker)  # waits for the worker to read the command's own output and hang up
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        os.close(2)  # the worker's stderr, whose reader would otherwise wait for us to end
        while pipes:
            for pipe in select.select(pipes, [], [])[0]:
                with suppress(BlockingIOError):
                    if not os.read(pipe, 2**16):
                        pipes.remove(pipe)


def _outcome_of(status: int) -> CommandOutcome:
    """`status` is an exit code, or minus the number of the signal that killed the command."""
    if status >= 0:
        return ended(status)
    signal_number = -status
    if signal_number == signal.SIGKILL:
        return ended(128 + signal_number, _KILLED)
    return ended(128 + signal_number)
