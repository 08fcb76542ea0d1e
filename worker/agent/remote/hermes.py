"""Takes one turn in Hermes Agent. The turn is streamed, because only then does Hermes stop when we hang up."""

import json
import time
from contextlib import suppress
from typing import Any

import httpx2

from wakeline.llm.models import Endpoint
from wakeline.llm.remote import api
from wakeline.model.runs import ToolCall
from worker.agent.agent_input import MAX_KEPT_CALLS, AgentInput
from worker.agent.remote.exchange import Busy, Question, RemoteAnswer, first_choice, text_of, whole_answer

# Hermes silently cuts each part of a message to 65,536 characters, and joins the parts with a newline.
_MAX_PART = 60_000
_MAX_LABEL = 400
_GET_SECONDS = 30
# What Hermes records as the reply if its model said nothing, also when asked again.
_NO_REPLY = ("(empty)", "⚠️ No reply:")


def _text_parts(text: str) -> list[dict[str, str]]:
    parts = []
    while len(text) > _MAX_PART:
        line_end = text.rfind("\n", 1, _MAX_PART)
        end = line_end if line_end > 0 else _MAX_PART
        parts.append(text[:end])
        text = text[end:].removeprefix("\n")
    return [{"type": "text", "text": part} for part in (*parts, text)]


class Hermes:
    def __init__(self, client: httpx2.AsyncClient, endpoint: Endpoint, agent_input: AgentInput) -> None:
        self._client = client
        self._endpoint = endpoint
        self._agent_input = agent_input
        # A tool call's id -> its index in `tool_calls`, and its start.
        self._running: dict[str, tuple[int, float]] = {}

    async def ask(self, question: Question) -> RemoteAnswer:
        session = await self._current_session(question)
        await self._check_model()
        parts = _text_parts(question.task)
        content = [*parts, *question.image_parts]
        messages = [{"role": "system", "content": question.rules}, {"role": "user", "content": content}]
        async with self._client.stream(
            "POST",
            f"{self._endpoint.base_url}/chat/completions",
            json={"model": self._endpoint.model, "stream": True, "messages": messages},
            headers={"X-Hermes-Session-Id": session},
        ) as response:
            if not response.headers.get("Content-Type", "").startswith("text/event-stream"):
                await response.aread()
                if api.is_busy(response):
                    raise Busy
                return whole_answer(self._endpoint, response)
            answer = await self._read_stream(response)
        if not (answer.text.strip() or answer.failure):
            answer.text = await self._recorded_reply(session, "\n".join(part["text"] for part in parts))
        return answer

    async def _get(self, url: str) -> httpx2.Response:
        """A request that starts no turn. Any failure counts as `Unreachable`, since the agent has not acted on it."""
        try:
            return await self._client.get(url, timeout=_GET_SECONDS)
        except httpx2.HTTPError as error:
            raise api.unreachable(self._endpoint, error) from None

    async def _current_session(self, question: Question) -> str:
        """The id under which the conversation goes on. Hermes may give it a new one when it compresses it.

        A session that the user named must exist. Hermes would silently start a new conversation for an unknown id.
        """
        if not self._agent_input.run.job.traits.in_conversation and not question.follows_up:
            return question.session
        response = await self._get(f"{api.session_url(self._endpoint, question.session)}/messages")
        if api.is_unknown_session(response):
            if question.named:
                raise api.no_session(question.session)
        elif question.named and not response.is_success and response.status_code != 404:
            raise api.refusal(self._endpoint, response)
        current = str(api.body_of(response).get("session_id") or question.session)
        if question.named:
            about = api.body_of(await self._get(api.session_url(self._endpoint, current))).get("session")
            if isinstance(about, dict) and about.get("ended_at"):
                self._agent_input.note(
                    f"Hermes has closed conversation {current}. Its chat may be in a newer one."
                )
        return current

    async def _check_model(self) -> None:
        if model := self._agent_input.run.job.model:
            listed = api.models_in(await self._get(f"{self._endpoint.base_url}/models"))
            if listed and model not in listed:
                self._agent_input.note(
                    f"Hermes has no `model_routes` entry {model}, so it used its own model."
                )

    async def _read_stream(self, response: httpx2.Response) -> RemoteAnswer:
        """Reads server-sent events until one says how the turn ended."""
        answer = RemoteAnswer()
        event = ""
        pieces: list[str] = []
        async for line in response.aiter_lines():
            name, _, value = line.partition(":")
            if name == "event" or not line:
                event = value.strip()
            if name != "data":
                continue
            try:
                body = json.loads(value)
            except (ValueError, RecursionError):
                continue
            if not isinstance(body, dict):
                continue
            if event == "hermes.tool.progress":
                pieces.clear()  # text before a tool call, such as "Let me look", is not the reply
                self._record_tool_event(body)
            else:
                pieces.append(text_of(first_choice(body).get("delta")))
                if answer.read_end(body):
                    answer.text = "".join(pieces)
                    return answer
        raise httpx2.RemoteProtocolError("the stream ended early")

    def _record_tool_event(self, event: dict[str, Any]) -> None:
        """Hermes says when a tool starts and ends, but not its result. So one that ends counts as a success."""
        calls = self._agent_input.tool_calls
        call_id = str(event.get("toolCallId"))
        if event.get("status") == "completed":
            if call_id in self._running:
                index, started = self._running.pop(call_id)
                end = {"ok": True, "result": "", "seconds": round(time.monotonic() - started, 3)}
                calls[index] = calls[index].model_copy(update=end)
            return
        mask = self._agent_input.environment.mask
        name = mask.text(str(event.get("tool", "")))[:100]
        label = mask.text(str(event.get("label", "")))
        label = " ".join(label.split())[:_MAX_LABEL]
        self._agent_input.trace(f"tool: {name} {label}")
        if len(calls) < MAX_KEPT_CALLS:
            self._running[call_id] = len(calls), time.monotonic()
            unfinished = "The run ended before the tool did."
            calls.append(ToolCall(name=name, arguments=label, ok=False, result=unfinished, seconds=0))

    async def _recorded_reply(self, session: str, task: str) -> str:
        """Fetches the reply from Hermes's record of the conversation. Empty if there is none.

        The stream lacks the reply if the model cannot stream, or if the reply came with a last note to memory.
        """
        with suppress(api.Unreachable, KeyError, TypeError):
            response = await self._get(f"{api.session_url(self._endpoint, session)}/messages")
            messages = api.body_of(response)["data"]
            asked = [text_of(message).strip() for message in messages if message["role"] == "user"]
            # The user may have written meanwhile, and then the last reply answers them, not us.
            if asked and asked[-1] == task.strip() and messages[-1]["role"] == "assistant":
                text = text_of(messages[-1])
                if not text.startswith(_NO_REPLY):
                    return text
        return ""
