"""Takes the text of a slash command apart: its words, its --flags, and the schedule that it starts with."""

import re
from dataclasses import dataclass, replace

from wakeline.common.errors import BadInput
from wakeline.model.jobs import StoredJob
from wakeline.operations.context import Context
from wakeline.schedules import Schedule, Watch, parse_schedule

_MAX_SCHEDULE_WORDS = 24
_WATCHER_OPTION = re.compile(r"(matching|ignoring|selector|attribute|json) |every \d", re.IGNORECASE)
_STRAIGHTEN_QUOTES = str.maketrans("“”‘’", "\"\"''")


@dataclass(frozen=True)
class Request:
    """A slash command. `text` is the part that has not been read yet, and `run_id` is the run that answers it."""

    context: Context
    chat: str
    text: str
    run_id: str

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
        rest = self.text[: match.start()] + self.text[match.end() :]
        in_double_quotes, in_single_quotes, bare = match.groups(default="")
        return in_double_quotes or in_single_quotes or bare, replace(self, text=rest.strip())

    def schedule(self, text: str) -> Schedule:
        return parse_schedule(text, self.context.profile.settings.zone, self.context.store.now())

    def when_and_rest(self, usage: str) -> tuple[str, str]:
        """Splits the text into the longest start that reads as a schedule, and the rest."""
        ends = [word.end() for word in re.finditer(r"\S+", self.text)][:_MAX_SCHEDULE_WORDS]
        errors: list[BadInput] = []
        for end in reversed(ends):
            when, rest = self.text[:end].translate(_STRAIGHTEN_QUOTES), self.text[end:].strip()
            try:
                schedule = self.schedule(when)
            except BadInput as error:
                errors.append(error)
                continue
            # If the rest starts like a watcher's option, that option is broken, and is not the start of the note.
            if isinstance(schedule, Watch) and errors and _WATCHER_OPTION.match(rest):
                # The last candidate ended at the option's name. The one before it included the option's value, so its
                # error is more useful.
                if len(errors) > 1:
                    raise errors[-2]
                raise errors[-1]
            if schedule.kind == "command" and re.match(r"[-|/<>&]", rest):
                raise BadInput("the command seems to go on", 'Put it in quotes: command "df -h"')
            if not rest:
                raise BadInput("nothing follows the time", usage)
            return when, rest
        raise BadInput("it does not start with a time or a watcher", usage)
