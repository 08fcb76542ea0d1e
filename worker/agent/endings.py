"""Decides when the agent's loop is finished, and which of the model's texts are the run's output.

A prompt job or a chat turn ends with a `PlainReply`, and a wake with a `WakeReport`.
"""

from typing import Protocol

from pydantic import Field

from wakeline.common.errors import WakelineError
from wakeline.common.fields import Fields
from wakeline.model.markers import without_markers
from wakeline.model.runs import Outcome, Response
from wakeline.model.tools import Tool, typed_tool
from worker.agent.briefing import FAILURE_MARKER

MAX_SUMMARY = 1000


def raise_reported_failure(reply: str) -> None:
    """Raises if the reply starts with the failure marker, which may be dressed in Markdown."""
    first_line, _, other_lines = reply.partition("\n")
    if not first_line.strip("*_`# ").upper().startswith(FAILURE_MARKER):
        return
    _, _, after_marker = first_line.partition("]")
    why = f"{after_marker.strip('*_` ')} {other_lines}".strip(": \n")
    raise WakelineError(f"the agent reported a failure: {why[:1000] or 'it gave no reason'}")


class Ending(Protocol):
    over: bool  # no further request is to be made
    response: Response | None

    def add_text(self, text: str) -> None:
        """Takes the text of each reply, before its tools are called."""

    def nudge(self) -> str | None:
        """After a reply that called no tool: what to tell the model, or None to end."""

    def output(self) -> str: ...

    def restart(self) -> None:
        """Forgets the reply so far, because the model is asked for a new one."""


class PlainReply:
    """The last reply is the output. An empty one is asked for once more."""

    over = False
    response: Response | None = None

    def __init__(self, always_send: bool) -> None:
        self._always_send = always_send
        self.restart()

    def restart(self) -> None:
        self._text = ""
        self._nudged = False

    def add_text(self, text: str) -> None:
        self._text = text

    def nudge(self) -> str | None:
        if self._text:
            return None
        if self._nudged:
            raise WakelineError("the model's reply was empty, also when it was asked again")
        self._nudged = True
        if self._always_send:
            return "Your reply was empty. Write it now."
        return "Your reply was empty. Write it now, or exactly [SILENT] if there is nothing to tell."

    def output(self) -> str:
        return self._text


class _Respond(Fields):
    """Say how this wake went. Call it once. With notify true, also write your report to the user as plain text."""

    outcome: Outcome
    notify: bool = Field(description="Whether the user should hear from you now.")
    summary: str = Field("", description="One line for the ledger. The user never sees it.")


class WakeReport:
    """A wake ends by calling the tool `respond`. If it says `notify`, the chat gets a report, and never a marker."""

    def __init__(self, name: str, always_send: bool) -> None:
        self._name = name
        self._always_send = always_send
        self.restart()

    def restart(self) -> None:
        self.over = False
        self.response: Response | None = None
        self._texts: list[str] = []
        self.calls: list[Response] = []  # each that `respond` was given
        self._responded_at = 0  # the index in `_texts` of the reply that called `respond`
        self._nudged = False

    def tool(self) -> Tool:
        return typed_tool("respond", "pulse", _Respond, lambda given: self.respond(Response(**vars(given))))

    def respond(self, response: Response) -> str:
        self.calls.append(response)
        if self.response is not None:
            self.over = True
            return "You have responded already."
        self.response = response
        self._responded_at = len(self._texts) - 1
        if response.notify:
            return "Noted. Write your report now, unless you have."
        return "Noted. Nothing will be sent."

    def add_text(self, text: str) -> None:
        self._texts.append(text)

    def nudge(self) -> str | None:
        notifies = self.response is not None and self.response.notify
        if self._nudged or not notifies or self._texts_since_respond():
            return None
        self._nudged = True
        return "You chose to notify the user, and wrote no report. Write it now, as plain text."

    def output(self) -> str:
        if self.response is None:
            return self._texts[-1]
        if not self.response.notify:
            return ""
        report = self._report()
        if not report and self._always_send:
            raise WakelineError("it wrote no report, but `always_send` asks for one from every run")
        return report or f"Wake {self._name} wanted your attention, but wrote no report."

    def _texts_since_respond(self) -> list[str]:
        """Without markers, and without any text that another repeats or contains."""
        unmarked = [without_markers(text) for text in self._texts[self._responded_at :]]
        texts = list(dict.fromkeys(text for text in unmarked if text))
        return [text for text in texts if not any(text != other and text in other for other in texts)]

    def _report(self) -> str:
        texts = self._texts_since_respond()
        if self._nudged and texts:  # it was asked for its report, so this is it
            return "\n\n".join(texts)
        # Text from before `respond` is usually "Let me look". If it is longer than what came after, it is the report.
        longest_before = max(map(without_markers, self._texts[: self._responded_at]), key=len, default="")
        if len(longest_before) > sum(map(len, texts)):
            texts.insert(0, longest_before)
        return "\n\n".join(texts)
