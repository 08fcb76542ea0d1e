"""The words of a slash command."""

import re
from dataclasses import dataclass, replace

from wakeline.common.errors import BadInput
from wakeline.model.jobs import StoredJob
from wakeline.operations.context import Context
from wakeline.schedules import Schedule, Watch, parse_schedule

_MAX_WHEN = 24  # words
_OPTION = re.compile(r"(matching|ignoring|selector|attribute|json) |every \d", re.IGNORECASE)
_CURLY = str.maketrans("“”‘’", "\"\"''")


@dataclass(frozen=True)
class Request:
    context: Context
    chat: str
    text: str
    run_id: str

    @property
    def new_id(self) -> str:
        """The same if the command is run again after its worker died, so that it makes one job."""
        return self.run_id[:8]

    def made(self) -> StoredJob | None:
        return self.context.store.jobs.get(self.context.profile.name, self.new_id)

    def next_word(self) -> tuple[str, "Request"]:
        word, *rest = self.text.split(maxsplit=1) or [""]
        return word.lower(), replace(self, text="".join(rest).strip())

    def flag(self, name: str) -> tuple[str | None, "Request"]:
        """A phone may have turned the dashes into one long one, and the quotes into curly ones."""
        value = r"""["“]([^"”]*)["”]|['‘]([^'’]*)['’]|(in [\d.]+ [a-z]+|in \S+|\S+)"""
        match = re.search(rf"(?:^|\s)(?:--|[—–]){name}[ =]+(?:{value})", self.text, re.IGNORECASE)
        if not match:
            return None, self
        rest = self.text[: match.start()] + self.text[match.end() :]
        return match[1] or match[2] or match[3] or "", replace(self, text=rest.strip())

    def schedule(self, text: str) -> Schedule:
        return parse_schedule(text, self.context.profile.settings.zone, self.context.store.now())

    def when_and_rest(self, usage: str) -> tuple[str, str]:
        """WHEN is the longest start that reads as a schedule."""
        ends = [word.end() for word in re.finditer(r"\S+", self.text)][:_MAX_WHEN]
        errors: list[BadInput] = []
        for end in reversed(ends):
            when, rest = self.text[:end].translate(_CURLY), self.text[end:].strip()
            try:
                schedule = self.schedule(when)
            except BadInput as error:
                errors.append(error)
                continue
            # Else a watcher's broken option would pass for the start of the note.
            if isinstance(schedule, Watch) and errors and _OPTION.match(rest):
                raise errors[max(-2, -len(errors))]
            if schedule.kind == "command" and re.match(r"[-|/<>&]", rest):
                raise BadInput("the command seems to go on", 'Put it in quotes: command "df -h"')
            if not rest:
                raise BadInput("nothing follows the time", usage)
            return when, rest
        raise BadInput("it does not start with a time or a watcher", usage)
