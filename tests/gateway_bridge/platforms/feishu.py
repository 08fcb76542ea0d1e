"""Stands in for Feishu: the API of an app, and a group's custom bot."""

import base64
import hashlib
import hmac
import json
import re
import time
from collections import defaultdict

from markdown_it import MarkdownIt

from tests.gateway_bridge.platforms.conformance import RETRY_AFTER, Fault, Seen
from tests.gateway_bridge.platforms.standin import Reply, StandIn
from tests.gateway_bridge.platforms.wecom import shown

APP_ID, APP_SECRET, TOKEN = "cli_a1b2c3d4e5f60001", "kQ7vXw2LrT9sYb4NcE8mZp1HdJ6uAf3G", "t-g1044ghJRUIJJ5ZP"
HOOK, GONE_HOOK = "8c1f6a52-3e0d-47b9-a6c4-52d9e07b1aaa", "41d7b9e0-62cf-4a18-9b35-e80a4c6d2bbb"
HOOK_SECRET = "Vb5nR8tYq2WxK7mLc4ZsDe"
CHAT, ROOT, THREAD = "oc_84983ff6516d731e5b5f68d4ea2e1da5", "om_dc13264520392913", "omt_d4be107c616a"
DIRECT = "oc_d12ec7"  # the chat of the bot and one person
RECIPIENTS = {
    ("chat_id", CHAT),
    ("chat_id", DIRECT),
    ("open_id", "ou_7d8a6e6d"),
    ("union_id", "on_94a1ee55"),
    ("user_id", "5g7c2e1b"),
    ("email", "li@example.org"),
}
_MENTION = re.compile(r"<at\s|@_all")


def error(code, words, status=400):
    return Reply({"code": code, "msg": words}, status)


def success(**fields):
    return Reply({"code": 0, "msg": "success", **fields})


class _Feishu(StandIn):
    faults = frozenset(Fault)

    def failure(self, fault, request):
        if fault is Fault.ERROR_IN_200:
            return error(11232, "create message service trigger rate limit", 200)
        body = {"code": 99991400, "msg": "request trigger frequency limit"}
        return Reply(body, 429, {"x-ogw-ratelimit-limit": "100", "x-ogw-ratelimit-reset": str(RETRY_AFTER)})

    def card(self, card):
        """None if it cannot be built."""
        (element,) = card["body"]["elements"]
        source = element["content"]
        tables = sum(token.type == "table_open" for token in MarkdownIt().enable("table").parse(source))
        if Fault.RICH_REFUSED in self.standing or card["schema"] != "2.0" or tables > 4 or "![" in source:
            return None
        text = shown(source, "table", "strikethrough")
        pinged = _MENTION.search(source + text + card["config"]["summary"]["content"])
        return Seen(text, pinged=bool(pinged), rich=True)


