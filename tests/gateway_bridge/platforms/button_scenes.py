"""A chat on each platform that has buttons: what its messages show, and a person who presses one.

Each scene has `credentials`, `target`, `shown` (the messages by id, as they look now), `told` (what only the person who
pressed was shown), and `press`. The stand-ins enforce their platforms' limits on buttons.
"""

import base64
import json
import secrets
from dataclasses import dataclass

from gateway_bridge.platforms.feishu.frame import Frame
from tests.gateway_bridge.platforms import discord, feishu, feishu_events, slack, telegram
from tests.gateway_bridge.platforms.conformance import Seen, once_per_process
from tests.gateway_bridge.platforms.discord_gateway import ADA, Gateway
from tests.gateway_bridge.platforms.slack_socket import SocketMode
from tests.gateway_bridge.platforms.standin import Reply
from tests.support.synapse import Synapse


@dataclass
class Shown:
    text: str
    buttons: dict[str, str]  # what a press hands back, by label


def units(text):
    return len(text.encode("utf-16-le")) // 2


class OnTelegram(telegram.Telegram):
    target, person, stranger = f"telegram:{telegram.PERSON}", telegram.PERSON, "888"

    def __init__(self, clock):
        super().__init__(clock)
        self.shown, self.told, self.longest_poll = {}, [], 0.1
        self.takes_buttons = self.takes_edits = True

    def press(self, message_id, button, person):
        query = {
            "id": secrets.token_hex(4),
            "from": {"id": int(person), "is_bot": False, "first_name": "Ada"},
            "message": {"message_id": message_id, "chat": {"id": int(telegram.PERSON)}},
            "data": button,
        }
        with self._changed:
            if "callback_query" in self.allowed_updates:
                self.updates.append({"update_id": next(self.update_ids), "callback_query": query})
                self._changed.notify_all()

    def _read(self, fields):
        keys = [key for row in fields.get("reply_markup", {}).get("inline_keyboard", ()) for key in row]
        assert all(1 <= len(key["callback_data"].encode()) <= 64 for key in keys)
        text = telegram.Entities(fields["text"]).text if "parse_mode" in fields else fields["text"]
        assert units(text) <= 4096
        return Shown(text, {key["text"]: key["callback_data"] for key in keys})

    def sendMessage(self, fields):
        if "reply_markup" in fields and not self.takes_buttons:
            return telegram.error(400, "Bad Request: BUTTON_TYPE_INVALID")
        result = super().sendMessage(fields)
        if not isinstance(result, Reply):
            self.shown[result["message_id"]] = self._read(fields)
        return result

    def editMessageText(self, fields):
        if not self.takes_edits:
            return telegram.error(400, "Bad Request: message to edit not found")
        if self.shown[fields["message_id"]] == self._read(fields):
            return telegram.error(400, "Bad Request: message is not modified")
        self.shown[fields["message_id"]] = self._read(fields)
        return {"message_id": fields["message_id"]}

    def answerCallbackQuery(self, fields):
        assert len(fields["text"]) <= 200
        self.told.append(fields["text"])
        return True


class OnDiscord(Gateway):
    person, stranger = discord.PERSON, "999999999999999998"

    def __init__(self, clock):
        super().__init__()
        self.clock, self.shown, self.told = clock, {}, []

    def press(self, message_id, button, person):
        interaction = {
            "id": "1",
            "token": "t0ken",
            "type": 3,
            "member": {"user": ADA | {"id": person}},
            "message": {"id": message_id},
            "data": {"component_type": 2, "custom_id": button},
        }
        with self._lock:
            self.dispatch("INTERACTION_CREATE", interaction)

    def _read(self, fields):
        rows = [row["components"] for row in fields.get("components", ())]
        assert len(fields["content"]) <= 2000
        assert fields["allowed_mentions"] == {"parse": []}
        assert len(rows) <= 5
        assert all(1 <= len(row) <= 5 for row in rows)
        buttons = {each["label"]: each["custom_id"] for row in rows for each in row}
        assert all(units(label) <= 80 and len(value) <= 100 for label, value in buttons.items())
        return Shown(discord.shown(fields["content"]), buttons)

    def answer(self, request):
        match request.method, *request.path.split("/")[3:]:
            case "PATCH", "channels", discord.CHANNEL, "messages", message_id:
                assert "components" in request.json  # or the old ones would stay
                self.shown[message_id] = self._read(request.json)
                return Reply({"id": message_id})
            case "POST", "interactions", "1", "t0ken", "callback":
                if request.json["type"] != 6:
                    assert request.json["data"]["flags"] == 64
                    self.told.append(request.json["data"]["content"])
                return Reply(b"", 204)
        reply = super().answer(request)
        if request.method == "POST" and self.is_send(request) and reply.status == 200:
            self.shown[self.last_message_id] = self._read(request.json)
        return reply


