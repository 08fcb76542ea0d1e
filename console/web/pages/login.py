"""Trades a login link, or the token, for a cookie."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from console.web.pages.visit import Form, Visit, own_path

router = APIRouter()


def _let_in(visit: Visit) -> Response:
    response = RedirectResponse(own_path(visit.query("next")), 303)
    visit.keep_session(response)
    return response


def _ask(visit: Visit, error: str = "") -> Response:
    return visit.page("login.html", 401 if error else 200, error=error, after=own_path(visit.query("next")))


@router.get("/login")
def follow_link(request: Request) -> Response:
    visit = Visit(request, any_profile=True)
    if visit.has_session or visit.access.is_pass("link", visit.query("pass")):
        return _let_in(visit)
    return _ask(visit, "This link has lapsed, or is for another home." if visit.query("pass") else "")


@router.post("/login")
def give_token(request: Request, form: Form) -> Response:
    visit, given = Visit(request, any_profile=True), form.get("token", "").strip()
    # Behind a tunnel the printed link has the wrong address, so it may be pasted here.
    if visit.access.is_token(given) or visit.access.is_pass("link", given.rpartition("pass=")[2]):
        return _let_in(visit)
    return _ask(visit, "That is not the token, nor a link that still works.")


@router.post("/logout")
def log_out(request: Request) -> Response:
    response = RedirectResponse("/login", 303)
    response.delete_cookie(request.app.state.access.cookie)
    return response
