"""The `terminal` toolset: lets the agent run shell commands in the job's sandbox."""

from pydantic import Field

from wakeline.access.programs import shell_argv
from wakeline.common.fields import Fields
from wakeline.model.tools import Tool, ToolFailed, typed_tool
from worker.agent.deadline import Deadline
from worker.output import Output
from worker.run_environment import RunEnvironment
from worker.sandbox.command import CommandOutcome


class Terminal(Fields):
    """Run a bash command in the job's folder. Only files in that folder last from one call to the next."""

    command: str
    timeout: float = Field(120, gt=0, description="Seconds.")


def terminal_tools(environment: RunEnvironment, deadline: Deadline) -> list[Tool]:
    def terminal(given: Terminal) -> str:
        output = Output(environment.mask)
        timeout = min(given.timeout, deadline.left())
        outcome = environment.run(shell_argv(environment.job, given.command), timeout, output.write, "agent")
        deadline.left()  # raises if the run is over
        stdout, stderr = output.end()
        parts = []
        if stdout.strip():
            parts.append(stdout.rstrip())
        if stderr.strip():
            parts.append(f"stderr:\n{stderr.rstrip()}")
        parts.append(f"[{_how_it_ended(outcome, timeout)}]")
        answer = "\n".join(parts)
        if outcome.status != "succeeded":
            raise ToolFailed(answer)
        return answer

    return [typed_tool("terminal", "terminal", Terminal, terminal, bounded=True)]


def _how_it_ended(outcome: CommandOutcome, timeout: float) -> str:
    if outcome.cause:
        return outcome.cause
    if outcome.status == "timed_out":
        return f"timed out after {timeout:g} s"
    return f"exit code {outcome.exit_code}"
