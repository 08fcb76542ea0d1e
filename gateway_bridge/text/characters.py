"""Measures text as the platforms do, and finds the places where it can be cut without splitting a character."""

import re
import unicodedata

from wakeline.common.printable import printable as printable

# The word joiner, which is invisible and allows no line break. Inside a mention, it keeps a platform from seeing one.
JOINER = "\u2060"

_FLAG_LETTER = re.compile(r"[\U0001f1e6-\U0001f1ff]")
# Code points that belong to the character before them: joiners, the later letters of a Korean syllable, Thai and
# Lao AM, kana voicing, skin tones, and flag tags.
_EXTENDER = re.compile(
    r"[\u200c\u200d\u1160-\u11ff\ud7b0-\ud7ff\u0e33\u0eb3\uff9e\uff9f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]"
)
_VIRAMA = 9  # the combining class of the sign that fuses two Indic consonants


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def utf8_length(text: str) -> int:
    return len(text.encode(errors="replace"))


def is_boundary(text: str, at: int, start: int = 0) -> bool:
    """Whether a cut before `text[at]` leaves whole what a reader sees as one character, such as an emoji.

    `start` is an earlier place that is known to be such a boundary.
    """
    if at <= start or at >= len(text) or "\n" in text[at - 1 : at + 1]:
        return True
    before, after = text[at - 1], text[at]
    if _EXTENDER.match(after) or unicodedata.category(after)[0] == "M":
        return False
    if not after.isspace() and (before == "\u200d" or unicodedata.combining(before) == _VIRAMA):
        return False
    # A flag is a pair of letters, so a cut is safe only after an even number of them.
    first = at
    while first > start and _FLAG_LETTER.match(after) and _FLAG_LETTER.match(text[first - 1]):
        first -= 1
    return (at - first) % 2 == 0
