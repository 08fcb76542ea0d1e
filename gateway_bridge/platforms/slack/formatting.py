"""Writes text for Slack's Markdown blocks, with its mentions made harmless."""

import re

from gateway_bridge.text import (
    JOINER,
    CommonMark,
    escape_markdown,
)
from gateway_bridge.text.dialect import Rows

_MENTION = re.compile(r"<(?=@\w|!(?:channel|here|everyone|group|subteam))", re.IGNORECASE)
_BARE_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=\w|\Z)")
_URL = re.compile(r"(https?://[!#-'*-;=?-Z_a-z~]*[\w/])", re.ASCII)


def _joiner_beside(character: str) -> str:
    if character.isascii() or character.isalnum():
        return ""
    return JOINER


class SlackMarkdown(CommonMark):
    """Renders one message, and counts the blocks that Slack will make of it."""

    def __init__(self) -> None:
        self.block_count = 1

    def text(self, text: str) -> str:
        pieces = _URL.split(text)
        for index, piece in enumerate(pieces):
            pieces[index] = self.label(piece)
            is_url = index % 2 == 1  # `split` puts the matches at the odd places
            if is_url and pieces[index] != piece:  # an escape would become part of a bare URL
                pieces[index] = self.link(pieces[index], piece)
        return "".join(pieces)

    def label(self, text: str) -> str:
        return escape_markdown(_BARE_MENTION.sub(f"@{JOINER}", text))

    def bold(self, inner: str) -> str:
        # Next to full-width punctuation, as in `**要点：**正文`, CommonMark takes the stars for text.
        return super().bold(_joiner_beside(inner[:1]) + inner + _joiner_beside(inner[-1:]))

    def heading(self, inner: str, level: int) -> str:
        return self._counted_as_block(super().heading(inner, level))

    def table(self, rows: Rows, plain: Rows) -> str:
        return self._counted_as_block(super().table(rows, plain))

    def rule(self) -> str:
        return self._counted_as_block(super().rule())

    def render(self, markdown: str) -> str:
        return _MENTION.sub(f"<{JOINER}", super().render(markdown))

    def _counted_as_block(self, block: str) -> str:
        self.block_count += 2  # its own, and one for the text after it
        return block
