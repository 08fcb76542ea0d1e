"""Buttons, from the outbox to each platform, and back through its receiver to the edited message."""

import time
from contextlib import contextmanager
from queue import Queue

import pytest

from gateway_bridge.catalog import Catalog
from gateway_bridge.receiver import Press
from gateway_bridge.receiving import socket as _socket
from gateway_bridge.receiving.listener import Listener
from gateway_bridge.receiving.presses import take_press
from tests.gateway_bridge.platforms.button_scenes import SCENES, OnMatrix, OnTelegram
from tests.gateway_bridge.platforms.conformance import Fault
from tests.gateway_bridge.platforms.matrix_inbox import FakeInbox, receiving
from tests.support.chatting import work
from tests.support.waiting import until
from wakeline.model.buttons import Button, PressResult
from wakeline.model.messages import Notice
from wakeline.operations.context import Context
from wakeline.store.keys import key


class Chat(FakeInbox):
    """A scene's chat on the rig. It is also the receiver's inbox, and hands each press to a real `Listener`."""

    def __init__(self, rig, agent, scene):
        super().__init__()
        self.rig, self.agent, self.scene, self._results = rig, agent, scene, Queue()
        name = scene.target.partition(":")[0]
        self.write_env(**{f"{name.upper()}_ALLOWED_USERS": scene.person})
        self.receiver = Catalog().receiver(name, scene.credentials)
        self._listener = Listener(rig.context, name, self.receiver, rig.service_runtime)

    def write_env(self, **more):
        variables = self.scene.credentials | more
        self.rig.profile.env_file.write_text(
            "".join(f"{name}='{value}'\n" for name, value in variables.items())
        )

    def press(self, press):
        result = self._listener.press(press)
        self._results.put(result)
        return result

    def work(self):
        for _ in range(3):  # a message may have to wait for its chat's rate limit
            work(self.rig, self.agent, 5)

    def newest(self):
        self.work()
        return list(self.scene.shown.items())[-1]

    def tap(self, message_id, button, person=None):
        self.scene.press(message_id, button, person or self.scene.person)
        result = self._results.get(timeout=20)
        self.work()
        return result

    def alert(self, job_id="job", **fields):
        self.rig.create("every 1d", id=job_id, deliver=self.scene.target, **fields)
        self.rig.result("<b>*full*</b> @everyone", code=1, job_id=job_id)


@pytest.fixture
def chat_on(rig, agent, monkeypatch):
    monkeypatch.setattr(_socket, "_TICK_SECONDS", 0.02)
    ahead = rig.now.timestamp() - time.time()  # a stand-in's rate limits follow the rig's clock

    @contextmanager
    def open_chat(scene_class):
        with scene_class(lambda: rig.now.timestamp() - ahead) as scene:
            chat = Chat(rig, agent, scene)
            with receiving(chat.receiver, chat):
                yield chat

    return open_chat


@pytest.fixture
def chat(chat_on):
    with chat_on(OnTelegram) as opened:
        yield opened


@pytest.mark.parametrize("scene_class", SCENES)
def test_an_alerts_buttons_count_once_for_allowed_users(rig, chat_on, scene_class):
    rig.configure("dashboard: {url: 'https://wake.example'}")
    with chat_on(scene_class) as chat:
        scene = chat.scene
        chat.alert()
        alert_id, alert = chat.newest()
        assert list(alert.buttons) == ["Retry", "Mute for a day", "Pause"]
        assert "<b>*full*</b>" in alert.text
        assert f"https://wake.example/runs/{rig.runs()[0].id}?profile=default" in alert.text

        assert chat.tap(alert_id, alert.buttons["Retry"], scene.stranger) is PressResult.NOT_ALLOWED
        assert rig.statuses() == ["failed"]
        assert chat.tap(alert_id, alert.buttons["Retry"]) is PressResult.TAKEN
        assert chat.tap(alert_id, alert.buttons["Retry"]) is PressResult.REPEATED
        assert rig.statuses() == ["failed", "succeeded"]
        assert list(scene.shown[alert_id].buttons) == ["Mute for a day", "Pause"]

        chat.tap(alert_id, alert.buttons["Mute for a day"])
        chat.tap(alert_id, alert.buttons["Pause"])
        edited, recovery = scene.shown.values()
        assert edited.text.startswith(alert.text.strip())
        assert "Started job again." in edited.text
        assert f"{Catalog().command_prefix(scene.target.partition(':')[0])}cron unmute job" in edited.text
        assert not edited.buttons
        assert "has recovered" in recovery.text
        assert rig.job().state == "paused"
        assert rig.job().muted_until
        if scene.told is not None:
            assert {PressResult.NOT_ALLOWED, PressResult.REPEATED} <= set(scene.told)


