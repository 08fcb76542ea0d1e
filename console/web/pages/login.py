"""Logging in and out. A login link or the token is exchanged for a session cookie."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from console.web.pages.page_request import Form, PageRequest, own_path

router = APIRouter()


def _start_session(page_request: PageRequest) -> Response:
    response = RedirectResponse(own_path(page_request.query("next")), 303)
    page_request.renew_session(response)
    return response


def _login_page(page_request: PageRequest, error: str = "") -> Response:
    status = 401 if error else 200
    return page_request.page("login.html", status, error=error, after=own_path(page_request.query("next")))


@router.get("/login")
def follow_link(request: Request) -> Response:
    page_request = PageRequest(request, any_profile=True)
    link_pass = page_request.query("pass")
    if page_request.has_session or page_request.access.is_valid_pass("link", link_pass):
        return _start_session(page_request)
    if link_pass:
        return _login_page(page_request, "This link has lapsed, or is for another home.")
    return _login_page(page_request)


@router.post("/login")
def give_token(request: Request, form: Form) -> Response:
    page_request = PageRequest(request, any_profile=True)
    given = form.get("token", "").strip()
    # Behind a tunnel the printed link has the wrong address, so the form takes a pasted link too.
    _, _, link_pass = given.rpartition("pass=")
    if page_request.access.is_token(given) or page_request.access.is_valid_pass("link", link_pass):
        return _start_session(page_request)
    return _login_page(page_request, "That is not the token, nor a link that still works.")


@router.post("/logout")
def log_out(request: Request) -> Response:
    response = RedirectResponse("/login", 303)
    response.delete_cookie(request.app.state.access.cookie)
    return response
