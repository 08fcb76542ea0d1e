"""Sends to Feishu (飞书) and Lark, as an app's bot, which reaches chats and people, or as a group's custom bot."""

import base64
import hmac
import re
import time
from collections.abc import Mapping, Sequence

from gateway_bridge.platform import Accepted, FoundChat, OutgoingPart, Part, Platform, Rate, Refused
from gateway_bridge.platform_kit import http
from gateway_bridge.platform_kit.robot_answers import Declined, before_sending
from gateway_bridge.platform_kit.robot_text import JSON, RobotMarkdown, defused, encoded, headline
from gateway_bridge.platform_kit.robots import Robots
from gateway_bridge.platforms.feishu import buttons
from gateway_bridge.platforms.feishu.answers import read_answer
from gateway_bridge.platforms.feishu.app import FeishuApp
from gateway_bridge.text import JOINER, parts_of, to_plain
from wakeline.common.errors import BadInput, NotSetUp, quoted
from wakeline.model.messages import Content
from wakeline.model.targets import Target

_SERVERS = {"feishu": "https://open.feishu.cn", "lark": "https://open.larksuite.com"}
_APP_VARIABLES = ("FEISHU_APP_ID", "FEISHU_APP_SECRET")
# The name of the regex group that matches is the API's `receive_id_type`. Hermes puts `feishu_` before a user id.
_ADDRESS = re.compile(
    r"(?:(?P<chat_id>oc_\w+)|(?P<open_id>ou_\w+)|(?P<union_id>on_\w+)|(?P<email>[^@:/\s]+@[\w.-]+)"
    r"|(?:feishu_)?user_id:(?P<user_id>[\w.@-]+))(?::(?P<thread>.*))?",
    re.ASCII,
)
_THREAD = re.compile(r"omt?_[\w-]+", re.ASCII)

# These limits are on the whole request.
_APP_BYTES = {"text": 150_000, "interactive": 30_000}
_ROBOT_BYTES = 20_000
_MAX_TABLES = 4
_TABLE = re.compile(r"^[> ]*\| --- \|", re.MULTILINE)
# An app's text message reads these as styles and links.
_TEXT_MARKUP = re.compile(r"<(?=/?[bius]>)|\](?=\([\w+-]+[:.])", re.ASCII | re.IGNORECASE)
_MAX_PAGES = 10

# The error codes after which a card is sent again as plain text. They mean:
# a bad request or parameter; a card that cannot be built; too long; a type that this group does not take.
_CARD_REFUSED = (9499, 11246, 11310, 230001, 230025, 230054, 230099)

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
    """The messages that can carry a text: a card, if it is Markdown, and then plain text."""
    plain = defused(to_plain(text) if markdown else text)
    shown = _TEXT_MARKUP.sub(rf"\g<0>{JOINER}", plain) if app else plain
    literal = ("text", {"text": shown})
    if not markdown:
        return [literal]
    card = {
        "schema": "2.0",
        "config": {"summary": {"content": headline(plain)}},
        "body": {"elements": [{"tag": "markdown", "content": _CardMarkdown().render(text)}]},
    }
    return [("interactive", card), literal]


def _recipient(target: Target) -> tuple[str, str] | None:
    """The type of the target's id, and the id. None if the target is a custom bot."""
    match = _ADDRESS.fullmatch(target.chat)
    if match is None:
        return None
    id_type = str(match.lastgroup)
    return id_type, match[id_type]


def _app_body(form: Form, key: str, receive_id: str | None) -> bytes:
    """The request that sends a message as the app. With no `receive_id`, it is a reply in a thread."""
    kind, content = form
    where = {"receive_id": receive_id} if receive_id else {"reply_in_thread": True}
    return encoded({**where, "msg_type": kind, "content": encoded(content).decode(), "uuid": key})


