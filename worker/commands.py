"""Runs the command or script of a job, and turns its outcome into the run's result."""

from wakeline.access.programs import argv_for, missing_variables
from wakeline.common.durations import format_duration
from wakeline.model.runs import Result
from worker.attachments.media_lines import media_paths
from worker.attachments.paths import copy_argv
from worker.output import Output
from worker.run_environment import RunEnvironment
from worker.sandbox.command import CommandOutcome


def run_command(environment: RunEnvironment, output: Output) -> Result:
    job = environment.job
    argv = argv_for(job, environment.placement, environment.profile)

    def copy_media() -> tuple[str, ...]:
        """A `MEDIA:` line may name a file in the container's /tmp, which is wiped once the command has ended."""
        stdout, _ = output.end()
        return copy_argv(environment, media_paths(stdout)[: environment.attachments.limits.max_files])

    afterwards = copy_media if job.media_lines else None
    outcome = environment.run(
        argv, job.timeout, output.write, environment.author, afterwards=afterwards, is_first=True
    )
    stdout, stderr = output.end()
    return Result(
        status=outcome.status,
        reason=reason_for(outcome, environment),
        exit_code=outcome.exit_code,
        stdout=stdout,
        stderr=stderr,
        outage=outcome.outage,
        unstarted=outcome.outage is not None,
    )


def reason_for(outcome: CommandOutcome, environment: RunEnvironment) -> str | None:
    """Why the command did not succeed, with secrets masked. None if there is nothing to explain."""
    reason = _reason(outcome, environment)
    if not reason:
        return reason
    return environment.mask.text(reason)


def _reason(outcome: CommandOutcome, environment: RunEnvironment) -> str | None:
    job = environment.job
    if outcome.status == "timed_out":
        reason = f"timed out after {format_duration(job.timeout)}"
        if outcome.cause:
            reason += f" ({outcome.cause})"
        return reason
    if outcome.status != "failed":
        return outcome.cause
    reason = outcome.cause or f"exit code {outcome.exit_code}"
    if missing := missing_variables(job, environment.profile):
        reason += f" (not set on this worker: {', '.join(missing)})"
    return reason
