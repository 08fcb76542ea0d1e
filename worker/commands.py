"""Runs a job's own command or script."""

from wakeline.access.programs import argv_for, missing_variables
from wakeline.common.durations import format_duration
from wakeline.model.runs import Result
from wakeline.store.outage_names import engine_outage
from worker.output import Output
from worker.sandbox.command import Outcome
from worker.workplace import Workplace


def run_command(workplace: Workplace, output: Output) -> Result:
    job = workplace.job
    argv = argv_for(job, workplace.placement, workplace.profile)
    outcome = workplace.run(argv, job.timeout, output.write, workplace.author)
    stdout, stderr = output.end()
    return Result(
        status=outcome.status,
        reason=reason_for(outcome, workplace),
        exit_code=outcome.exit_code,
        stdout=stdout,
        stderr=stderr,
        outage=engine_outage() if outcome.engine_is_down else None,
        unstarted=outcome.engine_is_down,
    )


def reason_for(outcome: Outcome, workplace: Workplace) -> str | None:
    reason = _reason(outcome, workplace)
    return reason and workplace.mask.text(reason)


def _reason(outcome: Outcome, workplace: Workplace) -> str | None:
    job = workplace.job
    if outcome.status == "timed_out":
        return f"timed out after {format_duration(job.timeout)}" + (
            f" ({outcome.cause})" if outcome.cause else ""
        )
    if outcome.status != "failed":
        return outcome.cause
    reason = outcome.cause or f"exit code {outcome.exit_code}"
    if missing := missing_variables(job, workplace.profile):
        reason += f" (not set on this worker: {', '.join(missing)})"
    return reason
