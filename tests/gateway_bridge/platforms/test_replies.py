"""On each platform that Wakeline hears, a reply is traced to the message that it answers, which /snooze shows."""

import time
from contextlib import contextmanager

import pytest

from gateway_bridge.catalog import Catalog
from gateway_bridge.platforms.feishu.message import FeishuMessage
from gateway_bridge.platforms.matrix.message import MatrixMessage
from gateway_bridge.receiving import socket as _socket
from gateway_bridge.receiving.listener import Listener
from tests.gateway_bridge.platforms import discord, feishu, slack, telegram
from tests.gateway_bridge.platforms.conformance import once_per_process
from tests.gateway_bridge.platforms.discord_gateway import Gateway
from tests.gateway_bridge.platforms.feishu_events import ListeningApp
from tests.gateway_bridge.platforms.matrix_inbox import FakeInbox, receiving
from tests.gateway_bridge.platforms.slack_socket import BOT, SocketMode
from tests.support.chatting import work
from tests.support.synapse import Synapse
from wakeline.model.chats import ReplyContext
from wakeline.model.messages import Content
from wakeline.model.targets import Target
from wakeline.store.keys import key

# Each scene gives the credentials, a target, a function for the id of the bot's newest message as the server knows it,
# and a function with which a person writes, perhaps in reply to such an id.


@contextmanager
def on_telegram(clock):
    with telegram.Telegram(clock) as server:
        server.longest_poll = 0.1

        def write(text, answered):
            quoted = {"message_id": answered, "chat": {"id": int(telegram.PERSON)}}
            server.say(text, **({"reply_to_message": quoted} if answered else {}))

        yield server.credentials, f"telegram:{telegram.PERSON}", lambda: max(server.messages), write


@contextmanager
def on_discord(clock):
    with Gateway() as server:
        server.clock = clock

        def write(text, answered):
            server.write(
                text, **({"type": 19, "message_reference": {"message_id": answered}} if answered else {})
            )

        yield server.credentials, f"discord:{discord.CHANNEL}", lambda: server.last_message_id, write


@contextmanager
def on_slack(clock):
    with SocketMode() as server:
        server.clock = clock

        def write(text, answered):
            server.write(text, thread={"ts": answered, "user": BOT} if answered else None)

        yield server.credentials, f"slack:{slack.CHANNEL}", lambda: max(server._messages), write


@contextmanager
def on_feishu(clock):
    with ListeningApp(clock) as server:

        def write(text, answered):
            server.say(
                text, feishu.CHAT, **({"parent_id": answered, "root_id": answered} if answered else {})
            )

        yield server.credentials, f"feishu:{feishu.CHAT}", lambda: server.last_message_id, write


@contextmanager
def on_matrix(_):
    server = once_per_process(Synapse)
    bot = server.register()
    room = server.room(invite=[bot.id])
    server.join(room, bot)

    def write(text, answered):
        server.say(
            room,
            text,
            content={"m.relates_to": {"m.in_reply_to": {"event_id": answered}}} if answered else {},
        )

    yield server.credentials(bot), f"matrix:{room}", lambda: server.messages(room)[-1]["event_id"], write


@pytest.mark.parametrize("scene", [on_telegram, on_discord, on_slack, on_feishu, on_matrix])
def test_snooze_repeats_the_reminder_that_it_answers(rig, agent, monkeypatch, scene):
    monkeypatch.setattr(_socket, "_TICK_SECONDS", 0.02)
    ahead = rig.now.timestamp() - time.time()  # a stand-in's rate limits follow the rig's clock
    with scene(lambda: rig.now.timestamp() - ahead) as (credentials, target, newest_id, write):
        name = target.partition(":")[0]
        rig.profile.env_file.write_text("".join(f"{key}='{value}'\n" for key, value in credentials.items()))
        ids = {}
        for job_id, action in (("bread", "text"), ("tea", "text"), ("report", "command")):
            rig.create("in 5s", id=job_id, deliver=target, silent=False, **{action: f"echo {job_id}"})
            work(rig, agent, 5)
            ids[job_id] = newest_id()

        receiver, inbox = Catalog().receiver(name, credentials), FakeInbox()
        listener = Listener(rig.context, name, receiver, rig.service_runtime)
        monkeypatch.setattr(listener, "_allowed", lambda _: True)

        def reply_to(text, answered):
            write(text, answered)
            listener.message(inbox.wait_for(text))
            work(rig, agent, 5)
            return rig.store.runs.newest("default")[0].output

        with receiving(receiver, inbox):
            assert ": bread (once" in reply_to("!snooze 1h", ids["bread"])
            assert "no reminder" in reply_to("!snooze 2h", ids["report"])
            assert ": tea (once" in reply_to("!snooze 3h", None)


def test_a_busy_chat_keeps_only_its_newest_ids(rig, webhook):
    content = Content(id="m", target=Target("telegram", "1"), text="a", status="succeeded", job_id="job")
    rig.create(deliver=webhook.target, silent=False)
    rig.by_hand()
    rig.finish(rig.claim(), "a")
    rig.reader.read()
    (lease,), _ = rig.store.outbox.take_chats(1)
    for number in range(501):
        content = content.model_copy(update={"id": rig.store.outbox.begin(lease).message.content.id})
        rig.store.outbox.sent(
            lease, content, parts=number + 1, last=False, once=True, pause=0, platform_id=str(number)
        )
    known = [rig.store.chats.sent_message("default", "telegram", str(number)) for number in (0, 1, 500)]
    assert [sent and sent.job_id for sent in known] == [None, "job", "job"]
    assert rig.redis.llen(key("sent_order", "default", lease.chat)) == 500


@pytest.mark.parametrize(("is_falling_back", "replies_to"), [(True, None), (False, "$other")])
def test_in_a_matrix_thread_only_a_chosen_reply_counts(is_falling_back, replies_to):
    relation = {"rel_type": "m.thread", "event_id": "$first", "m.in_reply_to": {"event_id": "$other"}}
    content = {
        "msgtype": "m.text",
        "body": "a",
        "m.relates_to": relation | {"is_falling_back": is_falling_back},
    }
    assert MatrixMessage.model_validate(content).reply_context == ReplyContext(replies_to, "$first")


def test_in_a_feishu_thread_the_first_message_is_not_replied_to():
    fields = {"message_id": "om_2", "chat_id": "oc_1", "create_time": 1, "msg_type": "text"}
    in_thread = {"thread_id": "omt_1", "root_id": "om_1", "parent_id": "om_1"}
    assert FeishuMessage.from_history(fields | in_thread).reply_context == ReplyContext(thread_start="om_1")
