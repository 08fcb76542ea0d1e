"""`always_send`: a run that would leave its chat without a report has failed."""

from wakeline.model.jobs import Job
from wakeline.model.markers import Silence, why_silent
from wakeline.model.runs import Result

_CAUSES: dict[Silence, str] = {
    "empty": "it had nothing to say",
    "marker": "it gave a silence marker",
    "not_notified": "it chose not to notify",
}


def require_report(job: Job, result: Result) -> Result:
    if not job.always_send or result.status != "succeeded":
        return result
    output = result.stdout if result.output is None else result.output
    silence = why_silent(job.kind, output, result.response)
    if silence is None:
        return result
    # A successful run has a reason of its own when its script kept it from the model.
    reason = f"{result.reason or _CAUSES[silence]}, but `always_send` asks for a report from every run"
    # Without its response, a failed wake cannot end its job as `done`.
    return result.model_copy(update={"status": "failed", "reason": reason, "response": None})
