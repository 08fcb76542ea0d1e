"""One request for a page: its profile, its links, and its answer."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from typing import Annotated, Literal
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit
from zoneinfo import ZoneInfo

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from console.web.access import LIFETIME, WebAccess
from console.web.pages.templating import templates
from console.web.scope import site_of
from wakeline.common.errors import WakelineError
from wakeline.config.home import DEFAULT_PROFILE

Tone = Literal["good", "warn", "bad"]
# Encoded, it must fit a cookie's 4 KiB.
_MAX_FLASH_BYTES = 1000


def own_path(text: str) -> str:
    """The text if it is a path of this server, so that no redirect leads elsewhere."""
    return text if re.fullmatch(r"/(?![/\\])[!-~]*", text) else "/"


class PageRequest:
    def __init__(self, request: Request, *, any_profile: bool = False) -> None:
        """`any_profile` is for pages that must show even if the request names a wrong one."""
        self.request = request
        self.access: WebAccess = request.app.state.access
        site = site_of(request)
        self.profiles = [profile.name for profile in site.home.profiles()]
        remembered = self._cookie("profile")
        try:
            self.context = site.context(
                self.query("profile") or (remembered if remembered in self.profiles else None)
            )
        except WakelineError:
            if not any_profile:
                raise
            self.context = site.context(DEFAULT_PROFILE)
        self.profile = self.context.profile.name
        self.is_refresh = "x-refresh" in request.headers

    @cached_property
    def now(self) -> datetime:
        with suppress(WakelineError):
            return self.context.store.now()
        return datetime.now(UTC)

    @cached_property
    def zone(self) -> ZoneInfo:
        return self.context.profile.usable_settings.zone

    def days(self, count: int) -> list[date]:
        """The last ones, up to today."""
        today = self.now.astimezone(self.zone).date()
        return [today - timedelta(days=back) for back in reversed(range(count))]

    def query(self, name: str) -> str:
        return self.request.query_params.get(name, "").strip()

    def url(self, /, *path: str, **query: object) -> str:
        """A link names its profile, so that a switch in another tab cannot turn a button on the wrong one."""
        query = {"profile": self.profile if len(self.profiles) > 1 else None, **query}
        text = urlencode({name: value for name, value in query.items() if value})
        return "/" + "/".join(quote(part, safe="") for part in path) + (text and f"?{text}")

    def here(self, /, **changes: object) -> str:
        return self.url(
            *self.request.scope["path"].split("/")[1:], **{**self.request.query_params, **changes}
        )

    def page(self, template: str, status: int = 200, **values: object) -> Response:
        tone, _, text = ("" if self.is_refresh else self._cookie("flash")).partition(":")
        flash = (tone, text) if tone in ("good", "warn", "bad") else None
        response = HTMLResponse(
            templates.get_template(template).render(page_request=self, flash=flash, **values), status
        )
        if flash:
            response.delete_cookie(f"{self.access.cookie}-flash")
        if self.has_session and not self.is_refresh:
            self.keep_session(response)
            if self.query("profile"):
                self._set_cookie(response, "-profile", self.profile, LIFETIME["session"])
        return response

    def done(self, text: str = "", to: str | None = None, tone: Tone = "good") -> Response:
        """After a form: on to another page or back to the form's, with a word on what happened."""
        response = RedirectResponse(to or self._referrer(), 303)
        if text:
            short = text.encode()[:_MAX_FLASH_BYTES].decode(errors="ignore")
            self._set_cookie(response, "-flash", quote(f"{tone}:{short}", safe=""), 60)
        return response

    @property
    def has_session(self) -> bool:
        return self.access.is_pass("session", self.request.cookies.get(self.access.cookie, ""))

    def keep_session(self, response: Response) -> None:
        self._set_cookie(response, "", self.access.new_pass("session"), LIFETIME["session"])

    def _referrer(self) -> str:
        with suppress(ValueError):
            if (url := urlsplit(self.request.headers.get("referer", ""))).path:
                return own_path(url.path + (url.query and f"?{url.query}"))
        return self.url()

    def _cookie(self, name: str) -> str:
        return unquote(self.request.cookies.get(f"{self.access.cookie}-{name}", ""))

    def _set_cookie(self, response: Response, suffix: str, value: str, seconds: int) -> None:
        secure = "https" in (self.request.scope["scheme"], self.request.headers.get("x-forwarded-proto"))
        # Lax, not Strict, so that a link in a chat opens its page.
        response.set_cookie(
            self.access.cookie + suffix, value, seconds, secure=secure, httponly=True, samesite="lax"
        )


def _page_request(request: Request) -> PageRequest:
    return PageRequest(request)


async def _form(request: Request) -> dict[str, str]:
    """Browsers end a text area's lines with CRLF, which would break a shell command."""
    pairs = parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True)
    return {name: value.replace("\r\n", "\n") for name, value in pairs}


CurrentPage = Annotated[PageRequest, Depends(_page_request)]
Form = Annotated[dict[str, str], Depends(_form)]
