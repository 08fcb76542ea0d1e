"""The commands that answer a run's question, and that list questions and standing approvals."""

import re
from dataclasses import replace

from wakeline.common.errors import BadInput, NotFound
from wakeline.model import question_words
from wakeline.model.runs import Run
from wakeline.operations import chat_questions, questions
from wakeline.slash.actions import Action, Takes, run_action
from wakeline.slash.request import Request

HELP = """\
/approve [ID] [always], /deny [ID] - answer a job that asks first
/answer [ID] TEXT - answer the agent's own question
/questions - list what waits for your answer
/approvals [withdraw ID] - what you have approved for always"""
_ID = re.compile(r"[0-9a-f]{16}(\.\d+)?")
_MAX_LISTED = 5


def _question_meant(request: Request) -> tuple[str, Request]:
    """The id that the text starts with, or else that of the question which is meant. Also returns the rest."""
    word, rest = request.next_word()
    if _ID.fullmatch(word):
        return word, rest
    context, chat = request.context, request.chat
    replied_to = chat_questions.question_replied_to(context, chat, request.reply_context)
    if replied_to:
        return replied_to, request
    open_here = chat_questions.open_in_chat(context, chat)
    if not open_here:
        raise NotFound(
            "no question is open in this chat", f"{request.prefix}questions lists those of all chats."
        )
    if len(open_here) > 1:
        fix = f"Reply to the one that you mean, or give its id: {request.prefix}questions lists them."
        raise BadInput(f"{len(open_here)} questions are open in this chat", fix)
    return open_here[0].id, request


def _approve(request: Request) -> str:
    words = request.text.lower().split()
    always = "always" in words
    question_id, rest = _question_meant(
        replace(request, text=" ".join(word for word in words if word != "always"))
    )
    if rest.text:
        raise request.unused(rest.text)
    return question_words.confirmation(questions.approve(request.context, question_id, always=always))


def _deny(request: Request) -> str:
    question_id, rest = _question_meant(request)
    if rest.text:
        raise request.unused(rest.text)
    return question_words.confirmation(questions.deny(request.context, question_id))


def answer(request: Request) -> str:
    """It is no `Action`, because all of the text is the person's answer, also what looks like a flag."""
    question_id, rest = _question_meant(request)
    return question_words.confirmation(questions.reply(request.context, question_id, rest.text))


def _list_questions(request: Request) -> str:
    waiting = questions.waiting_runs(request.context)
    parts = [_with_commands(run, request.prefix) for run in waiting[:_MAX_LISTED]]
    if len(waiting) > _MAX_LISTED:
        parts.append(f"{len(waiting) - _MAX_LISTED} more are waiting.")
    return "\n\n\n".join(parts) or "No run waits for an answer."


def _with_commands(run: Run, prefix: str) -> str:
    question = run.questions[-1]
    first = f"answer {question.id} TEXT" if question.kind == "ask" else f"approve {question.id}"
    return f"{question_words.in_full(run, question)}\n\n{prefix}{first}\n{prefix}deny {question.id}"


def _list_approvals(request: Request) -> str:
    found = questions.standing_approvals(request.context)
    if not found:
        return "There are no standing approvals."
    parts = [f"{approval.id}: {approval.summary}\n{approval.shown}" for approval in found]
    return "\n\n".join([*parts, f"To withdraw one: {request.prefix}approvals withdraw ID"])


def _withdraw(request: Request) -> str:
    return f"Withdrawn: {questions.withdraw_approval(request.context, request.text).summary}."


def approvals(request: Request) -> str:
    actions = {
        "list": Action("approvals", _list_approvals),
        "withdraw": Action("approvals withdraw ID", _withdraw, Takes.VALUE),
    }
    return run_action(request, actions, "list", HELP)


approve = Action("approve [ID] [always]", _approve, Takes.VALUE)
deny = Action("deny [ID]", _deny, Takes.VALUE)
list_questions = Action("questions", _list_questions)
