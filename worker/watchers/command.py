"""The check of a command watcher: runs the command, and compares its output with the baseline."""

from dataclasses import replace
from datetime import UTC, datetime

from wakeline.access.programs import shell_argv
from wakeline.common.durations import format_duration
from wakeline.common.errors import WakelineError
from wakeline.model.runs import Run
from worker.run_environment import JobEnvironment, Tenant
from worker.sandbox.command import CommandOutcome, ContainerSettings, Stream
from worker.watchers.check import CheckContext, Observation
from worker.watchers.comparison import Reading, compare

_MAX_BYTES = 2**20
# A check does not get the variables that describe a run. They differ each time, so a watcher of `env` would
# always fire.
_RUN_VARIABLES = ("WAKELINE_RUN_ID", "WAKELINE_SCHEDULED_AT")


class _ReadOnlyEnvironment(JobEnvironment):
    """In a container, a check can read the job's folder and mounts, but not change them."""

    def _enclosure(self, tenant: Tenant) -> ContainerSettings:
        return replace(super()._enclosure(tenant), read_only=True)


class CommandCheck:
    def __init__(self, context: CheckContext) -> None:
        self._context = context

    def look(self, baseline: str | None) -> Observation | None:
        context, job = self._context, self._context.job
        environment = _ReadOnlyEnvironment(
            self._as_run(), context.profile, context.sandbox, context.redis, context.cancel
        )
        env = {name: value for name, value in environment.env.items() if name not in _RUN_VARIABLES}
        output = {"stdout": bytearray(), "stderr": bytearray()}

        def keep(stream: Stream, data: bytes) -> None:
            if len(output[stream]) <= _MAX_BYTES:
                output[stream] += data

        argv = shell_argv(job, context.watch.subject)
        outcome = environment.run(argv, job.timeout, keep, environment.author, env)
        if outcome.status != "succeeded":
            reason = environment.mask.text(self._reason(outcome))
            stderr_lines = (
                environment.mask.text(output["stderr"].decode(errors="replace")).strip().splitlines()
            )
            if stderr_lines:
                reason += f": {stderr_lines[-1]}"
            raise WakelineError(reason)
        if len(output["stdout"]) > _MAX_BYTES:
            raise WakelineError("the command printed over 1 MiB", "Pipe it through grep, tail or sha256sum.")
        lines = output["stdout"].decode(errors="replace").rstrip().splitlines()
        return compare(baseline, Reading(lines), context.watch, environment.mask)

    def _as_run(self) -> Run:
        """A stand-in for the run that `JobEnvironment` needs. It is never stored."""
        job = self._context.job
        return Run(
            id="check",
            profile=self._context.profile.name,
            job_id=job.id,
            job_name=job.name,
            job=job.model_copy(update={"keep_children": False, "fresh": False}),
            trigger="schedule",
            status="running",
            is_try=self._context.by_hand,  # so that a `wakeline send` or `event` in the command does nothing
            scheduled_at=datetime.now(UTC),
        )

    def _reason(self, outcome: CommandOutcome) -> str:
        if outcome.status == "timed_out":
            return f"the command timed out after {format_duration(self._context.job.timeout)}"
        return outcome.cause or f"the command ended with exit code {outcome.exit_code}"
