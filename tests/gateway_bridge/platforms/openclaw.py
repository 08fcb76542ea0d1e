"""Stands in for POST /tools/invoke of an OpenClaw gateway, as its docs describe it."""

from tests.gateway_bridge.platforms.conformance import RETRY_AFTER, Fault
from tests.gateway_bridge.platforms.hermes import seen_through_an_agent
from tests.gateway_bridge.platforms.standin import Reply, StandIn
from tests.support.openclaw import TOKEN


def error(status, message, **headers):
    return Reply({"ok": False, "error": {"type": "error", "message": message}}, status, headers)


class OpenClawTools(StandIn):
    target = "openclaw:signal:group:abc=="
    missing = "openclaw:sinal:+15551234567"
    secrets = (TOKEN,)
    faults = frozenset({Fault.RATE_LIMIT, Fault.SERVER_ERROR, Fault.LOST_ANSWER, Fault.BAD_TOKEN})

    def __init__(self, clock):
        super().__init__(clock)
        self._seen = []
        self.credentials = {"OPENCLAW_API_URL": self.url, "OPENCLAW_GATEWAY_TOKEN": TOKEN}

    def seen(self):
        return self._seen

    def is_send(self, request):
        return request.json["args"].get("action") == "send"

    def failure(self, fault, request):
        return error(429, "Too many requests", **{"Retry-After": RETRY_AFTER})

    def answer(self, request):
        assert (request.path, request.json["tool"]) == ("/tools/invoke", "message")
        if Fault.BAD_TOKEN in self.standing or request.headers["Authorization"] != f"Bearer {TOKEN}":
            return error(401, "Unauthorized")
        arguments = request.json["args"]
        if (arguments.get("channel"), arguments.get("target")) != ("signal", "group:abc=="):
            return error(400, "Unknown channel")
        self._seen.append(seen_through_an_agent(arguments["message"]))
        return Reply({"ok": True, "result": {}})


HARNESSES = [OpenClawTools]
