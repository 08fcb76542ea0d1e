"""Scripts use a connection again without the pool's checks, but only when that is safe."""

import os

import pytest
import redis

from wakeline.store import script_sender
from wakeline.store.script_sender import ScriptSender


@pytest.fixture
def client(rig):
    with redis.Redis.from_url(rig.url, decode_responses=True, client_name="sender") as client:
        yield client


@pytest.fixture
def echo(rig, client):
    sender, sha = ScriptSender(client.connection_pool), rig.redis.script_load("return ARGV[1]")
    return lambda text: sender.send(sha, text)


def connections_of_sender(rig):
    return [each["id"] for each in rig.redis.client_list() if each["name"] == "sender"]


def test_any_text_arrives_whole(echo):
    for text in ("", "naïve 雪\r\n$3\r\n", "x" * 1_000_000):
        assert echo(text) == text


def test_a_connection_that_redis_closed_while_it_was_idle_is_replaced(rig, echo, monkeypatch):
    monkeypatch.setattr(script_sender, "_FRESH_SECONDS", 0)
    echo("before")
    assert rig.redis.client_kill_filter(_id=connections_of_sender(rig)[-1])
    assert echo("after") == "after"


def test_a_fresh_connection_is_used_again_but_not_by_a_forked_process(rig, echo, monkeypatch):
    monkeypatch.setattr(script_sender, "_FRESH_SECONDS", 3600)
    echo("first")
    parents = connections_of_sender(rig)[-1]
    echo("second")
    assert connections_of_sender(rig)[-1] == parents
    with monkeypatch.context() as forked:
        forked.setattr(os, "getpid", lambda: 1)
        assert echo("in the child") == "in the child"
    assert connections_of_sender(rig)[-1] != parents
