"""The dashboard's buttons that answer a run's question, and that withdraw a standing approval."""

from fastapi import APIRouter, Response

from console.web.pages.page_request import CurrentPage, Form
from wakeline.model.question_words import confirmation
from wakeline.operations import questions

router = APIRouter()


@router.post("/questions/{question_id}/approve")
def approve(page_request: CurrentPage, question_id: str) -> Response:
    return page_request.done(confirmation(questions.approve(page_request.context, question_id)))


@router.post("/questions/{question_id}/always")
def approve_for_always(page_request: CurrentPage, question_id: str) -> Response:
    return page_request.done(confirmation(questions.approve(page_request.context, question_id, always=True)))


@router.post("/questions/{question_id}/deny")
def deny(page_request: CurrentPage, question_id: str) -> Response:
    return page_request.done(confirmation(questions.deny(page_request.context, question_id)))


@router.post("/questions/{question_id}/answer")
def answer(page_request: CurrentPage, question_id: str, form: Form) -> Response:
    run = questions.answer(page_request.context, question_id, form.get("text") or "")
    return page_request.done(confirmation(run))


@router.post("/approvals/{approval_id}/withdraw")
def withdraw(page_request: CurrentPage, approval_id: str) -> Response:
    approval = questions.withdraw_approval(page_request.context, approval_id)
    return page_request.done(f"Withdrawn: {approval.summary}.")
