"""Reads a whole text in words as a schedule."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from wakeline.common.errors import quoted, suggestion
from wakeline.schedules.models import Once, Schedule
from wakeline.schedules.phrases.grammar.clauses import parse_phrase
from wakeline.schedules.phrases.one_time import one_moment
from wakeline.schedules.phrases.phrase import Phrase
from wakeline.schedules.phrases.repeating import repeating_schedule, repeats
from wakeline.schedules.phrases.single_day import day_text
from wakeline.schedules.phrases.tokens import Token, tokenize
from wakeline.schedules.phrases.words import english
from wakeline.schedules.readings import EXAMPLES, NotUnderstood, Reading, Unclear
from wakeline.schedules.zones import parse_zone

# This bounds the time that the grammar takes.
MAX_TOKENS = 120
_LONG_WORDS = sorted(
    {
        words.split(", ")[0]
        for meaning, words in english.WORDS.items()
        if not meaning.startswith(("number", "ordinal"))
    }
)


def read_phrase(text: str, zone: ZoneInfo, now: datetime) -> Reading:
    """Reads tidied text. Raises NotUnderstood if any word of it is left over."""
    tokens = tokenize(text)
    if len(tokens) > MAX_TOKENS:
        raise NotUnderstood(f"The schedule has over {MAX_TOKENS} words, numbers and signs", "Shorten it.")
    phrase, left_over = parse_phrase(text, tokens)
    if left_over or not phrase.spans.keys() - {"zone", "either_zone", "repeats"}:
        raise _not_understood(phrase, left_over)
    named = _named_zone(phrase)
    if named:
        _refuse_two_todays(phrase, now.astimezone(zone).date(), now.astimezone(named).date())
    zone = named or zone
    warnings: list[str] = []
    schedule: Schedule
    if repeats(phrase):
        schedule = repeating_schedule(phrase, zone, now.astimezone(zone), warnings)
    else:
        schedule = Once(run_at=one_moment(phrase, zone, now.astimezone(zone), warnings))
    return Reading(schedule, named, tuple(warnings))


def _misspelling(token: Token) -> str:
    """A question that offers the word of a time which the token nearly is. Empty if there is none."""
    if token.kind != "unknown" or len(token.text) < 4:
        return ""
    return suggestion(token.text, _LONG_WORDS, cutoff=0.8)


def _named_zone(phrase: Phrase) -> ZoneInfo | None:
    if phrase.either_zone:
        span = phrase.spans["either_zone"]
        raise Unclear(
            f"{quoted(phrase.text[span[0] : span[1]])} is the name of several time zones",
            *(phrase.instead(span, zone) for zone in phrase.either_zone.split("|")),
        )
    if phrase.zone:
        return parse_zone(phrase.zone)
    return None


def _refuse_two_todays(phrase: Phrase, here: date, there: date) -> None:
    """In "tomorrow at 9am Tokyo time", tomorrow may be the speaker's or Tokyo's."""
    if phrase.day is None or here == there:
        return
    days = (day_text(today + timedelta(days=phrase.day)) for today in (here, there))
    part = ""
    if phrase.spans.get("part") == phrase.spans["day"]:  # they are one word, such as "tonight"
        part = f" {phrase.part}"
    raise Unclear(
        f"{quoted(phrase.text)} could count from today here or from today there, which is another date",
        *(phrase.instead(phrase.spans["day"], day + part) for day in days),
    )


def _not_understood(phrase: Phrase, left_over: Sequence[Token]) -> NotUnderstood:
    cause = f"{quoted(phrase.text)} is not a schedule"
    if phrase.spans and left_over:
        cause += f": the part {quoted(phrase.text[left_over[0].start :])} is not understood"
    if phrase.clocks and left_over and left_over[0].kind == "and":
        return NotUnderstood(
            cause, "One schedule has the same times on all its days. Make a job for each part."
        )
    hint = next(filter(None, map(_misspelling, left_over[:3])), "")
    return NotUnderstood(cause, f"{hint} {EXAMPLES}".strip())
