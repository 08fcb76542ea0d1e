"""Lists and answers the questions that runs wait on, and lists and withdraws standing approvals."""

from wakeline.access.programs import mask_for
from wakeline.common.errors import BadInput, NotFound, WakelineError, quoted
from wakeline.config.home import command_for
from wakeline.model import question_words
from wakeline.model.approvals import StandingApproval
from wakeline.model.chats import MAX_MESSAGE
from wakeline.model.runs import Question, Run
from wakeline.operations.context import Context
from wakeline.operations.runs import get_run

_ID_LENGTH = 8
_YES = ("yes", "y", "ok", "approve")
_NO = ("no", "n", "deny")


def waiting_runs(context: Context) -> list[Run]:
    """The runs that have an open question, oldest first."""
    store, profile = context.store, context.profile.name
    runs = store.runs.get_many(profile, store.questions.waiting_run_ids(profile))
    return sorted((run for run in runs if run.open_question), key=lambda run: run.scheduled_at)


def approve(context: Context, reference: str, *, always: bool = False) -> Run:
    """`reference` is the id of a question, or that of a run for whichever question it has open."""
    run, question = _open_question(context, reference)
    if question.kind == "ask" and always:
        raise BadInput("the agent's own question cannot be approved for always", "Answer it this once.")
    if question.choices:
        raise BadInput("this question has choices", f"Answer it with one: {', '.join(question.choices)}.")
    standing = None
    if always:
        standing = StandingApproval(
            id=question.subject[:_ID_LENGTH],
            job_id=run.job_id,
            job_name=run.job_name,
            tool=question.tool,
            shown=question.shown,
            approved_by=_answerer(context),
            approved_at=context.store.now().astimezone(run.job.zone).replace(microsecond=0),
        )
    return _store(
        context, run, question.model_copy(update={"answer": "approved", "always": always}), standing
    )


def deny(context: Context, reference: str) -> Run:
    run, question = _open_question(context, reference)
    return _store(context, run, question.model_copy(update={"answer": "denied"}))


def answer(context: Context, reference: str, text: str) -> Run:
    """Answers an agent's own question in words. The number of a choice stands for that choice."""
    run, question = _open_question(context, reference)
    if question.kind != "ask":
        raise BadInput("this question takes no words for an answer", "Approve it or deny it.")
    text = text.replace("\0", "").strip()
    if not text or len(text) > MAX_MESSAGE:
        raise BadInput("the answer is empty or too long", f"Write 1 to {MAX_MESSAGE:,} characters.")
    if text not in question.choices:
        text = {str(number): choice for number, choice in enumerate(question.choices, 1)}.get(text, text)
    text = mask_for(context.profile, context.store.connection.url).text(text)
    return _store(context, run, question.model_copy(update={"answer": "answered", "reply": text}))


def reply(context: Context, reference: str, text: str) -> Run:
    """Answers any kind of question in words. One that wants an approval takes only yes, no or always."""
    _, question = _open_question(context, reference)
    if question.kind == "ask":
        return answer(context, question.id, text)
    word = text.strip().rstrip(".!").lower()
    if word in _NO:
        return deny(context, question.id)
    if word in (*_YES, "always"):
        return approve(context, question.id, always=word == "always")
    raise BadInput("this question takes only yes, no or always, so it is still open")


def _open_question(context: Context, reference: str) -> tuple[Run, Question]:
    author = context.author
    if author.via in ("agent", "mcp") or (author.via == "cli" and author.run_id):
        raise WakelineError("a job or an agent cannot answer a question", "Only its owner can.")
    run_id, _, _ = reference.partition(".")
    run = get_run(context, run_id)
    named = [question for question in run.questions if reference in (run_id, question.id)]
    if not named:
        raise NotFound(f"there is no question {quoted(reference)}", f"Run {run.id} is {run.status}.")
    if named[-1].answer:
        raise _too_late(named[-1])
    return run, named[-1]


def _too_late(question: Question) -> WakelineError:
    if question.answer is None:
        question = question.model_copy(update={"answer": "expired"})  # no beat has noted that yet
    return WakelineError(f"question {question.id} is closed. It was {question_words.outcome(question)}")


def _answerer(context: Context) -> str:
    return str(context.author._replace(run_id=None))


def _store(context: Context, run: Run, question: Question, standing: StandingApproval | None = None) -> Run:
    question = question.model_copy(update={"answered_by": _answerer(context)})
    counts = context.store.questions.answer(run, question, question_words.outcome(question), standing)
    run = get_run(context, run.id)
    if not counts:
        raise _too_late(next(asked for asked in run.questions if asked.id == question.id))
    return run


def standing_approvals(context: Context, job_id: str | None = None) -> list[StandingApproval]:
    approvals = context.store.questions.standing(context.profile.name).values()
    chosen = [approval for approval in approvals if job_id in (None, approval.job_id)]
    return sorted(chosen, key=lambda approval: approval.approved_at)


def withdraw_approval(context: Context, approval_id: str) -> StandingApproval:
    questions, profile = context.store.questions, context.profile.name
    for subject, approval in questions.standing(profile).items():
        if approval.id == approval_id:
            questions.withdraw_standing(profile, subject)
            return approval
    fix = f"`{command_for(profile)} cron approvals` shows those that hold."
    raise NotFound(f"there is no standing approval {quoted(approval_id)}", fix)
