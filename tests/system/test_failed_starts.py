"""When the private Redis cannot start, the owner hears why, once, and hears again when it is back."""

import pytest

from console.up.borrowed_redis import borrowed_redis
from console.web.access import WebAccess
from tests.support.small_disk import small_disk
from tests.support.waiting import until
from wakeline.config.home import Home
from wakeline.store import Store

ALL_CLEAR = "Redis is back, and jobs run again."


def prepare(wakeline, webhook):
    """Leaves a home that has been used. Returns Redis's data file."""
    wakeline.configure(f"sandbox: {{runtime: host}}\ndelivery: {{home: '{webhook.target}'}}")
    with borrowed_redis(Home(wakeline.home)) as url:
        Store(url).identity()
    (path,) = wakeline.home.glob("state/redis/appendonlydir/*.incr.aof")
    return path


def test_damage_is_named_everywhere_and_sent_once(wakeline, webhook):
    path = prepare(wakeline, webhook)
    whole = path.read_bytes()
    path.write_bytes(bytes(8) + whole[8:])
    for command in ("up", "up", "status", "doctor"):
        done = wakeline(command, code=1)
        assert "is damaged" in done.stdout + done.stderr and "truncate -s 0" in done.stdout + done.stderr
    (told,) = webhook.texts()
    assert "is damaged" in told

    path.write_bytes(whole)
    wakeline.up()
    assert until(lambda: webhook.texts()[1:])[0].endswith(ALL_CLEAR)


@pytest.mark.slow
def test_under_compose_the_bridge_sends_the_cause(wakeline, webhook):
    path = prepare(wakeline, webhook)
    whole = path.read_bytes()
    path.write_bytes(bytes(8) + whole[8:])
    assert "is damaged" in wakeline("redis", code=1).stderr
    wakeline.start("bridge")
    assert "is damaged" in until(webhook.texts)[0]

    path.write_bytes(whole)
    wakeline.start("redis")
    assert until(lambda: webhook.texts()[1:])[0].endswith(ALL_CLEAR)


def test_up_outlasts_a_full_disk(wakeline, webhook):
    with small_disk(wakeline.home) as disk:
        path = prepare(wakeline, webhook)
        WebAccess(Home(wakeline.home))  # as an earlier `up` has left it
        path.write_bytes(path.read_bytes() + bytes(100))  # the repair needs room for its copy
        disk.fill()
        up = wakeline.start("up")
        assert "is full. Free some space" in until(webhook.texts)[0]
        until(lambda: "Wakeline keeps trying" in wakeline.log)
        assert "is full" in wakeline("status", code=1).stdout

        disk.free()
        until(lambda: len(webhook.texts()) == 3)
        assert sum(text.endswith(ALL_CLEAR) for text in webhook.texts()) == 1
        assert sum("100 damaged bytes" in text for text in webhook.texts()) == 1
        assert wakeline.stop(up) == 0


@pytest.mark.parametrize("signature", [b"REDIS0099", b"VALKEY099"])
def test_restore_puts_aside_what_a_newer_server_wrote(wakeline, tmp_path, signature):
    backup, cut_backup = tmp_path / "backup.tar.gz", tmp_path / "cut.tar.gz"
    with borrowed_redis(Home(wakeline.home)):
        wakeline.create("every 1h", "--command", "true")
        wakeline("backup", backup)
    (base,) = wakeline.home.glob("state/redis/appendonlydir/*.base.rdb")
    base.write_bytes(signature + base.read_bytes()[9:])
    files = {path.name: path.read_bytes() for path in base.parent.iterdir()}
    error = wakeline("up", code=1).stderr
    assert "a newer Redis or Valkey has written its data" in error and "wakeline restore" in error

    cut_backup.write_bytes(backup.read_bytes()[:100])
    assert "not a whole Wakeline backup" in wakeline("restore", cut_backup, code=None).stderr
    assert not list(wakeline.home.glob("state/redis/unreadable-*"))

    done = wakeline("restore", backup)
    assert "Jobs: 1." in done.stdout
    (aside,) = wakeline.home.glob("state/redis/unreadable-*")
    assert str(aside) in done.stderr
    assert {path.name: path.read_bytes() for path in aside.iterdir()} == files
