"""Sends to the group robots of WeCom (企业微信)."""

from collections.abc import Mapping, Sequence
from typing import Any

from gateway_bridge.platform import FoundChat, OutgoingPart, Part, Platform, Rate
from gateway_bridge.platform_kit import http
from gateway_bridge.platform_kit.robot_answers import Codes, Declined, before_sending
from gateway_bridge.platform_kit.robot_text import JSON, RobotMarkdown, defused, encoded
from gateway_bridge.platform_kit.robots import Robot, Robots
from gateway_bridge.text import parts_of, to_plain, utf8_length
from wakeline.model.messages import Content
from wakeline.model.targets import Target

_TEXT_BYTES = 2048
_MARKDOWN_BYTES = 4096
_COPY_AGAIN = "Check that the robot is still in its group, and copy its URL to {stem}_URL again."
_CODES = Codes(
    "errcode",
    "errmsg",
    temporary={-1: None, 45009: 60, 45033: None},  # busy; over 20 a minute; too many calls at once
    fixes={
        40006: "WeCom takes files of up to 20 MB: make the job print less.",
        93000: _COPY_AGAIN,
        93001: "Ask the group's owner to allow robots to post.",
        93004: "Ask an administrator to switch the robot on again.",
        93008: _COPY_AGAIN,
    },
)
# An unknown message type, as on a server from before markdown_v2; a bad parameter; too long.
_MARKDOWN_REFUSED = (40008, 40058, 45002)


class _WeComMarkdown(RobotMarkdown):
    """The dialect of WeCom's markdown_v2 messages. Its older type has no code blocks, lists or tables."""

    def struck(self, inner: str) -> str:
        return f"\\~{inner}\\~"


def _plain(text: str, markdown: bool) -> str:
    return defused(to_plain(text) if markdown else text)


class WeComSender(Platform):
    asks = {
        "WECOM_WEBHOOK_URL": "in the group's menu, add a group robot (群机器人 or 消息推送) and copy its URL"
    }
    chat_help = "A robot posts to the group that it was added to."

    def __init__(self, credentials: Mapping[str, str]) -> None:
        super().__init__(credentials)
        self._robots = Robots(
            "wecom", credentials, "https://qyapi.weixin.qq.com", "/cgi-bin/webhook/send", "key"
        )

    def target(self, address: str) -> Target:
        return Target("wecom", self._robots.find(address).name)

    def parts(self, content: Content) -> Sequence[Part]:
        markdown = content.format == "markdown"

        def fits(text: str) -> bool:
            # Markdown must also fit as plain text, so that a refused part is still one request.
            if utf8_length(_plain(text, markdown)) > _TEXT_BYTES:
                return False
            return not markdown or utf8_length(_WeComMarkdown().render(text)) <= _MARKDOWN_BYTES

        return parts_of(content, fits, files=True)

    def send(self, outgoing: OutgoingPart) -> None:
        robot, part = self._robots.find(outgoing.content.target.chat), outgoing.part
        if part.file_name:
            return self._post(robot, "file", media_id=self._upload(robot, part))
        markdown = outgoing.content.format == "markdown"
        if markdown:
            try:
                return self._post(robot, "markdown_v2", content=_WeComMarkdown().render(part.text))
            except Declined as error:
                if error.code not in _MARKDOWN_REFUSED:
                    raise
        return self._post(robot, "text", content=_plain(part.text, markdown))

    def rates(self, target: Target) -> Sequence[Rate]:
        return [Rate(20, 60)]

    def check(self) -> None:
        self._robots.check()

    def find_chats(self) -> Sequence[FoundChat]:
        return self._robots.chats()

    def _post(self, robot: Robot, kind: str, **fields: str) -> None:
        body = encoded({"msgtype": kind, kind: fields})
        self._call(robot, robot.url, params={"key": robot.key}, content=body, headers=JSON)

    def _upload(self, robot: Robot, part: Part) -> str:
        with before_sending():
            body = self._call(
                robot,
                f"{robot.url.removesuffix('send')}upload_media",
                params={"key": robot.key, "type": "file"},
                files={"media": (part.file_name, part.text.encode(), "application/octet-stream")},
            )
        return str(body["media_id"])

    def _call(self, robot: Robot, url: str, **options: Any) -> dict[str, Any]:
        return _CODES.read(http.request("POST", url, **options), robot.stem, [robot.key])
