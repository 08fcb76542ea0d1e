"""Stands in for the route of Wakeline's plugin in Hermes. tests/system/test_keep_hermes.py has the real one."""

import html
import re

from markdown_it import MarkdownIt

from tests.gateway_bridge.platforms.conformance import RETRY_AFTER, Fault, Seen
from tests.gateway_bridge.platforms.standin import Reply, StandIn

KEY = "hermes-api-key-0123456789abcdef"
_MENTION = re.compile(r"(?<![\w/])@\w|<[@!][\w&]|<at |tg://user|matrix\.to/#/@")


def seen_through_an_agent(markdown):
    """The agent passes Markdown on to a platform, which may be one that finds mentions anywhere."""
    assert len(markdown) <= 1600, "an SMS takes no more"
    rendered = MarkdownIt("js-default").render(markdown)  # to a chat, HTML is text
    text = html.unescape(re.sub(r"<[^>]+>", "", rendered))
    return Seen(text, pinged=bool(_MENTION.search(markdown) or _MENTION.search(text)))


class HermesPlugin(StandIn):
    target = "hermes:whatsapp:15551234567@s.whatsapp.net"
    other_spelling = "hermes:WhatsApp"
    missing = "hermes:whatsap:1"
    secrets = (KEY,)
    faults = frozenset(Fault) - {Fault.RICH_REFUSED, Fault.TOO_LARGE}

    def __init__(self, clock):
        super().__init__(clock)
        self._seen = []
        self.credentials = {
            "HERMES_API_URL": self.url,
            "API_SERVER_KEY": KEY,
            "WHATSAPP_HOME_CHANNEL": "15551234567@s.whatsapp.net",
        }

    def seen(self):
        return self._seen

    def is_send(self, request):
        return request.json["action"] == "send"

    def failure(self, fault, request):
        if fault is Fault.RATE_LIMIT:
            return Reply({"error": "Hermes could not send to whatsapp: flood", "retry_after": RETRY_AFTER})
        return Reply({"error": "Hermes is not connected to whatsapp just now"})

    def answer(self, request):
        assert request.path == "/api/platforms/wakeline/events"
        if Fault.BAD_TOKEN in self.standing or request.headers["Authorization"] != f"Bearer {KEY}":
            return Reply({"error": {"code": "invalid_api_key"}}, 401)
        if request.json["platform"] != "whatsapp":
            return Reply({"error": "Hermes has no such platform", "fix": "Set it up."})
        self._seen.append(seen_through_an_agent(request.json["text"]))
        return Reply({"ok": True})


HARNESSES = [HermesPlugin]
