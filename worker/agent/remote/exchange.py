"""The question to a remote agent and its answer, in the form that Hermes and OpenClaw share."""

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
    images: tuple[str, ...] = ()  # as data URLs

    @property
    def image_parts(self) -> list[dict[str, Any]]:
        return [{"type": "image_url", "image_url": {"url": url}} for url in self.images]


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
        reason = first_choice(body).get("finish_reason")
        _, message = error_of(body)
        hermes_details = body.get("hermes")
        if not isinstance(hermes_details, dict):
            hermes_details = {}
        if reason == "length":
            self.cut_off = True
        elif message or reason in ("error", "content_filter") or hermes_details.get("completed") is False:
            _, hermes_message = error_of(hermes_details)
            self.failure = message or hermes_message or "it gave no reason"
        return bool(reason or self.failure)


def first_choice(body: dict[str, Any]) -> dict[str, Any]:
    choices = body.get("choices")
    if isinstance(choices, list) and choices and isinstance(choices[0], dict):
        return choices[0]
    return {}


def text_of(message: object) -> str:
    if not isinstance(message, dict):
        return ""
    content = message.get("content")
    return content if isinstance(content, str) else ""


def whole_answer(endpoint: Endpoint, response: httpx2.Response) -> RemoteAnswer:
    """Reads the answer from a response that is not a stream. Raises if the agent refused the request."""
    body = body_of(response)
    if not response.is_success or not first_choice(body):
        raise refusal(endpoint, response)
    answer = RemoteAnswer(text_of(first_choice(body).get("message")))
    answer.read_end(body)
    if response.headers.get("X-Hermes-Completed") == "false" and not (answer.failure or answer.cut_off):
        answer.failure = response.headers.get("X-Hermes-Error", "it gave no reason")
    return answer
