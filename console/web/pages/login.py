"""Trades a login link for a cookie."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from console.web.access import LIFETIME, Access

router = APIRouter()


@router.get("/login")
def follow_link(request: Request) -> Response:
    access: Access = request.app.state.access
    if not access.is_pass("link", request.query_params.get("pass", "")):
        return PlainTextResponse("Run `wakeline dashboard` for a login link.", 401)
    response = RedirectResponse("/", 303)
    response.set_cookie(access.cookie, access.new_pass("session"), LIFETIME["session"], httponly=True)
    return response
