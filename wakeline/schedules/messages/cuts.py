"""Lists the places at which a message could be cut into a time and a text, the longest time first."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from wakeline.schedules.messages.edges import may_end_a_time, may_start_a_time
from wakeline.schedules.phrases.tokens import Token, tokenize
from wakeline.schedules.spelling import MAX_LENGTH

STRAIGHTEN_QUOTES = str.maketrans("“”‘’", "\"\"''")
_MAX_TOKENS = 60
# A cron expression, a rule or an ISO time has signs that are no tokens, but never more words than this.
_MAX_WORDS = 8
_ENDS_WITH_CRON = re.compile(r"(?<= )(?=.*\*)[0-9*][0-9*,/-]*(?: [0-9A-Za-z*,/#-]+){4}$")
_PARTICLE = re.compile("쯤?(?:에는|에|엔)|쯤|左右|的时候|的")


@dataclass(frozen=True)
class Cut:
    when: str
    text: str
    time_is_first: bool


def tokens_of(message: str) -> list[Token]:
    """The message's tokens, with places that fit the message as it was typed."""
    return tokenize("".join(map(_plain, message)))


def cuts_after_a_time(message: str) -> Iterator[Cut]:
    """The cuts for a time that starts the message."""
    tokens = tokens_of(message)
    ends = {word.end() for word in list(re.finditer(r"\S+", message))[:_MAX_WORDS]}
    for count in range(1, len(_run_of_time_words(tokens)) + 1):
        if may_end_a_time(tokens[:count], tokens[count:]):
            ends.add(tokens[count - 1].end)
        else:
            ends.discard(tokens[count - 1].end)
    for end in sorted(ends, reverse=True):
        particle = _PARTICLE.match(message, end)
        text = message[particle.end() if particle else end :]
        yield Cut(message[:end].translate(STRAIGHTEN_QUOTES).rstrip(",，"), text.strip(), time_is_first=True)


def cuts_before_a_time(message: str) -> Iterator[Cut]:
    """The cuts for a time that ends the message."""
    if cron := _ENDS_WITH_CRON.search(message[-MAX_LENGTH:]):
        yield Cut(cron[0], message.removesuffix(cron[0]).strip(), time_is_first=False)
        return
    tokens = tokens_of(message)
    first = len(tokens) - len(_run_of_time_words(tokens[::-1]))
    for number in range(max(1, first), len(tokens)):
        if may_start_a_time(tokens[:number], tokens[number:]):
            start = tokens[number].start
            yield Cut(
                message[start:].translate(STRAIGHTEN_QUOTES), message[:start].strip(), time_is_first=False
            )


def _plain(character: str) -> str:
    if character.isspace():
        return " "
    plain = unicodedata.normalize("NFKC", character).replace("、", ",").replace("–", "-")
    return plain if len(plain) == 1 else character


def _run_of_time_words(tokens: list[Token]) -> list[Token]:
    """The first tokens, as far as they could be a time. A region is the one part that is no known word."""
    tokens = tokens[:_MAX_TOKENS]
    if any(token.kind in ("workdays", "holidays") for token in tokens):
        return tokens
    return list(takewhile(lambda token: token.kind != "unknown", tokens))
