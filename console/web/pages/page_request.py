"""`PageRequest`, which every page is given: it knows the profile, builds links, and makes the response."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from typing import Literal, get_args
from urllib.parse import quote, unquote, urlencode, urlsplit
from zoneinfo import ZoneInfo

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from console.web.access import LIFETIME, Visitor, WebAccess
from console.web.guards import scoped_token_of
from console.web.hiding import shown_to
from console.web.pages.templating import templates
from console.web.scope import site_of
from wakeline.common.errors import WakelineError
from wakeline.config.home import DEFAULT_PROFILE

Form = dict[str, str]  # the fields of a posted form
Tone = Literal["good", "warn", "bad"]
# A flash is a message that the next page shows once. It travels URL-encoded in a cookie, which holds 4 KiB.
_MAX_FLASH_BYTES = 1000


def own_path(text: str, base: str) -> str:
    """Returns `text` if it is a path of the dashboard, and otherwise the overview's. So no redirect leaves it."""
    if re.fullmatch(r"/(?![/\\])[!-~]*", text) and text.startswith(f"{base}/"):
        return text
    return f"{base}/"


class PageRequest:
    def __init__(self, request: Request, *, any_profile: bool = False) -> None:
        """With `any_profile`, a request that names an unknown profile gets the default one, and no error."""
        self.request = request
        self.access: WebAccess = request.app.state.access
        self.base = self.access.base_path
        self.is_read_only = scoped_token_of(request) is not None
        site = site_of(request)
        self.profiles = [profile.name for profile in site.home.profiles()]
        remembered = self._cookie("profile")
        chosen = self.query("profile") or None
        if chosen is None and remembered in self.profiles:
            chosen = remembered
        try:
            self.context = site.context(chosen, "dashboard")
        except WakelineError:
            if not any_profile:
                raise
            self.context = site.context(DEFAULT_PROFILE, "dashboard")
        self.profile = self.context.profile.name
        self.is_refresh = "x-refresh" in request.headers  # sent by live.js when it updates an open page

    @cached_property
    def now(self) -> datetime:
        """The time on Redis's clock, or on this machine's while Redis is away."""
        with suppress(WakelineError):
            return self.context.store.now()
        return datetime.now(UTC)

    @cached_property
    def zone(self) -> ZoneInfo:
        return self.context.profile.usable_settings.zone

    def days(self, count: int) -> list[date]:
        """The last `count` days, oldest first, ending with today."""
        today = self.now.astimezone(self.zone).date()
        return [today - timedelta(days=back) for back in reversed(range(count))]

    def query(self, name: str) -> str:
        return self.request.query_params.get(name, "").strip()

    def url(self, /, *path: str, **query: object) -> str:
        """A link to a page. Empty query values are left out.

        When there are several profiles, the link names its own. Otherwise a switch of profile in another tab
        would make this page's buttons act on the wrong one.
        """
        profile = self.profile if len(self.profiles) > 1 else None
        query = {"profile": profile, **query}
        link = f"{self.base}/" + "/".join(quote(part, safe="") for part in path)
        query_text = urlencode({name: value for name, value in query.items() if value})
        if query_text:
            link += f"?{query_text}"
        return link

    def here(self, /, **changes: object) -> str:
        """A link to the current page, with some query parameters changed."""
        path = self.request.scope["path"].removeprefix("/")
        query = {**self.request.query_params, **changes}
        return self.url(*path.split("/"), **query)

    def shown(self, value: object) -> object:
        """The value without what a scoped token must not see of a job."""
        return shown_to(self.request, value)

    def page(self, template: str, status: int = 200, **values: object) -> Response:
        """Renders a template. The response also renews the session and remembers the chosen profile."""
        flash = self._flash()
        values = {name: self.shown(value) for name, value in values.items()}
        html = templates.get_template(template).render(page_request=self, flash=flash, **values)
        response = HTMLResponse(html, status)
        if flash:
            self.delete_cookie(response, "-flash")
        # A wall display only ever refreshes its page, so for a scoped token that counts as use too.
        if self.session and (self.session.token or not self.is_refresh):
            self.start_session(response, self.session)
            if self.query("profile"):
                self._set_cookie(response, "-profile", self.profile, LIFETIME["session"])
        return response

    def done(self, text: str = "", to: str | None = None, tone: Tone = "good") -> Response:
        """Answers a form with a redirect to `to`, or back to the form's page. That page shows `text` once."""
        response = RedirectResponse(to or self._referrer(), 303)
        if text:
            short = text.encode()[:_MAX_FLASH_BYTES].decode(errors="ignore")
            self._set_cookie(response, "-flash", quote(f"{tone}:{short}", safe=""), 60)
        return response

    @cached_property
    def session(self) -> Visitor | None:
        """Whose session the browser has, if it has one."""
        return self.access.visitor_with_pass("session", self.request.cookies.get(self.access.cookie, ""))

    def start_session(self, response: Response, visitor: Visitor) -> None:
        self._set_cookie(response, "", self.access.new_pass("session", visitor), LIFETIME["session"])

    def delete_cookie(self, response: Response, suffix: str = "") -> None:
        response.delete_cookie(self.access.cookie + suffix, self.base or "/")

    def _flash(self) -> tuple[str, str] | None:
        """The tone and the text of the message that the last form left for this page."""
        if self.is_refresh:
            return None
        tone, _, text = self._cookie("flash").partition(":")
        if tone not in get_args(Tone):
            return None
        return tone, text

    def _referrer(self) -> str:
        try:
            url = urlsplit(self.request.headers.get("referer", ""))
        except ValueError:
            return self.url()
        if not url.path:
            return self.url()
        if url.query:
            return own_path(f"{url.path}?{url.query}", self.base)
        return own_path(url.path, self.base)

    def _cookie(self, name: str) -> str:
        return unquote(self.request.cookies.get(f"{self.access.cookie}-{name}", ""))

    def _set_cookie(self, response: Response, suffix: str, value: str, seconds: int) -> None:
        secure = "https" in (self.request.scope["scheme"], self.request.headers.get("x-forwarded-proto"))
        # Lax, not Strict, so that a link in a chat opens its page.
        # The path keeps the session from other programs behind the same proxy.
        response.set_cookie(
            self.access.cookie + suffix,
            value,
            seconds,
            path=self.base or "/",
            secure=secure,
            httponly=True,
            samesite="lax",
        )
