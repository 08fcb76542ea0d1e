"""Reads the files of a person's message, and writes what the model is told of them and what the person is told."""

import re
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from wakeline.common.errors import WakelineError
from wakeline.llm.transcription import TranscriptionBusy, transcribe
from wakeline.model.chats import HEARD, MAX_MESSAGE
from wakeline.model.files import RunFile, unused_name
from wakeline.model.journal import Step
from wakeline.model.message_extras import ChatFile
from wakeline.model.messages import MessageFile
from wakeline.model.tools import shortened
from wakeline.operations.grants import toolsets_of
from wakeline.runtime.run_files import RunFiles
from worker.agent.agent_input import AgentInput
from worker.agent.briefing import as_data
from worker.agent.deadline import Deadline
from worker.agent.received.folder import place
from worker.agent.received.images import is_image, picture_of
from worker.agent.received.quote import AnsweredMessage, quote_for
from worker.agent.received.texts import NoText, text_of

# How many characters the model is shown of all documents of a message, and how many of each stay in the transcript.
_MAX_TEXT = 40_000
_MAX_REMEMBERED = 8000
_MAX_HEARD_SHOWN = 1000
_NO_TRANSCRIPTION = (
    "no server for turning speech into text is set up",
    "Type it, or set `agent.transcription`.",
)


def _literal(text: str) -> str:
    """One line of Markdown that shows the text as it is."""
    return re.sub(r"([\\*_\[\]<>~|#&$`])", r"\\\1", " ".join(text.split()))


