"""Runs a command as a container's first process, for an image that has no shell."""

import time
from concurrent.futures import wait
from contextlib import ExitStack, suppress
from threading import Event

from wakeline.common.errors import WakelineError
from worker.sandbox import causes
from worker.sandbox.background import in_background
from worker.sandbox.command import CANCEL_POLL, KILLED_EXIT_CODE, Command, CommandOutcome, Sink, ended
from worker.sandbox.container import attachments_folder
from worker.sandbox.container.hints import with_hint
from worker.sandbox.container.lifecycle import Container, ContainerLifecycle, NotStarted
from worker.sandbox.container.plan import ContainerPlan
from worker.sandbox.container.spec import Program
from worker.sandbox.container.warm import VANISHED
from worker.sandbox.engine import Engine
from worker.sandbox.helper_process import start_module

_EXIT_SECONDS = 60  # from the end of the command's output to the engine's word of its exit code
_REMOVAL_SECONDS = 20  # an engine that hangs must not hold up the result for longer
NO_SHELL = "in the container, whose image has no shell"


def run_directly(
    engine: Engine,
    lifecycle: ContainerLifecycle,
    plan: ContainerPlan,
    command: Command,
    sink: Sink,
    cancel: Event,
) -> CommandOutcome:
    with ExitStack() as stack:

        def start_reaper(container: str) -> None:
            process, reaper = start_module(
                "worker.sandbox.container.container_reaper", container, str(command.timeout + 1)
            )
            for step in (reaper.close, process.wait, process.kill):
                stack.callback(step)

        try:
            program = Program(command.argv, command.env, attachments=command.attachments)
            container = lifecycle.start(plan, program, start_reaper)
        except NotStarted as error:
            raise _explain(error, command.argv[0]) from None
        stack.callback(lambda: wait([lifecycle.discard(container)], _REMOVAL_SECONDS))
        stack.callback(attachments_folder.move_out, container.attachments, command.attachments)
        return with_hint(_follow(engine, container, command, sink, cancel), container)


def _follow(
    engine: Engine, container: Container, command: Command, sink: Sink, cancel: Event
) -> CommandOutcome:
    deadline = time.monotonic() + command.timeout
    # Asked now, because an engine that is stopping takes no new request, but still answers the open ones.
    exit_code = in_background(lambda: _wait_for_exit(engine, container))
    with suppress(EOFError):
        while not cancel.is_set():
            if time.monotonic() >= deadline and _is_running(engine, container):
                return CommandOutcome("timed_out")
            for stream, data in container.attachment.receive(CANCEL_POLL):
                sink(stream, data)
        return CommandOutcome("cancelled")
    try:
        code = exit_code.result(_EXIT_SECONDS)
    except (WakelineError, TimeoutError):
        return CommandOutcome("failed", cause=VANISHED, vanished=True)
    out_of_memory = False
    if code != 0:
        with suppress(WakelineError), engine.api() as api:
            out_of_memory = api.inspect_container(container.name)["State"]["OOMKilled"]
    if out_of_memory:
        return ended(code, str(causes.out_of_memory(command.enclosure.memory)))
    if code == KILLED_EXIT_CODE and time.monotonic() >= deadline:  # the reaper has killed it
        return CommandOutcome("timed_out")
    return ended(code)


def _wait_for_exit(engine: Engine, container: Container) -> int:
    with engine.api() as api:
        return int(api.wait(container.name, timeout=None)["StatusCode"])


def _is_running(engine: Engine, container: Container) -> bool:
    """Whether the command still runs. A worker that was frozen past the deadline may find that it ended in time."""
    with suppress(WakelineError), engine.api() as api:
        return bool(api.inspect_container(container.name)["State"]["Running"])
    return True


def _explain(error: NotStarted, program: str) -> WakelineError:
    reason = error.reason.lower()
    if "exec" in reason and program.lower() in reason:
        if "permission denied" in reason or "is a directory" in reason:
            return causes.not_executable(program)
        if program == causes.BASH:
            return WakelineError(
                f"There is no such program {NO_SHELL}: '{program}'",
                "Give `command` as a list of words, which needs no `shell`.",
            )
        if "not found" in reason or "no such file" in reason:
            return causes.no_program(program, NO_SHELL)
    return error
