"""Rewrites Markdown in a platform's own notation.

`Dialect` writes plain text, and a platform overrides what it can show. The dialects are our own, because each
platform has its own subset and escapes, and the platforms' SDKs add 17 to 162 MB.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gateway_bridge.text.links import is_web_address, label_shows_address
from gateway_bridge.text.parser import code_of, language, shows_anything, tokens

if TYPE_CHECKING:
    from markdown_it.token import Token

Rows = Sequence[Sequence[str]]

_TABLE_SECTIONS = ("thead", "tbody", "th", "td")  # a table is rendered from its rows, so these are skipped
_MAX_COLUMN_WIDTH = 40


def _width(text: str) -> int:
    """How many columns a text takes in a fixed-width font."""
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def aligned(rows: Rows) -> str:
    """A table as text whose columns line up in a fixed-width font."""
    widths: dict[int, int] = {}
    for row in rows:
        for column, cell in enumerate(row):
            widths[column] = max(widths.get(column, 0), min(_width(cell), _MAX_COLUMN_WIDTH))
    lines = []
    for row in rows:
        cells = [_padded(cell, widths[column]) for column, cell in enumerate(row)]
        lines.append(" | ".join(cells).rstrip())
    return "\n".join(lines)


def _padded(cell: str, width: int) -> str:
    return cell.ljust(len(cell) + width - _width(cell))


@dataclass
class _OpenElement:
    """An element whose end has not come yet."""

    token: "Token | None"
    pieces: list[str] = field(default_factory=list)  # its rendered children
    plain: list[str] = field(default_factory=list)  # of a table's row: its cells as raw text
    loose: bool = False  # of a list item: blank lines part its paragraphs


class Dialect:
    """Has one method for each Markdown element, which returns that element in the platform's notation.

    `text`, `label`, `code` and `code_block` get raw text, and must escape it. The others get text that is rendered
    already.
    """

    def text(self, text: str) -> str:
        return text

    def label(self, text: str) -> str:
        """Raw text inside a link."""
        return self.text(text)

    def line_break(self) -> str:
        return "\n"

    def code(self, text: str) -> str:
        return self.text(text)

    def bold(self, inner: str) -> str:
        return inner

    def italic(self, inner: str) -> str:
        return inner

    def struck(self, inner: str) -> str:
        return f"~{inner}~"

    def link(self, inner: str, url: str) -> str:
        """The URL is a web or mail address, with unsafe characters percent-encoded."""
        return self._written_out(inner, url)

    def paragraph(self, inner: str) -> str:
        return inner

    def heading(self, inner: str, level: int) -> str:
        return self.bold(inner)

    def code_block(self, text: str, language: str) -> str:
        return self.text(text)

    def quote(self, inner: str) -> str:
        return "\n".join(f"> {line}".rstrip() for line in inner.split("\n"))

    def bullet(self) -> str:
        return "•"

    def items(self, items: Sequence[str], first: int | None) -> str:
        """A list. `first` is its first number, if it has numbers."""
        lines = []
        for index, item in enumerate(items):
            marker = f"{self.bullet()} " if first is None else f"{first + index}. "
            lines.append(marker + self.indented(item, len(marker)))
        return "\n".join(lines)

    def indented(self, item: str, width: int) -> str:
        """A list item whose later lines are indented by the width of its marker."""
        return re.sub(r"\n(?=.)", "\n".ljust(1 + width), item)

    def table(self, rows: Rows, plain: Rows) -> str:
        """The first row is the header. `plain` has the same cells as raw text. Rows may differ in length."""
        return "\n".join(" | ".join(row) for row in rows)

    def rule(self) -> str:
        return "———"

    def blocks(self, blocks: Sequence[str], tight: bool) -> str:
        """Joins blocks with a blank line, or with none if they are `tight`."""
        separator = "\n" if tight else "\n\n"
        return separator.join(block for block in blocks if block)

    def render(self, markdown: str) -> str:
        """The Markdown in this dialect. If it would show nothing, as a lone `#` would, it is shown as it is."""
        parsed = tokens(markdown)
        if not shows_anything(parsed):
            return self.paragraph(self.text(markdown.strip()))
        stack = [_OpenElement(None)]
        rows: list[_OpenElement] = []  # of the table that is being read
        for token in parsed:
            if token.tag in _TABLE_SECTIONS:
                continue
            if token.nesting > 0:
                if token.type == "paragraph_open" and not token.hidden:
                    stack[-1].loose = True
                stack.append(_OpenElement(token))
            elif token.nesting == 0:
                self._add_leaf(stack[-1], token)
            elif token.tag == "tr":
                rows.append(stack.pop())
            elif token.tag == "table":
                stack.pop()
                stack[-1].pieces.append(self._table(rows))
                rows = []
            else:
                element = stack.pop()
                stack[-1].pieces.append(self._closed(element))
        return self.blocks(stack[0].pieces, tight=False)

    def _add_leaf(self, parent: _OpenElement, token: "Token") -> None:
        """Renders a token that holds no blocks: a run of text, a horizontal rule or a code block."""
        if token.type == "inline":
            children = token.children or ()
            parent_type = parent.token.type if parent.token else None
            parent.pieces.append(self._inline(children, in_heading=parent_type == "heading_open"))
            if parent_type == "tr_open":
                parent.plain.append(inline_to_plain(children))
        elif token.type == "hr":
            parent.pieces.append(self.rule())
        else:
            code = code_of(token)
            if code.strip():
                parent.pieces.append(self.code_block(code, language(token)))

    def _table(self, rows: Sequence[_OpenElement]) -> str:
        return self.table([row.pieces for row in rows], [row.plain for row in rows])

    def _closed(self, element: _OpenElement) -> str:
        """Renders a block whose end has come."""
        token, pieces = element.token, element.pieces
        assert token is not None
        if token.tag == "p":
            if token.hidden:  # markdown-it hides the paragraphs of a tight list
                return pieces[0]
            return self.paragraph(pieces[0])
        if token.type == "heading_open":
            if not pieces[0]:
                return ""
            return self.heading(pieces[0], level=int(token.tag.removeprefix("h")))
        if token.tag == "ul":
            return self.items(pieces, None)
        if token.tag == "ol":
            return self.items(pieces, int(token.attrs.get("start", 1)))
        if token.tag == "blockquote":
            return self.quote(self.blocks(pieces, tight=False))
        return self.blocks(pieces, tight=not element.loose)  # a list item

    def _inline(self, children: Sequence["Token"], in_heading: bool = False) -> str:
        """Renders a run of text. A style inside the same style is not applied again.

        This keeps its own stack and does not recurse, because emphasis can nest without limit.
        """
        stack = [_OpenElement(None)]
        depth = {"strong": 0, "em": 0, "s": 0, "a": 0}
        if in_heading:  # a heading is bold already
            depth["strong"] = 1
        for token in children:
            if token.nesting == 0:
                stack[-1].pieces.append(self._inline_leaf(token, in_link=depth["a"] > 0))
                continue
            depth[token.tag] += token.nesting
            if token.nesting > 0 and depth[token.tag] == 1:
                stack.append(_OpenElement(token))
            elif token.nesting < 0 and depth[token.tag] == 0:
                element = stack.pop()
                stack[-1].pieces.append(self._styled(element))
        return "".join(stack[0].pieces)

    def _inline_leaf(self, token: "Token", in_link: bool) -> str:
        if token.type == "image":
            description = inline_to_plain(token.children or ())
            url = str(token.attrs["src"])
            if in_link:
                return self.label(description or url)
            return self._link(self.label(description), url)
        if token.type in ("softbreak", "hardbreak"):
            return self.line_break()
        if in_link:
            return self.label(token.content)
        if token.type == "code_inline":
            return self.code(token.content)
        return self.text(token.content)

    def _styled(self, element: _OpenElement) -> str:
        token, inner = element.token, "".join(element.pieces)
        assert token is not None
        if token.tag == "a":
            return self._link(inner, str(token.attrs["href"]))
        if token.tag == "strong":
            return self.bold(inner)
        if token.tag == "em":
            return self.italic(inner)
        return self.struck(inner)

    def _link(self, inner: str, url: str) -> str:
        if not is_web_address(url):
            return self._written_out(inner, url)
        if not inner.strip():
            inner = self.label(url)
        return self.link(inner, url)

    def _written_out(self, inner: str, url: str) -> str:
        """A link as plain words: `label (address)`."""
        if label_shows_address(inner, url, self.label):
            return inner
        if not inner:
            return self.text(url)
        return inner + self.text(f" ({url})")


_PLAIN = Dialect()


def inline_to_plain(children: Sequence["Token"]) -> str:
    """A parsed run of text, without its markup."""
    return _PLAIN._inline(children)


def to_plain(markdown: str) -> str:
    """The text without its markup. Mentions in it are not defused."""
    return _PLAIN.render(markdown)