class OnSlack(SocketMode):
    person, stranger = slack.PERSON, "U0STRANGER"

    def __init__(self, clock):
        super().__init__()
        self.clock, self.shown, self.told = clock, {}, []

    def press(self, message_id, button, person):
        payload = {
            "type": "block_actions",
            "user": {"id": person, "username": "Ada"},
            "container": {"type": "message", "channel_id": slack.CHANNEL, "message_ts": message_id},
            "actions": [{"type": "button", "action_id": button}],
        }
        with self._lock:
            self.push("interactive", payload)

    def _read(self, fields):
        first, *actions = json.loads(fields["blocks"])
        elements = [each for block in actions for each in block["elements"]]
        assert all(block["elements"] for block in actions)
        assert all(units(each["text"]["text"]) <= 75 for each in elements)
        if first["type"] == "markdown":
            text, _, _ = slack._read_markdown(first["text"])
        else:
            text = "".join(each.get("url") or each["text"] for each in first["elements"][0]["elements"])
        return Shown(text, {each["text"]["text"]: each["action_id"] for each in elements})

    def chat_postMessage(self, fields):
        shown = self._read(fields) if "blocks" in fields else Shown(fields["text"], {})
        result = self._post(fields["channel"], fields, Seen(shown.text))
        if not isinstance(result, Reply):
            self.shown[result["ts"]] = shown
        return result

    def chat_update(self, fields):
        assert fields["channel"] == slack.CHANNEL
        self.shown[fields["ts"]] = self._read(fields)
        return {}

    def chat_postEphemeral(self, fields):
        self.told.append(fields["text"])
        return {}


class _Overheard:
    """A socket that notes the toast in each answer to a callback."""

    def __init__(self, socket, told):
        self._socket, self._told = socket, told

    def __iter__(self):
        for data in self._socket:
            answer = json.loads(Frame.decode(data).payload or b"{}")
            if "data" in answer:
                self._told.append(json.loads(base64.b64decode(answer["data"]))["toast"]["content"])
            yield data

    def send(self, data):
        self._socket.send(data)


class OnFeishu(feishu_events.ListeningApp):
    person, stranger = feishu_events.PERSON, "ou_57a9e"

    def __init__(self, clock):
        super().__init__(clock)
        self.shown, self.told = {}, []

    def press(self, message_id, button, person):
        event = {
            "operator": {"open_id": person},
            "action": {"tag": "button", "value": json.loads(button)},
            "context": {"open_message_id": message_id, "open_chat_id": feishu.CHAT},
        }
        self.push(secrets.token_hex(4), {"header": {"event_type": "card.action.trigger"}, "event": event})

    def _talk(self, socket):
        super()._talk(_Overheard(socket, self.told))

    def card(self, card):
        assert card["schema"] == "2.0"
        assert card["config"]["update_multi"]
        lines, buttons = [], {}
        for element in card["body"]["elements"]:
            match element:
                case {"tag": "markdown", "content": source}:
                    lines.append(feishu.shown(source))
                case {"tag": "div", "text": {"tag": "plain_text", "content": text}}:
                    lines.append(text)
                case _:
                    for (button,) in (column["elements"] for column in element["columns"]):
                        buttons[button["text"]["content"]] = json.dumps(button["behaviors"][0]["value"])
        return Shown("\n".join(lines), buttons)

    def answer(self, request):
        if request.method == "PATCH":
            assert len(request.raw) <= 30_000
            self.shown[request.path.rpartition("/")[2]] = self.card(json.loads(request.json["content"]))
            return feishu.success(data={})
        reply = super().answer(request)
        if self.is_send(request) and reply.status == 200:
            sent = self.seen()[-1]
            self.shown[self.last_message_id] = Shown(sent.text, getattr(sent, "buttons", {}))
        return reply


class OnMatrix:
    """A real Synapse. A message's buttons are the bot's reactions that its text still explains."""

    told = None

    def __init__(self, _clock, server=None):
        self.server = server = server or once_per_process(Synapse)
        self._bot, self._other = server.register(), server.register()
        self.room = server.room(invite=[self._bot.id, self._other.id])
        server.join(self.room, self._bot)
        server.join(self.room, self._other)
        self.credentials, self.target = server.credentials(self._bot), f"matrix:{self.room}"
        self.person, self.stranger = server.owner.id, self._other.id

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    @property
    def shown(self):
        query = {"dir": "f", "limit": 1000, "filter": json.dumps({"senders": [self._bot.id]})}
        texts, keys = {}, {}
        for event in self.server.call("GET", "rooms", self.room, "messages", params=query)["chunk"]:
            content = event["content"]
            relation = content.get("m.relates_to", {})
            if event["type"] == "m.reaction":
                keys.setdefault(relation["event_id"], []).append(relation["key"])
            elif relation.get("rel_type") == "m.replace":
                texts[relation["event_id"]] = content["m.new_content"]["body"]
            elif event["type"] == "m.room.message":
                texts[event["event_id"]] = content["body"]
        found = {}
        for event_id, whole in texts.items():
            text, _, legend = whole.partition("\n\nReact with: ")
            explained = [entry.partition(" ") for entry in legend.split(" · ")]
            found[event_id] = Shown(
                text, {label: key for key, _, label in explained if key in keys.get(event_id, ())}
            )
        return found

    def press(self, message_id, button, person):
        """Adds the reaction and takes it back, since a server refuses the same one twice."""
        account = self._other if person == self.stranger else self.server.owner
        self._take_back(account)
        relation = {"rel_type": "m.annotation", "event_id": message_id, "key": button}
        path = ("rooms", self.room, "send", "m.reaction", secrets.token_hex(8))
        self._last = account, self.server.call("PUT", *path, account=account, json={"m.relates_to": relation})

    _last = (None, None)

    def _take_back(self, account):
        author, reaction = self._last
        if author == account:
            path = ("rooms", self.room, "redact", reaction["event_id"], secrets.token_hex(8))
            self.server.call("PUT", *path, account=account, json={})


SCENES = [OnTelegram, OnDiscord, OnSlack, OnFeishu, OnMatrix]
