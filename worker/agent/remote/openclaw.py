"""One turn in OpenClaw. It is not streamed, because in a stream a failure can look like a reply."""

import re

import httpx2

from wakeline.common.errors import WakelineError, quoted
from wakeline.config.remote_agents import AGENTS
from wakeline.llm.models import Endpoint
from worker.agent.agent_input import AgentInput
from worker.agent.remote.exchange import Question, RemoteAnswer, whole_answer

# Its `model` field chooses one of its agents. A real model's name goes in a header.
_AGENT = re.compile(r"openclaw(?:[:/]([\w-]+))?|agent:([\w-]+)", re.IGNORECASE | re.ASCII)
# It drops its own silence marker, NO_REPLY, and then answers with this.
_NOTHING = "No response from OpenClaw."
_FAILED = re.compile(r"\W*Agent (couldn't generate a response|failed before reply)")


class OpenClaw:
    def __init__(self, client: httpx2.AsyncClient, endpoint: Endpoint, agent_input: AgentInput) -> None:
        self._client = client
        self._endpoint = endpoint
        self._agent_input = agent_input

    async def ask(self, question: Question) -> RemoteAnswer:
        model, usual = self._endpoint.model, self._agent_input.context.profile.settings.model.default or ""
        agent = next(filter(_AGENT.fullmatch, (model, usual)), AGENTS["openclaw"].model)
        if not (model.isascii() and model.isprintable()):
            raise WakelineError(f"OpenClaw has no model {quoted(model)}", "Write it like provider/model.")
        headers = {} if agent == model else {"x-openclaw-model": model.strip()}
        messages = [{"role": "system", "content": question.rules}, {"role": "user", "content": question.task}]
        body: dict[str, object] = {"model": agent, "messages": messages}
        if question.named:
            headers["x-openclaw-session-key"] = _whole_key(question.session, agent)
        else:
            body["user"] = question.session  # it makes a key of this, among the sessions of that agent
        answer = whole_answer(
            self._endpoint,
            await self._client.post(
                f"{self._endpoint.base_url}/chat/completions", json=body, headers=headers
            ),
        )
        if answer.text.strip() == _NOTHING:
            self._agent_input.note("OpenClaw gave no text. That is taken for its NO_REPLY.")
            answer.text = "" if self._agent_input.run.job.traits.answers_person else "NO_REPLY"
        elif _FAILED.match(answer.text):
            answer.failure = answer.text.strip()[:300].rstrip(".")
        return answer


def _whole_key(session: str, agent: str) -> str:
    """A short key, such as `main`, is one of the agent that is asked."""
    match = _AGENT.fullmatch(agent)
    name = ((match and (match[1] or match[2])) or "default").lower()
    whole = session == "global" or session.startswith("agent:")
    return session if whole else f"agent:{'main' if name == 'default' else name}:{session}"
