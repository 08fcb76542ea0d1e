"""Starts a job that uses a model: checks its budget, runs its script, and hands it to the agent if there is work.

The agent is imported only at that last step, so a worker that never gets there does not load it.
"""

import time
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING

from wakeline.model.journal import Step
from wakeline.model.markers import is_gated
from wakeline.model.runs import Result, Run
from wakeline.operations.context import Context
from wakeline.runtime.service import ServiceRuntime
from worker.agent.journal import Journal
from worker.agent.meter import BudgetSpent, Meter
from worker.commands import run_command
from worker.leases import RunningAttempt
from worker.output import Output
from worker.run_environment import RunEnvironment

if TYPE_CHECKING:
    from worker.agent.runner import AgentRunner


def _run_script(environment: RunEnvironment, output: Output, journal: Journal) -> Result:
    """Runs the job's script, and stores its output as a step if the agent is to go on with it."""
    journal.begin()
    script = run_command(environment, output)
    if script.status == "succeeded" and _has_work(script.stdout):
        journal.add(Step(kind="script", text=script.stdout))
    return script


def _has_work(script_output: str) -> bool:
    return bool(script_output.strip()) and not is_gated(script_output)


def _ended_by_script(script: Result) -> Result | None:
    """The run's result, if its script has failed or has found nothing for the agent."""
    if script.status == "failed":
        reason = f"its script: {script.reason}"
    elif script.status != "succeeded":
        reason = f"its script {script.reason}"  # as in "its script timed out after 5m"
    elif not _has_work(script.stdout):
        reason = "its script found nothing to do"  # so there is nothing for `verify` to check either
    else:
        return None
    return script.model_copy(update={"output": "", "reason": reason})


class PromptRunner:
    def __init__(self, service_runtime: ServiceRuntime) -> None:
        self._service_runtime = service_runtime
        self._lock = Lock()
        self._agent: AgentRunner | None = None

    def run(
        self, run: Run, context: Context, environment: RunEnvironment, output: Output, attempt: RunningAttempt
    ) -> Result:
        cancel = attempt.cancel
        retry_until_available = partial(self._service_runtime.retry_until_available, give_up=cancel)
        journal = Journal(
            run, attempt.token, context.store.journals, environment.attachments, retry_until_available
        )
        meter = Meter(run, context.profile, self._service_runtime, cancel)
        started = time.monotonic()
        script_output = ""
        if journal.is_replaying:
            script_step = journal.take_if("script")
            if script_step:
                script_output = script_step.text
                output.repeat("stdout", script_output.encode())
        else:
            try:
                # The budget is checked first, because a script may remember what it has printed and never repeat it.
                meter.check()
            except BudgetSpent as spent:
                return spent.result()
            if run.job.script:
                script = _run_script(environment, output, journal)
                ending = _ended_by_script(script)
                if ending:
                    return ending
                script_output = script.stdout

        from worker.agent.agent_input import AgentInput

        left = run.job.timeout - run.time_used / 1000 - (time.monotonic() - started)
        agent_input = AgentInput(
            run, context, environment, meter, output, script_output, retry_until_available, journal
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
