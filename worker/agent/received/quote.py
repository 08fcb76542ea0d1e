"""Tells the model which message a person has replied to, and for a job's post, the job and the run."""

from typing import NamedTuple

from wakeline.model.chats import ReplyContext, SentMessage
from wakeline.model.messages import MessageFile
from wakeline.model.runs import Run
from wakeline.operations.context import Context
from wakeline.operations.replies import answered_message
from wakeline.runtime.output_files import with_output_if_reachable


class AnsweredMessage(NamedTuple):
    heading: str
    text: str
    files: tuple[MessageFile, ...] = ()  # if Wakeline sent it


def quote_for(context: Context, turn: Run) -> AnsweredMessage | None:
    """None if the turn's message is no reply."""
    sent = answered_message(context, turn.job.chat or "", ReplyContext(turn.replies_to, turn.thread_start))
    if sent is None:
        if not (turn.extras.quote or turn.replies_to):
            return None
        text = turn.extras.quote or "(Its text is not known.)"
        return AnsweredMessage("The user replies to this message:", text)
    runs = list(filter(None, (context.store.runs.get(turn.profile, run_id) for run_id in _run_ids(sent))))
    runs = [with_output_if_reachable(context.profile, context.store, run) for run in runs]
    texts = [turn.extras.quote, sent.start]
    # The whole output is shown only if the chat was sent it, and not just an alert.
    texts += [run.output for run in runs if sent.start and run.output.strip().startswith(sent.start.strip())]
    heading = f"The user replies to this message of {_origin(sent, runs)}:"
    return AnsweredMessage(heading, max(texts, key=len), sent.files)


def _run_ids(sent: SentMessage) -> list[str]:
    """A digest speaks of several runs, but each of its files is from one."""
    if sent.files:
        return list(dict.fromkeys(carried.run_id for carried in sent.files))
    return list(filter(None, sent.run_ids or [sent.run_id]))


def _origin(sent: SentMessage, runs: list[Run]) -> str:
    if any(run.job.traits.answers_person for run in runs):
        return "yours"
    if runs:
        return "; and of ".join(map(_job_and_run, runs))
    if sent.job_id:
        return f"job {sent.job_id}, from its run {sent.run_id}"
    return "Wakeline's"


def _job_and_run(run: Run) -> str:
    when = f"{run.scheduled_at:%Y-%m-%d %H:%M}"
    return f"job {run.job_name!r} (id {run.job_id}), from its run {run.id} of {when}, status {run.status}"
