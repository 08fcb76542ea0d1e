"""Feishu (飞书) and Lark: an app's bot, which reaches chats and people, or a group's custom bot."""

import base64
import hmac
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from threading import Lock
from typing import Any

from gateway_bridge.platform import FoundChat, OutgoingPart, Part, Platform, Rate, Refused, TryLater
from gateway_bridge.platform_kit import http
from gateway_bridge.platform_kit.robots import (
    JSON,
    Codes,
    Declined,
    RobotMarkdown,
    Robots,
    before_sending,
    defused,
    encoded,
    headline,
)
from gateway_bridge.text import JOINER, parts_of, to_plain
from wakeline.common.errors import BadInput, NotSetUp, quoted
from wakeline.model.messages import Content
from wakeline.model.targets import Target

_SERVERS = {"feishu": "https://open.feishu.cn", "lark": "https://open.larksuite.com"}
_APP_VARIABLES = ("FEISHU_APP_ID", "FEISHU_APP_SECRET")
# The group's name is the API's `receive_id_type`. Hermes writes a user id with `feishu_` before it.
_ADDRESS = re.compile(
    r"(?:(?P<chat_id>oc_\w+)|(?P<open_id>ou_\w+)|(?P<union_id>on_\w+)|(?P<email>[^@:/\s]+@[\w.-]+)"
    r"|(?:feishu_)?user_id:(?P<user_id>[\w.@-]+))(?::(?P<thread>.*))?",
    re.ASCII,
)
_THREAD = re.compile(r"omt?_[\w-]+", re.ASCII)

# Of the whole request.
_APP_BYTES = {"text": 150_000, "interactive": 30_000}
_ROBOT_BYTES = 20_000
_MAX_TABLES = 4
_TABLE = re.compile(r"^[> ]*\| --- \|", re.MULTILINE)
# An app's text message reads these as styles and links.
_TEXT_MARKUP = re.compile(r"<(?=/?[bius]>)|\](?=\([\w+-]+[:.])", re.ASCII | re.IGNORECASE)
_RENEW_EARLY = 300
_MAX_PAGES = 10

_SIGN_IN = "Check FEISHU_APP_ID and FEISHU_APP_SECRET, that the app is enabled, and FEISHU_DOMAIN for Lark."
TOO_MANY_CONNECTIONS = 1000040350
TOO_MANY_FIX = "Stop the other programs that listen as this app, or set FEISHU_RECEIVE=false."
_ENDPOINT_BUSY = (1, 1000040343)
_STALE_TOKEN = (99991661, 99991663, 99991664, 99991665, 99991668)
# A bad request or parameter; a card that cannot be built; too long; a type that this group does not take.
_CARD_REFUSED = (9499, 11246, 11310, 230001, 230025, 230054, 230099)
_BUSY = (1500, 1503, 1551, 1557, 1642, 1663, 1665, 1668, 2200, 4006, 5000, 10101, 10105, 10500, 230049)
_THROTTLED = (11232, 11233, 11247, 230020, 99991400)
_FIXES = {
    (10003, 10005, 10014, 10015, 11209, 99991662, *_STALE_TOKEN): _SIGN_IN,
    (11205, 230006): "Add the Bot feature to the app, and publish a new version.",
    (230027, 99991672): "Give the app the scope, and publish a new version.",
    (230002,): "Add the app's bot to the group.",
    (230013,): "Add the user to the app's availability, and publish a new version.",
    (230001, 230034, 99992402): "Check the target's id; `wakeline setup` lists the bot's groups.",
    (230011, 230019): "The thread is gone: choose another target.",
    (230029, 230038, 230053, 232009): "This chat or user cannot be reached: choose another target.",
    (230018, 230035): "Ask the group's owner to let the bot post.",
    (11248, 11312, 230022, 230028): "The content filter refuses this text: change what the job prints.",
    (19001,): "Check that the bot is still in its group, and copy its URL to {stem}_URL again.",
    (19007,): "Switch the bot on again in the group's settings.",
    (19021,): "Set {stem}_SECRET to the bot's signing secret, and check this machine's clock.",
    (19022,): "Add this machine's public address to the bot's list of IP addresses.",
    (19024,): "In the bot's security settings, replace the keywords with a signature.",
}
_CODES = Codes(
    "code",
    "msg",
    temporary=dict.fromkeys(_BUSY + _THROTTLED),
    fixes={code: fix for codes, fix in _FIXES.items() for code in codes},
)

