"""Runs a job's `verify` command after its action. If the command fails, so does the run."""

import time

from wakeline.access.programs import shell_argv
from wakeline.model.runs import Result
from worker.commands import reason_for
from worker.output import Output
from worker.run_environment import RunEnvironment
from worker.sandbox.command import Stream

_MAX_HEADING = 200


class Verifier:
    """Runs one run's `verify`. Create it before the action starts, because the two share the job's timeout."""

    def __init__(self, environment: RunEnvironment, output: Output) -> None:
        self._environment = environment
        self._output = output
        self._deadline = time.monotonic() + environment.job.timeout

    def checked(self, result: Result) -> Result:
        """Returns the action's result, changed into a failure if the action succeeded and `verify` does not."""
        if result.status != "succeeded" or not self._environment.job.verify:
            return result
        failure = self.failure(self._deadline - time.monotonic())
        _, stderr = self._output.end()
        changes: dict[str, object] = {"stderr": stderr}
        if failure:
            changes |= {"status": failure.status, "reason": failure.reason, "exit_code": failure.exit_code}
            # A message job has done nothing until it is verified, so it can wait for the engine.
            changes |= {"outage": failure.outage, "unstarted": self._environment.job.traits.sends_fixed_text}
        return result.model_copy(update=changes)

    def failure(self, seconds: float) -> Result | None:
        """Runs `verify` for at most `seconds`. Returns None if it passes, or if the job has none."""
        environment, job = self._environment, self._environment.job
        if not job.verify:
            return None
        self._write_heading(job.verify)
        printed = Output(environment.mask, pass_on=self._add_to_stderr)
        # An agent must not be able to tamper with the container in which its work is checked. An owner's `verify`
        # never shares a container with the agent. But if an agent made the job, it would, so it gets a new one.
        fresh = job.asks_model and environment.author == "agent"
        outcome = environment.run(
            shell_argv(job, job.verify), max(seconds, 0.1), printed.write, environment.author, fresh=fresh
        )
        stdout, stderr = printed.end()
        self._end_line()
        if outcome.status == "succeeded":
            return None
        reason = reason_for(outcome, environment)
        if outcome.status == "timed_out":
            reason = f"{reason}, in its verify command"
        else:
            reason = f"its verify command: {reason}"
        return Result(
            status=outcome.status,
            reason=reason,
            exit_code=outcome.exit_code,
            stdout=stdout,
            stderr=stderr,
            outage=outcome.outage,
        )

    def _add_to_stderr(self, stream: Stream, data: bytes) -> None:
        """All that `verify` prints goes to the run's stderr. An alert quotes stderr, and a report never does."""
        self._output.write("stderr", data)

    def _write_heading(self, command: str) -> None:
        heading = " ".join(self._environment.mask.text(command).split())[:_MAX_HEADING]
        self._end_line()
        self._output.write("stderr", f"verify: {heading}\n".encode())

    def _end_line(self) -> None:
        _, stderr = self._output.end()
        if stderr and not stderr.endswith("\n"):
            self._output.write("stderr", b"\n")
