"""Files that people send, from the platform to the answer."""

from contextlib import ExitStack

import pytest

from gateway_bridge.catalog import Catalog
from gateway_bridge.receiving import downloader as _downloader
from gateway_bridge.receiving import socket as _socket
from gateway_bridge.receiving.downloader import Downloader
from gateway_bridge.receiving.listener import Listener
from tests.gateway_bridge.platforms import telegram
from tests.gateway_bridge.platforms.file_senders import OnDiscord, OnFeishu, OnSlack, OnTelegram, on_matrix
from tests.gateway_bridge.platforms.matrix_inbox import FakeInbox, receiving
from tests.gateway_bridge.platforms.standin import Reply
from tests.support.pdf import pdf_of
from tests.support.senses import Transcriber, perceiving, photo_of, voice_of
from tests.support.waiting import until
from wakeline.model.targets import Target
from wakeline.operations.files import open_file
from wakeline.operations.incoming import receive_message
from wakeline.store.keys import key

NOTE = ("note.txt", "text/plain", b"code-note")


class Chat:
    """One platform's real receiver and listener, on the rig."""

    def __init__(self, rig, agent, person, stack):
        self.rig, self.agent, self.person = rig, agent, person
        rig.profile.env_file.write_text(
            "".join(f"{name}='{value}'\n" for name, value in person.credentials.items())
        )
        receiver, self._inbox = Catalog().receiver(person.name, person.credentials), FakeInbox()
        self._listener = Listener(rig.context, person.name, receiver, rig.service_runtime)
        stack.enter_context(receiving(receiver, self._inbox))
        self._heard = 0

    def hear(self):
        until(lambda: len(self._inbox.messages) > self._heard, 20)
        self._listener.message(self._inbox.messages[self._heard])
        self._heard += 1

    def download(self):
        for thread in Downloader(self.rig.home, Catalog(), self.rig.service_runtime).take():
            thread.join()

    def work(self):
        self.rig.tick()
        while self.rig.broker:
            self.agent.runner.handle(self.rig.pop())
            self.rig.tick()
        return self.rig.store.runs.newest("default")[0]

    def answer(self):
        self.hear()
        self.download()
        return self.work()

    def answer_to(self, *file, **options):
        self.person.send(*file, **options)
        return self.answer().output


@pytest.fixture
def chat_on(rig, agent, model, monkeypatch):
    monkeypatch.setattr(_socket, "_TICK_SECONDS", 0.02)
    model.script(perceiving)
    with ExitStack() as stack:
        yield lambda platform: Chat(rig, agent, stack.enter_context(platform()), stack)


@pytest.mark.parametrize(
    "platform",
    [
        OnTelegram,
        *(pytest.param(each, marks=pytest.mark.slow) for each in (OnDiscord, OnSlack, OnFeishu, on_matrix)),
    ],
)
def test_a_photo_a_pdf_and_a_voice_note_are_answered_by_their_content(chat_on, agent, platform):
    chat = chat_on(platform)
    with Transcriber() as transcriber:
        agent.configure(transcriber.settings())
        assert chat.answer_to("a.pdf", "application/pdf", pdf_of("Total code-41")) == "I perceive code-41."
        spoken = chat.answer_to("Voice message", "audio/ogg", voice_of("Say code-7"), voice=True)
        assert spoken == "> 🎤 Say code-7\n\nI perceive code-7."
        photo = chat.answer_to("photo.jpg", "image/jpeg", photo_of("red"), caption="code-caption")
        assert photo == "I perceive red code-caption."


@pytest.mark.parametrize(
    "platform", [OnDiscord, OnSlack, OnFeishu, pytest.param(on_matrix, marks=pytest.mark.slow)]
)
def test_a_file_stays_with_its_run_after_the_result(chat_on, rig, platform):
    chat = chat_on(platform)
    chat.person.send(*NOTE)
    run = chat.answer()
    (file,) = run.files
    with open_file(rig.context, run, file) as source:
        assert (run.output, file.role, source.read()) == ("I perceive code-note.", "received", b"code-note")
    assert [message.content.files for message in decided(rig)] == [()]


def decided(rig):
    rig.reader.read()
    leases, _ = rig.store.outbox.take_chats(10)
    return [rig.store.outbox.begin(lease).message for lease in leases]


def test_a_download_holds_up_only_the_later_turns_of_its_chat(chat_on, rig):
    chat = chat_on(OnTelegram)
    chat.person.send(*NOTE)
    chat.hear()
    for text in ("code-later", "/help"):
        chat.person.say(text)
        chat.hear()
    receive_message(rig.context, Target("local"), "1", "Bo", "hello", "local")
    chat.work()
    runs = rig.store.runs.newest("default")[::-1]
    assert [(run.status, run.waiting_for) for run in runs] == [
        ("queued", "files"),
        ("queued", None),
        ("succeeded", None),
        ("succeeded", None),
    ]
    chat.download()
    chat.work()
    said = [
        line.text
        for line in rig.store.chats.transcript("default", chat.person.chat)
        if line.role == "assistant"
    ]
    assert said[1:] == ["I perceive code-note.", "I perceive code-later."]


