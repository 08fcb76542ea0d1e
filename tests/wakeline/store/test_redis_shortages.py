"""What is told, and what is kept, while Redis is short of something. tests/system/test_shortages.py has the whole."""

import time
from datetime import UTC, datetime

import pytest
from typer import Exit

from console.cli.health import status
from gateway_bridge.sending.alarm import OUTAGE_SECONDS, RedisAlarm
from tests.support.redis_server import RedisServer
from wakeline import __version__
from wakeline.config.home import Home
from wakeline.model.heartbeats import Service
from wakeline.store import when_full
from wakeline.store.scripts import script_source


@pytest.fixture
def full_redis(monkeypatch):
    with RedisServer("--maxmemory", "1") as server:
        monkeypatch.setenv("WAKELINE_REDIS_URL", server.url)
        yield server


def alarm_for(tmp_path, webhook, more=""):
    (tmp_path / "config.yaml").write_text(f"timezone: UTC\ndelivery: {{home: '{webhook.target}', {more}}}")
    return RedisAlarm(Home(tmp_path))


def test_a_long_outage_is_told_once_and_so_is_its_end(tmp_path, webhook, full_redis):
    alarm = alarm_for(tmp_path, webhook)
    late = time.monotonic() + OUTAGE_SECONDS
    alarm.look(late - 100)
    assert webhook.tries == []
    for answer in (503, 200, 200):
        webhook.answer = lambda post, answer=answer: answer
        alarm.look(late)
    (told,) = webhook.texts()
    assert "for 5 minutes" in told and "is full. Raise its maxmemory" in told

    full_redis.client.config_set("maxmemory", 0)
    alarm.note_working()
    for _ in range(2):
        alarm.look(late + OUTAGE_SECONDS * 9)  # as after a pause of the bridge alone, which is no outage
    assert [text.split(": ")[1] for text in webhook.texts()[1:]] == ["Redis is back, and jobs run again."]


def test_an_outage_waits_for_the_end_of_quiet_hours(tmp_path, webhook, full_redis):
    hour = datetime.now(UTC).hour
    alarm = alarm_for(tmp_path, webhook, f"quiet_hours: '{hour}:00-{(hour + 2) % 24}:00'")
    alarm.look(time.monotonic() + OUTAGE_SECONDS)
    assert webhook.tries == []


def test_each_step_that_a_full_redis_takes_exists():
    assert all(map(script_source, when_full.ALLOWED))


def test_a_lowered_limit_frees_a_full_redis_of_the_runs_of_idle_jobs(rig):
    for number in range(250):  # more than one step marks
        rig.create("every 1000d", id=f"a{number}")
    rig.create("every 1000d")
    for _ in range(5):
        rig.result("x", after=1)
    list(rig.store.retention.prune("default", rig.profile.settings.retention))
    rig.configure("retention: {runs_per_job: 2}")
    rig.redis.config_set("maxmemory", 1)
    try:
        list(rig.store.retention.prune("default", rig.profile.settings.retention))
    finally:
        rig.redis.config_set("maxmemory", 0)
    assert len(rig.runs()) == 2


def test_status_shows_each_version_and_flags_a_mismatch(rig, monkeypatch, capsys):
    monkeypatch.setenv("WAKELINE_HOME", str(rig.home.root))

    def printed(kind, version):
        rig.store.services.heartbeat(Service(id=f"a-{kind}", kind=kind, machine="a", pid=1, version=version))
        with pytest.raises(Exit):
            status()
        return capsys.readouterr().out

    assert "Versions differ" not in printed("beat", __version__)
    text = printed("bridge", "0.0.1")
    rows = {line.split()[0]: line.split()[-1] for line in text.splitlines()[1:3]}
    assert rows == {"beat": __version__, "bridge": "0.0.1"}
    assert f"Warning: Versions differ (0.0.1, {__version__}" in text
