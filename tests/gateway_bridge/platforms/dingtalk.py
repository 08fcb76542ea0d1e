"""Stands in for DingTalk's custom robots."""

import base64
import hashlib
import hmac
import re
import time

from tests.gateway_bridge.platforms.conformance import Fault, Seen
from tests.gateway_bridge.platforms.standin import Reply, StandIn
from tests.gateway_bridge.platforms.wecom import error, shown

TOKEN, GONE_TOKEN, SECRET = "a1f3" * 16, "90be" * 16, "SEC" + "77c0" * 16


class DingTalk(StandIn):
    target = "dingtalk:default"
    other_spelling = "dingtalk:DEFAULT"
    missing = "dingtalk:gone"
    secrets = (TOKEN, GONE_TOKEN, SECRET)
    faults = frozenset(Fault)
    throttle_seconds = 600

    def __init__(self, clock):
        super().__init__(clock)
        self.messages, self.blocked_until = [], 0
        self.image_urls = []  # which a client would fetch
        self.secret, self.keyword = SECRET, ""
        self.credentials = {
            "DINGTALK_API_URL": self.url,
            "DINGTALK_WEBHOOK_URL": f"{self.url}/robot/send?access_token={TOKEN}",
            "DINGTALK_WEBHOOK_SECRET": SECRET,
            "DINGTALK_GONE_WEBHOOK_URL": f"{self.url}/robot/send?access_token={GONE_TOKEN}",
        }

    def seen(self):
        return self.messages

    def is_send(self, request):
        return request.path == "/robot/send"

    def failure(self, fault, request):
        if fault is not Fault.RATE_LIMIT:
            return error(-1, "系统繁忙")
        self.blocked_until = self.clock() + 600
        return error(410100, "send too fast, exceed 20 times per minute")

    def answer(self, request):
        if not self.is_send(request):
            return Reply(b"", 404)
        token = request.query.get("access_token")
        if token != TOKEN or Fault.BAD_TOKEN in self.standing:
            return error(300005, f"token is not exist: {token}")
        if not request.headers["Content-Type"].startswith("application/json"):
            return error(43004, "无效的HTTP HEADER Content-Type")
        # The worst reading of the limit: a request counts even if it is then refused.
        if self.clock() < self.blocked_until or self.over_limit(token, (20, 60)):
            return self.failure(Fault.RATE_LIMIT, request)
        if len(request.raw) > 20_000:
            return error(460101, "message too long, exceed 20000 bytes")
        return self._insecure(request) or self._send(request.json)

    def _insecure(self, request):
        if self.keyword not in request.raw.decode():
            return error(310000, "keywords not in content")
        if not self.secret:
            return None
        stamp = request.query.get("timestamp", "0")
        if abs(int(stamp) / 1000 - time.time()) > 3600:
            return error(310000, "invalid timestamp")
        signature = hmac.new(self.secret.encode(), f"{stamp}\n{self.secret}".encode(), hashlib.sha256)
        matches = request.query.get("sign") == base64.b64encode(signature.digest()).decode()
        return None if matches else error(310000, "sign not match")

    def _send(self, body):
        kind = body["msgtype"]
        if kind != "text" and (kind != "markdown" or Fault.RICH_REFUSED in self.standing):
            return error(400105, "不支持的消息类型")
        for name in ("content",) if kind == "text" else ("title", "text"):
            if not body[kind].get(name, "").strip():
                return error(40035, f"缺少参数 {name}")
        text = body["text"]["content"] if kind == "text" else shown(body["markdown"]["text"])
        if kind == "markdown":
            self.image_urls += re.findall(r"(?<!\\)!\[\]\((https?://[^\s()]+)\)", body["markdown"]["text"])
        pinged = any(body.get("at", {}).values()) or bool(re.search(r"@(all|所有人|1\d{10}\b)", text))
        self.messages.append(Seen(text, pinged=pinged, rich=kind != "text"))
        return error(0, "ok")


HARNESSES = [DingTalk]
