"""Sends to the custom robots of DingTalk (钉钉) groups."""

import base64
import hmac
import time
from collections.abc import Mapping, Sequence

from gateway_bridge.platform import (
    Accepted,
    FoundChat,
    OutgoingFile,
    OutgoingPart,
    Part,
    Platform,
    Rate,
    Refused,
)
from gateway_bridge.platform_kit import http
from gateway_bridge.platform_kit.robot_answers import Codes, Declined
from gateway_bridge.platform_kit.robot_text import JSON, RobotMarkdown, defused, encoded, headline
from gateway_bridge.platform_kit.robots import Robot, Robots
from gateway_bridge.text import parts_of, to_plain
from gateway_bridge.text.dialect import Rows
from wakeline.model.messages import Content, digest
from wakeline.model.targets import Target

_BODY_BYTES = 20_000
# The 21st request in a minute blocks the robot for ten. Two are kept spare: for `wakeline send`, which the
# outbox does not count, and for the second request of a part whose Markdown is refused.
_RATE = Rate(18, 60)
_PAUSE_AFTER_TWO_REQUESTS = 31
_BLOCKED_SECONDS = 605

_COPY_AGAIN = "Check that the robot is still in its group, and copy its URL to {stem}_URL again."
_CONTENT = "DingTalk's filter refuses this text or a link in it: change what the job prints."
_SECURITY = 310000
_CODES = Codes(
    "errcode",
    "errmsg",
    temporary={-1: None, **dict.fromkeys((130101, 410100, 660026), _BLOCKED_SECONDS)},
    fixes={
        **dict.fromkeys((300001, 300005, 400101, 400106), _COPY_AGAIN),
        **dict.fromkeys((430101, 430102, 430103, 430104), _CONTENT),
        _SECURITY: "Set {stem}_SECRET to the robot's signing secret (加签), and check this machine's clock.",
        400013: "The group was dissolved: put another group's robot in {stem}_URL.",
        400102: "Ask the group's administrator to switch the robot on again.",
    },
)
# One code stands for all of a robot's security settings, and only its words tell them apart.
_SECURITY_FIXES = {
    ("keyword", "关键词"): "In the robot's security settings, replace the keywords with signing (加签).",
    ("whitelist", "白名单"): "Add this machine's public address to the robot's list of IP addresses.",
}
# A missing parameter; an unknown message type; too long.
_MARKDOWN_REFUSED = (40035, 400105, 460101)


class _DingTalkMarkdown(RobotMarkdown):
    """DingTalk's subset has no tables and no struck text."""

    def struck(self, inner: str) -> str:
        return f"\\~{inner}\\~"

    def table(self, rows: Rows, plain: Rows) -> str:
        return self.line_break().join(" \\| ".join(row).strip() for row in rows)


def _body(kind: str, fields: Mapping[str, str], key: str) -> bytes:
    # How long DingTalk remembers a msgUuid is not known, so the sender has no `key_life`.
    return encoded({"msgtype": kind, kind: fields, "at": {"isAtAll": False}, "msgUuid": digest(key, kind)})


def _bodies(text: str, markdown: bool, key: str) -> list[bytes]:
    """The requests that can carry a text: the formatted one, if it is Markdown, and then the plain one."""
    if not markdown:
        return [_body("text", {"content": defused(text)}, key)]
    plain = defused(to_plain(text))
    formatted = {"title": headline(plain), "text": _DingTalkMarkdown().render(text)}
    return [_body("markdown", formatted, key), _body("text", {"content": plain}, key)]


def _image_body(file: OutgoingFile, key: str) -> bytes:
    """The image by its address. A link follows, since the image stays blank if DingTalk cannot reach the dashboard."""
    text = f"![]({file.url})\n\n[{_DingTalkMarkdown().text(file.name)}]({file.url})"
    return _body("markdown", {"title": headline(defused(file.name)), "text": text}, key)


def _signature(secret: str) -> dict[str, str]:
    stamp = str(int(time.time() * 1000))
    signature = hmac.digest(secret.encode(), f"{stamp}\n{secret}".encode(), "sha256")
    return {"timestamp": stamp, "sign": base64.b64encode(signature).decode()}


class DingTalkSender(Platform):
    asks = {
        "DINGTALK_WEBHOOK_URL": "in the group's settings, add a custom robot (自定义机器人) and copy its URL",
        "DINGTALK_WEBHOOK_SECRET": "the SEC… text of its signing (加签) setting; Enter if it has none",
    }
    chat_help = "A robot posts to the group that it was added to."

    def __init__(self, credentials: Mapping[str, str]) -> None:
        super().__init__(credentials)
        self._robots = Robots(
            "dingtalk", credentials, "https://oapi.dingtalk.com", "/robot/send", "access_token"
        )

    def target(self, address: str) -> Target:
        return Target("dingtalk", self._robots.find(address).name)

    def parts(self, content: Content) -> Sequence[Part]:
        def fits(text: str) -> bool:
            return max(map(len, _bodies(text, content.format == "markdown", content.id))) <= _BODY_BYTES

        return parts_of(content, fits, files=False)

    def why_not_taken(self, target: Target, file: OutgoingFile) -> str | None:
        if file.is_image and file.url:
            return None
        return "a DingTalk robot takes no files, and shows only a job's images, through `dashboard.url`"

    def send(self, outgoing: OutgoingPart) -> Accepted | None:
        robot = self._robots.find(outgoing.content.target.chat)
        if outgoing.part.file:
            self._post(robot, _image_body(outgoing.part.file, outgoing.key))
            return None
        first, *plain = _bodies(outgoing.part.text, outgoing.content.format == "markdown", outgoing.key)
        try:
            self._post(robot, first)
        except Declined as error:
            if not plain or error.code not in _MARKDOWN_REFUSED:
                raise
            self._post(robot, plain[0])
            return Accepted(wait=_PAUSE_AFTER_TWO_REQUESTS)
        return None

    def rates(self, target: Target) -> Sequence[Rate]:
        return [_RATE]

    def check(self) -> None:
        self._robots.check()

    def find_chats(self) -> Sequence[FoundChat]:
        return self._robots.chats()

    def _post(self, robot: Robot, body: bytes) -> None:
        query = {"access_token": robot.key}
        if robot.secret:
            query |= _signature(robot.secret)
        answer = http.request("POST", robot.url, params=query, content=body, headers=JSON)
        try:
            _CODES.read(answer, robot.stem, [robot.key, robot.secret, query.get("sign", "")])
        except Declined as error:
            for words, fix in _SECURITY_FIXES.items():
                if error.code == _SECURITY and any(word in error.cause.lower() for word in words):
                    raise Refused(error.cause, fix) from None
            raise
