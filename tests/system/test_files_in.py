"""Files from a real Matrix room reach a worker on another machine, also when the bridge is killed during a download."""

from threading import Event

import pytest

from tests.gateway_bridge.platforms.file_senders import MatrixPerson, OnTelegram
from tests.gateway_bridge.platforms.telegram import PERSON
from tests.support.deployment import Deployment
from tests.support.pdf import pdf_of
from tests.support.redis_server import RedisServer
from tests.support.senses import KEY, Transcriber, perceiving, photo_of, voice_of
from tests.support.synapse import Synapse
from tests.support.waiting import until


def write_env(wakeline, credentials):
    (wakeline.home / ".env").write_text("".join(f"{name}='{value}'\n" for name, value in credentials.items()))


def is_listening(wakeline):
    with wakeline.store.connection.client() as client:
        return any(
            name.startswith("cursor:") for bot in client.keys("wakeline:bot:*") for name in client.hkeys(bot)
        )


@pytest.mark.slow
def test_files_from_matrix_are_answered_by_a_worker_in_another_home(wakeline, model, tmp_path_factory):
    model.script(perceiving)
    elsewhere = Deployment(tmp_path_factory.mktemp("elsewhere"))
    with Synapse() as synapse, RedisServer() as redis, Transcriber() as transcriber, elsewhere:
        person = MatrixPerson(synapse)
        write_env(wakeline, person.credentials | {"SPEECH_KEY": KEY})
        write_env(elsewhere, {"SPEECH_KEY": KEY})
        wakeline.configure(model.settings() + transcriber.settings(key="'${SPEECH_KEY}'"))
        wakeline.env["WAKELINE_REDIS_URL"] = elsewhere.env["WAKELINE_REDIS_URL"] = redis.url
        services = [wakeline.start("beat"), wakeline.start("bridge")]
        until(lambda: is_listening(wakeline), 120)
        elsewhere.start("worker", "--queues", "default")

        person.send("a.pdf", "application/pdf", pdf_of("Total code-41"))
        person.send("Voice message", "audio/ogg", voice_of("Say code-7"), voice=True)
        person.send("a.jpg", "image/jpeg", photo_of("green"))
        until(lambda: len(synapse.messages(person.room)) == 3, 180)
        bodies = [event["content"]["body"] for event in synapse.messages(person.room)]
        for service in services:
            wakeline.stop(service)
    assert [body.rpartition("I perceive ")[2] for body in bodies] == ["code-41.", "code-7.", "green."]
    assert "🎤 Say code-7" in bodies[1]
    assert [path.name for path in elsewhere.home.glob("**/received/*/*.pdf")] == ["a.pdf"]
    assert not list(elsewhere.home.glob("**/cron/files/*/*"))


class SlowTelegram(OnTelegram):
    """Holds its first download open until `killed` is set."""

    def __init__(self):
        super().__init__()
        self.holding, self.killed = Event(), Event()

    def hand_out(self, file_id):
        if self.holding.is_set():
            return super().hand_out(file_id)
        self.holding.set()
        assert self.killed.wait(60)
        return None


@pytest.mark.slow
def test_a_bridge_that_is_killed_during_a_download_loses_nothing(wakeline, model):
    model.script(perceiving)
    with SlowTelegram() as telegram, RedisServer() as redis:
        write_env(wakeline, telegram.credentials)
        wakeline.configure(model.settings() + "sandbox: {runtime: host}")
        wakeline.env["WAKELINE_REDIS_URL"] = redis.url
        services = [wakeline.start("beat"), wakeline.start("worker")]
        bridge = wakeline.start("bridge")
        until(lambda: is_listening(wakeline), 120)
        telegram.send("photo.jpg", "image/jpeg", photo_of("blue"))
        assert telegram.holding.wait(60)
        bridge.kill()
        bridge.wait()
        telegram.killed.set()
        services.append(wakeline.start("bridge"))
        until(lambda: telegram.seen(PERSON, 0), 120)
        assert len(wakeline.runs()) == 1
        for service in services:
            wakeline.stop(service)
    assert [seen.text for seen in telegram.seen(PERSON, 0)] == ["I perceive blue."]
