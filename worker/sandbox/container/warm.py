"""The worker's side of loop.sh: runs commands in a container that is already running."""

import math
import os
import re
import time
from dataclasses import replace
from pathlib import Path
from threading import Event

from wakeline.common.errors import WakelineError
from worker.sandbox import causes
from worker.sandbox.command import CANCEL_POLL, GRACE, Command, CommandOutcome, Sink, Stream, ended
from worker.sandbox.container.lifecycle import Container, ContainerLifecycle, NotStarted
from worker.sandbox.container.plan import ContainerPlan
from worker.sandbox.container.reports import ReportFilter, new_report_prefix
from worker.sandbox.container.script import command_line, loop_script
from worker.sandbox.container.spec import Program

_SHELL = "/bin/sh"
_LOOP = Path("/.wakeline-loop")
_OWN_PROCESSES = 4  # the loop, its two guards and a sleep
_GREETING_SECONDS = 30
_READY_SECONDS = 5  # covers the wipe after the run before
_STOP_SECONDS = GRACE + 2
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
        program = Program(argv, files={_LOOP: loop_script()}, reads_stdin=True, own_processes=_OWN_PROCESSES)
        try:
            self.container: Container = lifecycle.start(plan, program)
        except NotStarted as error:
            if _SHELL in error.reason:
                raise NoShell(error.reason) from None
            raise
        try:
            mount_points = self._greeting()
        except WakelineError:
            lifecycle.discard(self.container)
            raise
        self._lifecycle = lifecycle
        self._wipes = (
            not plan.enclosure.fresh
            and not plan.image.has_volumes
            and plan.layout.is_safe_to_wipe(mount_points)
        )
        self.reusable = False  # for another run
        self.quiet = True  # no process of a command is left

    def run(self, command: Command, sink: Sink, cancel: Event) -> CommandOutcome:
        self.reusable = False
        mark = new_report_prefix()
        # The container's own timer is the later one: it is for a worker that is frozen.
        seconds = math.ceil(min(command.timeout + GRACE, _MAX_SLEEP))
        self.container.attachment.send(b"%s %d %s\n" % (mark, seconds, b"again" if self._wipes else b"once"))
        self._await_ready(mark, cancel)
        self.quiet = False
        self.container.attachment.send(command_line(command))
        return self._follow(command, mark, sink, cancel)

    def _greeting(self) -> list[Path]:
        deadline = time.monotonic() + _GREETING_SECONDS
        heard: dict[Stream, bytes] = {"stdout": b"\n", "stderr": b""}
        try:
            while not heard["stdout"].endswith((b"\nready\n", b"\nunfit\n")):
                if time.monotonic() > deadline:
                    raise EOFError
                for stream, data in self.container.attachment.receive(1):
                    heard[stream] += data
        except EOFError:
            said = heard["stderr"].decode(errors="replace").strip()[-300:]
            raise NotStarted(f"its shell did not come up. {said}".strip()) from None
        *mounts, verdict = heard["stdout"].strip().split(b"\n")
        if verdict != b"ready":
            raise NoShell("the image lacks env, rm or sleep")
        return [_unescape(fields[4]) for line in mounts if len(fields := line.split(b" ")) > 4]

    def _await_ready(self, mark: bytes, cancel: Event) -> None:
        deadline = time.monotonic() + _READY_SECONDS
        stdout = ReportFilter(mark)
        try:
            while "ready" not in stdout.reports:
                if cancel.is_set() or time.monotonic() > deadline:
                    raise NotReady
                for stream, data in self.container.attachment.receive(CANCEL_POLL):
                    if stream == "stdout":
                        stdout.feed(data)
        except EOFError:
            raise NotReady from None

    def _follow(self, command: Command, mark: bytes, sink: Sink, cancel: Event) -> CommandOutcome:
        streams: dict[Stream, ReportFilter] = {"stdout": ReportFilter(mark), "stderr": ReportFilter(mark)}
        since, deadline = time.time(), time.monotonic() + command.timeout
        stop: CommandOutcome | None = None
        try:
            while not all("exit" in report_filter.reports for report_filter in streams.values()):
                now = time.monotonic()
                if stop and now > deadline:
                    return stop
                if not stop and (cancel.is_set() or now >= deadline):
                    stop = CommandOutcome("timed_out" if now >= deadline else "cancelled")
                    deadline = now + _STOP_SECONDS
                    self.container.attachment.send(b"stop\n")
                for stream, data in self.container.attachment.receive(CANCEL_POLL):
                    if output := streams[stream].feed(data):
                        sink(stream, output)
        except EOFError:
            for stream, report_filter in streams.items():
                if output := report_filter.flush():
                    sink(stream, output)
            if not stop and self._lifecycle.ran_out_of_memory(self.container, since):
                return ended(137, str(causes.out_of_memory(command.enclosure.memory)))
            return stop or CommandOutcome("failed", cause=VANISHED)
        self.quiet = True
        reports = streams["stdout"].reports
        code, oom_kills, refused_forks = map(int, reports["exit"])
        # The counters never go back, and a container that has hit a limit is in doubt anyway.
        self.reusable = self._wipes and not (stop or oom_kills or refused_forks)
        if "fault" in reports:
            return CommandOutcome("failed", cause=str(_fault(reports["fault"][0], command.argv[0])))
        cause = None
        if oom_kills:
            cause = str(causes.out_of_memory(command.enclosure.memory))
        elif refused_forks:
            cause = str(causes.process_limit(command.enclosure.processes))
        overdue = stop is not None or time.monotonic() >= deadline
        # A worker that wakes late can ask to stop a command that has long since ended by itself.
        if "stopping" in reports or (overdue and code == 137 and not oom_kills):
            self.reusable = False
            return replace(stop or CommandOutcome("timed_out"), cause=cause)
        return ended(code, cause)


def _fault(name: str, program: str) -> WakelineError:
    if name == "missing":
        return causes.no_program(program, _WHERE)
    return causes.not_executable(program) if name == "mode" else causes.no_interpreter(program, _WHERE)


def _unescape(mount_point: bytes) -> Path:
    return Path(os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), mount_point)))
