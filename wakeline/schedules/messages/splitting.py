"""Finds the time at the start or the end of a message. If there is doubt about where it ends, nothing is accepted."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.messages.clues import misspelt
from wakeline.schedules.messages.cuts import Cut, cuts_after_a_time, cuts_before_a_time, tokens_of
from wakeline.schedules.messages.leftovers import time_left_over
from wakeline.schedules.messages.watchers import split_watcher, watcher_subject
from wakeline.schedules.models import Cron, Interval, Once, Schedule
from wakeline.schedules.phrases.grammar.clauses import is_bare_length
from wakeline.schedules.readings import NotUnderstood, OnceOrRepeating, Unclear
from wakeline.schedules.spelling import tidy
from wakeline.schedules.text import read_text

_ASKS_TO_BE_REMINDED = re.compile(
    r"(?:me|us)[ ,]+|(?:请|請|记得|麻烦)?(?:提醒我|叫我|帮我记)(?:一下)?[ ,，]*|나한테 |나에게 ",
    re.IGNORECASE,
)
_POLITE_ENDING = re.compile(
    r"(?:[ ,]+(?:please|pls|plz|thanks|thx)|[ ,，]*(?:提醒我|叫我|알려 ?줘|알려 ?주세요))[.!。]?$",
    re.IGNORECASE,
)
_BEFORE_THE_TEXT = re.compile(r"(?:[,:;，：]|[-–—] )? *")
_IN_QUOTES = re.compile(r'["“]([^"“”]+)["”]')
_SECONDS_IN_DIGITS = re.compile(r"[0-9] ?(?:s|secs?|seconds?|秒钟?|초)(?![a-z])", re.IGNORECASE)
_MIN_INTERVAL_SECONDS = 60


@dataclass(frozen=True)
class TimedText:
    when: str  # a schedule or a watcher, as every other way in takes it
    text: str


@dataclass(frozen=True)
class MessageReader:
    """Reads what follows a slash command. `command` is that command, so that errors can offer whole lines to paste."""

    command: str
    example: str
    zone: ZoneInfo
    now: datetime
    is_reminder: bool = False

    def split(self, message: str) -> TimedText:
        if self.is_reminder:
            message = _without_start(_ASKS_TO_BE_REMINDED, message)
        subject = watcher_subject(message)
        if subject is None:
            return self._split_at_a_time(message)
        return self._split_with_trigger_word(message, subject)

    def _split_with_trigger_word(self, message: str, subject: str) -> TimedText:
        """A trigger's word is an everyday word too, as in "file taxes tomorrow at 9am"."""
        is_plain_word = subject.rstrip(".,!").isalpha()
        if re.search("""^["'`“‘]|[/~]""", subject):
            return TimedText(*split_watcher(message, self._usage))
        cut = next(self._cuts_with_a_time(cuts_before_a_time(message)), None)
        if self.is_reminder and (cut or is_plain_word):
            try:
                return self._split_at_a_time(message)
            except NotUnderstood as error:
                watching = self._with_subject_in_quotes(message, subject)
                raise BadInput(error.cause, f"{error.fix} For a watcher, write: {watching}") from None
        if cut:
            raise BadInput(
                f"it starts like a watcher, and ends with the time {quoted(cut.when)}",
                _send(
                    f'{self.command} {cut.when} "{cut.text}"', self._with_subject_in_quotes(message, subject)
                ),
            )
        return TimedText(*split_watcher(message, self._usage))

    def _split_at_a_time(self, message: str) -> TimedText:
        """The longest time wins. A shorter one is tried only if the longer one is no schedule at all."""
        errors: list[BadInput] = []
        before_ending = _POLITE_ENDING.sub("", message)
        for cut in self._cuts_with_a_time([*cuts_after_a_time(message), *cuts_before_a_time(before_ending)]):
            text = self._text(cut)
            left_over = time_left_over(cut)
            try:
                when, schedule = self._read(cut)
            except Unclear as error:
                if not left_over:
                    raise self._asking(error, text) from None
                errors.append(self._left_over_error(cut, text, left_over))
                continue
            except BadInput as error:
                errors.append(error)
                continue
            if left_over:
                errors.insert(0, self._left_over_error(cut, text, left_over))
                break
            if not text:
                raise BadInput("nothing follows the time", self._usage)
            _check_pace(when, schedule)
            return TimedText(when, text)
        if errors:
            raise errors[0]
        raise NotUnderstood("it neither starts nor ends with a whole time", self._usage)

    def _cuts_with_a_time(self, cuts: Iterable[Cut]) -> Iterator[Cut]:
        """The cuts whose time has only words of a time, even if they make no schedule."""
        for cut in cuts:
            try:
                tidy(cut.when)
            except BadInput:
                continue
            try:
                read_text(cut.when, self.zone, self.now)
            except NotUnderstood:
                continue
            except BadInput:
                if not re.search("[^0-9. ]", cut.when):
                    continue  # a number alone
            yield cut

    def _read(self, cut: Cut) -> tuple[str, Schedule]:
        """The cut's time in words that mean the same outside a chat, and its schedule."""
        when = cut.when
        if self.is_reminder and is_bare_length(tidy(when)):
            # As a schedule, `20m` repeats. At the start of a reminder it means once, in 20 minutes. Elsewhere, as in
            # "meditate 20 minutes", it may be no time at all.
            if not (cut.time_is_first and tidy(when).isascii()):
                raise Unclear(f"{quoted(when)} may be how long it takes", f"in {when}", f"every {when}")
            when = f"in {when}"
        try:
            schedule = read_text(when, self.zone, self.now).schedule
        except OnceOrRepeating as error:
            if not self.is_reminder:
                raise
            when = error.choices[0]
            schedule = read_text(when, self.zone, self.now).schedule
        if not cut.time_is_first and _is_midnight_by_default(when, schedule):
            raise Unclear(f"{quoted(when)} has no time of day", f"{when} at 09:00")
        return when, schedule

    def _text(self, cut: Cut) -> str:
        text = _without_start(_BEFORE_THE_TEXT, cut.text).rstrip(" ,，")
        if self.is_reminder:
            text = _without_start(_ASKS_TO_BE_REMINDED, text) or text
        text = _without_start(re.compile("to "), text)
        in_quotes = _IN_QUOTES.fullmatch(text)
        return in_quotes[1] if in_quotes else text

    def _asking(self, error: Unclear, text: str) -> BadInput:
        return BadInput(
            error.cause, _send(*(f"{self.command} {choice} {text}".strip() for choice in error.choices))
        )

    def _left_over_error(self, cut: Cut, text: str, left_over: str) -> BadInput:
        cause = f"I read {quoted(cut.when)} as the time, but {quoted(left_over)} may belong to it"
        as_text = f'{self.command} {cut.when} "{text}"'
        if together := self._in_one_place(cut):
            return BadInput(cause, _send(together, as_text))
        hint = next(filter(None, map(misspelt, tokens_of(left_over))), "")
        fix = f"{hint} If it does, give the whole time at the start. If it does not, send:\n{as_text}"
        return BadInput(cause, fix.strip())

    def _in_one_place(self, cut: Cut) -> str:
        """The line for a message that has its time at both ends, as "tomorrow call Bob at 5pm" does. Or else empty."""
        others = cuts_before_a_time(cut.text) if cut.time_is_first else cuts_after_a_time(cut.text)
        for other in others:
            first, last = (cut, other) if cut.time_is_first else (other, cut)
            whole = Cut(f"{first.when} {last.when}", other.text, time_is_first=True)
            with suppress(BadInput):
                self._read(whole)
                return f"{self.command} {whole.when} {self._text(whole)}"
        return ""

    def _with_subject_in_quotes(self, message: str, subject: str) -> str:
        word, rest = message.split(maxsplit=1)
        return f'{self.command} {word} "{subject}"{rest.removeprefix(subject)}'

    @property
    def _usage(self) -> str:
        return f"Write it like: {self.command} {self.example}"


def _without_start(start: re.Pattern[str], text: str) -> str:
    found = start.match(text)
    return text[found.end() :].strip() if found else text


def _send(*lines: str) -> str:
    introduction = "Send one of these:" if len(lines) > 1 else "For example:"
    return "\n".join([introduction, *lines])


def _is_midnight_by_default(when: str, schedule: Schedule) -> bool:
    """Whether it is a word such as "daily", or a date alone. They mean midnight, which suits no message."""
    if isinstance(schedule, Cron):
        return when.lower() in ("daily", "weekly", "monthly", "yearly", "annually")
    return isinstance(schedule, Once) and bool(re.fullmatch(r"(?:on )?[0-9]+[-/.][0-9]+[-/.][0-9]+", when))


def _check_pace(when: str, schedule: Schedule) -> None:
    """A job that floods a chat is rarely meant, so it has to be asked for in so many digits."""
    if not isinstance(schedule, Interval) or schedule.seconds >= _MIN_INTERVAL_SECONDS:
        return
    if not _SECONDS_IN_DIGITS.search(tidy(when)):
        raise BadInput(
            f"{quoted(when)} repeats more often than once a minute",
            f"If you mean that, write it in digits and seconds: every {schedule.seconds}s",
        )
