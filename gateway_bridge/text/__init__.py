"""Text for chats: cut into parts that fit, and turned from Markdown into a platform's dialect."""

from gateway_bridge.text.characters import JOINER, utf8_length, utf16_length
from gateway_bridge.text.commonmark import CommonMark, escape_markdown, fenced
from gateway_bridge.text.dialect import Dialect, to_plain
from gateway_bridge.text.html import to_html
from gateway_bridge.text.parts import parts_of

__all__ = [
    "JOINER",
    "CommonMark",
    "Dialect",
    "escape_markdown",
    "fenced",
    "parts_of",
    "to_html",
    "to_plain",
    "utf8_length",
    "utf16_length",
]
