"""The words in which a run's question and its answer are shown, in a chat and elsewhere."""

from wakeline.common.durations import format_duration
from wakeline.model.buttons import Button
from wakeline.model.messages import Notice
from wakeline.model.runs import Question, Run


def patience(run: Run) -> str:
    return format_duration(run.job.approval_timeout)


def asker(run: Run) -> str:
    if run.job.traits.answers_person:
        return "The agent"
    if run.job.traits.is_wake:
        return f"Wake {run.job_name}"
    return f"Job {run.job_name}"


def in_full(run: Run, question: Question) -> str:
    """The question with all that an answer to it would allow."""
    choices = "\n".join(f"{number}. {choice}" for number, choice in enumerate(question.choices, 1))
    return "\n\n".join(
        part for part in (f"{asker(run)} asks: {question.text}", question.shown, choices) if part
    )


def outcome(question: Question) -> str:
    """What has become of the question, such as "approved by Ada in chat telegram:12"."""
    match question.answer:
        case None if question.sent_at:
            return "open"
        case None:
            return (
                "open, but not sent yet: it waits for quiet hours to end, or for its job's earlier question"
            )
        case "expired":
            return "not answered in time"
        case "withdrawn":
            return "withdrawn, because its run has ended"
        case "answered":
            return f"answered by {question.answered_by}: {question.reply}"
        case "approved" if question.always:
            return f"approved for always by {question.answered_by}"
    return f"{question.answer} by {question.answered_by}"


def last_answered(run: Run) -> Question:
    """The run may have gone on at once, and asked another."""
    return next(question for question in reversed(run.questions) if question.answer)


def confirmation(run: Run) -> str:
    """What an answer has brought about."""
    question = last_answered(run)
    who = asker(run)
    if question.answer == "answered":
        return f"{who} goes on with your answer: {question.reply}"
    if question.answer == "denied":
        return (
            "Denied. The run is cancelled."
            if question.kind == "start"
            else f"Denied. {who} goes on without it."
        )
    if question.always:
        return f"Approved, also for later runs. {who} goes on."
    return f"Approved. {who} goes on."


def question_notice(run: Run) -> Notice:
    question = run.questions[-1]
    footer = f"If there is no answer within {patience(run)}, the answer is no."
    if question.kind == "ask":
        footer = f"To answer in your own words, reply to this message. It waits for {patience(run)}."
    text = f"{in_full(run, question)}\n\n{footer}"
    return Notice(text=text, job=run.job, question_id=question.id, buttons=_buttons(run, question))


def _buttons(run: Run, question: Question) -> list[Button]:
    deny = Button(label="Deny", command=f"/deny {question.id}", emoji="❌")
    if question.choices:
        choices = [
            Button(label=choice, command=f"/answer {question.id} {choice}") for choice in question.choices
        ]
        return [*choices, deny]
    approve = Button(label="Approve", command=f"/approve {question.id}", emoji="✅")
    if question.kind == "ask":
        return [approve, deny]
    always = Button(label=always_label(run), command=f"/approve {question.id} always", emoji="♾️")
    return [approve, deny, always]


def always_label(run: Run) -> str:
    if run.job.traits.answers_person:
        return "Always in this chat"
    return "Always for this job"


def expiry_notice(run: Run) -> Notice:
    question = run.questions[-1]
    consequences = {
        "start": "The run is cancelled.",
        "tool": f"It goes on without that call of {question.tool}.",
        "ask": "It goes on without an answer.",
    }
    text = f"{asker(run)} got no answer within {patience(run)} to: {question.text}\n{consequences[question.kind]}"
    return Notice(text=text, job=run.job)
