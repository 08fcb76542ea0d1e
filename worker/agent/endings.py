"""How a run's exchange with the model ends, and what of it is the run's output."""

from typing import Protocol

from pydantic import Field

from wakeline.common.errors import WakelineError
from wakeline.common.fields import Fields
from wakeline.model.markers import is_wake_marker, without_last_marker, without_markers
from wakeline.model.runs import Outcome, Response
from wakeline.model.tools import Tool, typed_tool
from worker.agent.briefing import FAILURE_MARKER

MAX_SUMMARY = 1000
_INVISIBLE = "\u200b\u200c\u200d\u2060\ufeff"


def visible(reply: str) -> str:
    return reply.strip().strip(_INVISIBLE).strip()


def raise_reported_failure(reply: str) -> None:
    first, _, rest = reply.partition("\n")
    if first.strip("*_`# ").upper().startswith(FAILURE_MARKER):
        why = f"{first.partition(']')[2].strip('*_` ')} {rest}".strip(": \n")
        raise WakelineError(f"the agent reported a failure: {why[:1000] or 'it gave no reason'}")


class Ending(Protocol):
    over: bool  # no further request is to be made
    response: Response | None

    def add_text(self, text: str) -> None:
        """The text of each reply, before its tools are called."""

    def nudge(self) -> str | None:
        """After a reply that called no tool: what to tell the model, or None to end."""

    def output(self) -> str: ...

    def restart(self) -> None:
        """Forgets the reply so far, because the model is asked for a new one."""


class Reply:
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
    """A wake's. If it says `notify`, the chat gets words, and never a marker."""

    def __init__(self, name: str, always_send: bool) -> None:
        self._name = name
        self._always_send = always_send
        self.restart()

    def restart(self) -> None:
        self.over = False
        self.response: Response | None = None
        self._texts: list[str] = []
        self._responded_at = 0
        self._nudged = False

    def tool(self) -> Tool:
        return typed_tool("respond", "pulse", _Respond, lambda given: self.respond(Response(**vars(given))))

    def respond(self, response: Response) -> str:
        if self.response is not None:
            self.over = True
            return "You have responded already."
        self.response, self._responded_at = response, len(self._texts) - 1
        return (
            "Noted. Write your report now, unless you have."
            if response.notify
            else "Noted. Nothing will be sent."
        )

    def add_text(self, text: str) -> None:
        self._texts.append(text)

    def nudge(self) -> str | None:
        if self._nudged or not (self.response and self.response.notify) or self._since_call():
            return None
        self._nudged = True
        return "You chose to notify the user, and wrote no report. Write it now, as plain text."

    def output(self) -> str:
        if self.response is None:
            last = self._texts[-1]
            return last if is_wake_marker(last) else without_last_marker(last)
        if not self.response.notify:
            return ""
        report = self._report()
        if not report and self._always_send:
            raise WakelineError("it wrote no report, but `always_send` asks for one from every run")
        return report or f"Wake {self._name} wanted your attention, but wrote no report."

    def _since_call(self) -> list[str]:
        texts = list(dict.fromkeys(filter(None, map(without_markers, self._texts[self._responded_at :]))))
        return [text for text in texts if not any(text != other and text in other for other in texts)]

    def _report(self) -> str:
        since = self._since_call()
        # What came before the call is as a rule "Let me look", unless it is the longer part.
        before = max(map(without_markers, self._texts[: self._responded_at]), key=len, default="")
        earlier = [before] if len(before) > sum(map(len, since)) and not (self._nudged and since) else []
        return "\n\n".join(earlier + since)
