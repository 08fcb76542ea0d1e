"""Logging in and out. A login link or the token is exchanged for a session cookie."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from console.web.access import Visitor
from console.web.pages.page_request import Form, PageRequest, own_path
from console.web.pages.routing import PageRouter

router = PageRouter()


def _next_page(page_request: PageRequest) -> str:
    return own_path(page_request.query("next"), page_request.base)


def _start_session(page_request: PageRequest, visitor: Visitor) -> Response:
    if visitor.token and not visitor.token.includes("read"):
        return _login_page(page_request, "That token is only for the metrics.")
    response = RedirectResponse(_next_page(page_request), 303)
    page_request.start_session(response, visitor)
    return response


def _login_page(page_request: PageRequest, error: str = "") -> Response:
    status = 401 if error else 200
    return page_request.page("login.html", status, error=error, after=_next_page(page_request))


@router.get("/login")
def follow_link(request: Request) -> Response:
    page_request = PageRequest(request, any_profile=True)
    link_pass = page_request.query("pass")
    visitor = page_request.access.visitor_with_pass("link", link_pass) or page_request.session
    if visitor:
        return _start_session(page_request, visitor)
    if link_pass:
        return _login_page(page_request, "This link has lapsed, or is for another home.")
    return _login_page(page_request)


@router.post("/login")
def give_token(request: Request, form: Form) -> Response:
    page_request = PageRequest(request, any_profile=True)
    given = form.get("token", "").strip()
    # Behind a tunnel the printed link has the wrong address, so the form takes a pasted link too.
    _, _, link_pass = given.rpartition("pass=")
    access = page_request.access
    visitor = access.visitor_with_token(given) or access.visitor_with_pass("link", link_pass)
    if visitor:
        return _start_session(page_request, visitor)
    return _login_page(page_request, "That is not the token, nor a link that still works.")


@router.post("/logout")
def log_out(request: Request) -> Response:
    page_request = PageRequest(request, any_profile=True)
    response = RedirectResponse(f"{page_request.base}/login", 303)
    page_request.delete_cookie(response)
    return response
