"""Where files, digests, reminders, replies and shared bots meet. The rig's clock starts at 07:00."""

import time
from io import BytesIO
from itertools import count

import pytest

from gateway_bridge.catalog import Catalog
from gateway_bridge.receiver import Incoming
from gateway_bridge.receiving.listener import Listener
from gateway_bridge.receiving.listeners import Listeners
from tests.gateway_bridge.platforms.button_scenes import OnTelegram
from tests.gateway_bridge.platforms.telegram import FORUM, PERSON
from tests.support import media
from tests.support.chatting import work
from tests.support.files import result_with_files
from tests.support.senses import images_in, perceiving
from wakeline.model.chats import ReplyContext
from wakeline.model.message_extras import ChatFile
from wakeline.model.targets import Target
from wakeline.runtime.run_files import RunFiles

HOUR = 3600
CHAT = Target("telegram", PERSON)
IN_DIGEST = {"deliver": str(CHAT), "silent": False, "digest": True}


class Chat:
    def __init__(self, rig, agent, server):
        self.rig, self.agent, self.server, self._ids = rig, agent, server, count()
        self._listeners = Listeners(rig.home, Catalog(), rig.service_runtime)

    def add_profile(self, name, home_channel):
        profile = self.rig.home.profile(name)
        profile.root.mkdir(parents=True, exist_ok=True)
        variables = {"TELEGRAM_ALLOWED_USERS": PERSON, "TELEGRAM_HOME_CHANNEL": home_channel}
        lines = [f"{name}={value}\n" for name, value in (self.server.credentials | variables).items()]
        profile.env_file.write_text("".join(lines))

    def arrived(self, after=0):
        """The ids of the messages that arrive once this much time has passed."""
        before = len(self.server.messages)
        for seconds in (after, 2, 2, 2):  # a chat takes one message a second
            work(self.rig, self.agent, seconds)
        return list(self.server.messages)[before:]

    def text(self, message_id):
        return self.server.shown[message_id].text

    def say(self, text, replies_to=None, chat=CHAT, **fields):
        context = ReplyContext(replies_to and f"{chat.chat}/{replies_to}")
        self._listeners.refresh()
        incoming = Incoming(str(next(self._ids)), chat, PERSON, "Ada", text, True, context, **fields)
        self._listeners._listeners["default", "telegram"].message(incoming)
        return self.text(self.arrived()[0])


@pytest.fixture
def chat(rig, agent, model, monkeypatch):
    monkeypatch.setattr(Listener, "start", lambda _: None)
    model.script(perceiving)
    agent.configure("delivery: {digest: ['08:00']}")
    ahead = rig.now.timestamp() - time.time()
    with OnTelegram(lambda: rig.now.timestamp() - ahead) as server:
        chat = Chat(rig, agent, server)
        chat.add_profile("default", PERSON)
        yield chat


def last_asked(model):
    return str(model.requests[-1].said("user")[-1])


def test_a_reply_to_a_digest_carries_its_runs_and_one_to_its_file_that_file(rig, chat, model):
    runs = []
    for job_id in ("a", "b"):
        rig.create("every 1000d", id=job_id, **IN_DIGEST)
        runs.append(result_with_files(rig, {"table.csv": f"code-{job_id}".encode()}, "Hi", job_id=job_id))
    digest, _, second_file = chat.arrived(HOUR)

    assert chat.say("What is this?", digest) == "I perceive nothing."
    assert all(run.id in last_asked(model) for run in runs)
    assert chat.say("And this?", second_file) == "I perceive code-b."
    assert runs[0].id not in last_asked(model)
    assert "no job is named" in chat.say("/cron pause", digest)


def test_a_reply_to_a_jobs_chart_shows_the_model_that_chart(rig, chat, model):
    rig.create("every 1000d", deliver=str(CHAT), silent=False)
    result_with_files(rig, {"chart.png": media.png()}, send=False)
    (chart,) = chat.arrived()
    chat.say("What is the spike?", chart)
    assert len(images_in(model.requests[-1])) == 1

    (kept,) = (path for path in rig.profile.root.glob("cron/files/**/*") if path.is_file())
    kept.unlink()
    chat.say("And now?", chart)
    assert "chart.png of that message cannot be read" in last_asked(model)


