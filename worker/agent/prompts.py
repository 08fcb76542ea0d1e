"""Starts a job that uses a model: checks its budget, runs its script, and hands it to the agent if there is work.

The agent is imported only at that last step, so a worker that never gets there does not load it.
"""

import time
from functools import partial
from threading import Event, Lock
from typing import TYPE_CHECKING

from wakeline.model.markers import is_gated
from wakeline.model.runs import Result, Run
from wakeline.operations.context import Context
from wakeline.runtime.service import ServiceRuntime
from worker.agent.meter import BudgetSpent, Meter
from worker.commands import run_command
from worker.output import Output
from worker.run_environment import RunEnvironment

if TYPE_CHECKING:
    from worker.agent.runner import AgentRunner


def _run_script(run: Run, environment: RunEnvironment, output: Output) -> Result:
    if not run.job.script:
        return Result(status="succeeded")
    if run.script_output is None:
        return run_command(environment, output)
    # The script has run already, before this run had to wait for the model to come back.
    output.write("stdout", run.script_output.encode())
    return Result(status="succeeded", stdout=run.script_output)


class PromptRunner:
    def __init__(self, service_runtime: ServiceRuntime) -> None:
        self._service_runtime = service_runtime
        self._lock = Lock()
        self._agent: AgentRunner | None = None

    def run(
        self, run: Run, context: Context, environment: RunEnvironment, output: Output, cancel: Event
    ) -> Result:
        meter = Meter(run, context.profile, self._service_runtime, cancel)
        started = time.monotonic()
        try:
            # The budget is checked first, because a script may remember what it has printed and never repeat it.
            meter.check()
        except BudgetSpent as spent:
            return spent.result()
        script = _run_script(run, environment, output)
        if script.status != "succeeded":
            reason = f"its script {script.reason}"  # as in "its script timed out after 5m"
            if script.status == "failed":
                reason = f"its script: {script.reason}"
            return script.model_copy(update={"output": "", "reason": reason})
        if run.job.script and (not script.stdout.strip() or is_gated(script.stdout)):
            # No work was done, so there is nothing for `verify` to check.
            return script.model_copy(update={"output": "", "reason": "its script found nothing to do"})

        from worker.agent.agent_input import AgentInput

        left = run.job.timeout - (time.monotonic() - started)
        retry_until_available = partial(self._service_runtime.retry_until_available, give_up=cancel)
        agent_input = AgentInput(
            run, context, environment, meter, output, script.stdout, retry_until_available
        )
        result = self._agent_runner().run(agent_input, left, cancel)
        stdout, stderr = output.end()
        return result.model_copy(update={"stdout": stdout, "stderr": stderr})

    def _agent_runner(self) -> "AgentRunner":
        with self._lock:
            if self._agent is None:
                from worker.agent.runner import AgentRunner

                self._agent = AgentRunner()
            return self._agent

    def close(self) -> None:
        if self._agent is not None:
            self._agent.close()
