"""Cuts a text into chunks that fit, at the places where a reader minds least."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace

from gateway_bridge.text.blocks import Block, blocks_of
from gateway_bridge.text.characters import is_boundary

# The places to cut, best first: a paragraph's end, a line's, a sentence's, a word's. The cut goes where the match ends.
_BREAKS = tuple(
    re.compile(pattern)
    for pattern in (r"\n[ \t]*\n", r"\n", r"[.!?][ \t]|[。！？；][”’」』）]*", r"[ \t，、]")
)
_SPACE = re.compile(r"\s*")
_FIRST_GUESS = 2000
# Each measurement renders a chunk, so the search stops when it is within an eighth of the limit.
_PRECISION = 8
# In a huge text, searching for each chunk's end is slow. So while more than _FAR is left, only one chunk in a few
# gets a search. The others reuse the last chunk's length, if that fits.
_FAR = 32_000
_SEARCH_EVERY = 6
_CODE_INDENT = 4


def _dedented(chunk: str) -> str:
    """Markdown from inside a nested list, moved left so that it does not turn into code."""
    indent = len(chunk) - len(chunk.lstrip(" \t"))
    if len(chunk[:indent].expandtabs(_CODE_INDENT)) < _CODE_INDENT:
        return chunk
    lines = []
    for line in chunk.split("\n"):
        if line.strip():
            indent = min(indent, len(line) - len(line.lstrip(" \t")))
        lines.append(line[indent:])
    return "\n".join(lines)


class Cutter:
    """Cuts one text into chunks for which `fits` is true. A code block that is cut is closed and opened again."""

    def __init__(self, text: str, fits: Callable[[str], bool], *, markdown: bool) -> None:
        self._text = text.rstrip()
        self._fits = fits
        self._markdown = markdown
        self._blocks = blocks_of(self._text, markdown=markdown)
        self._starts = [block.start for block in self._blocks]
        self._guess = _FIRST_GUESS

    def chunks(self) -> Iterator[str]:
        start = self._skip_space(0)
        number = 0
        while start < len(self._text):
            end = start
            far_from_end = len(self._text) - start > _FAR + self._guess
            if far_from_end and number % _SEARCH_EVERY != 0:
                end = self._best_cut(start, start + self._guess)
            if end == start or not self._range_fits(start, end):
                end = self._find_end(start)
            number += 1
            if self._text[start:end].strip():
                yield self._chunk(start, end)
            start = self._skip_space(end)

    def _skip_space(self, at: int) -> int:
        """Where the next chunk starts after a cut at `at`. White space is skipped, but a line keeps its indent."""
        text = self._text
        space = _SPACE.match(text, at)
        after = space.end() if space else at
        line_start = text.rfind("\n", max(at - 1, 0), after) + 1
        if after < len(text) and (line_start or not at):
            return line_start
        block = self._block_around(at)
        if block and block.closing:  # in code, spaces matter
            return at
        return after

    def _last_block(self, at: int) -> Block | None:
        """The last block that starts at or before `at`."""
        index = bisect_right(self._starts, at)
        if index == 0:
            return None
        return self._blocks[index - 1]

    def _block_around(self, at: int) -> Block | None:
        block = self._last_block(at)
        if block and block.start < at < block.end:
            return block
        return None

    def _chunk(self, start: int, end: int) -> str:
        """A range of the text as it is sent: with the fences or the header of a block that it cuts."""
        chunk = self._text[start:end].rstrip()
        if not self._markdown:
            return chunk
        last = self._block_around(end)
        if last and last.body_start <= end <= last.body_end:
            chunk += last.closing
        first = self._block_around(start)
        if first and start >= first.body_start:
            if self._text[start - 1] != "\n":  # the cut was inside a line
                chunk = first.margin + chunk
            chunk = first.opening + chunk
        block = self._last_block(start)
        if block and block.indented and start < block.end:
            return chunk
        return _dedented(chunk)

    def _range_fits(self, start: int, end: int) -> bool:
        return self._fits(self._chunk(start, end))

    def _furthest_fit(self, start: int, limit: int) -> int:
        """About the furthest end at which a chunk fits, up to `limit`. It is `start` if none does.

        The search grows from the last chunk's size until a size is too large, and then bisects.
        """
        good = 0  # the largest size that is known to fit
        bad = None  # the smallest size that is known not to
        size = self._guess
        step = max(self._guess // _PRECISION, 1)
        while bad is None or bad - good > max(good // _PRECISION, 1):
            size = min(size, limit - start)
            if not self._range_fits(start, start + size):
                bad = size
            elif size == limit - start:
                return limit
            else:
                good = size
            if bad is None:
                size = good + step
            elif good:
                size = (good + bad) // 2
            else:
                size = max(bad - step, bad // 2)
            step *= 4
        self._guess = max(good, 1)
        return start + good

    def _find_end(self, start: int) -> int:
        """Where the chunk that begins at `start` ends. It takes at least one character."""
        limit = len(self._text)
        while limit > start:
            reach = self._furthest_fit(start, limit)
            if reach == len(self._text):
                return reach
            if reach == start:
                break
            end = self._best_cut(start, reach)
            # A shorter chunk may not fit, because half of a link or of a table is rendered in another way.
            if end == reach or self._range_fits(start, end):
                return end
            limit = min(end, reach) - 1
        block = self._block_around(start)
        if block and block.opening:
            # The block's fence or header leaves no room for anything else, so it is cut as plain text.
            bare = replace(block, opening="", closing="", margin="")
            self._blocks[bisect_right(self._starts, start) - 1] = bare
            self._guess = _FIRST_GUESS
            return self._find_end(start)
        return start + 1

    def _best_cut(self, start: int, reach: int) -> int:
        """The best place to cut at or before `reach`. It keeps a block whole if it can."""
        floor = (start + reach) // 2  # a break before this would make the chunk too short
        block = self._block_around(reach)
        if block is None:
            earlier = self._last_block(reach - 1)
            if earlier:
                floor = max(floor, earlier.end)
            return self._best_break(start, floor, reach)

        has_text_before = block.start > start
        if block.start >= start and self._whole_block_fits(block, reach - start):
            return block.start if has_text_before else block.end
        # The block must be cut. No piece of it may be its fence alone.
        if block.body_end - 1 > start:
            reach = min(reach, block.body_end - 1)
        if reach <= block.body_start:
            if has_text_before:
                return block.start
            return self._best_break(start, floor, reach)
        floor = max(floor, block.body_start + 1)
        if has_text_before and self._text.find("\n", floor, reach) < 0:
            return block.start
        return self._best_break(start, min(floor, reach), reach)

    def _whole_block_fits(self, block: Block, size: int) -> bool:
        """Whether a block fits in a chunk. It may be far longer than one, so it is measured in doubling steps."""
        size *= 2
        while size < block.end - block.start:
            if not self._range_fits(block.start, block.start + size):
                return False
            size *= 2
        return self._range_fits(block.start, block.end)

    def _best_break(self, start: int, floor: int, reach: int) -> int:
        """The last break of the best kind between `floor` and `reach`, or else the last end of a character."""
        text = self._text
        for pattern in _BREAKS:
            for match in reversed(list(pattern.finditer(text, floor, reach + 1))):
                # White space at the end of a chunk takes no room.
                end = match.start() + len(match[0].rstrip())
                if (
                    start < end <= reach
                    and is_boundary(text, end, start)
                    and is_boundary(text, match.end(), start)
                ):
                    return end
        for end in range(reach, start, -1):
            if is_boundary(text, end, start) and not (self._markdown and text[end - 1] == "\\"):
                return end
        return reach
