"""A chat's name and its id are one target."""

import json
import time
from contextlib import contextmanager
from dataclasses import replace

import pytest

from gateway_bridge.chat_lookups import ChatLookups
from tests.gateway_bridge.platforms import discord, feishu, slack, telegram
from tests.gateway_bridge.platforms.conformance import RETRY_AFTER, Fault, once_per_process
from tests.support.rig import outcomes
from tests.support.synapse import Synapse
from wakeline.model.targets import Target
from wakeline.operations import wakes
from wakeline.operations.chat_names import note_heard_as
from wakeline.operations.incoming import receive_message
from wakeline.operations.reminders import list_reminders
from wakeline.store.keys import key

NAME, ID = "telegram:@forum", f"telegram:{telegram.FORUM}"


def set_up(rig, credentials):
    rig.configure("model: {name: none, base_url: 'http://127.0.0.1:1/v1'}")  # a wake needs one, but none runs
    rig.profile.env_file.write_text("".join(f"{name}='{value}'\n" for name, value in credentials.items()))


@contextmanager
def serving(rig, stand_in, **more):
    ahead = rig.now.timestamp() - time.time()
    with stand_in(lambda: rig.now.timestamp() - ahead) as server:
        set_up(rig, server.credentials | more)
        yield server


@pytest.fixture
def server(rig):
    with serving(rig, telegram.Telegram, TELEGRAM_ALLOWED_USERS="7") as server:
        yield server


def texts(server):
    return [seen.text for seen in server.seen(topic=0)]


def transcript(rig, chat):
    return [line.text for line in rig.store.chats.transcript("default", chat)]


def looked_up(rig, text):
    ChatLookups().look_up(rig.context, rig.context.routes.resolve(text))
    return str(wakes.one_chat(rig.context, text))


@contextmanager
def names_unknown(monkeypatch):
    """As in release 0.1.0, or while the look-up fails."""
    with monkeypatch.context() as patch:
        patch.setattr(ChatLookups, "look_up", lambda *_: None)
        yield


@pytest.mark.parametrize(
    ("stand_in", "home", "written", "heard"),
    [
        (telegram.Telegram, None, "telegram:@Forum:43", f"{ID}:43"),
        (slack.Slack, None, "slack:#general", f"slack:{slack.CHANNEL}"),
        (slack.Slack, "#general", f"slack:{slack.CHANNEL}", "slack:#general"),
        (slack.Slack, "#general", f"slack:{slack.DIRECT}", f"slack:{slack.PERSON}"),
        (slack.Slack, slack.DIRECT, f"slack:{slack.PERSON}", f"slack:{slack.DIRECT}"),
        (discord.Discord, None, f"discord:{discord.DIRECT}", f"discord:@{discord.PERSON}"),
        (discord.Discord, None, f"discord:{discord.CHANNEL}", f"discord:{discord.CHANNEL}"),
        (discord.Discord, discord.DIRECT, f"discord:@{discord.PERSON}", f"discord:{discord.DIRECT}"),
    ],
)
def test_a_target_is_known_by_the_spelling_that_its_receiver_gives(rig, stand_in, home, written, heard):
    platform = written.partition(":")[0].upper()
    with serving(rig, stand_in, **{f"{platform}_HOME_CHANNEL": home or ""}):
        assert looked_up(rig, written) == heard


def test_a_direct_chat_in_feishu_is_known_after_its_first_message(rig):
    with serving(rig, feishu.HARNESSES[0]):
        rig.create(deliver="feishu:li@example.org", silent=False)
        rig.result("first")
        assert rig.store.chat_names.unchecked("default") == ["feishu:li@example.org"]
        assert looked_up(rig, "feishu:li@example.org") == f"feishu:{feishu.DIRECT}"
    assert transcript(rig, f"feishu:{feishu.DIRECT}") == ["first"]


@pytest.mark.slow
def test_a_matrix_alias_is_followed_to_another_room_without_its_history(rig):
    server = once_per_process(Synapse)
    bot = server.register()
    set_up(rig, server.credentials(bot))
    old, new = (server.room(invite=[bot.id]) for _ in range(2))
    alias = f"#reports{time.time_ns()}:{bot.id.partition(':')[2]}"
    server.call("PUT", "directory", "room", alias, json={"room_id": old})
    rig.create(deliver=[f"matrix:{alias}", f"matrix:{old}"], silent=False)
    rig.create(id="wake", note="look", deliver=f"matrix:{alias}")
    assert outcomes(rig.result("one")) == [("sent", None)]
    assert rig.job("wake").job.chat == f"matrix:{old}"

    server.call("DELETE", "directory", "room", alias)
    server.call("PUT", "directory", "room", alias, json={"room_id": new})
    assert looked_up(rig, f"matrix:{alias}") == rig.job("wake").job.chat == f"matrix:{new}"
    assert (transcript(rig, f"matrix:{old}"), transcript(rig, f"matrix:{new}")) == (["one"], [])


