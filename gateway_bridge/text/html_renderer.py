"""markdown-it's HTML renderer, with our rules for links, images and code, and with less white space."""

from collections import Counter
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

from gateway_bridge.text.dialect import inline_to_plain
from gateway_bridge.text.links import is_web_address, label_shows_address
from gateway_bridge.text.parser import code_of, language

_OPTIONS = MarkdownIt("commonmark", {"breaks": True, "xhtmlOut": False}).options


def render_html(tokens: Sequence[Token]) -> str:
    return _ChatRenderer().render(_without_empty_blocks(tokens), _OPTIONS, {})


def _without_empty_blocks(tokens: Sequence[Token]) -> list[Token]:
    """Drops the headings and code blocks that hold nothing, which a chat would show as gaps."""
    kept: list[Token] = []
    for token in tokens:
        if token.type == "heading_close" and not inline_to_plain(kept[-1].children or ()):
            del kept[-2:]  # the heading's opening and its text
        elif token.tag != "code" or code_of(token).strip():
            kept.append(token)
    return kept


def _escaped(text: str) -> str:
    """Escapes text for HTML. Unlike markdown-it, it leaves quotes alone, which keeps a message shorter."""
    return escape(text, quote=False)


def _line_break_before(tokens: Sequence[Token], idx: int) -> str:
    """A block starts a new line if it follows another block. The cells of a table's row share a line."""
    token = tokens[idx]
    starts_block = token.block and token.nesting >= 0 and token.tag not in ("th", "td")
    follows_block = idx > 0 and tokens[idx - 1].nesting <= 0
    return "\n" if starts_block and follows_block else ""


def _link_start(url: str) -> str:
    return f'<a href="{escape(url)}">' if is_web_address(url) else ""


def _link_end(label: str, url: str) -> str:
    """Closes a web link. Any other address is not made a link, and is written out after its label."""
    if is_web_address(url):
        if not label.strip():
            return f"{_escaped(url)}</a>"
        return "</a>"
    if label_shows_address(label, url):
        return ""
    return _escaped(f" ({url})" if label else url)


class _ChatRenderer(RendererHTML):
    """Renders one message. markdown-it calls the method that is named after a token's type, or else `renderToken`."""

    def __init__(self) -> None:
        super().__init__()
        self._open_tags = Counter[str]()
        self._link_index = 0  # of the token that opened the current link

    def renderToken(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        token = tokens[idx]
        if token.type in ("heading_open", "heading_close"):
            self._open_tags["strong"] += token.nesting  # a heading is bold already
        if not token.block and not self._is_outermost(token):
            return ""
        if token.tag == "s":
            return "<del>" if token.nesting > 0 else "</del>"
        return _line_break_before(tokens, idx) + super().renderToken(tokens, idx, options, env).strip("\n")

    def text(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return _escaped(tokens[idx].content)

    def code_inline(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        code = _escaped(tokens[idx].content)
        return code if self._open_tags["a"] else f"<code>{code}</code>"

    def fence(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        code = code_of(tokens[idx])
        name = language(tokens[idx])
        attribute = f' class="language-{name}"' if name else ""
        return f"{_line_break_before(tokens, idx)}<pre><code{attribute}>{_escaped(code)}\n</code></pre>"

    code_block = fence

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        if not self._is_outermost(tokens[idx]):
            return ""
        self._link_index = idx
        return _link_start(str(tokens[idx].attrs["href"]))

    def link_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        if not self._is_outermost(tokens[idx]):
            return ""
        label = inline_to_plain(tokens[self._link_index + 1 : idx])
        return _link_end(label, str(tokens[self._link_index].attrs["href"]))

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """An image becomes a link to it. Inside a link, it becomes a part of that link's label."""
        label = inline_to_plain(tokens[idx].children or ())
        url = str(tokens[idx].attrs["src"])
        if self._open_tags["a"]:
            return _escaped(label or url)
        return _link_start(url) + _escaped(label) + _link_end(label, url)

    def _is_outermost(self, token: Token) -> bool:
        """Counts a tag as opened or closed. Returns false if it lies inside another of its kind, and is left out."""
        before = self._open_tags[token.tag]
        self._open_tags[token.tag] += token.nesting
        return before == 0 or self._open_tags[token.tag] == 0
