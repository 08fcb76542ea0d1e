"""Stands in for WeCom's group robots."""

import base64
import hashlib
import re

from markdown_it import MarkdownIt

from tests.gateway_bridge.platforms.conformance import Fault, Seen, seen_file
from tests.gateway_bridge.platforms.standin import Reply, StandIn
from tests.support import media

KEY = "693a91f6-7c1d-4bc4-97a0-0ec2f1fa5aaa"
OPS_KEY = "0b7e44d2-19aa-4f03-8c55-d41c7be09bbb"
GONE_KEY = "5d20c8e1-aa47-42b6-b1f9-7730e6c42ccc"
_LIMITS = {"text": 2048, "markdown_v2": 4096}


def shown(markdown, *extensions):
    """What a CommonMark reader shows. It swallows tags, and joins lines that have no hard break."""
    blocks = []
    for token in MarkdownIt("commonmark").enable(list(extensions)).parse(markdown):
        if token.type in ("fence", "code_block"):
            blocks.append(token.content.rstrip("\n"))
        elif token.type == "inline":
            breaks = {"softbreak": " ", "hardbreak": "\n", "html_inline": ""}
            blocks.append("".join(breaks.get(child.type, child.content) for child in token.children))
    return "\n".join(blocks)


def error(code, words):
    return Reply({"errcode": code, "errmsg": words})


class WeCom(StandIn):
    target = "wecom:default"
    other_spelling = "wecom:Same-Group"
    missing = "wecom:gone"
    secrets = (KEY, OPS_KEY, GONE_KEY)
    takes_files, max_file_size, audio = True, 20 * 2**20, "note.amr"
    faults = frozenset(Fault)
    throttle_seconds = 60

    def __init__(self, clock):
        super().__init__(clock)
        self.groups, self._media = {KEY: [], OPS_KEY: []}, {}
        self.credentials = {
            "WECOM_API_URL": self.url,
            "WECOM_WEBHOOK_URL": self.hook(KEY),
            "WECOM_SAME_GROUP_WEBHOOK_URL": KEY,
            "WECOM_OPS_WEBHOOK_URL": self.hook(OPS_KEY),
            "WECOM_GONE_WEBHOOK_URL": self.hook(GONE_KEY),
        }

    def hook(self, key):
        return f"{self.url}/cgi-bin/webhook/send?key={key}"

    def seen(self):
        return self.groups[KEY]

    def is_send(self, request):
        return request.path == "/cgi-bin/webhook/send"

    def failure(self, fault, request):
        return (
            error(45009, "api freq out of limit") if fault is Fault.RATE_LIMIT else error(-1, "system busy")
        )

    def answer(self, request):
        key = request.query.get("key")
        if not self.is_send(request) and request.path != "/cgi-bin/webhook/upload_media":
            return Reply(b"", 404)
        if key not in self.groups or Fault.BAD_TOKEN in self.standing:
            return error(93000, f"invalid webhook url, hint: [{key}]")
        return self._send(key, request.json) if self.is_send(request) else self._upload(key, request)

    def _upload(self, key, request):
        kind = request.query.get("type")
        if kind not in ("file", "voice") or "media" not in request.form:
            return error(44001, "empty media data")
        name, data = request.form["media"]
        if not 5 < len(data) <= 20 * 2**20:
            return error(40006, "invalid file size")
        if kind == "voice" and (len(data) > 2 * 2**20 or not data.startswith(b"#!AMR")):
            return error(40005, "invalid file type")
        media_id = f"media{len(self._media)}"
        self._media[key, kind, media_id] = seen_file(name, data, "audio" if kind == "voice" else "document")
        return Reply({"errcode": 0, "errmsg": "ok", "type": "file", "media_id": media_id})

    def _send(self, key, body):
        kind = body["msgtype"]
        if kind == "image":
            data = base64.b64decode(body["image"]["base64"])
            if hashlib.md5(data).hexdigest() != body["image"]["md5"]:
                return error(301019, "media md5 not match")
            if len(data) > 2 * 2**20 or not media.png_sides(data):
                return error(40009, "invalid image size")
            message = seen_file(None, data, "image")
        elif kind in ("file", "voice"):
            message = self._media.get((key, kind, body[kind]["media_id"]))
            if message is None:
                return error(40007, "invalid media_id")
        elif kind not in _LIMITS or (kind != "text" and Fault.RICH_REFUSED in self.standing):
            return error(40008, "invalid message type")
        elif not (content := body[kind]["content"]).strip():
            return error(44004, "empty content")
        elif len(content.encode()) > _LIMITS[kind]:
            return error(40058, f"{kind}.content exceed max length {_LIMITS[kind]}")
        else:
            text = content if kind == "text" else shown(content, "table")
            pinged = len(body[kind]) > 1 or bool(re.search(r"<@[^>]+>|@all", content + text))
            message = Seen(text, pinged=pinged, rich=kind != "text")
        if self.over_limit(key, (20, 60)):
            return self.failure(Fault.RATE_LIMIT, None)
        self.groups[key].append(message)
        return error(0, "ok")


HARNESSES = [WeCom]
