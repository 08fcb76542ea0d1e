"""The small parsers that all clauses are built from: single tokens, numbers, lists and ranges."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

from parsy import Parser, Result, fail, index, seq, success

from wakeline.schedules.phrases.tokens import Token

_NO_MATCH = Result(False, -1, None, -1, frozenset())


def token(*kinds: str, where: Callable[[Token], bool] | None = None) -> Parser:
    """A token of one of these kinds."""
    return _one_token(kinds, where, lambda found: found)


def value(*kinds: str, where: Callable[[Token], bool] | None = None) -> Parser:
    """The value of a token of one of these kinds."""
    return _one_token(kinds, where, lambda found: found.value)


def _one_token(
    kinds: Sequence[str], where: Callable[[Token], bool] | None, result: Callable[[Token], Any]
) -> Parser:
    """This is parsy's `test_item` without its error messages, which take most of its time and are never shown."""

    def parse(tokens: Sequence[Token], at: int) -> Result:
        if at < len(tokens) and tokens[at].kind in kinds and (where is None or where(tokens[at])):
            return Result.success(at + 1, result(tokens[at]))
        return _NO_MATCH

    return Parser(parse)


def maybe(*kinds: str) -> Parser:
    return token(*kinds) | success(None)


def unit(*names: str) -> Parser:
    return token("unit", where=lambda found: found.value in names)


def not_before(parser: Parser) -> Parser:
    """Matches nothing, and only where `parser` does not match."""
    return parser.should_fail("something else")


def only_if(parser: Parser, test: Callable[[Any], object]) -> Parser:
    return parser.bind(lambda result: success(result) if test(result) else fail("another value"))


def number(low: int, high: int) -> Parser:
    return value("number", where=lambda found: low <= int(found.value) <= high)


def clause(name: str, parser: Parser) -> Parser:
    """The parser's result as the field of `Phrase` with that name."""
    return parser.map(lambda result: {name: result})


def together(*clauses: Parser) -> Parser:
    """Several clauses in a row, as one."""
    return seq(*clauses).map(lambda found: {name: item for fields in found for name, item in fields.items()})


def spanned(parser: Parser) -> Parser:
    """The parser's result, and the span of the text that it read."""
    tokens = Parser(lambda stream, at: success(stream)(stream, at))

    def with_span(stream: Sequence[Token], first: int, result: Any, after: int) -> Any:
        return result, (stream[first].start, stream[after - 1].end)

    return seq(tokens, index, parser, index).combine(with_span)


def listed(items: Parser, separator: Parser) -> Parser:
    """One or more matches of `items`, each of which gives a list, as one tuple."""
    return items.sep_by(separator, min=1).map(lambda lists: tuple(chain.from_iterable(lists)))


def one_or_range(first: Parser, last: Parser, cycle: Sequence[int]) -> Parser:
    """A list of one value, or of all the values in a range such as "Friday to Monday"."""

    def values(start: int, end: int | None) -> list[int]:
        if end is None:
            return [start]
        onwards = [*cycle[cycle.index(start) :], *cycle]
        return onwards[: onwards.index(end) + 1]

    return seq(first, (TO >> last << maybe("to_after")).optional()).combine(values)


AND = token("comma") >> maybe("and") | token("and", "slash")
TO = token("to", "until", "dash", "from_after")
ORDINAL = (
    value("ordinal")
    | token("second").result(2)
    | value("number") << token("nth_after")
    | token("nth_before") >> value("number")
) << maybe("counter")
