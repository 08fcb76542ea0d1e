"""What the platforms `hermes` and `openclaw` share. Each hands a message to that agent's gateway, which sends it."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar

from gateway_bridge.platform import Part, Platform, Rate, Refused
from gateway_bridge.platform_kit import http
from gateway_bridge.text import JOINER, escape_markdown, fenced, parts_of, utf8_length, utf16_length
from wakeline.common.errors import BadInput, NotSetUp, quoted
from wakeline.config.remote_agents import AGENTS
from wakeline.model.agent_chats import AgentChat
from wakeline.model.messages import Content
from wakeline.model.targets import Target

_PLATFORM = re.compile(r"[a-z][a-z0-9_-]{0,63}")
# A part fits into one message on SMS, WeChat and ntfy. If the agent had to split it, a retry would repeat a piece.
_MAX_CHARACTERS = 1500
_MAX_BYTES = 4000
# The places for a joiner: in a mention, in a link that mentions, and in what the agents take for an instruction, such
# as `MEDIA:PATH`, which would send a file of their machine.
_ACTIVE = re.compile(
    r"(?<![\w/])@(?=\S)|<(?=[@!]|at\b)|&(?=#|lt;|commat;)|tg:(?=//)|matrix\.to(?=/#/@)|\bMEDIA(?=:)|\[(?=\[\w)",
    re.IGNORECASE,
)


class AgentPlatform(Platform):
    agent: ClassVar[str]  # its key in AGENTS, which is also the platform's name
    chat_help = "Name one of the agent's platforms and a chat there, such as whatsapp:+15551234567."

    def target(self, address: str) -> Target:
        form = f"Write {self.agent}:PLATFORM:CHAT, with :thread:ID after it for a thread."
        if not address:
            raise NotSetUp(f"`{self.agent}` has no chat", form)
        chat = AgentChat.of(address)
        if not _PLATFORM.fullmatch(chat.platform):
            raise BadInput(f"{quoted(chat.platform)} is not a platform's name", form)
        if not chat.chat:
            variable = f"{chat.platform.upper()}_HOME_CHANNEL"
            if variable not in self.credentials:
                raise NotSetUp(f"`{self.agent}:{chat.platform}` has no chat", f"{form} Or set {variable}.")
            thread = self.credentials.get(f"{variable}_THREAD_ID", "")
            chat = AgentChat(chat.platform, self.credentials[variable], thread)
        return Target(self.agent, str(chat))

    def parts(self, content: Content) -> Sequence[Part]:
        def fits(text: str) -> bool:
            sent = self.markdown(text, content)
            return utf16_length(sent) <= _MAX_CHARACTERS and utf8_length(sent) <= _MAX_BYTES

        return parts_of(content, fits, files=False)

    def rates(self, target: Target) -> Sequence[Rate]:
        return [Rate(1, 1)]

    def markdown(self, text: str, content: Content) -> str:
        """The agent reads all text as Markdown. So plain text that Markdown would change goes into a code block."""
        if content.format != "markdown" and escape_markdown(text) != text:
            text = fenced(text)
        return _ACTIVE.sub(rf"\g<0>{JOINER}", text)

    def post(self, path: str, body: dict[str, Any]) -> http.HttpAnswer:
        """Asks the agent's gateway. Raises Refused if it does not take the key."""
        agent = AGENTS[self.agent]
        url = self.credentials[agent.url_variable].rstrip("/").removesuffix("/v1")
        headers = {}
        if agent.key_variable in self.credentials:
            headers["Authorization"] = f"Bearer {self.credentials[agent.key_variable]}"
        # The key can run commands as the agent, so no proxy gets to see it.
        answer = http.request("POST", f"{url}{path}", json=body, headers=headers, use_proxy=False)
        if answer.status in (401, 403):
            raise Refused(f"{agent.name} refused the key", f"Set {agent.key_variable} to {agent.key_place}.")
        return answer
