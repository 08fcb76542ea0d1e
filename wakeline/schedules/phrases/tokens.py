"""Turns tidied text into tokens, by the tables in `words/`. At each place, the longest word wins."""

import re
import string
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from wakeline.schedules.phrases.words import chinese, english, korean, zones

Meaning = tuple[tuple[str, int | str], ...]  # the kind and the value of each token that a word stands for


@dataclass(frozen=True, slots=True)
class Token:
    kind: str
    value: int | str
    text: str  # as it was typed
    start: int
    end: int
    joined: bool  # no space stands before it


def _by_word(*tables: Mapping[str, str]) -> dict[str, Meaning]:
    meanings: dict[str, Meaning] = {}
    for table in tables:
        for written, words in table.items():
            tokens = [token.partition(":") for token in written.split()]
            meaning = tuple((kind, _value(value)) for kind, _, value in tokens)
            meanings |= dict.fromkeys(words.split(", "), meaning)
    return meanings


def _value(text: str) -> int | str:
    if text.removeprefix("-").isdigit():
        return int(text)
    return text


WORDS = _by_word(zones.WORDS, english.WORDS, chinese.WORDS, korean.WORDS) | {",": (("comma", ""),)}
_WORDS_AFTER_A_NUMBER = WORDS | _by_word(
    english.AFTER_A_NUMBER, chinese.AFTER_A_NUMBER, korean.AFTER_A_NUMBER
)
_MAX_WORD = max(map(len, WORDS))

# What is written in digits or as a name. Each group is named after its kind of token, and the value is its text.
_WRITTEN = re.compile(
    r"""
      (?P<zone>(?:africa|america|antarctica|asia|atlantic|australia|canada|etc|europe|indian|pacific|us)
               (?:/[a-z_]+(?:-[a-z]+)*)+(?:[+-][0-9]+)?)
    | (?P<offset>(?:utc|gmt)[ ]?[+-][0-9]{1,2}(?::?[0-9]{2})?(?![0-9]))
    | (?P<date>[0-9]{4}(?:[-/]|\.[ ]?)[0-9]{1,2}(?:[-/]|\.[ ]?)[0-9]{1,2})(?:t(?=[0-9])|(?![0-9]))
    | (?P<short_date>[0-9]{1,2}(?P<sign>[-/.])[0-9]{1,2}(?P=sign)[0-9]{2,4} | [0-9]{1,2}/[0-9]{1,2})(?![0-9:])
    | (?P<clock>[0-9]{1,2}(?:[:.][0-9]{2})?:[0-9]{2})(?![0-9])
    | (?P<decimal>[0-9]{1,9}\.[0-9]{1,9})
    | (?P<number>[0-9]{1,9})
    """,
    re.VERBOSE,
)
_UNKNOWN = re.compile(r"[a-z]+(?:['’][a-z]+)?|.")
# Matches where an English word goes on, so that "mon" is not found in "money", nor "today" in "today's".
_WORD_GOES_ON = re.compile(r"(?<=[a-z])(?:[a-zà-ÿ]|['’]s(?! time))")
# str.lower() may change the length of other letters, and then the places would not fit the typed text.
_LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def tokenize(text: str) -> list[Token]:
    """The tokens of the text. What is no word of a time becomes a token of the kind `unknown`."""
    return [token for token in _all_tokens(text) if token.kind != "particle"]


def _all_tokens(text: str) -> Iterator[Token]:
    lower = text.translate(_LOWER_CASE)
    start, after_a_number = 0, False
    while start < len(text):
        if text[start] == " ":
            start += 1
            continue
        meaning, end = _word(lower, start, after_a_number) or _written(lower, start)
        joined = start > 0 and text[start - 1] != " "
        for kind, value in meaning:
            yield Token(kind, value, text[start:end], start, end, joined)
            after_a_number = kind in ("number", "decimal", "clock")
        start = end


def _word(text: str, start: int, after_a_number: bool) -> tuple[Meaning, int] | None:
    """The meaning and the end of the longest known word at this place."""
    written = _WRITTEN.match(text, start)
    shortest_end = written.end() + 1 if written else start + 1
    words = _WORDS_AFTER_A_NUMBER if after_a_number else WORDS
    for end in range(min(len(text), start + _MAX_WORD), shortest_end - 1, -1):
        meaning = words.get(text[start:end])
        if meaning and not _WORD_GOES_ON.match(text, end) and not _splits_digits(text, end):
            return meaning, end
    return None


def _splits_digits(text: str, end: int) -> bool:
    """Whether a word such as 周1 would take the first digit of a longer number."""
    return re.fullmatch("[0-9][0-9:]", text[end - 1 : end + 1]) is not None


def _written(text: str, start: int) -> tuple[Meaning, int]:
    match = _WRITTEN.match(text, start)
    if match and match.lastgroup:
        return ((match.lastgroup, _value(match[match.lastgroup])),), match.end()
    unknown = _UNKNOWN.match(text, start)
    assert unknown
    return (("unknown", unknown[0]),), unknown.end()
