"""Sends to Matrix, through the client-server API. A part's key is its transaction id, so a repeat is dropped."""

import json
import re
import secrets
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from gateway_bridge.platform import Accepted, FoundChat, OutgoingPart, Part, Platform, Rate, Refused, TryLater
from gateway_bridge.platform_kit import http
from gateway_bridge.platforms.matrix.buttons import add_reactions, button_fields, with_legend
from gateway_bridge.text import JOINER, parts_of, to_html, to_plain
from wakeline.common.errors import BadInput, NotSetUp, quoted
from wakeline.model.messages import Content
from wakeline.model.targets import Target

_SERVER = r"(?:\[[0-9a-fA-F:.]+\]|[A-Za-z0-9.-]+)(?::\d{1,5})?"
# From room version 12 on, an id is a hash and names no server.
_ADDRESS = re.compile(rf"(?P<room>[!#][^:\s]+:{_SERVER}|![\w-]{{43}})(?::(?P<thread>\$\S+))?", re.ASCII)
# An event may have 65,536 bytes, with the ids, hashes and signatures that servers add.
_MAX_BYTES = 60_000
# By default Synapse gives an account 10 messages at once, and one more every 5 s. Two are left for other rooms.
_BURST, _PER_MINUTE = 8, 12
# Many servers lift the limit for bots. A server that asks for a wait this long has not, so the default applies.
_STRICT_WAIT_MS = 1000
# Synapse keeps a transaction id for 24 hours.
_KEY_LIFE = 24 * 3600 - 600
_ROOM_PING = re.compile(r"@(?=room(?![a-z0-9]))", re.IGNORECASE)
_LABELS = ("m.room.name", "m.room.canonical_alias", "m.room.encryption")
_NOTHING = {"not_types": ["*"]}


class Denied(Refused):
    """The homeserver's own refusal, as opposed to a proxy's."""

    def __init__(self, status: int, code: str, words: str) -> None:
        fix = "Put a valid token in MATRIX_ACCESS_TOKEN." if status == 401 else ""
        super().__init__(f"HTTP {status}: {code}: {words}", fix)
        self.status, self.code = status, code


