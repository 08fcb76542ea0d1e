"""Refuses the fields of a job that do not go with its hook or its ping."""

from typing import TYPE_CHECKING

from wakeline.common.errors import BadInput
from wakeline.schedules import Hook, Ping

if TYPE_CHECKING:
    from wakeline.model.jobs import Job

# These are about running something, which a ping job never does.
_NOT_FOR_PINGS = ("verify", "retries", "approval", "active_hours", "media_lines", "repeat", "lock", "params")


def check_inbound_fields(job: "Job") -> None:
    trigger = job.schedule
    if isinstance(trigger, Hook) and job.traits.sends_fixed_text and job.media_lines:
        cause = "a request could then make the message carry any of the job's files"
        raise BadInput(cause, "Remove it.", field="media_lines")
    if not isinstance(trigger, Ping):
        if job.traits.runs_elsewhere:
            fix = "Write `ping`, or `ping 0 3 * * *`. Or give the job something to run."
            raise BadInput("a ping job waits for pings", fix, field="schedule")
        return
    if not job.traits.runs_elsewhere:
        fix = "Leave out its action, or choose the kind `ping`. To run something on a request, use `hook`."
        raise BadInput("a job that waits for pings runs nothing", fix, field="schedule")
    if trigger.expr is None and job.expect_every is None:
        fix = "Give one, such as `26h`, or write the schedule like `ping 0 3 * * *`."
        raise BadInput("without it, no ping would ever be late", fix, field="expect_every")
    unused = [name for name in _NOT_FOR_PINGS if getattr(job, name)]
    if job.until.max_fires:
        unused.append("until.max_fires")
    if unused:
        raise BadInput("a ping job does not use it", "Remove it.", field=unused[0])
