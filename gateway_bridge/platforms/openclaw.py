"""Sends to any chat of OpenClaw, by having its gateway call the tool `message`. No model is asked."""

from typing import Any

from gateway_bridge.platform import OutgoingPart, Refused, TryLater
from gateway_bridge.platform_kit import http, through_agent
from wakeline.model.agent_chats import AgentChat


class OpenClawSender(through_agent.AgentPlatform):
    agent = "openclaw"
    needs = {"OPENCLAW_API_URL": "its gateway's address; `wakeline migrate openclaw --keep-agent` sets it"}
    asks = {**needs, "OPENCLAW_GATEWAY_TOKEN": "its gateway's token or password"}

    def send(self, outgoing: OutgoingPart) -> None:
        chat = AgentChat.of(outgoing.content.target.chat)
        text = self.markdown(outgoing.part.text, outgoing.content)
        arguments = {"action": "send", "channel": chat.platform, "target": chat.chat, "message": text}
        if chat.thread:
            arguments["threadId"] = chat.thread
        answer = self._invoke(arguments)
        if answer.status == 400:
            raise Refused(f"OpenClaw refused it: {_error_in(answer)}", "Check the platform and the chat.")
        if answer.status == 500:  # it does not tell how far the tool got
            raise TryLater(f"OpenClaw could not send it: {_error_in(answer)}", unsure=True)
        answer.check(_error_in(answer))
        if answer.json().get("ok") is not True:
            raise Refused("the answer is not OpenClaw's", "Check OPENCLAW_API_URL.")

    def check(self) -> None:
        """With no arguments the tool sends nothing, but the key and the tool policy are checked first."""
        if "ok" not in self._invoke({}).json():
            raise Refused("the answer is not OpenClaw's", "Check OPENCLAW_API_URL.")

    def _invoke(self, arguments: dict[str, Any]) -> http.HttpAnswer:
        answer = self.post("/tools/invoke", {"tool": "message", "args": arguments})
        if answer.status == 404:
            fix = "Add `message` to `tools.alsoAllow` in openclaw.json, or check OPENCLAW_API_URL."
            raise Refused("OpenClaw does not offer its tool `message`", fix)
        return answer


def _error_in(answer: http.HttpAnswer) -> str:
    error = answer.json().get("error")
    if isinstance(error, dict):
        return str(error.get("message", "")).rstrip(".")
    return ""
