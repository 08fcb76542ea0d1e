"""A stand-in for Telegram's Bot API."""

import math
import re
from html.parser import HTMLParser
from itertools import count
from threading import Condition

from tests.gateway_bridge.platforms.conformance import RETRY_AFTER, Fault, Seen
from tests.gateway_bridge.platforms.standin import Reply, StandIn

TOKEN = "123456:AAE-stand_in-Zq3kX9vTb"
FORUM, PERSON, OLD_GROUP, TOPIC = "-100123", "777", "-555", 43
_TAGS = {"b", "i", "s", "u", "a", "code", "pre", "blockquote"}
_MENTION = re.compile(r"https?://[\w.-]+\.\w+/\S*|(?<!\w)(@[a-zA-Z0-9_]{2,32})\b")


def error(code, description, **parameters):
    body = {"ok": False, "error_code": code, "description": description}
    return Reply(body | ({"parameters": parameters} if parameters else {}), code)


class Entities(HTMLParser):
    """Reads Telegram's HTML, and raises ValueError where Telegram would refuse it."""

    def __init__(self, source):
        super().__init__()
        self.text, self.found, self._open = "", [], []
        if re.search(r"<(?![/a-z])", source):
            raise ValueError("unsupported start tag")
        self.feed(source)
        self.close()
        if self._open:
            raise ValueError("can't find end tag")

    def handle_starttag(self, tag, attributes):
        around = [name for name, *_ in self._open]
        if tag not in _TAGS or tag in around or "code" in around or ("pre" in around and tag != "code"):
            raise ValueError(f"unsupported start tag {tag}")
        self._open.append((tag, len(self.text), dict(attributes)))

    def handle_endtag(self, tag):
        if not self._open or self._open[-1][0] != tag:
            raise ValueError("unmatched end tag")
        self.found.append((*self._open.pop(), len(self.text)))

    def handle_data(self, data):
        self.text += data


def pings(text, entities):
    entities = entities[:100]
    covered = [(start, end) for tag, start, _, end in entities if tag in ("code", "pre", "a")]
    names = [match for match in _MENTION.finditer(text) if match[1]]
    return any(attributes.get("href", "").startswith("tg://user") for _, _, attributes, _ in entities) or any(
        not any(start < name.end() and name.start() < end for start, end in covered) for name in names
    )


