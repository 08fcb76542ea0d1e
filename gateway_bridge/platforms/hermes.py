"""Sends to any chat of Hermes Agent, through Wakeline's plugin in its gateway.

The other end is console/moving_in/keep_agent/hermes_plugin/adapter.py.
"""

from typing import Any

from gateway_bridge.platform import OutgoingPart, Refused, TryLater
from gateway_bridge.platform_kit import through_agent
from wakeline.model.agent_chats import AgentChat

_INSTALL = "Run `wakeline migrate hermes --keep-agent`, and restart `hermes gateway`."


class HermesSender(through_agent.AgentPlatform):
    agent = "hermes"
    needs = {
        "HERMES_API_URL": "the address of Hermes's API; `wakeline migrate hermes --keep-agent` sets it",
        "API_SERVER_KEY": "from Hermes's .env",
    }

    def send(self, outgoing: OutgoingPart) -> None:
        chat = AgentChat.of(outgoing.content.target.chat)
        text = self.markdown(outgoing.part.text, outgoing.content)
        self._call({"action": "send", "key": outgoing.key, "text": text, **chat._asdict()})

    def check(self) -> str:
        """The plugin also tries whether it can reach Wakeline in turn."""
        platforms = self._call({"action": "check"}).get("platforms", [])
        return f"its plugin, with {', '.join(platforms) or 'no platform connected'}"

    def _call(self, body: dict[str, Any]) -> dict[str, Any]:
        answer = self.post("/api/platforms/wakeline/events", body)
        if answer.status == 503:  # Hermes also says so for a moment while it starts
            raise TryLater(f"Wakeline's plugin is not running in Hermes. {_INSTALL[:-1]}", unreached=True)
        if answer.status == 404:
            raise Refused("this is not the API of Hermes 0.19 or later", "Check HERMES_API_URL.")
        answer.check()
        said = answer.json()
        if said.get("ok"):
            return said
        if "error" not in said:
            raise Refused("the answer is not that of Wakeline's plugin", "Check HERMES_API_URL.")
        if said.get("fix"):
            raise Refused(said["error"], said["fix"])
        raise TryLater(said["error"], after=said.get("retry_after"), unsure=bool(said.get("unsure")))