def test_a_reply_to_a_group_of_alerts_names_every_job(rig, chat, model):
    for job_id in "abc":
        rig.create("every 1000d", id=job_id, deliver=str(CHAT))
        rig.result(code=1, job_id=job_id)
    (group,) = chat.arrived(60)
    chat.say("Why?", group)
    assert all(f"(id {job_id})" in last_asked(model) for job_id in "bc")


def test_a_command_in_reply_to_an_alert_needs_no_name(rig, chat):
    rig.create("every 1000d", deliver=str(CHAT))
    rig.result(code=1)
    (alert,) = chat.server.messages
    chat.say("/cron pause", alert)
    assert rig.job().state == "paused"


def test_a_reminder_in_a_digest_can_be_snoozed(rig, chat):
    rig.create("in 1s", id="tea", text="tea", deliver=str(CHAT))
    rig.create("in 2s", id="pills", text="pills", **IN_DIGEST)
    rig.create("every 1000d", id="disk", **IN_DIGEST)
    chat.arrived()
    rig.result("91%", job_id="disk")
    (digest,) = chat.arrived(HOUR)
    assert ": pills (once" in chat.say("/snooze 1h", digest)
    assert ": pills (once" in chat.say("/snooze 2h")


def test_a_reply_does_not_guess_among_the_reminders_of_a_digest(rig, chat):
    for job_id in ("tea", "pills"):
        rig.create("in 1s", id=job_id, text=job_id, **IN_DIGEST)
    chat.arrived()
    (digest,) = chat.arrived(HOUR)
    assert "several reminders" in chat.say("/snooze 1h", digest)


def test_a_lone_reminder_in_a_digest_brings_a_webhook_no_commands(rig, chat, webhook):
    rig.create("in 1s", text="tea", **IN_DIGEST | {"deliver": webhook.target})
    chat.arrived()
    chat.arrived(HOUR)
    assert webhook.texts()[0].endswith("\ntea")


def test_the_snooze_of_a_reminder_that_is_only_a_file_names_the_file(rig, chat):
    rig.create("every 1000d", text="a", deliver=str(CHAT))
    run_id = rig.by_hand()
    run = rig.claim()
    file = RunFiles(rig.profile, rig.store, "job", run_id).keep(BytesIO(b"a"), 1, "list.txt")
    rig.finish(run, files=(file,), output="")
    file_message, _ = chat.arrived()
    assert "Snoozed as" in chat.say("/snooze 1h", file_message)
    (repeat,) = chat.arrived(HOUR)
    assert chat.text(repeat).endswith(f"runs download {run_id} list.txt")


def test_a_command_with_a_file_is_refused(rig, chat, model):
    reply = chat.say("/remind in 1h buy this", files=(ChatFile(name="photo.jpg", source="1"),))
    assert "cannot take a file" in reply
    assert rig.store.jobs.count("default") == 0
    assert not model.requests


def test_an_alert_in_another_profiles_chat_does_not_lead_to_that_profiles_job(rig, chat):
    chat.add_profile("work", FORUM)
    rig.create("every 1000d", deliver=f"{CHAT},telegram:{FORUM}")
    rig.result(code=1)
    alerts = {place[0]: message_id for message_id, (place, _) in chat.server.messages.items()}
    assert "profile" not in chat.text(alerts[PERSON])
    assert chat.text(alerts[FORUM]).endswith("Commands typed in this chat go to profile work.")
    reply = chat.say("/cron pause job", alerts[FORUM], Target("telegram", FORUM))
    assert "That message is from profile default" in reply


def test_with_a_shared_bot_the_commands_to_type_name_their_chat(rig, chat, webhook):
    chat.add_profile("work", FORUM)
    rig.create("every 1000d", deliver=webhook.target)
    rig.result(code=1)
    assert f"You can write to the bot in {CHAT}:" in webhook.texts()[0]