Form = tuple[str, Mapping[str, object]]  # a message's type and its content


class _CardMarkdown(RobotMarkdown):
    def text(self, text: str) -> str:
        """A card takes entities as its escapes, and reads `:OK:` as an emoji."""
        return re.sub(
            r"\\(.)|(\$|:(?=[A-Za-z]\w*:))",
            lambda match: f"&#{ord(match[1] or match[2])};",
            super().text(text),
        )


def _forms(text: str, markdown: bool, *, app: bool) -> list[Form]:
    """The card, if there is one, and the plain text."""
    plain = defused(to_plain(text) if markdown else text)
    literal = ("text", {"text": _TEXT_MARKUP.sub(rf"\g<0>{JOINER}", plain) if app else plain})
    if not markdown:
        return [literal]
    card = {
        "schema": "2.0",
        "config": {"summary": {"content": headline(plain)}},
        "body": {"elements": [{"tag": "markdown", "content": _CardMarkdown().render(text)}]},
    }
    return [("interactive", card), literal]


def _recipient(target: Target) -> tuple[str, str] | None:
    """The type of its id, and the id. None for a custom bot."""
    match = _ADDRESS.fullmatch(target.chat)
    return (str(match.lastgroup), match[str(match.lastgroup)]) if match else None


def _app_body(form: Form, key: str, receive_id: str | None) -> bytes:
    where = {"receive_id": receive_id} if receive_id else {"reply_in_thread": True}
    return encoded({**where, "msg_type": form[0], "content": encoded(form[1]).decode(), "uuid": key})


def _robot_body(form: Form, secret: str) -> bytes:
    payload = {"msg_type": form[0], "card" if form[0] == "interactive" else "content": form[1]}
    if secret:
        stamp = str(int(time.time()))
        # The time and the secret are the key, and the message is empty.
        signature = hmac.digest(f"{stamp}\n{secret}".encode(), b"", "sha256")
        payload |= {"timestamp": stamp, "sign": base64.b64encode(signature).decode()}
    return encoded(payload)


def _read(answer: http.HttpAnswer, stem: str, *secrets: str) -> dict[str, Any]:
    if "code" not in (body := answer.json()) and body.get("StatusCode") == 0:  # an older server's success
        return body
    reset = answer.headers.get("x-ogw-ratelimit-reset", "")
    if reset and (answer.status == 429 or body.get("code") in _THROTTLED):
        answer = replace(answer, headers={"retry-after": reset})
    try:
        return _CODES.read(answer, stem, secrets)
    except Declined as error:
        # A custom bot that is throttled gives the code of a bad request.
        if error.code == 9499 and "too many request" in error.cause.lower():
            raise TryLater(error.cause, after=answer.retry_after) from None
        raise


