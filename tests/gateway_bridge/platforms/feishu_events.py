"""Stands in for a Feishu app that receives: its long connection, and its chats' history."""

import json
import time
from contextlib import suppress
from itertools import count
from threading import Thread

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from gateway_bridge.platforms.feishu.frame import CONTROL, DATA, Frame
from tests.gateway_bridge.platforms.feishu import APP_ID, APP_SECRET, DIRECT, App, error, success

BOT, PERSON, SERVICE = "ou_b07b07", "ou_7d8a6e6d", 33554678


class ListeningApp(App):
    def __init__(self, clock):
        super().__init__(clock)
        self.history, self.unacknowledged, self.socket = [], {}, None
        self.refusal, self.history_fault, self.answers_pings, self.ping_seconds = {}, None, True, 120
        self._numbers, self._tickets = count(1), set()

    def __enter__(self):
        self._sockets = serve(self._talk, "127.0.0.1", 0, process_request=self._admit)
        Thread(target=self._sockets.serve_forever, daemon=True).start()
        return super().__enter__()

    def __exit__(self, *details):
        self._sockets.shutdown()
        super().__exit__(*details)

    def say(self, content, chat=DIRECT, kind="text", sender=PERSON, mentions=(), pieces=1, **fields):
        """It is pushed only if someone is connected. Returns its id."""
        name = f"om_{next(self._numbers)}"
        content = json.dumps({"text": content} if kind == "text" else content, ensure_ascii=False)
        common = {"message_id": name, "chat_id": chat, "create_time": str(int(time.time() * 1000)), **fields}
        named = [{"key": f"@_user_{at}", "id": user, "name": "李"} for at, user in enumerate(mentions, 1)]
        sender_type = "user" if sender == PERSON else "app"
        stored = {"msg_type": kind, "body": {"content": content}, "mentions": named}
        self.history.append(common | stored | {"sender": {"id": sender, "sender_type": sender_type}})
        message = common | {
            "chat_type": "p2p" if chat == DIRECT else "group",
            "message_type": kind,
            "content": content,
            "mentions": [each | {"id": {"open_id": each["id"]}} for each in named] or None,
        }
        event = {"sender": {"sender_id": {"open_id": sender}, "sender_type": sender_type}, "message": message}
        self.push(name, {"header": {"event_type": "im.message.receive_v1"}, "event": event}, pieces)
        return name

    def push(self, name, event, pieces=1):
        if not (socket := self.socket):
            return
        data = json.dumps(event, ensure_ascii=False).encode()
        rest = self.unacknowledged[name] = {1: next(self._numbers), 2: 2**63, 3: SERVICE, 4: DATA, 9: b"log"}
        size = len(data) // pieces + 1
        for index in reversed(range(pieces)):
            headers = {"type": "event", "message_id": name, "sum": str(pieces), "seq": str(index)}
            socket.send(Frame(headers, data[index * size :][:size], rest).encode())

    def answer(self, request):
        if request.path == "/callback/ws/endpoint":
            if request.json != {"AppID": APP_ID, "AppSecret": APP_SECRET}:
                return error(514, "auth failed", 200)
            path = f"/ws/v2?device_id=1&service_id={SERVICE}&ticket={next(self._numbers)}"
            self._tickets.add(path)
            url = f"ws://127.0.0.1:{self._sockets.socket.getsockname()[1]}{path}"
            return success(data={"URL": url, "ClientConfig": {"PingInterval": self.ping_seconds}})
        path, query = request.path.removeprefix("/open-apis"), request.query
        if request.headers.get("Authorization", "").removeprefix("Bearer ") in self.tokens:
            if path == "/bot/v3/info":
                return success(bot={"open_id": BOT})
            if request.method == "GET" and path == "/im/v1/messages":
                return self.history_fault or self._page(query)
            if request.method == "GET" and path.startswith("/im/v1/messages/"):
                items = [item for item in self.history if path.endswith(f"/{item['message_id']}")]
                return (
                    success(data={"items": items}) if items else error(230011, "The message was withdrawn.")
                )
        return super().answer(request)

    def _page(self, query):
        place, size, start = query["container_id"], int(query["page_size"]), int(query.get("page_token", 0))
        if size > 50:
            return error(230001, "invalid page_size")
        if query["container_id_type"] == "thread":
            items = [item for item in self.history if item.get("thread_id") == place]
        else:
            items = [item for item in self.history if item["chat_id"] == place]
            items = [item for item in items if not {"thread_id", "root_id"} <= item.keys()]
        items = items[::-1] if query.get("sort_type") == "ByCreateTimeDesc" else items
        end = start + size
        return success(data={"items": items[start:end], "has_more": end < len(items), "page_token": str(end)})

    def _admit(self, socket, request):
        if self.refusal or request.path not in self._tickets:
            response = socket.respond(400, "")
            response.headers.update(self.refusal)
            return response
        self._tickets.remove(request.path)
        self.socket = socket
        return None

    def _talk(self, socket):
        with suppress(ConnectionClosed):
            for frame in map(Frame.decode, socket):
                name = frame.headers.get("message_id")
                if frame.rest == {1: 0, 2: 0, 3: SERVICE, 4: CONTROL} and frame.headers == {"type": "ping"}:
                    if self.answers_pings:
                        settings = json.dumps({"PingInterval": self.ping_seconds}).encode()
                        socket.send(Frame({"type": "pong"}, settings, frame.rest).encode())
                elif frame.rest == self.unacknowledged.get(name) and json.loads(frame.payload)["code"] == 200:
                    del self.unacknowledged[name]
        if self.socket is socket:
            self.socket = None
