"""What is asked of a remote agent and what it answers, whichever agent it is."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx2

from wakeline.llm.models import Endpoint
from wakeline.llm.remote.api import body_of, error_of, refusal


class Busy(Exception):
    """The agent has turned the request away without starting on it."""


@dataclass(frozen=True)
class Question:
    rules: str
    task: str
    session: str
    named: bool  # the session is one of the user's, and not one that Wakeline keeps
    follows_up: bool = False  # this run has had a turn in the session already


@dataclass
class RemoteAnswer:
    text: str = ""
    failure: str | None = None
    cut_off: bool = False
    tokens_in: int = 0
    tokens_out: int = 0

    def read_end(self, body: dict[str, Any]) -> bool:
        """Takes in a completion, or a chunk of one. True if it says how the turn ended."""
        with suppress(KeyError, TypeError, ValueError):
            usage = body["usage"]
            self.tokens_in, self.tokens_out = int(usage["prompt_tokens"]), int(usage["completion_tokens"])
        reason, words = choice_of(body).get("finish_reason"), error_of(body)[1]
        more = body["hermes"] if isinstance(body.get("hermes"), dict) else {}
        if reason == "length":
            self.cut_off = True
        elif words or reason in ("error", "content_filter") or more.get("completed") is False:
            self.failure = words or error_of(more)[1] or "it gave no reason"
        return bool(reason or self.failure)


def choice_of(body: dict[str, Any]) -> dict[str, Any]:
    choices = body.get("choices")
    return choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}


def text_of(message: object) -> str:
    content = message.get("content") if isinstance(message, dict) else None
    return content if isinstance(content, str) else ""


def whole_answer(endpoint: Endpoint, response: httpx2.Response) -> RemoteAnswer:
    """Of a response that is not a stream."""
    body = body_of(response)
    if not response.is_success or not choice_of(body):
        raise refusal(endpoint, response)
    answer = RemoteAnswer(text_of(choice_of(body).get("message")))
    answer.read_end(body)
    if response.headers.get("X-Hermes-Completed") == "false" and not (answer.failure or answer.cut_off):
        answer.failure = response.headers.get("X-Hermes-Error", "it gave no reason")
    return answer
