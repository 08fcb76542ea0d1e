"""Stores each step of a run's agent before the next one, and hands the stored steps back when the run goes on.

A run that goes on starts its loop from the top. Before the loop asks the model or calls a tool, it takes the next
stored step. Only when none is left does it act again.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

from wakeline.common.errors import WakelineError
from wakeline.model.journal import MAX_JOURNAL_BYTES, Step, StepKind
from wakeline.model.runs import Run
from wakeline.runtime.service import Stopped
from wakeline.store.journals import Journals, step_json
from worker.attachments.collector import Attachments

JOURNAL_IS_FULL = (
    f"The run's journal has outgrown its limit of {MAX_JOURNAL_BYTES // 2**20} MB. "
    "From there on, the run cannot be resumed or wait for an answer."
)


class Journal:
    def __init__(
        self,
        run: Run,
        token: str,
        journals: Journals,
        attachments: Attachments,
        retry_until_available: Callable[[Callable[[], Any]], Any],
    ) -> None:
        self._run, self._token, self._journals = run, token, journals
        self._attachments = attachments
        self._retry_until_available = retry_until_available
        stored: list[Step] = []
        if run.journal_bytes:
            stored = retry_until_available(lambda: journals.read(run))
        self._untaken = deque(stored)
        self._unwritten: list[str] = []
        self._length = len(stored)
        self._bytes = run.journal_bytes
        self._first_attempt = stored[0].attempt if stored else run.attempt
        self.is_full = False
        self.has_replies = any(step.kind == "reply" for step in stored)

        # The agent adds to this list, and each step stores what is new in it.
        self.notes = [note for step in stored for note in step.notes]
        self._notes_stored = len(self.notes)
        for step in stored:
            if step.files is not None:
                attachments.kept = dict(step.files)
        self._files_stored = dict(attachments.kept)

    @property
    def is_replaying(self) -> bool:
        return bool(self._untaken)

    @property
    def place(self) -> str:
        """Names the point that the run has reached. A retry that starts afresh comes to none of the same places."""
        return f"{self._first_attempt}/{self._length}"

    def take_if(self, kind: StepKind) -> Step | None:
        """The next stored step, if it is of this kind."""
        if self._untaken and self._untaken[0].kind == kind:
            return self._untaken.popleft()
        return None

    def take(self, kind: StepKind) -> Step | None:
        """The next stored step, or None if all have been taken."""
        step = self.take_if(kind)
        if step is None and self._untaken:
            raise WakelineError("its job was changed so much that the run cannot go on", "Run the job again.")
        return step

    def add(self, step: Step) -> None:
        """Stores a step that has ended. Raises Stopped if the run has passed to another worker."""
        self._attachments.collect_folder()
        self.add_with_next(step)
        self.has_replies |= step.kind == "reply"
        self._write(acts=False)

    def begin(self, step: Step | None = None) -> None:
        """Call it before a tool call or a command. Raises Stopped if this worker may no longer act for the run."""
        if step:
            self.add_with_next(step)
        self._write(acts=True)

    def add_with_next(self, step: Step) -> None:
        """Stores a step along with the next one. It is for a step that can be made again with no harm."""
        if self.is_full:
            return
        extras: dict[str, object] = {"notes": tuple(self.notes[self._notes_stored :])}
        if self._attachments.kept != self._files_stored:
            extras["files"] = self._files_stored = dict(self._attachments.kept)
        self._notes_stored = len(self.notes)
        text = step_json(step.model_copy(update=extras))
        self._bytes += len(text)
        if self._bytes > MAX_JOURNAL_BYTES:
            self.is_full = True
            self.notes.append(JOURNAL_IS_FULL)
            text = step_json(Step(kind="full", notes=(JOURNAL_IS_FULL,)))
        self._unwritten.append(text)

    def _write(self, *, acts: bool) -> None:
        steps, self._unwritten = self._unwritten, []
        accepted = self._retry_until_available(
            lambda: self._journals.write(
                self._run, self._token, self._length, steps, acts=acts, is_full=self.is_full
            )
        )
        if not accepted:
            raise Stopped
        self._length += len(steps)