class MatrixSender(Platform):
    needs = {"MATRIX_ACCESS_TOKEN": "the access token of an account that you made for the bot"}
    asks = {"MATRIX_HOMESERVER": "the address of the bot's homeserver, such as https://matrix.org", **needs}
    chat_help = "Make a room with encryption turned off, and invite the bot to it."
    command_prefix = "!"

    _strict = False

    def target(self, address: str) -> Target:
        if not address:
            raise NotSetUp("`matrix` has no room", "Write matrix:!ROOM:SERVER, or set MATRIX_HOME_CHANNEL.")
        match = _ADDRESS.fullmatch(address)
        if not match:
            fix = "Write matrix:!ID or matrix:#ALIAS:SERVER, in single quotes; add :$EVENT for a thread."
            raise BadInput(f"{quoted(address)} is not a Matrix room", fix)
        self.server()
        self._per_minute()
        return Target("matrix", match["room"], match["thread"] or "")

    def has_buttons(self, target: Target) -> bool:
        return True

    def parts(self, content: Content) -> Sequence[Part]:
        def fits(text: str) -> bool:
            event = _text_event(text, content.format == "markdown")
            return len(json.dumps(event, ensure_ascii=False).encode()) <= _MAX_BYTES

        return parts_of(content, fits, files=True)

    def send(self, outgoing: OutgoingPart) -> Accepted:
        room = outgoing.content.target.chat
        if room.startswith("#"):
            room = self._room_of(room)
        try:
            return self._post(room, outgoing)
        except Denied as error:
            if error.status != 403:
                raise
            # The bot joins only if it is invited. A bot that was kicked from a public room must stay out.
            if room not in self._rooms(only=room).get("invite", {}):
                raise Refused(error.cause, "Invite the bot to the room, and let it send messages.") from None
            self.call("POST", "rooms", room, "join", json={})
            return self._post(room, outgoing)

    def rates(self, target: Target) -> Sequence[Rate]:
        per_minute = self._per_minute()
        if not per_minute:
            return []
        return [Rate(_BURST, _BURST * 60 / per_minute)]

    def key_life(self, target: Target) -> float:
        return _KEY_LIFE

    def check(self) -> str:
        return str(self.call("GET", "account", "whoami")["user_id"])

    def find_chats(self) -> Sequence[FoundChat]:
        rooms = self._rooms()
        return [
            FoundChat(room, _label(facts.get(section, {}).get("events", [])))
            for membership, section in (("invite", "invite_state"), ("join", "state"))
            for room, facts in rooms.get(membership, {}).items()
        ]

    def _room_of(self, alias: str) -> str:
        """The id of an alias's room. It is looked up at each send, since an alias moves when its room is upgraded."""
        try:
            return str(self.call("GET", "directory", "room", alias)["room_id"])
        except Denied as error:
            raise Refused(error.cause, error.fix or "Check the alias, or use the room's id.") from None

    def _post(self, room: str, outgoing: OutgoingPart) -> Accepted:
        self._refuse_encrypted(room)
        part, thread = outgoing.part, outgoing.content.target.thread
        common: dict[str, Any] = {"m.mentions": {}}
        if thread:
            reply = {"is_falling_back": True, "m.in_reply_to": {"event_id": thread}}
            common["m.relates_to"] = {"rel_type": "m.thread", "event_id": thread, **reply}
        if part.file_name:
            event = self._upload(part.file_name, part.text.encode())
        else:
            markdown = outgoing.content.format == "markdown"
            event = _text_event(with_legend(part, markdown), markdown)
            common |= button_fields(part, event)
        path = ("rooms", room, "send", "m.room.message", outgoing.key)
        try:
            answer = self.call("PUT", *path, json=event | common)
        except Denied as error:
            if "format" not in event or error.status not in (400, 413):
                raise
            answer = self.call("PUT", *path, json={"msgtype": "m.text", "body": event["body"], **common})
        add_reactions(self.call, room, answer.get("event_id", ""), outgoing)
        return Accepted(answer.get("event_id"))

    def _refuse_encrypted(self, room: str) -> None:
        """Refuses an encrypted room. The server would accept plain text there, but the members expect privacy."""
        if self.credentials.get("MATRIX_ALLOW_UNENCRYPTED", "").lower() in ("true", "yes", "1"):
            return
        try:
            self.call("GET", "rooms", room, "state", "m.room.encryption", "")
        except Denied as error:
            if error.code == "M_NOT_FOUND":
                return
            raise
        fix = "Use a room without encryption, or set MATRIX_ALLOW_UNENCRYPTED=true to send in the clear."
        raise Refused("the room is encrypted, and Wakeline cannot encrypt", fix)

    def _upload(self, name: str, data: bytes) -> dict[str, Any]:
        kind = "text/plain; charset=utf-8"
        url = self.call("POST", "upload", api="media", kind=kind, params={"filename": name}, content=data)
        info = {"mimetype": "text/plain", "size": len(data)}
        return {"msgtype": "m.file", "body": name, "filename": name, "url": url["content_uri"], "info": info}

    def _rooms(self, only: str | None = None) -> dict[str, Any]:
        """The bot's rooms by membership, with the state that labels them."""
        room: dict[str, Any] = {}
        if only:
            room["rooms"] = [only]
        # Synapse answers the same filter from a cache for two minutes, which would hide a new invitation.
        room["state"] = {"types": [*_LABELS, f"wakeline.{secrets.token_hex(4)}"]}
        room |= dict.fromkeys(("timeline", "ephemeral", "account_data"), _NOTHING)
        wanted = json.dumps({"room": room, "presence": _NOTHING, "account_data": _NOTHING})
        answer = self.call("GET", "sync", params={"filter": wanted, "set_presence": "offline"})
        return dict(answer.get("rooms", {}))

    def call(
        self, method: str, *path: str, api: str = "client", kind: str = "application/json", **options: Any
    ) -> dict[str, Any]:
        url = "/".join([self.server(), "_matrix", api, "v3", *(quote(step, safe="") for step in path)])
        headers = {"Authorization": f"Bearer {self.credentials['MATRIX_ACCESS_TOKEN']}", "Content-Type": kind}
        answer = http.request(method, url, headers=headers, **options)
        body, status = answer.json(), answer.status
        code, words, wait = body.get("errcode"), body.get("error", ""), body.get("retry_after_ms")
        if status == 429 and isinstance(wait, int | float):  # Retry-After has only whole seconds
            if wait >= _STRICT_WAIT_MS:
                self._strict = True
            raise TryLater(f"HTTP 429: {code}", after=wait / 1000)
        if code and status < 500 and status not in (408, 429):
            raise Denied(status, code, words)
        # A proxy answers like this while the homeserver behind it restarts.
        if not code and (status == 404 or (status < 300 and not body)):
            raise TryLater(f"HTTP {status}, not from a homeserver; is MATRIX_HOMESERVER right?")
        answer.check(f"{code}: {words}" if code else "")
        return body

    def server(self) -> str:
        url = self.credentials.get("MATRIX_API_URL") or self.credentials.get("MATRIX_HOMESERVER")
        if not url:
            raise NotSetUp("matrix is not set up", "Set MATRIX_HOMESERVER, such as https://matrix.org.")
        if "://" not in url:
            url = f"https://{url}"
        return url.rstrip("/")

    def _per_minute(self) -> int:
        """How many messages a room may get in a minute. 0 means no limit."""
        default = _PER_MINUTE if self._strict else 0
        value = self.credentials.get("MATRIX_MESSAGES_PER_MINUTE", str(default))
        if not re.fullmatch(r"[0-9]{1,9}", value):
            fix = "Give a whole number, or 0 to slow down only when the server asks."
            raise NotSetUp(f"MATRIX_MESSAGES_PER_MINUTE is {quoted(value)}", fix)
        return int(value)


def _unpinged(text: str) -> str:
    """Makes `@room` harmless. Servers from before Matrix 1.7 ignore `m.mentions`, and would notify everyone."""
    return _ROOM_PING.sub(f"@{JOINER}", text)


def _text_event(text: str, markdown: bool) -> dict[str, Any]:
    # The type is m.text, because under the default push rules an m.notice notifies nobody.
    if not markdown:
        return {"msgtype": "m.text", "body": _unpinged(text)}
    return {
        "msgtype": "m.text",
        "body": _unpinged(to_plain(text)),
        "format": "org.matrix.custom.html",
        "formatted_body": to_html(text),
    }


def _label(events: Sequence[dict[str, Any]]) -> str:
    state = {event.get("type"): event.get("content", {}) for event in events}
    name, alias, encryption = (state.get(kind, {}) for kind in _LABELS)
    label = name.get("name") or alias.get("alias") or "a room without a name"
    if encryption:
        return f"{label}, which is encrypted"
    return str(label)