def test_a_list_with_both_spellings_sends_once(rig, server):
    rig.create(deliver=[NAME, ID], alert_to=ID, silent=False)
    assert [delivery.target for delivery in rig.result("A").deliveries] == [NAME]
    assert texts(server) == transcript(rig, ID) == ["A"]


def test_a_chat_that_gets_results_by_name_and_alerts_by_id_hears_one_recovery(rig, server):
    rig.create(deliver=NAME, alert_to=ID)
    rig.result(code=1), rig.result(after=5)
    rig.bridge(after=60)
    assert len(texts(server)) == 2 and "recovered" in texts(server)[1]


def test_both_spellings_share_a_digest(rig, server):
    rig.configure("delivery: {digest: '08:00'}")
    for job_id, target in (("a", NAME), ("b", ID)):
        rig.create("every 9d", id=job_id, deliver=target, silent=False, digest=True)
        rig.result("x", job_id=job_id)
    rig.bridge(after=3600)
    assert [text.split("\n")[0] for text in texts(server)] == ["Digest: 2 results"]


def test_messages_stay_behind_those_that_waited_under_the_name(rig, server, monkeypatch):
    rig.create(id="named", deliver=NAME, silent=False)
    rig.create(deliver=ID, silent=False)
    server.inject(Fault.RATE_LIMIT)
    with names_unknown(monkeypatch):
        rig.result("1", job_id="named")
    rig.result("2", job_id="named"), rig.result("3")
    for _ in range(3):
        rig.bridge(after=RETRY_AFTER)
    assert texts(server) == transcript(rig, ID) == ["1", "2", "3"]


def test_what_was_sent_under_the_name_is_still_a_repeat(rig, server, monkeypatch):
    rig.create(deliver=NAME, silent=False, dedup="change")
    with names_unknown(monkeypatch):
        rig.result("A")
    for text in "ABA":
        rig.result(text, after=5)
    assert texts(server) == ["A", "B", "A"]


def test_a_conversation_that_was_kept_under_the_name_joins_the_chat(rig, server, monkeypatch):
    chat = Target("telegram", telegram.FORUM)
    rig.create(deliver=NAME, silent=False)
    rig.create(id="wake", note="look", deliver=NAME)
    rig.create("silence 2h", id="silence", text="hello?", deliver=NAME)
    with names_unknown(monkeypatch):
        receive_message(rig.context, chat, "1", "Ada", "before", None)
        rig.result("report")
        receive_message(rig.context, chat, "2", "Ada", "after", None)
        wakes.set_off(rig.context, NAME, True)
    rig.reader.look_up_chats()

    assert transcript(rig, ID) == ["before", "report", "after"]
    assert [stored.job.id for stored in wakes.list_wakes(rig.context, ID)] == ["wake"]
    assert [stored.job.id for stored in list_reminders(rig.context, ID)] == ["silence"]
    assert wakes.chat_state(rig.context, ID).off
    assert rig.job("wake").job.deliver == NAME
    rig.wait(60)
    receive_message(rig.context, chat, "3", "Ada", "still here", None)
    assert (rig.job("silence").next_run_at - rig.now).total_seconds() == 7200


def test_a_move_that_was_cut_short_is_finished_later(rig, server):
    name, chat = Target("telegram", "@forum"), Target("telegram", telegram.FORUM)
    rig.create(note="look", deliver=NAME)
    rig.store.chat_names.set_checked("default", NAME, True)
    rig.store.chat_names.save("default", name, chat)
    note_heard_as(rig.context, name, chat)
    assert rig.job().job.chat == ID


def test_the_migration_asks_for_the_chats_of_stored_wakes(rig, server):
    rig.create(note="look", deliver=NAME)
    rig.redis.delete(key("unchecked_chats", "default"))
    rig.store.connection.call("migrate_1_jobs", profile="default", after="0")
    rig.reader.look_up_chats()
    assert json.loads(rig.redis.hget(key("job", "default", "job"), "job"))["chat"] == ID


def test_a_name_that_cannot_be_looked_up_is_logged_once_and_left_as_it_is(rig, server, caplog):
    lookups, target = ChatLookups(), Target("telegram", "@nowhere")
    for _ in range(2):
        lookups.look_up(rig.context, [target, replace(target, platform="webhook")])
    assert rig.context.routes.heard_as(target) == target
    assert caplog.text.count("cannot tell whether telegram:@nowhere") == len(server.requests) == 1
