"""One turn in Hermes Agent. It is streamed, because only then does Hermes stop when its caller hangs up."""

import json
import time
from contextlib import suppress
from typing import Any

import httpx2

from wakeline.llm.models import Endpoint
from wakeline.llm.remote import api
from wakeline.model.runs import ToolCall
from worker.agent.agent_input import MAX_KEPT_CALLS, AgentInput
from worker.agent.remote.exchange import Busy, Question, RemoteAnswer, choice_of, text_of, whole_answer

# Hermes silently drops what is over 65,536 characters of a part, and joins parts with a newline.
_MAX_PART = 60_000
_MAX_LABEL = 400
_LOOK_SECONDS = 30
# What it writes down for a model that said nothing, also when asked again.
_NO_REPLY = ("(empty)", "⚠️ No reply:")


def _parts(text: str) -> list[dict[str, str]]:
    parts = []
    while len(text) > _MAX_PART:
        line_end = text.rfind("\n", 1, _MAX_PART)
        parts.append(text[: line_end if line_end > 0 else _MAX_PART])
        text = text[len(parts[-1]) :].removeprefix("\n")
    return [{"type": "text", "text": part} for part in (*parts, text)]


class Hermes:
    def __init__(self, client: httpx2.AsyncClient, endpoint: Endpoint, agent_input: AgentInput) -> None:
        self._client = client
        self._endpoint = endpoint
        self._agent_input = agent_input
        self._running: dict[str, tuple[int, float]] = {}  # a tool call's id -> its place and its start

    async def ask(self, question: Question) -> RemoteAnswer:
        session = await self._current(question)
        await self._check_model()
        parts = _parts(question.task)
        messages = [{"role": "system", "content": question.rules}, {"role": "user", "content": parts}]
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
            answer = await self._follow(response)
        if not (answer.text.strip() or answer.failure):
            answer.text = await self._recorded_reply(session, "\n".join(part["text"] for part in parts))
        return answer

    async def _look(self, url: str) -> httpx2.Response:
        """For before the turn, when any trouble means that nothing has begun."""
        try:
            return await self._client.get(url, timeout=_LOOK_SECONDS)
        except httpx2.HTTPError as error:
            raise api.unreachable(self._endpoint, error) from None

    async def _current(self, question: Question) -> str:
        """Hermes may go on under a new id when it compresses, and takes an unknown id for a new conversation."""
        if not self._agent_input.run.job.traits.in_conversation and not question.follows_up:
            return question.session
        response = await self._look(f"{api.session_url(self._endpoint, question.session)}/messages")
        if api.is_unknown_session(response):
            if question.named:
                raise api.no_session(question.session)
        elif question.named and not response.is_success and response.status_code != 404:
            raise api.refusal(self._endpoint, response)
        current = str(api.body_of(response).get("session_id") or question.session)
        if question.named:
            about = api.body_of(await self._look(api.session_url(self._endpoint, current))).get("session")
            if isinstance(about, dict) and about.get("ended_at"):
                self._agent_input.note(
                    f"Hermes has closed conversation {current}. Its chat may be in a newer one."
                )
        return current

    async def _check_model(self) -> None:
        if model := self._agent_input.run.job.model:
            listed = api.models_in(await self._look(f"{self._endpoint.base_url}/models"))
            if listed and model not in listed:
                self._agent_input.note(
                    f"Hermes has no `model_routes` entry {model}, so it used its own model."
                )

    async def _follow(self, response: httpx2.Response) -> RemoteAnswer:
        answer, event, ended, pieces = RemoteAnswer(), "", False, list[str]()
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
                pieces.clear()  # what came before a tool is "Let me look"
                self._tool(body)
            else:
                pieces.append(text_of(choice_of(body).get("delta")))
                if ended := answer.read_end(body):
                    break
        if not ended:
            raise httpx2.RemoteProtocolError("the stream ended early")
        answer.text = "".join(pieces)
        return answer

    def _tool(self, event: dict[str, Any]) -> None:
        """Hermes tells when a tool starts and ends, and not how."""
        agent_input, calls, call_id = (
            self._agent_input,
            self._agent_input.tool_calls,
            str(event.get("toolCallId")),
        )
        if event.get("status") == "completed":
            if call_id in self._running:
                place, started = self._running.pop(call_id)
                end = {"ok": True, "result": "", "seconds": round(time.monotonic() - started, 3)}
                calls[place] = calls[place].model_copy(update=end)
            return
        name, label = (
            agent_input.environment.mask.text(str(event.get(key, ""))) for key in ("tool", "label")
        )
        name, label = name[:100], " ".join(label.split())[:_MAX_LABEL]
        agent_input.trace(f"tool: {name} {label}")
        if len(calls) < MAX_KEPT_CALLS:
            self._running[call_id] = len(calls), time.monotonic()
            unfinished = "The run ended before the tool did."
            calls.append(ToolCall(name=name, arguments=label, ok=False, result=unfinished, seconds=0))

    async def _recorded_reply(self, session: str, task: str) -> str:
        """A reply is not streamed if its model cannot stream, or if it came with a last note to memory."""
        with suppress(api.Unreachable, KeyError, TypeError):
            response = await self._look(f"{api.session_url(self._endpoint, session)}/messages")
            messages = api.body_of(response)["data"]
            asked = [text_of(message).strip() for message in messages if message["role"] == "user"]
            # The user may have written meanwhile, and then the last reply is theirs.
            if asked[-1:] == [task.strip()] and messages[-1]["role"] == "assistant":
                text = text_of(messages[-1])
                return "" if text.startswith(_NO_REPLY) else text
        return ""
