"""Parses Markdown with markdown-it, with its rules changed so that none hides or drops what the writer wrote."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING
from unicodedata import east_asian_width

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

# At a nesting of 20, markdown-it skips the rest of a block.
_MAX_DEPTH = 16
_FENCES = ("```", "~~~")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_LANGUAGE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_+#.-]{0,31}(?!\S)")


def _too_deep(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
    """A rule that reads whatever is nested too deeply as a plain paragraph."""
    from markdown_it.rules_block import paragraph

    return state.level >= _MAX_DEPTH and paragraph(state, line, end, silent)


def _table(state: "StateBlock", first: int, end: int, silent: bool) -> bool:
    """Replaces markdown-it's rule, which drops the extra cells of a long row, and pads short rows at great cost."""
    from markdown_it.rules_block import table

    if _line_text(state, first).startswith(_FENCES) or not table(state, first, end, True):
        return False
    if silent:  # the parser only asks whether a table starts here
        return True
    opening = state.push("table_open", "table", 1)
    state.push("thead_open", "thead", 1)
    _push_row(state, _line_text(state, first).strip(), "th")
    state.push("thead_close", "thead", -1)
    state.push("tbody_open", "tbody", 1)
    line = first + 2  # after the line of dashes
    while line < end and state.sCount[line] >= state.blkIndent:
        row = _line_text(state, line).strip()
        if "|" not in row or row.startswith(_FENCES):
            break
        _push_row(state, row, "td")
        line += 1
    state.push("tbody_close", "tbody", -1)
    state.push("table_close", "table", -1)
    opening.map = [first, line]
    state.line = line
    return True


def _line_text(state: "StateBlock", line: int) -> str:
    """A line of the source, without its indent."""
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _push_row(state: "StateBlock", row: str, cell_tag: str) -> None:
    cells = _CELL_BORDER.split(row.removeprefix("|"))
    if not cells[-1]:  # the row ends with a border
        cells.pop()
    state.push("tr_open", "tr", 1)
    for cell in cells:
        state.push(f"{cell_tag}_open", cell_tag, 1)
        inline = state.push("inline", "", 0)
        inline.content = cell.strip().replace("\\|", "|")
        inline.children = []
        state.push(f"{cell_tag}_close", cell_tag, -1)
    state.push("tr_close", "tr", -1)


def _emphasis(state: "StateInline", silent: bool) -> bool:
    """Lets `**` open or close bold text next to a Chinese or Japanese character.

    Those languages have no spaces, and without a space CommonMark sees no bold in `**要点：**正文`.
    """
    from markdown_it.rules_inline import emphasis

    start = state.pos
    if not emphasis.tokenize(state, silent):
        return False
    before = state.src[start - 1] if start > 0 else " "
    after = state.src[state.pos : state.pos + 1] or " "
    beside_wide_character = east_asian_width(before) in "WF" or east_asian_width(after) in "WF"
    if state.src[start : state.pos] == "**" and beside_wide_character:
        for delimiter in state.delimiters[-2:]:
            delimiter.open |= not after.isspace()
            delimiter.close |= not before.isspace()
    return True


@cache
def _parser(inline: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Link definitions are turned off. A definition is not shown, so a line like `[WARN]: full` would vanish.
    # And once a message is cut, the link that uses a definition may be in another part.
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")
    parser.block.ruler.at("table", _table, {"alt": ["paragraph"]})
    parser.block.ruler.before("table", "too_deep", _too_deep)
    parser.inline.ruler.at("emphasis", _emphasis)
    if not inline:
        parser.disable(["inline", "text_join"])
    # The library compiles its rules on first use, which is not thread-safe. So the first use happens here.
    parser.parse("*a*")
    return parser


@lru_cache(maxsize=2)
def tokens(markdown: str) -> Sequence["Token"]:
    """The parsed text. Do not change it: it is cached, since a chunk is measured both as rich and as plain text."""
    return _parser(True).parse(markdown)


def block_tokens(markdown: str) -> Sequence["Token"]:
    """Like `tokens`, but faster, since the text inside the blocks is not parsed."""
    return _parser(False).parse(markdown)


def language(fence: "Token") -> str:
    """The language that a code block names. Empty if it names none."""
    match = _LANGUAGE.match(fence.info.strip())
    return match[0] if match else ""


def code_of(block: "Token") -> str:
    """The code in a code block. Text after the opening fence that is not a language is its first line."""
    code = block.content.rstrip("\n")
    after_fence = block.info.strip()
    if after_fence and not language(block):
        return f"{after_fence}\n{code}".rstrip("\n")
    return code


def shows_anything(parsed: Sequence["Token"]) -> bool:
    """Whether a reader would see anything of the rendered text. A lone `#` is an empty heading, and shows nothing."""
    return any(_is_visible(token) for token in parsed)


def _is_visible(token: "Token") -> bool:
    if token.type == "inline":
        return any(child.content.strip() or any(child.attrs.values()) for child in token.children or ())
    return token.type == "hr" or bool(token.content.strip())
