"""A real Synapse, behind a relay that adds the faults which it cannot be made to show."""

import html
import re
import secrets

from tests.gateway_bridge.platforms.conformance import RETRY_AFTER, Fault, Seen, once_per_process, seen_file
from tests.gateway_bridge.platforms.ntfy import Relay
from tests.gateway_bridge.platforms.standin import Reply
from tests.support.synapse import Synapse

_FILE_TYPES = {"m.image": "image", "m.audio": "audio", "m.file": "document"}
_REVOKED = "syt_revoked_0123456789abcdef"


def shown(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


class Room(Relay):
    faults = frozenset(Fault) - {Fault.ERROR_IN_200}
    takes_files, max_file_size, burst = True, None, 10

    def __enter__(self):
        self.server = server = once_per_process(Synapse)
        # The bot may ping the room, so that only the adapter keeps it from doing so.
        self.room = server.room(power_level_content_override={"notifications": {"room": 0}}, **self.options())
        self.target = f"matrix:{self.address()}"
        self.missing = f"matrix:!{'n' * 43}"
        self.credentials = {
            **server.credentials(),
            "MATRIX_API_URL": self.url,
            "MATRIX_MESSAGES_PER_MINUTE": "12",
        }
        self.secrets = (server.bot.token, _REVOKED)
        return super().__enter__()

    def options(self):
        return {}

    def address(self):
        return self.room

    def inject(self, fault, after=0):
        if fault is Fault.BAD_TOKEN:
            self.credentials = {**self.credentials, "MATRIX_ACCESS_TOKEN": _REVOKED}
        else:
            super().inject(fault, after)

    def is_send(self, request):
        return "/send/" in request.path

    def answer(self, request):
        if Fault.RICH_REFUSED in self.standing and self.is_send(request) and "format" in request.json:
            return Reply({"errcode": "M_TOO_LARGE", "error": "event too large"}, 413)
        return super().answer(request)

    def failure(self, fault, request):
        return Reply({"errcode": "M_LIMIT_EXCEEDED", "retry_after_ms": RETRY_AFTER * 1000}, 429)

    def events(self):
        return self.server.messages(self.room)

    def seen(self):
        pings = {event["event_id"] for event in self.server.highlights(self.room)}
        return [self._seen(event["content"], event["event_id"] in pings) for event in self.events()]

    def _seen(self, content, pinged):
        # The second and third are how older servers decide.
        pinged = pinged or content.get("m.mentions") != {} or "@room" in content["body"]
        if content["msgtype"] in _FILE_TYPES:
            data = self.server.download(content["url"])
            assert content["info"]["size"] == len(data)
            return seen_file(content["filename"], data, _FILE_TYPES[content["msgtype"]], pinged)
        rich = "formatted_body" in content
        return Seen(shown(content["formatted_body"]) if rich else content["body"], None, pinged, rich)


class ThreadByAlias(Room):
    def __enter__(self):
        self.alias = secrets.token_hex(6)
        super().__enter__()
        self.missing = f"matrix:#nowhere:{self.server.name}"
        return self

    def options(self):
        return {"room_version": "10", "room_alias_name": self.alias}

    def address(self):
        self.root = self.server.say(self.room, "Reports go here.")
        return f"#{self.alias}:{self.server.name}:{self.root}"

    def events(self):
        path = f"/_matrix/client/v1/rooms/{self.room}/relations/{self.root}/m.thread?dir=f&limit=100"
        answer = self.server.client.get(path, headers={"Authorization": f"Bearer {self.server.owner.token}"})
        return answer.raise_for_status().json()["chunk"]


HARNESSES = [Room, ThreadByAlias]
