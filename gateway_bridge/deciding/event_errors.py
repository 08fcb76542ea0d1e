"""Handles an error that is raised while an event is decided: the event waits, or is dropped and reported."""

import errno

from wakeline.common.errors import StoreUnavailable
from wakeline.config.home import command_for
from wakeline.model.messages import Decision, Event, Notice
from wakeline.model.runs import Delivery, Run

_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)
# The topics of the notices that report an undecided event. A report is an event too, and may fail in the
# same way. Then a bare report follows, which names no job. If that fails as well, the error is only logged.
_REPORT = "undecided:"
_BARE_REPORT = "undecided"


def is_temporary(error: Exception) -> bool:
    """Whether the error would hit any event just now, so that the event should wait and be tried again."""
    if isinstance(error, OSError):
        return error.errno in _SHORTAGES
    return isinstance(error, StoreUnavailable | MemoryError)


def _cause(error: Exception) -> str:
    # Only the error's type is named, because its text may hold a secret.
    return f"the bridge hit a {type(error).__name__}; its log has the cause"


def give_up_on(event: Event, error: Exception) -> Decision:
    """A decision that takes the event off the stream, and announces that it could not be decided."""
    run, notice = event.run, event.notice
    if run:
        text = (
            f"Run {run.id} of job {run.job_id} ({run.status}) could not be reported: {_cause(error)}.\n"
            f"Details: {command_for(run.profile)} runs show {run.id}"
        )
        report = Notice(text=text, job=run.job, alert=True, topic=f"{_REPORT}{run.job_id}")
        delivery = Delivery(target="all", status="dead", reason=_cause(error))
        return Decision(event=event, deliveries=(delivery,), notices=(report,))
    if notice is None or notice.topic == _BARE_REPORT:
        return Decision(event=event)
    if notice.topic and notice.topic.startswith(_REPORT):
        report = Notice(text=f"A message could not be prepared: {_cause(error)}.", topic=_BARE_REPORT)
    else:
        text = f"A notice could not be delivered: {_cause(error)}. It said:\n\n{notice.text}"
        report = Notice(text=text, topic=f"{_REPORT}{notice.topic or event.id}")
    return Decision(event=event, notices=(report,))


def unrecorded_notice(run: Run, error: Exception) -> Notice:
    text = f"The record of run {run.id} of job {run.job_id} could not be written: {_cause(error)}."
    return Notice(text=text, job=run.job, alert=True, topic="unrecorded")
