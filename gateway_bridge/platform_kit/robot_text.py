"""Prepares text for Feishu, WeCom and DingTalk: their Markdown, their JSON, and no mentions."""

import json
import re

from gateway_bridge.text import JOINER, CommonMark, escape_markdown
from gateway_bridge.text.characters import is_boundary

JSON = {"Content-Type": "application/json; charset=utf-8"}
# Each match gets an invisible joiner, which would spoil an address or a command that a user copies. So this
# pattern matches as little as it can.
_MENTION = re.compile(
    r"<(?=\s*(?:@|(?:at|person)\b))|@(?=_all|_user_\d|所有人)|(?<![\w/])@(?=all\b|\+?\d[\d-]{6})",
    re.ASCII | re.IGNORECASE,
)
_MAX_HEADLINE = 60


def encoded(payload: object) -> bytes:
    """A request's body, as it is sent and measured. It is not escaped, so a Chinese character takes 3 bytes, not 6."""
    return json.dumps(payload, ensure_ascii=False, separators=(",", ":")).encode()


def defused(text: str) -> str:
    """The text with an invisible joiner in each mention, so that it looks the same and notifies nobody."""
    return _MENTION.sub(rf"\g<0>{JOINER}", text)


def headline(plain: str) -> str:
    """The start of a text, for a notification."""
    line = plain.strip().partition("\n")[0]
    end = next((end for end in range(_MAX_HEADLINE, 0, -1) if is_boundary(line, end)), _MAX_HEADLINE)
    if len(line) <= end:
        return line
    return f"{line[:end]}…"


def _padded(inner: str) -> str:
    """Puts a joiner between a style's stars and any punctuation just inside them.

    Without it, CommonMark sees no style where a letter follows the stars, as in `**要点：**内容`.
    """
    before = "" if inner[:1].isalnum() else JOINER
    after = "" if inner[-1:].isalnum() else JOINER
    return before + inner + after


class RobotMarkdown(CommonMark):
    """Markdown for platforms that join the lines of a paragraph unless they end in two spaces."""

    def text(self, text: str) -> str:
        return escape_markdown(defused(text))

    def bold(self, inner: str) -> str:
        return super().bold(_padded(inner))

    def italic(self, inner: str) -> str:
        return super().italic(_padded(inner))

    def struck(self, inner: str) -> str:
        return super().struck(_padded(inner))

    def line_break(self) -> str:
        return "  \n"

    def quote(self, inner: str) -> str:
        return "\n".join(f"> {line}" for line in inner.split("\n"))

    def rule(self) -> str:
        return "\n---"

    def render(self, markdown: str) -> str:
        return defused(super().render(markdown))
