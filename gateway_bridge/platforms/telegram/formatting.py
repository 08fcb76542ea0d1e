"""Writes text in Telegram's subset of HTML, with its mentions made harmless, and tells whether it fits a message."""

import html
import re

from gateway_bridge.text import JOINER, Dialect, to_plain, utf16_length
from gateway_bridge.text.dialect import Rows, aligned

_MAX_LENGTH = 4096  # UTF-16 units, without the tags
_MAX_ENTITIES = 100  # Telegram drops the later ones without a word
# Telegram finds a mention in any text but code and URLs. A name may also follow in another style, or after
# a character that Telegram removes.
_MENTION = re.compile(
    r"(?P<url>\bhttps?://[a-z0-9.-]{1,253}\.[a-z]{2,6}/[\w./@-]*)|(?<![a-z0-9])@(?:(?P<name>\w+)|(?![\0-\x7f]))",
    re.IGNORECASE | re.ASCII,
)
_TAG = re.compile(r"<[^>]*>")


def _defused(text: str) -> str:
    return _MENTION.sub(lambda match: match["url"] or f"@{JOINER}{match[0][1:]}", text)


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


def _harmless_mention(match: re.Match[str]) -> str:
    if match["name"]:  # as code, a name notifies nobody and can still be copied as it was
        return f"<code>{match[0]}</code>"
    return _defused(match[0])


class _TelegramHtml(Dialect):
    """Telegram's few tags. It has no lists, headings or tables."""

    def text(self, text: str) -> str:
        return _MENTION.sub(_harmless_mention, _escaped(text))

    def label(self, text: str) -> str:
        return _escaped(_defused(text))

    def code(self, text: str) -> str:
        return f"<code>{_escaped(text)}</code>"

    def bold(self, inner: str) -> str:
        return f"<b>{inner}</b>"

    def italic(self, inner: str) -> str:
        return f"<i>{inner}</i>"

    def struck(self, inner: str) -> str:
        return f"<s>{inner}</s>"

    def link(self, inner: str, url: str) -> str:
        if url.lower().startswith("mailto:"):
            return super().link(inner, url)
        return f'<a href="{_escaped(url)}">{inner}</a>'

    def code_block(self, text: str, language: str) -> str:
        if not language:
            return f"<pre>{_escaped(text)}</pre>"
        return f'<pre><code class="language-{language}">{_escaped(text)}</code></pre>'

    def quote(self, inner: str) -> str:
        return f"<blockquote>{re.sub('</?blockquote>', '', inner)}</blockquote>"  # quotes do not nest

    def indented(self, item: str, width: int) -> str:
        pieces = re.split(r"(<pre>.*?</pre>)", item, flags=re.DOTALL)
        indent = super().indented
        return "".join(piece if piece.startswith("<pre>") else indent(piece, width) for piece in pieces)

    def table(self, rows: Rows, plain: Rows) -> str:
        return self.code_block(aligned(plain), "")


def html_and_plain(chunk: str, markdown: bool) -> tuple[str, str]:
    """A chunk as Telegram's HTML, and as the plain text that is sent if Telegram refuses the HTML."""
    if markdown:
        return _TelegramHtml().render(chunk), _defused(to_plain(chunk))
    rich, plain = _TelegramHtml().text(chunk), _defused(chunk)
    if rich.count("</") > _MAX_ENTITIES:
        rich = _escaped(plain)
    return rich, plain


def fits_one_message(chunk: str, markdown: bool) -> bool:
    rich, plain = html_and_plain(chunk, markdown)
    entities = rich.count("</")
    if markdown:  # code inside a style splits that style's entity in two
        entities += rich.count("</code>")
    longest = max(utf16_length(html.unescape(_TAG.sub("", rich))), utf16_length(plain))
    return longest <= _MAX_LENGTH and entities <= _MAX_ENTITIES
