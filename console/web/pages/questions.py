"""The dashboard's buttons that answer a run's question, and that withdraw a standing approval."""

from starlette.responses import Response

from console.web.pages.page_request import Form, PageRequest
from console.web.pages.routing import PageRouter
from wakeline.model.question_words import confirmation
from wakeline.operations import questions

router = PageRouter()


@router.post("/questions/{question_id}/approve")
def approve(page_request: PageRequest, question_id: str) -> Response:
    return page_request.done(confirmation(questions.approve(page_request.context, question_id)))


@router.post("/questions/{question_id}/always")
def approve_for_always(page_request: PageRequest, question_id: str) -> Response:
    return page_request.done(confirmation(questions.approve(page_request.context, question_id, always=True)))


@router.post("/questions/{question_id}/deny")
def deny(page_request: PageRequest, question_id: str) -> Response:
    return page_request.done(confirmation(questions.deny(page_request.context, question_id)))


@router.post("/questions/{question_id}/answer")
def answer(page_request: PageRequest, question_id: str, form: Form) -> Response:
    run = questions.answer(page_request.context, question_id, form.get("text") or "")
    return page_request.done(confirmation(run))


@router.post("/approvals/{approval_id}/withdraw")
def withdraw(page_request: PageRequest, approval_id: str) -> Response:
    approval = questions.withdraw_approval(page_request.context, approval_id)
    return page_request.done(f"Withdrawn: {approval.summary}.")
