"""Finds the answer to a run's question, or stops the attempt so that the run can wait for one."""

import shlex
from collections.abc import Callable
from typing import Any

from wakeline.access.programs import mask_for
from wakeline.config.home import command_for
from wakeline.model.approvals import MAX_SHOWN, StandingApproval, subject_of, visible
from wakeline.model.jobs import Job
from wakeline.model.params import values_as_lines
from wakeline.model.runs import Question, Run
from wakeline.model.tools import shortened
from wakeline.operations.context import Context

_START = "start"


class MustAsk(BaseException):
    """The run cannot go on without an answer. It is no `Exception`, so no handler of a tool's errors catches it."""

    def __init__(self, question: Question) -> None:
        self.question = question


def new_question(run: Run, **fields: Any) -> Question:
    return Question(id=f"{run.id}.{len(run.questions) + 1}", **fields)


def answered_at(run: Run, place: str) -> Question | None:
    """The last question that the run has asked at this point of its work."""
    return next((question for question in reversed(run.questions) if question.place == place), None)


def require_approval(
    run: Run, question: Question, context: Context, retry_until_available: Callable[[Callable[[], Any]], Any]
) -> StandingApproval | None:
    """Raises MustAsk unless exactly this has been approved. Returns the standing approval, if it takes one."""
    earlier = answered_at(run, question.place)
    if earlier and earlier.answer == "approved" and earlier.subject == question.subject:
        return None
    standing: dict[str, StandingApproval] = retry_until_available(
        lambda: context.store.questions.standing(run.profile)
    )
    if question.subject in standing:
        return standing[question.subject]
    if earlier:
        text = f"{question.text} The job has changed since it was approved."
        question = question.model_copy(update={"text": text})
    raise MustAsk(question)


def standing_note(approval: StandingApproval) -> str:
    what = f"A call of {approval.tool}" if approval.tool else "Its start"
    return (
        f"{what} was allowed by standing approval {approval.id}, "
        f"given by {approval.approved_by} on {approval.approved_at:%Y-%m-%d}."
    )


def start_question(run: Run, context: Context) -> Question:
    """The question of a job that has `approval`."""
    job = run.job
    mask = mask_for(context.profile, context.store.connection.url, job.env)
    text = job.approval if isinstance(job.approval, str) else "May it run now?"
    shown = _action(job)
    if run.params:  # they come first, so that a long command cannot push them out
        shown = f"Parameters:\n{values_as_lines(run.params)}\n\n{shown}"
    if run.request and run.change:
        download = f"{command_for(run.profile)} runs download {run.id}"
        shown += f"\n\nWhat started it:\n{run.change.rstrip()}\nTo read its body: {download}"
    elif run.change:
        shown += f"\n\nWhat its watcher saw:\n{run.change.rstrip()}"
    return new_question(
        run,
        kind="start",
        text=mask.text(text),
        shown=shortened(visible(mask.text(shown)), MAX_SHOWN),
        subject=subject_of(job, arguments=run.params or None),
        place=_START,
    )


def _action(job: Job) -> str:
    """All that the job runs, as it was written."""
    parts = []
    if job.command:
        parts.append(job.command if isinstance(job.command, str) else shlex.join(job.command))
    if job.script:
        parts.append(shlex.join([job.script, *job.args]))
    if job.skills:
        parts.append(f"Skills: {', '.join(job.skills)}")
    parts += [text for text in (job.prompt, job.note, job.text) if text]
    if job.verify:
        parts.append(f"Then, to verify: {job.verify}")
    return "\n".join(parts)
