"""Takes the text of a slash command apart: its words, its --flags, and its schedule."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput, quoted
from wakeline.model.chats import NO_REPLY, ReplyContext
from wakeline.model.entries import Entry
from wakeline.model.jobs import StoredJob
from wakeline.operations import jobs, pauses, wakes
from wakeline.operations.context import Context
from wakeline.slash.time_words import TimeWords

_UP_TO_NEXT_FLAG = re.compile(r".*?(?=\s(?:--|[—–])[a-z]|\Z)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Request:
    """A slash command. `text` is the part that has not been read yet, and `run_id` is the run that answers it."""

    context: Context
    chat: str
    text: str
    run_id: str
    prefix: str = "/"  # or "!", where the person's client keeps the slash for itself
    reply_context: ReplyContext = NO_REPLY
    is_press: bool = False  # Wakeline wrote the command for a button, and a person has pressed that
    wake_fields: Entry = field(default_factory=dict)  # what a new wake gets, such as Hermes's `session`
    # These two are set once its action is known.
    usage: str = ""
    flags: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def time_words(self) -> TimeWords:
        return TimeWords(self.context.profile.settings, self.context.store.now())

    @property
    def new_id(self) -> str:
        """The id for a job that this command makes.

        If its worker dies, the command runs again. The id is then the same, so the job is made only once.
        """
        return self.run_id[:8]

    @property
    def new_run_id(self) -> str:
        """The id for a run that this command starts. Like `new_id`, it is the same if the command runs again."""
        return "".join(reversed(self.run_id))

    def job_already_made(self) -> StoredJob | None:
        """The job that an earlier attempt at this command made, if there was one."""
        return self.context.store.jobs.get(self.context.profile.name, self.new_id)

    def create_job(self, entry: Entry) -> StoredJob:
        """Makes a job that reports to this chat unless the entry names another, and that ends as the flags say."""
        until = wakes.until_entry(self.flags.get("until"), self.flags.get("max-fires"))
        entry = {"deliver": self.chat} | entry | {"until": until}
        return jobs.create_job(self.context, entry, default_id=self.new_id)

    def unused(self, words: str) -> BadInput:
        """The error for words that the command has no use for."""
        cause = f"this command has no use for {quoted(words)}, so nothing was done"
        return BadInput(cause, f"Write it like: {self.prefix}{self.usage}")

    def pause_end(self, zone: ZoneInfo | None = None) -> datetime | None:
        """The time that `--until` or the rest of the text gives, such as `2h` or `until 06:00`, if any."""
        if self.text and "until" in self.flags:
            raise self.unused(self.text)
        try:
            return pauses.read_pause_end(self.context, self.text or self.flags.get("until"), zone)
        except BadInput as error:
            raise BadInput(
                error.cause, error.fix
            ) from None  # without the name of a field that a chat does not have

    def next_word(self) -> tuple[str, "Request"]:
        """The next word in lower case, and the request without it."""
        word, *rest = self.text.split(maxsplit=1) or [""]
        return word.lower(), replace(self, text="".join(rest).strip())

    def flag(self, name: str) -> tuple[str | None, "Request"]:
        """The value of `--name`, or None if it is not given, and the request without that flag.

        A phone may have turned the two dashes into one long one, and the quotes into curly ones.
        """
        value = r"""["“]([^"”]*)["”]|['‘]([^'’]*)['’]|(in [\d.]+ [a-z]+|in \S+|\S+)"""
        match = re.search(rf"(?:^|\s)(?:--|[—–]){name}[ =]+(?:{value})", self.text, re.IGNORECASE)
        if not match:
            return None, self
        in_double_quotes, in_single_quotes, bare = match.groups(default="")
        end = match.end()
        # A time of several words, such as `tomorrow at 9am`, needs no quotes if only flags follow it.
        longer = _UP_TO_NEXT_FLAG.match(self.text, match.start(3)) if bare else None
        if longer and name == "until" and self._is_time(longer[0]):
            bare, end = longer[0].strip(), longer.end()
        rest = self.text[: match.start()] + self.text[end:]
        return in_double_quotes or in_single_quotes or bare, replace(self, text=rest.strip())

    def _is_time(self, text: str) -> bool:
        try:
            return bool(pauses.read_pause_end(self.context, text))
        except BadInput:
            return False

    def when_and_rest(self, command: str, example: str, *, is_reminder: bool = False) -> tuple[str, str]:
        """Splits the text into a schedule and the rest. `command` and `example` make up the lines that errors offer."""
        from wakeline.schedules.messages.splitting import MessageReader

        flags = "".join(f' --{name} "{value}"' for name, value in self.flags.items())
        zone, now = self.context.profile.settings.zone, self.context.store.now()
        split = MessageReader(f"{self.prefix}{command}{flags}", example, zone, now, is_reminder).split(
            self.text
        )
        return split.when, split.text
