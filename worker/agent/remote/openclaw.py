"""Takes one turn in OpenClaw. The turn is not streamed, because in a stream a failure can look like a reply."""

import re

import httpx2

from wakeline.common.errors import WakelineError, quoted
from wakeline.config.remote_agents import AGENTS
from wakeline.llm.models import Endpoint
from worker.agent.agent_input import AgentInput
from worker.agent.remote.exchange import Question, RemoteAnswer, whole_answer

# In OpenClaw's API, the `model` field chooses one of its agents. A real model's name goes in a header.
_AGENT = re.compile(r"openclaw(?:[:/]([\w-]+))?|agent:([\w-]+)", re.IGNORECASE | re.ASCII)
# OpenClaw drops its own silence marker, NO_REPLY, and then answers with this.
_NOTHING = "No response from OpenClaw."
_FAILED = re.compile(r"\W*Agent (couldn't generate a response|failed before reply)")


class OpenClaw:
    def __init__(self, client: httpx2.AsyncClient, endpoint: Endpoint, agent_input: AgentInput) -> None:
        self._client = client
        self._endpoint = endpoint
        self._agent_input = agent_input

    async def ask(self, question: Question) -> RemoteAnswer:
        model = self._endpoint.model
        agent = self._agent()
        if not (model.isascii() and model.isprintable()):
            raise WakelineError(f"OpenClaw has no model {quoted(model)}", "Write it like provider/model.")
        headers = {}
        if agent != model:
            headers["x-openclaw-model"] = model.strip()
        content: object = question.task
        if question.images:
            content = [{"type": "text", "text": question.task}, *question.image_parts]
        messages = [{"role": "system", "content": question.rules}, {"role": "user", "content": content}]
        body: dict[str, object] = {"model": agent, "messages": messages}
        if question.named:
            headers["x-openclaw-session-key"] = _whole_key(question.session, agent)
        else:
            body["user"] = question.session  # OpenClaw makes a session key of this, within that agent
        url = f"{self._endpoint.base_url}/chat/completions"
        response = await self._client.post(url, json=body, headers=headers)
        answer = whole_answer(self._endpoint, response)
        if answer.text.strip() == _NOTHING:
            self._agent_input.note("OpenClaw gave no text. That is taken for its NO_REPLY.")
            answer.text = "" if self._agent_input.run.job.traits.answers_person else "NO_REPLY"
        elif _FAILED.match(answer.text):
            answer.failure = answer.text.strip()[:300].rstrip(".")
        return answer

    def _agent(self) -> str:
        """The agent that the run's model names, else the one that `model.default` names, else the default one."""
        default = self._agent_input.context.profile.settings.model.default or ""
        for name in (self._endpoint.model, default):
            if _AGENT.fullmatch(name):
                return name
        return AGENTS["openclaw"].model


def _whole_key(session: str, agent: str) -> str:
    """Expands a short session key, such as `main`, to one of the agent that is asked."""
    if session == "global" or session.startswith("agent:"):
        return session
    name = "default"
    match = _AGENT.fullmatch(agent)
    if match:
        name = (match[1] or match[2] or name).lower()
    if name == "default":
        name = "main"
    return f"agent:{name}:{session}"
