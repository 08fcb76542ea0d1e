"""Sends to the group robots of WeCom (企业微信)."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Any

from gateway_bridge.platform import FoundChat, OutgoingFile, OutgoingPart, Part, Platform, Rate
from gateway_bridge.platform_kit import http
from gateway_bridge.platform_kit.robot_answers import Codes, Declined, before_sending
from gateway_bridge.platform_kit.robot_text import JSON, RobotMarkdown, defused, encoded
from gateway_bridge.platform_kit.robots import Robot, Robots
from gateway_bridge.text import parts_of, to_plain, utf8_length
from wakeline.model.messages import Content
from wakeline.model.targets import Target

_TEXT_BYTES = 2048
_MARKDOWN_BYTES = 4096
_MAX_FILE_BYTES = 20 * 2**20
_MAX_IMAGE_OR_VOICE_BYTES = 2 * 2**20
_PIECE_BYTES = 3 * 2**14  # a multiple of 3, so that Base64 pads only the last piece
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

    def max_file_size(self, target: Target) -> int:
        return _MAX_FILE_BYTES

    def send(self, outgoing: OutgoingPart) -> None:
        robot, part = self._robots.find(outgoing.content.target.chat), outgoing.part
        if part.file:
            return self._send_file(robot, part.file)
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

    def _send_file(self, robot: Robot, file: OutgoingFile) -> None:
        """Sends it as an image or as a voice message where WeCom takes it so, and else as a document."""
        if file.size <= _MAX_IMAGE_OR_VOICE_BYTES:
            with suppress(Declined):  # such as for a damaged image, or a voice message of over a minute
                if file.type in ("image/png", "image/jpeg"):
                    return self._send_image(robot, file)
                if file.name.lower().endswith(".amr"):
                    return self._upload_and_post(robot, "voice", file)
        return self._upload_and_post(robot, "file", file)

    def _send_image(self, robot: Robot, file: OutgoingFile) -> None:
        """The image goes inside the message. That is built on the disk, to keep its copies out of memory."""
        md5 = hashlib.md5(usedforsecurity=False)
        with file.open() as source, TemporaryFile() as body:
            body.write(b'{"msgtype":"image","image":{"base64":"')
            while piece := source.read(_PIECE_BYTES):
                md5.update(piece)
                body.write(base64.b64encode(piece))
            body.write(f'","md5":"{md5.hexdigest()}"}}}}'.encode())
            body.seek(0)
            self._call(robot, robot.url, params={"key": robot.key}, content=body, headers=JSON)

    def _upload_and_post(self, robot: Robot, kind: str, file: OutgoingFile) -> None:
        with file.open() as source, before_sending():
            body = self._call(
                robot,
                f"{robot.url.removesuffix('send')}upload_media",
                params={"key": robot.key, "type": kind},
                files={"media": (file.name, source, "application/octet-stream")},
            )
        self._post(robot, kind, media_id=str(body["media_id"]))

    def _call(self, robot: Robot, url: str, **options: Any) -> dict[str, Any]:
        return _CODES.read(http.request("POST", url, **options), robot.stem, [robot.key])
