"""A stand-in for Slack's Web API."""

import html
import json
import math
import re

from markdown_it import MarkdownIt

from tests.gateway_bridge.platforms.conformance import RETRY_AFTER, Fault, Seen
from tests.gateway_bridge.platforms.standin import Reply, StandIn

TOKEN = "xoxb-stand-in-Zq3kX9vTbW4mN8pL"
CHANNEL, UNJOINED, DIRECT, PERSON, THREAD = (
    "C0GENERAL1",
    "C0UNJOINED",
    "D0DIRECT01",
    "U0PERSON01",
    "1712345678.123456",
)
_IDS = {CHANNEL: CHANNEL, "#general": CHANNEL, DIRECT: DIRECT, PERSON: DIRECT}
_MENTION = re.compile(r"<(@\w+|!(channel|here|everyone|subteam\^\w+))(\|[^>]*)?>")
_BARE_MENTION = re.compile(r"(?<!\w)@(channel|here|everyone|username)\b")
_READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_SCOPES = {
    "chat": "chat:write",
    "files": "files:write",
    "users": "channels:read",
    "conversations": "im:write",
}


def error(name, status=200, **fields):
    return Reply({"ok": False, "error": name, **fields}, status)


def _limited(seconds):
    return Reply({"ok": False, "error": "ratelimited"}, 429, {"Retry-After": math.ceil(seconds)})


def _read_markdown(source):
    """What is shown, whether it pings, and how many blocks it becomes. Mentions count even in code."""
    page = _READER.render(source)
    text, prose = (
        html.unescape(re.sub(r"<[^>]*>", "", part))
        for part in (page, re.sub(r"(?s)<code.*?</code>", "", page))
    )
    pinged = bool(_MENTION.search(source) or _MENTION.search(text) or _BARE_MENTION.search(prose))
    return text, pinged, 1 + 2 * len(re.findall(r"<(h\d|hr|table)", page))


class Slack(StandIn):
    target = f"slack:{CHANNEL}"
    other_spelling = f"slack:https://home.slack.com/archives/{CHANNEL}"
    missing = "slack:C0MISSING1"
    secrets = (TOKEN,)
    takes_files = True
    faults = frozenset(Fault)

    def __init__(self, clock):
        super().__init__(clock)
        self.credentials = {"SLACK_BOT_TOKEN": TOKEN, "SLACK_API_URL": f"{self.url}/api/"}
        self.scopes, self.upload_status = set(_SCOPES.values()), 200
        self._messages, self._files = {}, {}

    def seen(self, channel=CHANNEL, thread=None):
        return [seen for place, seen in self._messages.values() if place == (channel, thread)]

    def is_send(self, request):
        return request.path.endswith(("chat.postMessage", "files.completeUploadExternal"))

    def failure(self, fault, request):
        return _limited(RETRY_AFTER) if fault is Fault.RATE_LIMIT else error("service_unavailable")

    def answer(self, request):
        folder, _, name = request.path[1:].partition("/")
        if folder == "upload":
            self._files[name]["data"] = request.raw
            return Reply(b"OK", self.upload_status)
        if folder != "api" or not hasattr(self, name.replace(".", "_")):
            return Reply(b"<html>Not found</html>", 404)
        if request.headers["Authorization"] != f"Bearer {TOKEN}" or Fault.BAD_TOKEN in self.standing:
            return error("invalid_auth")
        if (scope := _SCOPES.get(name.partition(".")[0])) and scope not in self.scopes:
            return error("missing_scope", needed=scope, provided=",".join(self.scopes))
        result = getattr(self, name.replace(".", "_"))(request.form)
        return result if isinstance(result, Reply) else Reply({"ok": True, **result})

    def auth_test(self, fields):
        return {"team": "Home", "user": "wakeline"}

    def users_conversations(self, fields):
        if "cursor" in fields:
            return {
                "channels": [{"id": CHANNEL, "name": "general"}],
                "response_metadata": {"next_cursor": ""},
            }
        return {
            "channels": [{"id": "C0ALERTS01", "name": "alerts"}],
            "response_metadata": {"next_cursor": "x"},
        }

    def conversations_open(self, fields):
        return {"channel": {"id": _IDS[fields["users"]]}}

    def conversations_info(self, fields):
        if fields["channel"] != DIRECT:
            return error("channel_not_found")
        return {"channel": {"id": DIRECT, "is_im": True, "user": PERSON}}

    def chat_delete(self, fields):
        del self._messages[fields["ts"]]
        return {}

    def chat_postMessage(self, fields):
        text = fields.get("text", "")
        pinged = bool(
            _MENTION.search(text) or (fields.get("link_names") == "true" and _BARE_MENTION.search(text))
        )
        if "blocks" in fields:
            (block,) = json.loads(fields["blocks"])
            shown, pings, blocks = _read_markdown(block["text"])
            if len(block["text"]) > 12_000:
                return error("msg_blocks_too_long")
            if Fault.RICH_REFUSED in self.standing or block["type"] != "markdown" or blocks > 50:
                return error("invalid_blocks")
            return self._post(fields["channel"], fields, Seen(shown, pinged=pinged or pings, rich=True))
        if not text.strip():
            return error("no_text")
        shown = re.sub(r"<[^>]*>", "", text[:40_000])
        if fields.get("mrkdwn") != "false":
            shown = re.sub(r"([*_~`])(.+?)\1", r"\2", shown)
        shown = shown.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
        return self._post(fields["channel"], fields, Seen(shown, pinged=pinged))

    def files_getUploadURLExternal(self, fields):
        file_id = f"F{len(self.requests)}"
        self._files[file_id] = fields
        return {"file_id": file_id, "upload_url": f"{self.url}/upload/{file_id}"}

    def files_completeUploadExternal(self, fields):
        (file,) = (self._files.pop(named["id"]) for named in json.loads(fields["files"]))
        if fields["channel_id"][0] not in "CGD" or len(file["data"]) != int(file["length"]):
            return error("invalid_arguments")
        return self._post(fields["channel_id"], fields, Seen(file["data"].decode(), file["filename"]))

    def _post(self, name, fields, seen):
        if name not in _IDS:
            return error("not_in_channel" if name == UNJOINED else "channel_not_found")
        if wait := self.over_limit(_IDS[name], (1, 1)):
            return _limited(wait)
        # A thread that is not there is no error: the message goes to the channel.
        ts, thread = (
            f"1800000000.{len(self.requests):06}",
            THREAD if fields.get("thread_ts") == THREAD else None,
        )
        self._messages[ts] = (_IDS[name], thread), seen
        return {
            "channel": _IDS[name],
            "ts": ts,
            "message": {"ts": ts} | ({"thread_ts": thread} if thread else {}),
        }


HARNESSES = [Slack]
