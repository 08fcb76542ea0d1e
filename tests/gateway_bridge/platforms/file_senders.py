"""People who send files to the bot, on stand-ins that hand files out by each platform's rules, and on a real Synapse.

Each has `credentials`, and `send(name, type, data, caption, voice)`.
"""

import secrets
import time
from contextlib import contextmanager

from tests.gateway_bridge.platforms import discord, feishu, feishu_events, slack, telegram
from tests.gateway_bridge.platforms.conformance import once_per_process
from tests.gateway_bridge.platforms.discord_gateway import Gateway
from tests.gateway_bridge.platforms.slack_socket import SocketMode
from tests.gateway_bridge.platforms.standin import Reply
from tests.support.synapse import Synapse


class KeepsFiles:
    """`failures` are the answers to the next downloads."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.kept, self.failures, self.downloads = {}, [], 0

    def keep(self, data):
        file_id = secrets.token_hex(6)
        self.kept[file_id] = data
        return file_id

    def hand_out(self, file_id):
        self.downloads += 1
        if self.failures:
            return self.failures.pop(0)
        return Reply(self.kept[file_id], headers={"Content-Type": "application/octet-stream"})


class OnTelegram(KeepsFiles, telegram.Telegram):
    name, chat = "telegram", f"telegram:{telegram.PERSON}"

    def __init__(self):
        super().__init__(time.time)
        self.longest_poll = 0.1
        self.credentials["TELEGRAM_ALLOWED_USERS"] = telegram.PERSON

    def fields(self, name, type, data, voice=False):
        file = {"file_id": self.keep(data), "file_size": len(data)}
        if voice:
            return {"voice": file | {"mime_type": type}}
        if name == "photo.jpg":
            return {
                "photo": [
                    {"file_id": "thumbnail", "width": 9, "height": 6},
                    file | {"width": 90, "height": 60},
                ]
            }
        return {"document": file | {"file_name": name, "mime_type": type}}

    def send(self, name, type, data, caption="", voice=False):
        self.say(**self.fields(name, type, data, voice), **({"caption": caption} if caption else {}))

    def getFile(self, fields):
        if fields["file_id"] not in self.kept:
            return telegram.error(400, "Bad Request: invalid file_id")
        if len(self.kept[fields["file_id"]]) > 20 * 2**20:
            return telegram.error(400, "Bad Request: file is too big")
        return {"file_id": fields["file_id"], "file_path": f"documents/{fields['file_id']}"}

    def answer(self, request):
        folder, _, file_id = request.path.rpartition("/")
        if folder == f"/file/bot{telegram.TOKEN}/documents":
            return self.hand_out(file_id)
        return super().answer(request)


class OnDiscord(KeepsFiles, Gateway):
    name = "discord"

    def __init__(self):
        super().__init__()
        self.credentials["DISCORD_ALLOWED_USERS"] = discord.PERSON

    def send(self, name, type, data, caption="", voice=False):
        url = f"{self.url}/attachments/{self.keep(data)}?ex=1&hm=signed"
        file = {"filename": name, "content_type": type, "size": len(data), "url": url}
        self.write(caption, discord.DIRECT, attachments=[file], flags=8192 if voice else 0)

    def answer(self, request):
        if not request.path.startswith("/attachments/"):
            return super().answer(request)
        assert "Authorization" not in request.headers  # at Discord, this is another host
        if request.query != {"ex": "1", "hm": "signed"}:
            return Reply(b"This content is no longer available.", 404)
        return self.hand_out(request.path.rpartition("/")[2])


class OnSlack(KeepsFiles, SocketMode):
    name = "slack"

    def __init__(self):
        super().__init__()
        self.credentials["SLACK_ALLOWED_USERS"] = slack.PERSON
        self.scopes.add("files:read")
        self.details, self.file_host = {}, self.url

    def send(self, name, type, data, caption="", voice=False):
        file = {"id": self.keep(data), "name": name, "mimetype": type, "size": len(data)}
        file |= {"subtype": "slack_audio"} if voice else {}
        self.details[file["id"]] = file | {"url_private_download": f"{self.file_host}/files-pri/{file['id']}"}
        self.write(caption, slack.DIRECT, subtype="file_share", files=[file])

    def files_info(self, fields):
        if "files:read" not in self.scopes:
            return slack.error("missing_scope", needed="files:read")
        return {"file": self.details[fields["file"]]}

    def answer(self, request):
        if not request.path.startswith("/files-pri/"):
            return super().answer(request)
        if request.headers["Authorization"] != f"Bearer {slack.TOKEN}":
            return Reply(b"<!DOCTYPE html><title>Slack</title>")
        return self.hand_out(request.path.rpartition("/")[2])


class OnFeishu(KeepsFiles, feishu_events.ListeningApp):
    name = "feishu"

    def __init__(self):
        super().__init__(time.time)
        self.credentials["FEISHU_ALLOWED_USERS"] = feishu_events.PERSON
        self._resources = {}

    def send(self, name, type, data, caption="", voice=False):
        key = self.keep(data)
        kind, content = (
            "audio" if voice else "file",
            {"file_key": key} | ({} if voice else {"file_name": name}),
        )
        if type.startswith("image/"):
            kind, content = "image", {"image_key": key}
        self._resources[key] = "image" if kind == "image" else "file"
        if kind == "image" and caption:  # only a rich text has both
            kind, content = (
                "post",
                {"content": [[{"tag": "img", **content}], [{"tag": "text", "text": caption}]]},
            )
        self.say(content, kind=kind)

    def answer(self, request):
        message, found, key = request.path.removeprefix("/open-apis/im/v1/messages/").partition("/resources/")
        if not found or request.headers["Authorization"].removeprefix("Bearer ") not in self.tokens:
            return super().answer(request)
        if not any(item["message_id"] == message and key in item["body"]["content"] for item in self.history):
            return feishu.error(234003, "File not in message.")
        if request.query.get("type") != self._resources[key]:
            return feishu.error(234001, "Invalid request param.")
        return self.hand_out(key)


class MatrixPerson:
    name = "matrix"

    def __init__(self, server):
        self.server, bot = server, server.register()
        self.room = server.room(invite=[bot.id])
        server.join(self.room, bot)
        self.credentials = server.credentials(bot) | {"MATRIX_ALLOWED_USERS": server.owner.id}

    def send(self, name, type, data, caption="", voice=False):
        headers = {"Authorization": f"Bearer {self.server.owner.token}", "Content-Type": type}
        answer = self.server.client.post("/_matrix/media/v3/upload", headers=headers, content=data)
        kind = {"image": "m.image", "audio": "m.audio"}.get(type.partition("/")[0], "m.file")
        content = {
            "msgtype": kind,
            "filename": name,
            "url": answer.json()["content_uri"],
            "info": {"mimetype": type},
        }
        content |= {"org.matrix.msc3245.voice": {}} if voice else {}
        return self.server.say(self.room, caption or name, content=content)


@contextmanager
def on_matrix():
    yield MatrixPerson(once_per_process(Synapse))
