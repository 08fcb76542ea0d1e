"""A shell inside the job's sandbox."""

from pydantic import Field

from wakeline.access.programs import shell_argv
from wakeline.common.fields import Fields
from wakeline.model.tools import Tool, ToolFailed, typed_tool
from worker.agent.deadline import Deadline
from worker.output import Output
from worker.run_environment import RunEnvironment


class Terminal(Fields):
    """Run a bash command in the job's folder. Only files in that folder last from one call to the next."""

    command: str
    timeout: float = Field(120, gt=0, description="Seconds.")


def terminal_tools(environment: RunEnvironment, deadline: Deadline) -> list[Tool]:
    def terminal(given: Terminal) -> str:
        output, timeout = Output(environment.mask), min(given.timeout, deadline.left())
        outcome = environment.run(shell_argv(environment.job, given.command), timeout, output.write, "agent")
        deadline.left()
        stdout, stderr = output.end()
        ended = (
            f"timed out after {timeout:g} s"
            if outcome.status == "timed_out"
            else f"exit code {outcome.exit_code}"
        )
        parts = (
            stdout.rstrip(),
            stderr.strip() and f"stderr:\n{stderr.rstrip()}",
            f"[{outcome.cause or ended}]",
        )
        answer = "\n".join(part for part in parts if part)
        if outcome.status != "succeeded":
            raise ToolFailed(answer)
        return answer

    return [typed_tool("terminal", "terminal", Terminal, terminal, bounded=True)]
