"""Rewrites Markdown as CommonMark, for platforms that render it themselves. Text that is not markup is escaped."""

import re
from itertools import repeat

from gateway_bridge.text.dialect import Dialect, Rows

_SPECIAL = re.compile(
    r"[\\`*\[\]<~|]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|!\Z"
    r"|^[ \t]*(?:[#>=+-]|\d+[.)](?!\S))",
    re.MULTILINE,
)


def escape_markdown(text: str) -> str:
    """Escapes a text so that CommonMark shows its characters as they are. Indents and line ends are not changed."""
    return _SPECIAL.sub(lambda match: f"{match[0][:-1]}\\{match[0][-1]}", text)


def _backticks(text: str, at_least: int) -> str:
    """A run of backticks that is longer than any in the text."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(at_least, longest + 1)


def fenced(code: str, language: str = "") -> str:
    """A code block that nothing in the code can close."""
    fence = _backticks(code, 3)
    return f"{fence}{language}\n{code}\n{fence}"


class CommonMark(Dialect):
    def text(self, text: str) -> str:
        return escape_markdown(text)

    def code(self, text: str) -> str:
        ticks = _backticks(text, 1)
        space = " " if "`" in text else ""
        return f"{ticks}{space}{text}{space}{ticks}"

    def bold(self, inner: str) -> str:
        return f"**{inner}**"

    def italic(self, inner: str) -> str:
        return f"*{inner}*"

    def struck(self, inner: str) -> str:
        return f"~~{inner}~~"

    def link(self, inner: str, url: str) -> str:
        return f"[{inner}]({url.replace('(', '%28').replace(')', '%29')})"

    def heading(self, inner: str, level: int) -> str:
        return f"{'#' * level} {inner.replace(self.line_break(), ' ')}"

    def code_block(self, text: str, language: str) -> str:
        return fenced(text, language)

    def bullet(self) -> str:
        return "-"

    def table(self, rows: Rows, plain: Rows) -> str:
        # A Markdown parser drops the cells for which the header has no column, so the header is padded.
        columns = max(map(len, rows))
        header = [*rows[0], *repeat("", columns - len(rows[0]))]
        dashes = ["---" for _ in header]
        lines = [header, dashes, *rows[1:]]
        cells = ([re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in line] for line in lines)
        return "\n".join(f"| {' | '.join(line)} |" for line in cells)

    def rule(self) -> str:
        return "***"