@pytest.mark.parametrize("scene_class", SCENES)
def test_a_notice_offers_eight_long_choices_of_which_one_counts(rig, chat_on, scene_class):
    choices = [f"choice {number} {'🙂' * 60}" for number in range(8)]
    buttons = [Button(label=choice, command=f"/remind in 1h {choice}") for choice in choices]
    with chat_on(scene_class) as chat:
        job = rig.create(deliver=chat.scene.target).job
        rig.store.events.announce("default", Notice(text="Which one?", job=job, buttons=buttons))
        message_id, asked = chat.newest()
        assert all(choice in asked.text for choice in choices)
        values = list(asked.buttons.values())
        assert len(values) == 8

        assert chat.tap(message_id, values[6]) is PressResult.TAKEN
        assert chat.tap(message_id, values[1]) is PressResult.REPEATED
        assert [each.job.text for each in rig.store.jobs.all("default") if each.job.text] == [choices[6]]
        assert not chat.scene.shown[message_id].buttons


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_snooze_repeats_its_own_reminder(rig, chat, format):
    rig.create("in 5s", id="bread", text="the **bread**", format=format, deliver=chat.scene.target)
    bread_id, bread = chat.newest()
    rig.create("in 5s", id="tea", text="tea", deliver=chat.scene.target)
    tea_id, tea = chat.newest()
    assert list(bread.buttons) == ["Snooze", "Done"]

    chat.tap(bread_id, bread.buttons["Snooze"])
    chat.tap(tea_id, tea.buttons["Done"])
    assert chat.scene.shown[bread_id].text.startswith(f"{bread.text}\n\nSnooze (Ada): Snoozed as")
    assert chat.scene.shown[tea_id].text == "tea\n\nDone (Ada): Ticked off tea."
    rig.wait(3600)
    _, again = chat.newest()
    assert (again.text, list(again.buttons)) == (bread.text, ["Snooze", "Done"])


def test_a_group_of_alerts_acts_on_all_its_jobs(rig, chat):
    for job_id in "abc":
        chat.alert(job_id)
    rig.wait(600)
    group_id, group = chat.newest()
    assert list(group.buttons) == ["Retry all", "Mute all for a day", "Pause all"]
    rig.store.jobs.remove("default", "b")
    chat.tap(group_id, group.buttons["Retry all"])
    assert [len(rig.runs(job_id)) for job_id in "abc"] == [1, 1, 2]
    assert "there is no job 'b'" in chat.scene.shown[group_id].text


def test_a_job_that_was_paused_for_failing_can_be_resumed(rig, chat):
    chat.alert(pause_after=1)
    notice_id, notice = chat.newest()
    assert [list(each.buttons) for each in chat.scene.shown.values()] == [["Retry"], ["Resume"]]
    chat.tap(notice_id, notice.buttons["Resume"])
    assert rig.job().state == "scheduled"


def test_both_copies_of_a_message_that_arrived_twice_share_their_buttons(rig, chat):
    chat.scene.inject(Fault.LOST_ANSWER)
    chat.alert()
    chat.work()
    results = [chat.tap(copy_id, copy.buttons["Retry"]) for copy_id, copy in list(chat.scene.shown.items())]
    assert results == [PressResult.TAKEN, PressResult.REPEATED]