class App(_Feishu):
    target = f"feishu:{CHAT}"
    missing = "feishu:oc_00000000000000000000000000000000"
    secrets = (APP_SECRET, TOKEN)
    takes_files = True

    def __init__(self, clock):
        super().__init__(clock)
        self.places, self._files, self._uuids = defaultdict(list), {}, {}
        self.tokens, self.logins, self.token_life = set(), 0, 7200
        self.groups, self.scopes = [{"chat_id": CHAT, "name": "运维"}], {"im:resource"}
        self.credentials = {
            "FEISHU_API_URL": self.url,
            "FEISHU_APP_ID": APP_ID,
            "FEISHU_APP_SECRET": APP_SECRET,
        }

    def seen(self):
        return self.places[CHAT]

    def is_send(self, request):
        return request.method == "POST" and request.path.startswith("/open-apis/im/v1/messages")

    def answer(self, request):
        path = request.path.removeprefix("/open-apis")
        if path == "/auth/v3/tenant_access_token/internal":
            return self._sign_in(request.json)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in self.tokens or Fault.BAD_TOKEN in self.standing:
            return error(99991663, f"Invalid access token for authorization: {token}")
        if self.is_send(request):
            return self._send(request)
        if path == "/im/v1/files":
            return self._upload(request.form)
        if path == "/bot/v3/info":
            return success(bot={"activate_status": 2, "app_name": "Wakeline 助手"})
        if path == "/im/v1/chats":
            start = int(request.query.get("page_token", 0))
            end = start + min(int(request.query.get("page_size", 20)), 100)
            more = end < len(self.groups)
            return success(data={"items": self.groups[start:end], "has_more": more, "page_token": str(end)})
        if path == "/im/v1/messages" and request.query["container_id_type"] == "thread":
            items = [{"message_id": "om_recalled", "deleted": True}, {"message_id": ROOT, "deleted": False}]
            return success(data={"items": items if request.query["container_id"] == THREAD else []})
        return Reply(b"404 page not found", 404)

    def _sign_in(self, body):
        if body != {"app_id": APP_ID, "app_secret": APP_SECRET} or Fault.BAD_TOKEN in self.standing:
            return error(10014, "app secret invalid", 200)
        self.logins += 1
        self.tokens.add(token := f"{TOKEN}{self.logins}")
        return success(tenant_access_token=token, expire=self.token_life)

    def _upload(self, form):
        if "im:resource" not in self.scopes:
            return error(99991672, "Access denied. One of the following scopes is required: [im:resource]")
        if form["file_type"] != "stream" or not 0 < len(form["file"][1]) <= 30 * 2**20:
            return error(234001, "Invalid request param.")
        key = f"file_v2_{len(self._files)}"
        self._files[key] = Seen(form["file"][1].decode(), file_name=form["file_name"])
        return success(data={"file_key": key})

    def _send(self, request):
        body = request.json
        if request.path.endswith("/reply"):
            if request.path.split("/")[-2] != ROOT:
                return error(230011, "The message was withdrawn.")
            place = THREAD if body.get("reply_in_thread") else CHAT
        elif (request.query["receive_id_type"], place := body["receive_id"]) not in RECIPIENTS:
            return error(230002, "The bot can not be outside the group.")
        kind, content, uuid = body["msg_type"], json.loads(body["content"]), body.get("uuid")
        if len(request.raw) > (150_000 if kind == "text" else 30_000):
            return error(230025, "The length of the message content reaches its limit.")
        if kind == "text":
            text = re.sub(r"<([bius])>(.*?)</\1>", r"\2", content["text"])
            text = re.sub(r"\[([^\]]*)\]\(https?://[^)]*\)", r"\1", text)
            message = Seen(text, pinged=bool(_MENTION.search(text)))
        else:
            message = self._files[content["file_key"]] if kind == "file" else self.card(content)
        if message is None:
            return error(230099, "Failed to create card content, ext=ErrCode: 11310")
        if self.over_limit(place, (5, 1)):
            return error(230020, "This operation triggers the frequency limit.")
        if uuid is None or self._uuids.get(uuid, 0) <= self.clock():
            self._uuids[uuid] = self.clock() + 3600
            self.places[place].append(message)
        self.last_message_id = f"om_sent{len(self.requests)}"
        chat_id = CHAT if place in (CHAT, THREAD) else DIRECT
        return success(data={"message_id": self.last_message_id, "chat_id": chat_id})


class CustomBot(_Feishu):
    target = "feishu:default"
    other_spelling = "feishu:Default"
    missing = "feishu:gone"
    secrets = (HOOK, GONE_HOOK, HOOK_SECRET)

    def __init__(self, clock):
        super().__init__(clock)
        self.messages = []
        self.credentials = {
            "FEISHU_API_URL": self.url,
            "FEISHU_WEBHOOK_URL": f"{self.url}/open-apis/bot/v2/hook/{HOOK}",
            "FEISHU_WEBHOOK_SECRET": HOOK_SECRET,
            "FEISHU_GONE_WEBHOOK_URL": f"{self.url}/open-apis/bot/v2/hook/{GONE_HOOK}",
        }

    def seen(self):
        return self.messages

    def is_send(self, request):
        return True

    def answer(self, request):
        if request.path != f"/open-apis/bot/v2/hook/{HOOK}" or Fault.BAD_TOKEN in self.standing:
            return error(19001, f"param invalid: incoming webhook access token invalid: {request.path}", 200)
        if len(request.raw) > 20_000:
            return error(9499, "Bad Request")
        body = request.json
        stamp = body.get("timestamp", "0")
        signature = hmac.new(f"{stamp}\n{HOOK_SECRET}".encode(), digestmod=hashlib.sha256).digest()
        if abs(int(stamp) - time.time()) > 3600 or body["sign"] != base64.b64encode(signature).decode():
            return error(19021, "sign match fail or timestamp is not within one hour from current time", 200)
        if body["msg_type"] == "text":
            message = Seen(text := body["content"]["text"], pinged=bool(_MENTION.search(text)))
        elif (message := self.card(body["card"])) is None:
            return error(11246, "create message content fail", 200)
        if self.over_limit(HOOK, (5, 1), (100, 60)):
            return self.failure(Fault.ERROR_IN_200, request)
        self.messages.append(message)
        return success(data={}, StatusCode=0, StatusMessage="success")


HARNESSES = [App, CustomBot]
