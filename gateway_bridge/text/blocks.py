"""Finds the code blocks and tables in a text, which a cut in the wrong place would spoil."""

import re
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING

from gateway_bridge.text.parser import block_tokens, language

if TYPE_CHECKING:
    from markdown_it.token import Token
_MAY_HAVE_BLOCKS = re.compile(r"```|~~~|\||    |\t")


@dataclass(frozen=True)
class Block:
    """A code block or a table. The numbers are offsets in the text."""

    start: int
    end: int
    # The body is the block without its fences or header. If the block must be cut, the cut goes in the body.
    body_start: int
    body_end: int
    opening: str = ""  # its fence or header, which is repeated at the start of a piece after a cut
    closing: str = ""  # the fence that is added to the end of a piece before a cut
    margin: str = ""  # what its lines start with, inside a list or a quote
    indented: bool = False  # its indent is what makes it code


def blocks_of(text: str, *, markdown: bool) -> list[Block]:
    """The blocks, in order. In plain text only fenced code counts, and nothing is added to its pieces."""
    if not _may_have_blocks(text, markdown):
        return []
    lines = text.split("\n")
    line_starts = [0, *accumulate(len(line) + 1 for line in lines)]
    found = []
    for token in block_tokens(text):
        if token.map is None or token.type not in ("fence", "code_block", "table_open"):
            continue
        first, after = token.map
        start, end = line_starts[first], line_starts[after] - 1
        if not markdown:
            if token.type == "fence":
                found.append(Block(start, end, start, end))
        elif token.type == "fence":
            margin = re.sub(r"[^>\s]", " ", lines[first].partition(token.markup)[0])
            fence = margin + token.markup
            body_start = line_starts[first + 1]
            body_end = line_starts[first + 1 + _count_code_lines(token)] - 1
            opening = f"{fence}{language(token)}\n"
            found.append(Block(start, end, body_start, body_end, opening, f"\n{fence}", margin))
        elif token.type == "table_open":
            body_start = line_starts[first + 2]  # after the header and its line of dashes
            found.append(Block(start, end, body_start, end, opening=text[start:body_start]))
        else:
            found.append(Block(start, end, start, end, indented=True))
    return found


def _may_have_blocks(text: str, markdown: bool) -> bool:
    """A quick test, which saves most texts from being parsed."""
    if markdown:
        return _MAY_HAVE_BLOCKS.search(text) is not None
    return "```" in text or "~~~" in text


def _count_code_lines(fence: "Token") -> int:
    count = fence.content.count("\n")
    if fence.content and not fence.content.endswith("\n"):
        count += 1
    return count
