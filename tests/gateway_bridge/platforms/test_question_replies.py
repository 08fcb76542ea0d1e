"""On each platform that Wakeline hears, a reply to a run's question is its answer."""

import time
from dataclasses import replace

import pytest

from gateway_bridge.catalog import Catalog
from gateway_bridge.receiving import socket as _socket
from gateway_bridge.receiving.listener import Listener
from tests.gateway_bridge.platforms import test_replies as scenes
from tests.gateway_bridge.platforms.button_scenes import OnDiscord, OnSlack
from tests.gateway_bridge.platforms.matrix_inbox import FakeInbox, receiving
from tests.support.chatting import work
from tests.support.model import Call


@pytest.mark.parametrize(
    "scene",
    [scenes.on_telegram, scenes.on_slack]
    + [
        pytest.param(scene, marks=pytest.mark.slow)
        for scene in (scenes.on_discord, scenes.on_feishu, scenes.on_matrix)
    ],
)
def test_a_reply_answers_its_question_although_a_later_one_is_open(rig, agent, model, monkeypatch, scene):
    monkeypatch.setattr(_socket, "_TICK_SECONDS", 0.02)
    # Only these stand-ins take messages that have buttons.
    monkeypatch.setattr(scenes, "Gateway", lambda: OnDiscord(None))
    monkeypatch.setattr(scenes, "SocketMode", lambda: OnSlack(None))
    ahead = rig.now.timestamp() - time.time()  # a stand-in's rate limits follow the rig's clock
    with scene(lambda: rig.now.timestamp() - ahead) as (credentials, target, newest_id, write):
        name = target.partition(":")[0]
        rig.profile.env_file.write_text("".join(f"{key}='{value}'\n" for key, value in credentials.items()))
        model.script(Call("ask", {"question": "Which?"}), Call("ask", {"question": "When?"}), "Fine.")
        ids = {}
        for job_id in ("first", "second"):
            rig.create("in 5s", id=job_id, deliver=target, prompt="Tidy.", may_ask=True)
            work(rig, agent, 5)
            ids[job_id] = newest_id()

        receiver, inbox = Catalog().receiver(name, credentials), FakeInbox()
        listener = Listener(rig.context, name, receiver, rig.service_runtime)
        monkeypatch.setattr(listener, "_allowed", lambda _: True)
        with receiving(receiver, inbox):
            write("the old ones", ids["first"])
            # These scenes leave out who wrote the question. The receivers' own tests show that a reply is addressed.
            listener.message(replace(inbox.wait_for("the old ones"), addressed=True))
            work(rig, agent, 5)
    replies = [rig.runs(job_id)[0].questions[0].reply for job_id in ids]
    assert replies == ["the old ones", None]