def test_refused_buttons_become_commands(chat):
    chat.scene.takes_buttons = False
    chat.alert()
    _, alert = chat.newest()
    assert "You can reply:\nRetry: /cron retry job\n" in alert.text


def test_a_refused_edit_becomes_a_reply(chat):
    chat.scene.takes_edits = False
    chat.alert()
    alert_id, alert = chat.newest()
    chat.tap(alert_id, alert.buttons["Mute for a day"])
    assert chat.newest()[1].text.startswith("Alerts of job are muted until tomorrow")


def test_an_answer_that_does_not_fit_becomes_a_reply(rig, chat):
    rig.create("in 5s", name="long", text="x" * 4090, deliver=chat.scene.target)
    message_id, message = chat.newest()
    chat.tap(message_id, message.buttons["Done"])
    assert chat.newest()[1].text == "Ticked off long."


def test_a_reminder_that_goes_as_a_file_has_buttons_below_it(rig, chat):
    rig.create("in 5s", text="x " * 13_000, deliver=chat.scene.target)
    chat.work()
    assert list(chat.newest()[1].buttons) == ["Snooze", "Done"]


@pytest.mark.parametrize("scene_class", [OnTelegram, pytest.param(OnMatrix, marks=pytest.mark.slow)])
def test_a_button_that_is_no_longer_kept_says_so(rig, chat_on, scene_class):
    with chat_on(scene_class) as chat:
        chat.alert()
        alert_id, alert = chat.newest()
        rig.redis.delete(*rig.redis.keys(key("offer", "default", "*")))
        assert chat.tap(alert_id, alert.buttons["Retry"]) is PressResult.EXPIRED
        until(
            lambda: (
                PressResult.EXPIRED in (chat.scene.told or [each.text for each in chat.scene.shown.values()])
            )
        )
        assert rig.statuses() == ["failed"]


@pytest.mark.parametrize("ending", ["", ":", ":-1", ":3", ":²", ":0:0"])
def test_an_id_that_names_no_button_does_nothing(rig, chat, ending):
    chat.alert()
    alert_id, alert = chat.newest()
    message_id, _, _ = alert.buttons["Retry"].partition(":")
    assert chat.tap(alert_id, message_id + ending) is PressResult.EXPIRED
    assert rig.statuses() == ["failed"]


def test_a_press_belongs_to_the_profile_that_sent_the_message(rig, chat):
    chat.alert()
    alert_id, alert = chat.newest()
    other = rig.home.profile("other")
    other.root.mkdir(parents=True)
    other.env_file.write_text(f"TELEGRAM_ALLOWED_USERS={chat.scene.stranger}\n")
    listening = Context(other, Catalog(), rig.store)

    def press_as(person):
        return take_press(listening, "telegram", Press(alert.buttons["Retry"], f"777/{alert_id}", person, ""))

    assert press_as(chat.scene.stranger) is PressResult.NOT_ALLOWED
    assert press_as(chat.scene.person) is PressResult.TAKEN
    chat.work()
    assert rig.statuses() == ["failed", "succeeded"]


def test_a_secret_in_a_button_is_masked(rig, chat):
    secret = chat.scene.secrets[0]
    notice = Notice(
        text="Which?",
        job=rig.create(deliver=chat.scene.target).job,
        buttons=[Button(label=secret, command=f"/help {secret}")],
    )
    rig.store.events.announce("default", notice)
    chat.write_env()
    text = chat.newest()[1].text
    assert "/help " in text
    assert secret not in text


def test_a_chat_that_is_not_heard_is_pointed_to_the_terminal(rig, chat):
    chat.write_env()
    chat.alert()
    _, alert = chat.newest()
    assert not alert.buttons
    assert "You can type in `wakeline chat`:\nRetry: /cron retry job\n" in alert.text
    rig.create("in 5s", id="tea", text="tea", deliver=chat.scene.target)
    assert chat.newest()[1].text == "tea"
