"""Talks to exec.sh, which runs one command inside an existing container."""

import math
import secrets
import time
from contextlib import suppress
from threading import Event

from wakeline.common.errors import WakelineError
from worker.sandbox import causes
from worker.sandbox.command import (
    CANCEL_POLL,
    GRACE,
    LINGER,
    Command,
    CommandOutcome,
    ExecTarget,
    Sink,
    ended,
)
from worker.sandbox.container.attachment import Attachment
from worker.sandbox.container.reports import ReportFilter, new_report_prefix
from worker.sandbox.container.script import command_line, quote, shell_script
from worker.sandbox.existing.containers import ContainerDown
from worker.sandbox.existing.file_copier import FileCopier

SHELL = "/bin/sh"
_GREETING_SECONDS = 60
_STOP_SECONDS = 2 * GRACE + 15  # the signals, and time to look for the processes on a busy machine
_MAX_SLEEP = 2**31 - 1


class ExecSession:
    def __init__(self, attachment: Attachment, command: Command, target: ExecTarget) -> None:
        self._attachment = attachment
        self._command = command
        self._target = target
        self._prefix = new_report_prefix()
        self._stdout = ReportFilter(self._prefix)

    def run(self, sink: Sink, cancel: Event) -> CommandOutcome:
        """Raises only if the command has not started."""
        self._send_script()
        self._await_ready(cancel)
        FileCopier(self._attachment, self._stdout, self._target.container, cancel).copy(self._target.files)
        if cancel.is_set():
            return CommandOutcome("cancelled")
        line = command_line(self._command)
        if self._target.folder:
            line = f"cd {quote(self._target.folder)} 2>/dev/null || wl_fault folder; ".encode() + line
        self._attachment.send(line)
        return self._outcome(self._follow(sink, cancel))

    def _send_script(self) -> None:
        # The worker enforces the timeout. The script has a later timer of its own, in case the worker is frozen.
        seconds = math.ceil(min(self._command.timeout + GRACE, _MAX_SLEEP))
        mark = f"WAKELINE_EXEC={secrets.token_hex(12)}"
        variables = f"wl_prefix={quote(self._prefix.decode())} wl_seconds={seconds} wl_mark={mark}\n"
        self._attachment.send((variables + shell_script("existing/exec.sh")).encode())

    def _await_ready(self, cancel: Event) -> None:
        deadline = time.monotonic() + _GREETING_SECONDS
        said = b""  # if the engine cannot start the shell, it says why in the stream
        with suppress(EOFError):
            while not (self._stdout.reports or cancel.is_set() or time.monotonic() > deadline):
                for _, data in self._attachment.receive(CANCEL_POLL):
                    said += self._stdout.feed(data)
        if "ready" in self._stdout.reports or cancel.is_set():
            return
        if "unfit" in self._stdout.reports:
            raise _cannot_be_stopped(self._target, "lacks `env` or `sleep`")
        raise not_entered(self._target, said.decode(errors="replace").strip()[-300:])

    def _follow(self, sink: Sink, cancel: Event) -> CommandOutcome | None:
        """Passes output on until the command has ended. Returns why it was asked to stop, if it was."""
        deadline = time.monotonic() + self._command.timeout
        stop = None
        with suppress(EOFError):
            while "exit" not in self._stdout.reports:
                now = time.monotonic()
                if stop and now > deadline:
                    break
                if not stop and (cancel.is_set() or now >= deadline):
                    stop = CommandOutcome("timed_out" if now >= deadline else "cancelled")
                    deadline = now + _STOP_SECONDS
                    self._attachment.send(b"stop\n")
                self._pass_on_output(sink, CANCEL_POLL)
            # The last of stderr may come after the report. The stream ends unless a daemon holds it open.
            deadline = time.monotonic() + GRACE
            while self._pass_on_output(sink, LINGER) and time.monotonic() < deadline:
                pass
        rest = self._stdout.flush()
        if rest:
            sink("stdout", rest)
        return stop

    def _pass_on_output(self, sink: Sink, seconds: float) -> bool:
        """Returns whether any came within the time."""
        frames = self._attachment.receive(seconds)
        for stream, data in frames:
            output = self._stdout.feed(data) if stream == "stdout" else data
            if output:
                sink(stream, output)
        return bool(frames)

    def _outcome(self, stop: CommandOutcome | None) -> CommandOutcome:
        reports, name = self._stdout.reports, self._target.container
        if "fault" in reports:
            return CommandOutcome("failed", cause=str(self._fault(reports["fault"][0])))
        if "exit" not in reports and not stop:
            cause = f"The container {name} stopped under the command, or the engine did. See their logs."
            return CommandOutcome("failed", cause=cause, vanished=True)
        code, ending = reports.get("exit", ("", "survived"))
        # `stop` alone proves nothing: a worker that was frozen may ask to stop a command that ended long ago.
        if ending == "itself":
            return ended(int(code))
        cause = ""
        if ending == "survived":
            cause = f"some of its processes may still run in the container {name}; see `docker top`"
        return CommandOutcome(stop.status if stop else "timed_out", cause=cause or None)

    def _fault(self, name: str) -> WakelineError:
        where = f"in the container {self._target.container}"
        if name == "folder":
            return WakelineError(
                f"The folder {self._target.folder} cannot be entered {where}",
                "Check the job's `cwd` and `user`.",
            )
        return causes.reported_fault(name, self._command.argv[0], where)


def not_entered(target: ExecTarget, reason: str) -> WakelineError:
    """The error for a shell that did not start. `reason` is in the engine's words."""
    name = target.container
    if SHELL in reason:
        return _cannot_be_stopped(target, f"has no shell at {SHELL}")
    if "unable to find" in reason:
        return WakelineError(
            f"The container {name} has no user {target.user}",
            "Correct the job's `user`, or give it as a number.",
        )
    # Most likely it has stopped since it was looked up.
    cause = f"The container {name} could not be entered: {reason or 'its shell did not answer'}"
    return ContainerDown(name, cause, "See its log.", is_passing=True)


def _cannot_be_stopped(target: ExecTarget, lack: str) -> WakelineError:
    return WakelineError(
        f"The container {target.container} {lack}. The engine cannot kill a command in a running container, "
        "so nothing could stop this one at its timeout",
        "Remove `container`, and give the job the same `image`, with the container's `network` or volumes.",
    )