class App:
    """Calls the API with the app's access token, which lives for up to two hours."""

    def __init__(self, server: str, app_id: str, secret: str) -> None:
        self._server, self._url = server, f"{server}/open-apis"
        self._id, self._secret = app_id, secret
        self._lock = Lock()
        self._token, self._renew_at = "", 0.0

    def call(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        token = self._current()
        try:
            return self._call(token, method, path, options)
        except Declined as error:
            if error.code not in _STALE_TOKEN:
                raise
        return self._call(self._current(stale=token), method, path, options)

    def endpoint(self) -> dict[str, Any]:
        """The address and the settings for one long connection."""
        url, content = (
            f"{self._server}/callback/ws/endpoint",
            encoded({"AppID": self._id, "AppSecret": self._secret}),
        )
        try:
            body = _read(http.request("POST", url, content=content, headers=JSON), "FEISHU", self._secret)
        except Declined as error:
            if error.code in _ENDPOINT_BUSY:
                raise TryLater(error.cause) from None
            raise Refused(
                error.cause, TOO_MANY_FIX if error.code == TOO_MANY_CONNECTIONS else _SIGN_IN
            ) from None
        if not (body.get("data") or {}).get("URL"):
            raise TryLater("the answer names no address for the long connection")
        return dict(body["data"])

    def _call(self, token: str, method: str, path: str, options: Mapping[str, Any]) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {token}", **(JSON if "content" in options else {})}
        return _read(http.request(method, self._url + path, headers=headers, **options), "FEISHU", token)

    def _current(self, stale: str = "") -> str:
        with self._lock, before_sending():
            if self._token == stale or time.monotonic() >= self._renew_at:
                asked, body = time.monotonic(), self._sign_in()
                self._token = body["tenant_access_token"]
                self._renew_at = asked + body.get("expire", 0) - _RENEW_EARLY
            return self._token

    def _sign_in(self) -> dict[str, Any]:
        url = f"{self._url}/auth/v3/tenant_access_token/internal"
        content = encoded({"app_id": self._id, "app_secret": self._secret})
        try:
            body = _read(http.request("POST", url, content=content, headers=JSON), "FEISHU", self._secret)
        except Declined as error:
            raise Refused(error.cause, _SIGN_IN) from None
        if not body.get("tenant_access_token"):
            raise TryLater("the answer to signing in holds no token")
        return body


class FeishuSender(Platform):
    asks = {
        "FEISHU_DOMAIN": "lark for Lark; Enter for Feishu",
        "FEISHU_APP_ID": "from Credentials & Basic Info in the developer console; Enter to use a custom bot",
        "FEISHU_APP_SECRET": "from the same page",
        "FEISHU_WEBHOOK_URL": "the URL of a group's custom bot (自定义机器人); Enter if you use an app",
        "FEISHU_WEBHOOK_SECRET": "the custom bot's signing secret; Enter if it has none",
    }
    chat_help = (
        "An app's bot must be added to the group (Settings, Bots); for direct messages, give your e-mail."
    )

    def __init__(self, credentials: Mapping[str, str]) -> None:
        super().__init__(credentials)
        domain = credentials.get("FEISHU_DOMAIN", "feishu").lower()
        server = domain if domain.startswith("https://") else _SERVERS.get(domain)
        if server is None:
            raise BadInput(f"FEISHU_DOMAIN is {quoted(domain)}", "Set it to feishu or lark.")
        server = credentials.get("FEISHU_API_URL", server).rstrip("/")
        self._robots = Robots("feishu", credentials, server, "/open-apis/bot/v2/hook", None)
        self._missing = [name for name in _APP_VARIABLES if name not in credentials]
        self.app = App(server, *(credentials.get(name, "") for name in _APP_VARIABLES))

    def target(self, address: str) -> Target:
        match = _ADDRESS.fullmatch(address)
        if match is None and (self._robots.names() or address):
            try:
                return Target("feishu", self._robots.find(address).name)
            except BadInput as error:
                if self._missing:
                    raise
                ids = "For the app's bot, give oc_…, ou_…, on_…, user_id:ID or an e-mail address."
                raise type(error)(error.cause, f"{error.fix} {ids}") from None
        self.need_app()
        if match is None:
            raise NotSetUp("`feishu` names no chat", "Write feishu:CHAT, or set FEISHU_HOME_CHANNEL.")
        if match["thread"] is not None and not _THREAD.fullmatch(match["thread"]):
            raise BadInput(
                f"{quoted(match['thread'])} is not a Feishu thread",
                "Give the id of a message in it (om_…), or its own (omt_…).",
            )
        chat = f"user_id:{match['user_id']}" if match["user_id"] else address.partition(":")[0]
        return Target("feishu", chat.lower() if match["email"] else chat, match["thread"] or "")

    def parts(self, content: Content) -> Sequence[Part]:
        recipient = _recipient(content.target)

        def takes(form: Form) -> bool:
            if recipient is None:  # measured with a signature, so that setting one later moves no cut
                return len(_robot_body(form, "any")) <= _ROBOT_BYTES
            receive_id = None if content.target.thread else recipient[1]
            return len(_app_body(form, content.id, receive_id)) <= _APP_BYTES[form[0]]

        def fits(text: str) -> bool:
            markdown = content.format == "markdown"
            return all(map(takes, _forms(text, markdown, app=recipient is not None))) and (
                not markdown or len(_TABLE.findall(_CardMarkdown().render(text))) <= _MAX_TABLES
            )

        return parts_of(content, fits, files=recipient is not None)

    def send(self, outgoing: OutgoingPart) -> None:
        content, part = outgoing.content, outgoing.part
        if part.file_name:
            return self._post(outgoing, ("file", {"file_key": self._upload(part)}))
        app = _recipient(content.target) is not None
        *cards, plain = _forms(part.text, content.format == "markdown", app=app)
        for card in cards:
            try:
                return self._post(outgoing, card)
            except Declined as error:
                if error.code not in _CARD_REFUSED:
                    raise
        return self._post(outgoing, plain)

    def rates(self, target: Target) -> Sequence[Rate]:
        return [Rate(5, 1)] if _recipient(target) else [Rate(5, 1), Rate(100, 60)]

    def key_life(self, target: Target) -> float:
        return 3600 if _recipient(target) else 0

    def check(self) -> str | None:
        if self._robots.names():
            self._robots.check()
            if len(self._missing) == len(_APP_VARIABLES):
                return None
        self.need_app()
        return str(self.app.call("GET", "/bot/v3/info").get("bot", {}).get("app_name") or "the app's bot")

    def find_chats(self) -> Sequence[FoundChat]:
        chats, query = self._robots.chats(), {"page_size": "100"}
        for _ in range(0 if self._missing else _MAX_PAGES):
            page = self.app.call("GET", "/im/v1/chats", params=query).get("data") or {}
            chats += [
                FoundChat(item["chat_id"], item.get("name") or "a group") for item in page.get("items") or ()
            ]
            if not page.get("has_more"):
                break
            query["page_token"] = page["page_token"]
        return chats

    def need_app(self) -> None:
        if self._missing:
            raise NotSetUp(
                "feishu has no app",
                f"Set {' and '.join(self._missing)}, from the developer console. "
                "Or put a custom bot's URL in FEISHU_WEBHOOK_URL and write feishu:default.",
            )

    def _post(self, outgoing: OutgoingPart, form: Form) -> None:
        target = outgoing.content.target
        recipient = _recipient(target)
        if recipient is None:
            robot = self._robots.find(target.chat)
            body = _robot_body(form, robot.secret)
            answer = http.request("POST", f"{robot.url}/{robot.key}", content=body, headers=JSON)
            _read(answer, robot.stem, robot.key, robot.secret)
        elif target.thread:
            path = f"/im/v1/messages/{self._message_in(target.thread)}/reply"
            self.app.call("POST", path, content=_app_body(form, outgoing.key, None))
        else:
            body = _app_body(form, outgoing.key, recipient[1])
            self.app.call("POST", "/im/v1/messages", params={"receive_id_type": recipient[0]}, content=body)

    def _message_in(self, thread: str) -> str:
        """The API cannot send to a thread, only reply to a message in it."""
        if thread.startswith("om_"):
            return thread
        query = {"container_id_type": "thread", "container_id": thread, "page_size": "50"}
        with before_sending():
            page = self.app.call("GET", "/im/v1/messages", params=query).get("data") or {}
        for message in page.get("items") or ():
            if not message.get("deleted"):
                return str(message["message_id"])
        raise Refused(f"the thread {thread} has no message to reply to", "Choose another target.")

    def _upload(self, part: Part) -> str:
        with before_sending():
            body = self.app.call(
                "POST",
                "/im/v1/files",
                data={"file_type": "stream", "file_name": part.file_name},
                files={"file": (part.file_name, part.text.encode(), "application/octet-stream")},
            )
        return str(body["data"]["file_key"])
