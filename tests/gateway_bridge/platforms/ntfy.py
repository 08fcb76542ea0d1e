"""A real ntfy, behind a relay that adds the faults which it cannot be made to show."""

import secrets

from tests.gateway_bridge.platforms.conformance import Fault, Seen, once_per_process, seen_file, shown_by_type
from tests.gateway_bridge.platforms.standin import Reply, StandIn
from tests.support.ntfy_server import NtfyServer


class Relay(StandIn):
    """Passes requests on to `self.server`.

    That server cannot follow the test's clock, so its limit is lifted, and its default one is kept here:
    `burst` sends at once, and one more every 5 s.
    """

    burst: int

    def answer(self, request):
        bucket = [(self.burst + extra, 5 * (extra + 1)) for extra in range(100)]
        if self.is_send(request) and self.over_limit("account", *bucket):
            return self.failure(Fault.RATE_LIMIT, request)
        headers = {name: value for name, value in request.headers.items() if name.lower() != "host"}
        answer = self.server.client.request(
            request.method, request.path, params=request.query, headers=headers, content=request.raw
        )
        return Reply(answer.content, answer.status_code, {"Content-Type": answer.headers["Content-Type"]})


class Ntfy(Relay):
    faults = frozenset(
        {Fault.RATE_LIMIT, Fault.SERVER_ERROR, Fault.LOST_ANSWER, Fault.BAD_TOKEN, Fault.TOO_LARGE}
    )
    burst, throttle_seconds = 60, 5
    max_file_size = None
    secrets = (NtfyServer.token, "tk_" + "revoked".ljust(29, "0"))

    def __enter__(self):
        self.server = once_per_process(NtfyServer)
        self.topic = f"private-{secrets.token_hex(6)}"
        self.sign_in(self.server.token)
        return super().__enter__()

    def sign_in(self, token):
        self.target = f"ntfy:{self.topic}"
        self.credentials = {"NTFY_SERVER_URL": self.url, "NTFY_TOKEN": token}

    def inject(self, fault, after=0):
        if fault is Fault.BAD_TOKEN:
            self.sign_in(self.secrets[1])
        else:
            super().inject(fault, after)

    def is_send(self, request):
        return request.method == "POST"

    def failure(self, fault, request):
        return Reply({"code": 42901, "http": 429, "error": "limit reached: too many requests"}, 429)

    def seen(self):
        found = []
        for message in self.server.messages(self.topic):
            file = message.get("attachment")
            if not file or message["message"] != f"You received a file: {file['name']}":
                found.append(Seen(message["message"]))
            if file:
                data = self.server.client.get(file["url"]).raise_for_status().content
                found.append(seen_file(file["name"], data, shown_by_type(file["type"])))
        return found


HARNESSES = [Ntfy]
