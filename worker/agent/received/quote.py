"""Tells the model which message a person has replied to, and for a job's post, the job and the run."""

from wakeline.model.chats import ReplyContext
from wakeline.model.runs import Run
from wakeline.operations.context import Context
from wakeline.operations.replies import answered_message
from wakeline.runtime.output_files import with_output_if_reachable


def quote_for(context: Context, turn: Run) -> tuple[str, str] | None:
    """A heading and the answered message's text. None if the turn's message is no reply."""
    sent = answered_message(context, turn.job.chat or "", ReplyContext(turn.replies_to, turn.thread_start))
    texts = [turn.extras.quote]
    if sent is None:
        if not (turn.extras.quote or turn.replies_to):
            return None
        return "The user replies to this message:", turn.extras.quote or "(Its text is not known.)"
    texts.append(sent.start)
    run = None
    if sent.run_id:
        run = context.store.runs.get(turn.profile, sent.run_id)
    if run:
        run = with_output_if_reachable(context.profile, context.store, run)
    # The whole output is shown only if the chat was sent it, and not just an alert.
    if run and sent.start and run.output.strip().startswith(sent.start.strip()):
        texts.append(run.output)
    origin = "Wakeline's"
    if run and run.job.traits.answers_person:
        origin = "yours"
    elif run:
        when = f"{run.scheduled_at:%Y-%m-%d %H:%M}"
        origin = (
            f"job {run.job_name!r} (id {run.job_id}), from its run {run.id} of {when}, status {run.status}"
        )
    elif sent.job_id:
        origin = f"job {sent.job_id}, from its run {sent.run_id}"
    return f"The user replies to this message of {origin}:", max(texts, key=len)
