"""A stand-in for Discord's REST API, with as much of its client's Markdown as tells text from markup."""

import json
import re

from tests.gateway_bridge.platforms.conformance import RETRY_AFTER, Fault, Seen
from tests.gateway_bridge.platforms.standin import Reply, StandIn

TOKEN = "stand-in.Gh7Kq2.Zq3kX9vTbW4mN8pL"
CHANNEL, THREAD, DIRECT = "111111111111111111", "222222222222222222", "333333333333333333"
FORBIDDEN, PERSON, SERVER = "444444444444444444", "555555555555555555", "666666666666666666"
_LIMIT, _WINDOW, _NONCE_LIFE = 5, 5, 180
_MARKUP = re.compile(
    r"\\(?P<escaped>[^0-9A-Za-z\s])"
    r"|```(?:[\w+#.-]+\n)?(?P<block>.+?)```"
    r"|(?P<ticks>``?)(?P<code>.+?)(?P=ticks)"
    r"|(?P<url>https?://[^\s<]+[^<.,:;\"')\]\s])"
    r"|\[(?P<label>(?:\\.|[^\]\\\n])+)\]\(https?://[^\s)]+\)"
    r"|(?P<mark>\*\*|__|~~|\|\||\*|\b_)(?P<styled>(?:\\.|[^\\])+?)(?P=mark)"
    r"|<(?:@[!&]?|#|t:)\d+>|:(?:smile|100):"
    r"|^ *(?:#{1,3}|-#|>|>>>|[-*]) ",
    re.DOTALL | re.MULTILINE,
)


def shown(content):
    def replace(match):
        inner = match["label"] or match["styled"]
        return (
            shown(inner)
            if inner
            else match["escaped"] or match["block"] or match["code"] or match["url"] or ""
        )

    return _MARKUP.sub(replace, content)


def error(status, code, message):
    return Reply({"code": code, "message": message}, status)


def _limited(seconds):
    body = {"message": "You are being rate limited.", "retry_after": seconds, "global": False}
    return Reply(body, 429, {"X-RateLimit-Scope": "user"})


class Discord(StandIn):
    target = f"discord:{CHANNEL}"
    other_spelling = f"discord:https://discord.com/channels/{SERVER}/{CHANNEL}"
    missing = "discord:999999999999999999"
    secrets = (TOKEN,)
    takes_files = True
    faults = frozenset(Fault) - {Fault.ERROR_IN_200, Fault.RICH_REFUSED}

    def __init__(self, clock):
        super().__init__(clock)
        self.credentials = {"DISCORD_BOT_TOKEN": TOKEN, "DISCORD_API_URL": f"{self.url}/api/v10/"}
        self._messages = {CHANNEL: [], THREAD: [], DIRECT: []}
        self._nonces, self._buckets = {}, {}

    def seen(self, channel=CHANNEL):
        return self._messages[channel]

    def is_send(self, request):
        return request.path.endswith("/messages")

    def failure(self, fault, request):
        return _limited(RETRY_AFTER)

    def answer(self, request):
        if not re.fullmatch(r"DiscordBot \(.+, .+\)", request.headers["User-Agent"]):
            return error(403, 40333, "internal network error")
        if request.headers["Authorization"] != f"Bot {TOKEN}" or Fault.BAD_TOKEN in self.standing:
            return error(401, 0, "401: Unauthorized")
        match request.method, *request.path.split("/")[1:]:
            case "POST", "api", "v10", "channels", channel, "messages":
                return self._create_message(channel, request)
            case "POST", "api", "v10", "users", "@me", "channels":
                known = request.json["recipient_id"] == PERSON
                return Reply({"id": DIRECT, "type": 1}) if known else error(404, 10013, "Unknown User")
            case "GET", "api", "v10", "channels", channel:
                direct = {"type": 1, "recipients": [{"id": PERSON}]}
                return Reply(direct if channel == DIRECT else {"type": 0, "guild_id": SERVER})
            case "GET", "api", "v10", "users", "@me":
                return Reply({"id": "1", "username": "Wakeline", "bot": True})
            case "GET", "api", "v10", "users", "@me", "guilds":
                return Reply([{"id": SERVER, "name": "Home"}])
            case "GET", "api", "v10", "guilds", _, "channels":
                rows = [(FORBIDDEN, "news", 5, 2), ("7", "Voice", 2, 0), (CHANNEL, "general", 0, 1)]
                return Reply(
                    [dict(zip(("id", "name", "type", "position"), row, strict=True)) for row in rows]
                )
        return error(404, 0, "404: Not Found")

    def _create_message(self, channel, request):
        if channel == FORBIDDEN:
            return error(403, 50013, "Missing Permissions")
        if channel not in self._messages:
            return error(404, 10003, "Unknown Channel")
        now = self.clock()
        left, reset = self._buckets.get(channel, (0, 0))
        if now >= reset:
            left, reset = _LIMIT, now + _WINDOW
        if not left:
            self.throttled += 1
            return _limited(reset - now)
        self._buckets[channel] = left - 1, reset

        form = request.form if "multipart" in request.headers["Content-Type"] else {}
        fields = json.loads(form["payload_json"]) if form else request.json
        content, nonce = fields.get("content", ""), fields.get("nonce", "")
        if len(content) > 2000 or len(nonce) > 25:
            return error(400, 50035, "Invalid Form Body")
        if not content.strip() and not form:
            return error(400, 50006, "Cannot send an empty message")
        if not (fields.get("enforce_nonce") and now < self._nonces.get(nonce, 0)):
            self._nonces[nonce] = now + _NONCE_LIFE
            allowed = fields.get("allowed_mentions", {"parse": ["everyone"]}).get("parse")
            pinged = bool(allowed and re.search(r"@everyone|@here|<@[!&]?\d+>", content))
            name, data = form.get("files[0]", (None, b""))
            self._messages[channel].append(Seen(data.decode() or shown(content), name, pinged, rich=True))
        limits = {"Limit": _LIMIT, "Remaining": left - 1, "Reset-After": f"{reset - now:.3f}"}
        headers = {f"X-RateLimit-{name}": value for name, value in limits.items()}
        self.last_message_id = str(len(self.requests))
        return Reply({"id": self.last_message_id, "channel_id": channel}, headers=headers)


HARNESSES = [Discord]