class Telegram(StandIn):
    target = f"telegram:{FORUM}:{TOPIC}"
    other_spelling = f"Telegram:{FORUM}:0{TOPIC}"
    missing = "telegram:-100999"
    secrets = (TOKEN, TOKEN.partition(":")[2])
    takes_files = True
    faults = frozenset(Fault) - {Fault.ERROR_IN_200}

    def __init__(self, clock):
        super().__init__(clock)
        self.credentials = {"TELEGRAM_BOT_TOKEN": TOKEN, "TELEGRAM_API_URL": f"{self.url}/"}
        self.messages, self.updates, self.conflict = {}, [], None
        self.update_ids, self._message_ids, self._polls = count(500), count(1), 0
        self.allowed_updates, self.longest_poll = [], 50
        self.public_names = {"@forum": FORUM}
        self._changed = Condition(self._lock)

    def __exit__(self, *details):
        with self._changed:
            self._polls += 1
            self._changed.notify_all()
        super().__exit__(*details)

    def say(self, text=None, chat=PERSON, kind="message", **fields):
        """A person writes. Commands and mentions become entities, which count UTF-16 units."""
        message = {
            "message_id": next(self._message_ids),
            "from": {"id": int(PERSON), "is_bot": False, "first_name": "Ada", "last_name": "L"},
            "chat": {"id": int(chat), "type": "private" if chat == PERSON else "supergroup"},
            **({"text": text} if text else {}),
            **fields,
        }
        for match in re.finditer(r"(?<!\S)(/\w+(@\w+)?|@\w+)", text or fields.get("caption", "")):
            entity = {
                "type": "mention" if match[0][0] == "@" else "bot_command",
                "offset": len(match.string[: match.start()].encode("utf-16-le")) // 2,
                "length": len(match[0]),
            }
            message.setdefault("entities" if text else "caption_entities", []).append(entity)
        with self._changed:
            if kind in (self.allowed_updates or [kind]):
                self.updates.append({"update_id": next(self.update_ids), kind: message})
                self._changed.notify_all()

    def seen(self, chat=FORUM, topic=TOPIC):
        return [seen for place, seen in self.messages.values() if place == (chat, topic)]

    def is_send(self, request):
        return request.path.endswith(("/sendMessage", "/sendDocument"))

    def failure(self, fault, request):
        return error(429, f"Too Many Requests: retry after {RETRY_AFTER}", retry_after=RETRY_AFTER)

    def answer(self, request):
        route = re.fullmatch(r"/bot([^/]+)/(\w+)", request.path)
        if not route:
            return error(404, "Not Found")
        if route[1] != TOKEN or Fault.BAD_TOKEN in self.standing:
            return error(401, "Unauthorized")
        fields = request.json if "json" in request.headers.get("Content-Type", "") else request.form
        result = getattr(self, route[2])(fields)
        return result if isinstance(result, Reply) else Reply({"ok": True, "result": result})

    def getMe(self, fields):
        return {"id": 123456, "is_bot": True, "first_name": "Wakeline", "username": "wakeline_bot"}

    def getChat(self, fields):
        if fields["chat_id"] not in self.public_names:
            return error(400, "Bad Request: chat not found")
        return {"id": int(self.public_names[fields["chat_id"]]), "type": "supergroup"}

    def getUpdates(self, fields):
        if self.conflict:
            return error(409, self.conflict)
        self.allowed_updates = fields.get("allowed_updates", self.allowed_updates)
        poll = self._polls = self._polls + 1
        self._changed.notify_all()
        offset = fields.get("offset", 0)

        def confirm():
            kept = [update for update in self.updates if update["update_id"] >= offset]
            self.updates = kept[offset:] if offset < 0 else kept
            return self.updates

        seconds = min(fields.get("timeout", 0), self.longest_poll)
        self._changed.wait_for(lambda: poll != self._polls or confirm(), seconds)
        if poll != self._polls:
            return error(409, "Conflict: terminated by other getUpdates request")
        return self.updates[: fields.get("limit", 100)]

    def deleteMessage(self, fields):
        return bool(self.messages.pop(fields["message_id"]))

    def sendDocument(self, fields):
        name, data = fields["document"]
        return self._post(fields, Seen(data.decode(), name))

    def sendMessage(self, fields):
        text, entities, rich = fields["text"], [], "parse_mode" in fields
        if rich:
            try:
                if Fault.RICH_REFUSED in self.standing or fields["parse_mode"] != "HTML":
                    raise ValueError("unexpected end tag at byte offset 1")
                parsed = Entities(text)
            except ValueError as problem:
                return error(400, f"Bad Request: can't parse entities: {problem}")
            text, entities = parsed.text, parsed.found
        if not text.strip():
            return error(400, "Bad Request: message text is empty")
        if len(text.encode("utf-16-le")) > 2 * 4096:
            return error(400, "Bad Request: message is too long")
        return self._post(fields, Seen(text, pinged=pings(text, entities), rich=rich))

    def _post(self, fields, seen):
        chat, topic = str(fields["chat_id"]), int(fields.get("message_thread_id", 0))
        chat = self.public_names.get(chat, chat)
        if chat == OLD_GROUP:
            upgraded = "Bad Request: group chat was upgraded to a supergroup chat"
            return error(400, upgraded, migrate_to_chat_id=int(FORUM))
        if chat not in (FORUM, PERSON):
            return error(400, "Bad Request: chat not found")
        if chat == FORUM and topic not in (0, TOPIC):
            return error(400, "Bad Request: message thread not found")
        topic = topic if chat == FORUM else 0  # a chat without topics ignores the number
        if wait := math.ceil(self.over_limit(chat, (1, 1), *[(20, 60)] * (chat == FORUM))):
            return error(429, f"Too Many Requests: retry after {wait}", retry_after=wait)
        number = len(self.requests)
        self.messages[number] = (chat, topic), seen
        return {"message_id": number, "chat": {"id": int(chat)}} | (
            {"message_thread_id": topic, "is_topic_message": True} if topic else {}
        )


HARNESSES = [Telegram]
