"""Runs commands in a warm container, one that stays up between commands, by talking to the loop.sh inside it."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Event

from wakeline.common.errors import WakelineError
from worker.sandbox import causes
from worker.sandbox.command import (
    CANCEL_POLL,
    GRACE,
    KILLED_EXIT_CODE,
    Command,
    CommandOutcome,
    Sink,
    Stream,
    ended,
)
from worker.sandbox.container import attachments_folder
from worker.sandbox.container.lifecycle import Container, ContainerLifecycle, NotStarted
from worker.sandbox.container.plan import ContainerPlan
from worker.sandbox.container.reports import ReportFilter, new_report_prefix
from worker.sandbox.container.script import command_line, shell_script
from worker.sandbox.container.spec import Program

_SHELL = "/bin/sh"
_LOOP = Path("/.wakeline-loop")
_OWN_PROCESSES = 5  # the loop, its subshell, the guard, the timer and its sleep
_GREETING_SECONDS = 30
_READY_SECONDS = 5  # long enough for the container to wipe the previous run's scratch space
_STOP_SECONDS = GRACE + 2
_TIMER_SHARED_SECONDS = 1  # a command may get a timer of loop.sh that has run for this long
_MAX_SLEEP = 2**31 - 1
_WHERE = "in the container"
VANISHED = (
    "The container ended under the command: it was killed, or the engine stopped. "
    "Check that Docker is running, and see its log."
)


class NoShell(WakelineError):
    """The image cannot run the loop."""


class NotReady(Exception):
    """The container did not answer, and was never told the command."""


class WarmContainer:
    def __init__(self, lifecycle: ContainerLifecycle, plan: ContainerPlan) -> None:
        argv = [_SHELL, str(_LOOP), *map(str, plan.layout.scratch)]
        program = Program(
            argv,
            files={_LOOP: shell_script("container/loop.sh")},
            reads_stdin=True,
            own_processes=_OWN_PROCESSES,
        )
        try:
            self.container: Container = lifecycle.start(plan, program)
        except NotStarted as error:
            if _SHELL in error.reason:
                raise NoShell(error.reason) from None
            raise
        try:
            mount_points = self._read_greeting()
        except WakelineError:
            lifecycle.discard(self.container)
            raise
        self._lifecycle = lifecycle
        self._can_be_wiped = (
            not plan.enclosure.fresh
            and not plan.image.has_volumes
            and not plan.enclosure.volumes  # an idle container would keep them from being removed
            and plan.layout.is_safe_to_wipe(mount_points)
        )
        self.reusable = False  # for another run
        self.command_has_ended = True  # no process of a command is left

    def run(self, command: Command, sink: Sink, cancel: Event) -> CommandOutcome:
        try:
            attachments_folder.move_in(command.attachments, self.container.attachments)
            outcome = self._run_one(command, sink, cancel)
            if command.afterwards:
                self._follow_up(command, command.afterwards, outcome, cancel)
            return outcome
        finally:
            if not attachments_folder.move_out(self.container.attachments, command.attachments):
                self.reusable = False

    def _follow_up(
        self,
        command: Command,
        afterwards: Callable[[], tuple[str, ...]],
        outcome: CommandOutcome,
        cancel: Event,
    ) -> None:
        """Runs the command's `afterwards`. The scratch space is wiped only after that."""
        was_reusable, self.reusable = self.reusable, False
        if outcome.status != "succeeded":
            return
        follow_up = replace(command, argv=afterwards(), env={"PATH": os.defpath}, afterwards=None)
        with suppress(NotReady):  # the caller would take it to mean that the first command had not started
            self._run_one(follow_up, lambda *_: None, cancel)
        self.reusable = self.reusable and was_reusable

    def _run_one(self, command: Command, sink: Sink, cancel: Event) -> CommandOutcome:
        self.reusable = False
        prefix = new_report_prefix()
        # The worker enforces the timeout. The container has a later timer of its own, in case the worker is frozen.
        seconds = min(command.timeout + GRACE + _TIMER_SHARED_SECONDS, _MAX_SLEEP)
        reuse = b"again" if self._can_be_wiped else b"once"
        if command.afterwards:
            reuse = b"keep"
        self.container.attachment.send(prefix + b"\n")
        self._await_ready(prefix, cancel)
        self.command_has_ended = False
        self.container.attachment.send(b"%.10g %s\n%s" % (seconds, reuse, command_line(command)))
        return self._follow(command, prefix, sink, cancel)

    def _read_greeting(self) -> list[Path]:
        """Waits for loop.sh to start, and returns the container's mount points, which it prints first."""
        deadline = time.monotonic() + _GREETING_SECONDS
        received: dict[Stream, bytes] = {"stdout": b"\n", "stderr": b""}
        try:
            while not received["stdout"].endswith((b"\nready\n", b"\nunfit\n")):
                if time.monotonic() > deadline:
                    raise EOFError
                for stream, data in self.container.attachment.receive(1):
                    received[stream] += data
        except EOFError:
            said = received["stderr"].decode(errors="replace").strip()[-300:]
            raise NotStarted(f"its shell did not come up. {said}".strip()) from None
        *mounts, verdict = received["stdout"].strip().split(b"\n")
        if verdict != b"ready":
            raise NoShell("the image lacks env, rm or sleep")
        rows = [line.split(b" ") for line in mounts]
        return [_unescape(fields[4]) for fields in rows if len(fields) > 4]  # as in /proc/self/mountinfo

    def _await_ready(self, prefix: bytes, cancel: Event) -> None:
        deadline = time.monotonic() + _READY_SECONDS
        stdout = ReportFilter(prefix)
        try:
            while "ready" not in stdout.reports:
                if cancel.is_set() or time.monotonic() > deadline:
                    raise NotReady
                for stream, data in self.container.attachment.receive(CANCEL_POLL):
                    if stream == "stdout":
                        stdout.feed(data)
        except EOFError:
            raise NotReady from None

    def _follow(self, command: Command, prefix: bytes, sink: Sink, cancel: Event) -> CommandOutcome:
        """Passes output on until the loop reports the exit. At a timeout or a cancel, it asks the loop to stop."""
        stdout, stderr = ReportFilter(prefix), ReportFilter(prefix)
        filters: dict[Stream, ReportFilter] = {"stdout": stdout, "stderr": stderr}
        started_at = time.time()
        deadline = time.monotonic() + command.timeout
        stop: CommandOutcome | None = None  # set once we have asked the loop to stop the command
        try:
            while "exit" not in stdout.reports or "exit" not in stderr.reports:
                now = time.monotonic()
                if stop and now > deadline:
                    return stop
                if not stop and (cancel.is_set() or now >= deadline):
                    stop = CommandOutcome("timed_out" if now >= deadline else "cancelled")
                    deadline = now + _STOP_SECONDS
                    self.container.attachment.send(b"stop\n")
                self._pass_on_output(filters, sink)
        except EOFError:
            _flush(filters, sink)
            return stop or self._outcome_of_vanishing(command, started_at)
        self.command_has_ended = True
        return self._reported_outcome(command, stdout.reports, stop, deadline)

    def _pass_on_output(self, filters: dict[Stream, ReportFilter], sink: Sink) -> None:
        for stream, data in self.container.attachment.receive(CANCEL_POLL):
            output = filters[stream].feed(data)
            if output:
                sink(stream, output)

    def _outcome_of_vanishing(self, command: Command, started_at: float) -> CommandOutcome:
        if self._lifecycle.ran_out_of_memory(self.container, started_at):
            return ended(KILLED_EXIT_CODE, str(causes.out_of_memory(command.enclosure.memory)))
        return CommandOutcome("failed", cause=VANISHED, vanished=True)

    def _reported_outcome(
        self, command: Command, reports: dict[str, list[str]], stop: CommandOutcome | None, deadline: float
    ) -> CommandOutcome:
        """Reads the outcome from the loop's reports, and decides whether the container is `reusable`."""
        code, oom_kills, refused_forks = map(int, reports["exit"])
        # These two counters are never reset. If this command hit a limit, the next one would seem to hit it too.
        self.reusable = self._can_be_wiped and not (stop or oom_kills or refused_forks)
        if "fault" in reports:
            fault = causes.reported_fault(reports["fault"][0], command.argv[0], _WHERE)
            return CommandOutcome("failed", cause=str(fault))
        cause = None
        if oom_kills:
            cause = str(causes.out_of_memory(command.enclosure.memory))
        elif refused_forks:
            cause = str(causes.process_limit(command.enclosure.processes))
        overdue = stop is not None or time.monotonic() >= deadline
        killed_by_timer = overdue and code == KILLED_EXIT_CODE and not oom_kills
        # `stop` alone proves nothing: a worker that was frozen may ask to stop a command that ended long ago.
        if "stopping" in reports or killed_by_timer:
            self.reusable = False
            return replace(stop or CommandOutcome("timed_out"), cause=cause)
        return ended(code, cause)


def _flush(filters: dict[Stream, ReportFilter], sink: Sink) -> None:
    for stream, report_filter in filters.items():
        output = report_filter.flush()
        if output:
            sink(stream, output)


def _unescape(mount_point: bytes) -> Path:
    """/proc/self/mountinfo writes a space, and a few other bytes, as a backslash and three octal digits."""
    return Path(os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), mount_point)))