class ReceivedMessage:
    """The message that a chat's turn answers. For any other run it is empty, and changes nothing."""

    def __init__(self, agent_input: AgentInput, deadline: Deadline) -> None:
        self._agent_input = agent_input
        self._deadline = deadline
        self._run = agent_input.run
        self._settings = agent_input.context.profile.settings
        self._problems: list[str] = []
        self._remarks: list[str] = []  # the lines with which the reply starts
        # What goes before the message's own text: for the model now, and shorter for the transcript.
        self._parts: list[str] = []
        self._remembered: list[str] = []
        self._spoken: list[str] = []
        self._files = list(self._run.files)  # with those of Wakeline's message that it replies to

    def read(self) -> bool:
        """Gives the agent's input its request and its pictures. Returns false if no model is to be asked."""
        agent_input, extras = self._agent_input, self._run.extras
        if not self._run.job.traits.answers_person:
            return True
        if extras.problem:
            self._problems.append(extras.problem)
            return False
        if extras.was_cut:
            self._remarks.append(f"I have read only the first {MAX_MESSAGE:,} characters of your message.")
        quote: AnsweredMessage | None = agent_input.retry_until_available(
            lambda: quote_for(agent_input.context, self._run)
        )
        if quote:
            self._add_data(quote.heading, quote.text, _MAX_TEXT)
            for carried in quote.files:
                self._read_own_file(carried)
        for announced in extras.files:
            try:
                self._read_file(announced)
            except WakelineError as error:
                self._leave_out(announced, error)
        if self._problems:
            if self._has_words or len(extras.files) > 1:
                self._problems.append("So I have not answered the rest of your message.")
            return False
        agent_input.request = self._with_own_words(self._parts)
        return True

    @property
    def as_read(self) -> str | None:
        """The message as later turns see it. None if that is only its text."""
        if not (self._remembered or self._spoken):
            return None
        return self._agent_input.environment.mask.text(self._with_own_words(self._remembered))

    def reply(self, answer: str) -> str:
        """The agent's answer, or else the problems, below what was heard and what was cut."""
        return "\n\n".join(filter(None, [*self._remarks, *self._problems, answer]))

    def _with_own_words(self, parts: list[str]) -> str:
        return "\n\n".join([*parts, self._run.job.prompt or "", *self._spoken])

    @property
    def _has_words(self) -> bool:
        """Whether the message says anything beside naming its files."""
        text = self._run.job.prompt or ""
        for file in self._run.extras.files:
            text = text.replace(file.label, "")
        return bool(text.strip())

    def _add(self, line: str) -> None:
        self._parts.append(line)
        self._remembered.append(line)

    def _add_data(self, heading: str, text: str, limit: int) -> None:
        self._parts.append(as_data(heading, shortened(text, limit)))
        self._remembered.append(
            as_data(heading, shortened(text, min(limit, _MAX_REMEMBERED // self._shares)))
        )

    @property
    def _shares(self) -> int:
        """Among how many files the room for text is divided."""
        return max(sum(not is_image(file) for file in self._files), 1)

    def _leave_out(self, announced: ChatFile, error: WakelineError) -> None:
        cause = str(error).rstrip(".")
        self._agent_input.note(f"{announced.name} was not read: {cause}.")
        if announced.is_quoted:  # the reply may have nothing to do with that file
            self._add(f"The file {announced.name} of that message cannot be read: {cause}.")
        else:
            self._problems.append(_literal(f"I could not read {announced.name}: {cause.replace('`', '')}."))

    def _place(self, name: str, source: BinaryIO) -> Path:
        path = place(self._agent_input.environment.placement.cwd, self._run.id, name, source)
        source.seek(0)
        return path

    def _read_file(self, announced: ChatFile) -> None:
        file = next((file for file in self._run.files if file.name == announced.name), None)
        if file is None:
            raise WakelineError(self._run.not_received.get(announced.name, "it was not downloaded"))
        with self._agent_input.open_file(self._run, file) as source:
            if announced.is_voice:
                self._spoken.append(f"[Said in {file.name}, as transcribed:] {self._hear(file, source)}")
                return
            self._show(file, source)

    def _read_own_file(self, carried: MessageFile) -> None:
        """Reads a file that Wakeline sent. The run that attached it still keeps it, so nothing is downloaded."""
        context = self._agent_input.context
        run_files = RunFiles(context.profile, context.store, carried.job_id, carried.run_id)
        name = unused_name(carried.file.name, {other.name for other in self._files})
        file = carried.file.model_copy(update={"name": name})
        self._files.append(file)
        try:
            with self._agent_input.retry_until_available(lambda: run_files.open(carried.file)) as source:
                self._show(file, source)
        except WakelineError as error:
            self._leave_out(ChatFile(name=name, source="", is_quoted=True), error)

    def _show(self, file: RunFile, source: BinaryIO) -> None:
        """Saves a file in the agent's folder, and adds its picture or its text to what the model is told."""
        path = self._place(file.name, source)
        try:
            if is_image(file):
                self._agent_input.pictures.append(self._deadline.on_loop(picture_of(source.read())))
                self._add(f"The image {file.name} is saved as {path}.")
            elif file.type.startswith("audio/"):
                self._add_text(file, path, self._hear(file, source))
            else:
                self._add_text(file, path, self._deadline.on_loop(text_of(file, source)))
        except NoText as error:
            self._add_without_text(file, path, error)

    def _add_text(self, file: RunFile, path: Path, text: str) -> None:
        heading = f"The file {file.name} is saved as {path}."
        # `as_data` has the same limit, and would cut again if the line about the cut did not fit.
        limit = _MAX_TEXT // self._shares - 100
        if len(text) > limit:
            name = unused_name(f"{file.name}.txt", {other.name for other in self._files})
            whole = self._place(name, BytesIO(text.encode(errors="replace")))
            heading += f" Its text is cut below, and is whole in {whole}."
            self._remarks.append(_literal(f"{file.name} is long, so I was shown only its start and its end."))
        self._add_data(f"{heading} Its text:", text, limit)

    def _add_without_text(self, file: RunFile, path: Path, error: NoText) -> None:
        """Such a file goes to the agent only if the message says what to do, and the agent has a terminal to do it."""
        self._add(f"The file {file.summary} is saved as {path}. Its content is not shown: {error.cause}.")
        toolsets = toolsets_of(self._run.job, self._agent_input.context.profile)
        if toolsets is not None and "terminal" not in toolsets:
            raise error
        if not self._has_words and not any(each.is_voice for each in self._run.extras.files):
            raise NoText(
                error.cause, f"{error.fix} It is saved, so you can tell me what to do with it.".strip()
            )

    def _hear(self, file: RunFile, source: BinaryIO) -> str:
        journal = self._agent_input.journal
        step = journal.take_if("heard")
        if step is None:
            step = Step(kind="heard", text=self._transcribe(file, source))
            journal.add_with_next(step)
        self._remarks.append(f"{HEARD}{_literal(shortened(step.text, _MAX_HEARD_SHOWN))}")
        return step.text

    def _transcribe(self, file: RunFile, source: BinaryIO) -> str:
        transcription = self._settings.agent.transcription
        if transcription is None:
            raise NoText(*_NO_TRANSCRIPTION)
        server = transcription.server(self._agent_input.context.profile.credentials)
        tries = 0
        while True:
            try:
                text = self._deadline.on_loop(transcribe(server, file, source))
                break
            except TranscriptionBusy:
                pause = self._settings.model.retry_delay * 2**tries
                tries += 1
                if tries > self._settings.model.retries or pause >= self._deadline.left():
                    raise
                self._deadline.sleep(pause)
        if not text:
            raise NoText("I heard no words in it")
        return self._agent_input.environment.mask.text(text)