def test_the_download_of_a_dead_bridge_is_taken_over_when_its_lease_lapses(chat_on, rig):
    chat = chat_on(OnTelegram)
    chat.person.send(*NOTE)
    chat.hear()
    assert len(rig.store.downloads.take([], 1)) == 1
    chat.download()
    assert chat.person.downloads == 0
    rig.wait(11)
    chat.download()
    assert chat.work().output == "I perceive code-note."
    assert not rig.redis.exists(key("downloads"))


def test_a_download_that_never_ends_is_found_by_the_auditor(chat_on, rig):
    chat = chat_on(OnTelegram)
    chat.person.send(*NOTE)
    chat.hear()
    for _ in range(7):
        rig.wait(100)
        rig.heartbeats()
        chat.work()
    assert [finding.cause.text for finding in rig.findings() if finding.kind == "overdue"] == [
        "No bridge has downloaded the files of its message. See that one runs, and read its log."
    ]


def test_nothing_is_downloaded_for_a_stranger_a_bystander_or_a_cancelled_turn(chat_on, rig):
    chat = chat_on(OnTelegram)
    server, stranger = chat.person, {"id": 5, "is_bot": False}
    server.say(**server.fields(*NOTE), **{"from": stranger})
    server.say(**server.fields(*NOTE), chat=telegram.FORUM)
    server.say("see", reply_to_message={"from": stranger, **server.fields(*NOTE)})
    server.send(*NOTE)
    for _ in range(4):
        chat.hear()
    rig.store.runs.cancel("default", rig.store.runs.newest("default")[0].id)
    chat.download()
    assert server.downloads == 0 and not rig.redis.exists(key("downloads"))
    assert [line.text for line in rig.store.chats.transcript("default", f"telegram:{telegram.FORUM}")] == [
        "[file: note.txt]"
    ]


def test_a_reply_brings_the_file_that_it_answers_and_goes_on_without_one_that_is_gone(chat_on, model):
    chat = chat_on(OnTelegram)
    own = {"from": {"id": int(telegram.PERSON)}}
    chat.person.say("and this?", reply_to_message=own | chat.person.fields(*NOTE))
    assert chat.answer().output == "I perceive code-note."
    chat.person.say("never mind", reply_to_message=own | {"document": {"file_id": "gone"}})
    assert chat.answer().output == "I perceive nothing."
    assert "of that message cannot be read" in model.requests[-1].said("user")[-1]


def test_limits_are_told_and_no_model_is_asked(chat_on, agent, model):
    chat = chat_on(OnTelegram)
    assert "no file of more than 20 MB" in chat.answer_to("a.zip", "application/zip", bytes(20 * 2**20 + 1))
    assert "it is empty" in chat.answer_to("a.txt", "text/plain", b"")
    agent.configure("attachments: {max_size: 1k}")
    downloads = chat.person.downloads
    assert "attachments.max" in chat.answer_to("a.txt", "text/plain", b"a" * 2000)
    assert chat.person.downloads == downloads
    chat.person.say(document={"file_id": chat.person.keep(b"a" * 2000), "file_size": 1}, caption="sum up")
    told = chat.answer().output
    assert "attachments.max" in told and told.endswith("not answered the rest of your message.")
    assert not model.requests


def test_a_failed_download_is_tried_again_for_a_while(chat_on, monkeypatch, caplog):
    chat = chat_on(OnTelegram)
    monkeypatch.setattr(_downloader, "backoff", lambda *_: 0)
    chat.person.failures = [Reply(b"Bad Gateway", 502)] * 2
    assert chat.answer_to(*NOTE) == "I perceive code-note."
    monkeypatch.setattr(_downloader, "_RETRY_SECONDS", 0)
    chat.person.failures = [Reply(b"Bad Gateway", 502)]
    told = chat.answer_to(*NOTE)
    assert told == "I could not read note.txt: telegram did not hand it over: HTTP 502. Send it again."
    assert telegram.TOKEN not in caplog.text


def test_slacks_token_goes_to_no_other_host(chat_on):
    chat = chat_on(OnSlack)
    with OnDiscord() as other:
        chat.person.failures = [
            Reply(b"", 302, {"Location": f"{other.url}/attachments/{other.keep(b'code-far')}?ex=1&hm=signed"})
        ]
        assert chat.answer_to(*NOTE) == "I perceive code-far."
        chat.person.file_host = other.url
        assert "kept outside Slack" in chat.answer_to(*NOTE)
    assert [request.headers["Authorization"] for request in other.requests] == [None]


def test_slacks_refusals_are_not_taken_for_the_file(chat_on):
    chat = chat_on(OnSlack)
    chat.person.failures = [Reply(b"<!DOCTYPE html><title>Slack</title>")]
    assert "sign-in page" in chat.answer_to(*NOTE)
    chat.person.scopes.remove("files:read")
    assert "Add the bot scope files:read" in chat.answer_to(*NOTE)
