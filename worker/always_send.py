"""Enforces a job's `always_send`: a run that succeeded with nothing to say counts as failed."""

from wakeline.model.jobs import Job
from wakeline.model.markers import Silence, speaks_of_files, why_silent
from wakeline.model.runs import Result

_CAUSES: dict[Silence, str] = {
    "empty": "it had nothing to say",
    "marker": "it gave a silence marker",
    "not_notified": "it chose not to notify",
}


def require_report(job: Job, result: Result) -> Result:
    """Returns the result as it is, or as a failure if the job must always report and this run is silent."""
    if not job.always_send or result.status != "succeeded":
        return result
    output = result.stdout if result.output is None else result.output
    silence = why_silent(job.kind, output, result.response, speaks_of_files(result))
    if silence is None:
        return result
    # A prompt job whose script found nothing to do already has a reason, which is more exact than ours.
    reason = f"{result.reason or _CAUSES[silence]}, but `always_send` asks for a report from every run"
    # The response is dropped so that a failed wake cannot end its job with the outcome `done`.
    return result.model_copy(update={"status": "failed", "reason": reason, "response": None})
