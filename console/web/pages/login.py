"""Trades a login link, or the token, for a cookie."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from console.web.pages.page_request import Form, PageRequest, own_path

router = APIRouter()


def _let_in(page_request: PageRequest) -> Response:
    response = RedirectResponse(own_path(page_request.query("next")), 303)
    page_request.keep_session(response)
    return response


def _ask(page_request: PageRequest, error: str = "") -> Response:
    return page_request.page(
        "login.html", 401 if error else 200, error=error, after=own_path(page_request.query("next"))
    )


@router.get("/login")
def follow_link(request: Request) -> Response:
    page_request = PageRequest(request, any_profile=True)
    if page_request.has_session or page_request.access.is_pass("link", page_request.query("pass")):
        return _let_in(page_request)
    return _ask(
        page_request, "This link has lapsed, or is for another home." if page_request.query("pass") else ""
    )


@router.post("/login")
def give_token(request: Request, form: Form) -> Response:
    page_request, given = PageRequest(request, any_profile=True), form.get("token", "").strip()
    # Behind a tunnel the printed link has the wrong address, so it may be pasted here.
    if page_request.access.is_token(given) or page_request.access.is_pass(
        "link", given.rpartition("pass=")[2]
    ):
        return _let_in(page_request)
    return _ask(page_request, "That is not the token, nor a link that still works.")


@router.post("/logout")
def log_out(request: Request) -> Response:
    response = RedirectResponse("/login", 303)
    response.delete_cookie(request.app.state.access.cookie)
    return response