def _robot_body(form: Form, secret: str) -> bytes:
    kind, content = form
    field = "card" if kind == "interactive" else "content"
    payload = {"msg_type": kind, field: content}
    if secret:
        stamp = str(int(time.time()))
        # Feishu's signature is an HMAC of an empty message, with the time and the secret as its key.
        signature = hmac.digest(f"{stamp}\n{secret}".encode(), b"", "sha256")
        payload |= {"timestamp": stamp, "sign": base64.b64encode(signature).decode()}
    return encoded(payload)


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
        self._missing_app_variables = [name for name in _APP_VARIABLES if name not in credentials]
        self.chat_ids: dict[str, str] = {}  # of the chats that it has sent to, by their targets' spelling
        self.app = FeishuApp(server, *(credentials.get(name, "") for name in _APP_VARIABLES))

    def target(self, address: str) -> Target:
        match = _ADDRESS.fullmatch(address)
        if match is None and (self._robots.names() or address):
            try:
                return Target("feishu", self._robots.find(address).name)
            except BadInput as error:
                if self._missing_app_variables:
                    raise
                ids = "For the app's bot, give oc_…, ou_…, on_…, user_id:ID or an e-mail address."
                raise type(error)(error.cause, f"{error.fix} {ids}") from None
        self.require_app()
        if match is None:
            raise NotSetUp("`feishu` names no chat", "Write feishu:CHAT, or set FEISHU_HOME_CHANNEL.")
        if match["thread"] is not None and not _THREAD.fullmatch(match["thread"]):
            raise BadInput(
                f"{quoted(match['thread'])} is not a Feishu thread",
                "Give the id of a message in it (om_…), or its own (omt_…).",
            )
        chat = address.partition(":")[0]
        if match["user_id"]:
            chat = f"user_id:{match['user_id']}"
        elif match["email"]:
            chat = chat.lower()
        return Target("feishu", chat, match["thread"] or "")

    def has_buttons(self, target: Target) -> bool:
        """A custom bot hears nothing. A target with no chat stands for the app's chats."""
        return not target.chat or _recipient(target) is not None

    def parts(self, content: Content) -> Sequence[Part]:
        recipient = _recipient(content.target)

        def takes(form: Form) -> bool:
            if recipient is None:
                # A signature is always counted, so that the parts stay the same if a secret is set later.
                return len(_robot_body(form, "any")) <= _ROBOT_BYTES
            receive_id = None if content.target.thread else recipient[1]
            return len(_app_body(form, content.id, receive_id)) <= _APP_BYTES[form[0]]

        def fits(text: str) -> bool:
            markdown = content.format == "markdown"
            if not all(map(takes, _forms(text, markdown, app=recipient is not None))):
                return False
            return not markdown or len(_TABLE.findall(_CardMarkdown().render(text))) <= _MAX_TABLES

        return parts_of(content, fits, files=recipient is not None)

    def send(self, outgoing: OutgoingPart) -> Accepted | None:
        content, part = outgoing.content, outgoing.part
        if part.buttons or part.replaces:
            return self._send_with_buttons(outgoing)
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

    def _send_with_buttons(self, outgoing: OutgoingPart) -> Accepted | None:
        part = outgoing.part
        card = buttons.card(part, outgoing.content.format == "markdown", _CardMarkdown().render)
        if not part.replaces:
            return self._post(outgoing, ("interactive", card))
        self.app.call(
            "PATCH", f"/im/v1/messages/{part.replaces}", content=encoded({"content": encoded(card).decode()})
        )
        return None

    def rates(self, target: Target) -> Sequence[Rate]:
        if _recipient(target):
            return [Rate(5, 1)]
        return [Rate(5, 1), Rate(100, 60)]

    def key_life(self, target: Target) -> float:
        return 3600 if _recipient(target) else 0

    def check(self) -> str | None:
        if self._robots.names():
            self._robots.check()
            if len(self._missing_app_variables) == len(_APP_VARIABLES):
                return None
        self.require_app()
        return str(self.app.call("GET", "/bot/v3/info").get("bot", {}).get("app_name") or "the app's bot")

    def find_chats(self) -> Sequence[FoundChat]:
        chats = self._robots.chats()
        if self._missing_app_variables:
            return chats
        query = {"page_size": "100"}
        for _ in range(_MAX_PAGES):
            page = self.app.call("GET", "/im/v1/chats", params=query).get("data") or {}
            chats += [
                FoundChat(item["chat_id"], item.get("name") or "a group") for item in page.get("items") or ()
            ]
            if not page.get("has_more"):
                break
            query["page_token"] = page["page_token"]
        return chats

    def require_app(self) -> None:
        if self._missing_app_variables:
            raise NotSetUp(
                "feishu has no app",
                f"Set {' and '.join(self._missing_app_variables)}, from the developer console. "
                "Or put a custom bot's URL in FEISHU_WEBHOOK_URL and write feishu:default.",
            )

    def _post(self, outgoing: OutgoingPart, form: Form) -> Accepted | None:
        target = outgoing.content.target
        recipient = _recipient(target)
        if recipient is None:
            robot = self._robots.find(target.chat)
            body = _robot_body(form, robot.secret)
            answer = http.request("POST", f"{robot.url}/{robot.key}", content=body, headers=JSON)
            read_answer(answer, robot.stem, robot.key, robot.secret)
            return None
        if target.thread:
            path = f"/im/v1/messages/{self._message_in(target.thread)}/reply"
            posted = self.app.call("POST", path, content=_app_body(form, outgoing.key, None))
        else:
            body = _app_body(form, outgoing.key, recipient[1])
            query = {"receive_id_type": recipient[0]}
            posted = self.app.call("POST", "/im/v1/messages", params=query, content=body)
        message = posted.get("data") or {}
        if message.get("chat_id"):
            self.chat_ids[target.chat] = message["chat_id"]
        return Accepted(message.get("message_id"))

    def _message_in(self, thread: str) -> str:
        """The id of a message in a thread. The API cannot send to a thread, only reply to a message in it."""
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
