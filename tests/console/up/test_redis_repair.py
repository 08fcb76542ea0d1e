"""The append-only file of a real Redis, damaged as a crash or a power cut would."""

import re
import shutil
import subprocess
from contextlib import closing

import pytest
import redis

from console.up.borrowed_redis import borrowed_redis
from console.up.private_redis import PrivateRedis, find_server
from console.up.redis_repair import repair_append_only_file
from gateway_bridge.sending.alarm import RedisAlarm
from wakeline.common.errors import StoreUnavailable, WakelineError
from wakeline.config.home import Home
from wakeline.config.redis_reports import redis_folder, untold_repairs
from wakeline.store import Store

SET_BOTH = "redis.call('SET', 'a', ARGV[1]) redis.call('SET', 'b', ARGV[1])"
MULTI = b"*1\r\n$5\r\nMULTI\r\n"


@pytest.fixture
def home(tmp_path):
    """Its Redis is stopped. Two scripts have set both `a` and `b`: to `old`, and then to `new`."""
    made = Home(tmp_path)
    with borrowed_redis(made) as url, redis.Redis.from_url(url) as client:
        client.eval(SET_BOTH, 0, "old")
        client.eval(SET_BOTH, 0, "new")
    return made


def data_file(home):
    (path,) = redis_folder(home).glob("appendonlydir/*.incr.aof")
    return path


def repair(home):
    return repair_append_only_file(redis_folder(home), find_server())


def values_after_a_start(home):
    with borrowed_redis(home) as url, redis.Redis.from_url(url, decode_responses=True) as client:
        client.eval("redis.call('INCR', 'c') redis.call('INCR', 'd')", 0)
        return client.mget("a", "b")


def test_a_torn_script_is_never_half_applied(home):
    whole = data_file(home).read_bytes()
    data_file(home).write_bytes(whole[: whole.rindex(b"b\r\n")])
    assert [values_after_a_start(home) for _ in range(2)] == [["old", "old"]] * 2


def test_a_start_waits_until_the_data_is_loaded(home, monkeypatch):
    data_file(home).write_bytes(data_file(home).read_bytes() + b"*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n" * 60_000)
    prepare = PrivateRedis.prepare
    # Redis then dozes after every fifth command that it loads, and answers its clients after each 1,024.
    monkeypatch.setattr(PrivateRedis, "prepare", lambda self: [*prepare(self), "--key-load-delay", "-5"])
    assert values_after_a_start(home) == ["new", "new"]


def test_zeros_at_the_end_lose_nothing(home):
    data_file(home).write_bytes(data_file(home).read_bytes() + bytes(4096))
    assert values_after_a_start(home) == ["new", "new"]


@pytest.mark.parametrize("padding", [b"", bytes(100)], ids=["cut", "zero-filled"])
def test_wherever_the_last_script_is_torn_just_that_script_is_set_aside(home, padding):
    whole = data_file(home).read_bytes()
    start = whole.rindex(MULTI)
    for end in range(start + 1, len(whole), 7):
        data_file(home).write_bytes(whole[:end] + padding)
        copy = repair(home)
        assert (data_file(home).read_bytes(), copy.read_bytes()) == (
            whole[:start],
            whole[start:end] + padding,
        )


def test_a_whole_file_is_left_alone(home):
    whole = data_file(home).read_bytes()
    assert repair(home) is None
    assert data_file(home).read_bytes() == whole and untold_repairs(home) == []


def test_a_script_that_an_earlier_release_left_open_is_no_reason_to_refuse(home):
    whole = data_file(home).read_bytes()
    start = whole.rindex(MULTI)
    loadable = whole[:start] + MULTI + whole[start:]
    data_file(home).write_bytes(loadable + bytes(10))
    assert repair(home).read_bytes() == bytes(10)
    assert values_after_a_start(home) == ["new", "new"]


def test_the_file_that_a_rewrite_began_is_the_one_repaired(home):
    with borrowed_redis(home) as url, redis.Redis.from_url(url) as client:
        client.bgrewriteaof()
        client.eval(SET_BOTH, 0, "newest")
    newest = max(redis_folder(home).glob("appendonlydir/*.incr.aof"))
    assert ".2." in newest.name
    newest.write_bytes(newest.read_bytes()[:-3])
    assert values_after_a_start(home) == ["new", "new"]


@pytest.mark.parametrize(
    ("good", "bad"), [(b"$3\r\nold\r\n", bytes(9)), (b"$3\r\nold", b"$99999\r\nold"), (b"EXEC\r\n", bytes(6))]
)
def test_damage_before_good_data_is_not_cut(home, good, bad):
    damaged = data_file(home).read_bytes().replace(good, bad, 1)
    data_file(home).write_bytes(damaged)
    with pytest.raises(WakelineError, match="good data follows"):
        repair(home)
    assert data_file(home).read_bytes() == damaged


@pytest.mark.skipif(not shutil.which("truncate"), reason="the fix uses `truncate`")
def test_clients_name_the_cause_of_a_failed_start_until_its_fix_has_worked(home):
    whole = data_file(home).read_bytes()
    data_file(home).write_bytes(whole.replace(b"$3\r\nnew\r\n", bytes(9), 1))
    with pytest.raises(StoreUnavailable):
        values_after_a_start(home)
    with pytest.raises(StoreUnavailable, match=r"Redis cannot start: its data file .* is damaged") as caught:
        Store.of(home)

    subprocess.run(re.search("`(truncate .*?)`", caught.value.fix)[1], shell=True, check=True)
    assert values_after_a_start(home) == ["old", "old"]
    with pytest.raises(StoreUnavailable, match="does not answer"), closing(Store.of(home)):
        pass


def test_a_large_file_is_read_in_full_only_when_something_is_wrong(home):
    whole = data_file(home).read_bytes() * 6000
    data_file(home).write_bytes(whole + MULTI)
    assert repair(home).read_bytes() == MULTI

    data_file(home).write_bytes(bytes(8) + whole[8:])
    assert repair(home) is None
    with pytest.raises(StoreUnavailable, match="good data follows"):
        values_after_a_start(home)


def test_any_other_failure_is_told_in_the_words_of_redis(home):
    data_file(home).unlink()
    with pytest.raises(StoreUnavailable, match=r"Redis cannot start: it logged .*incr\.aof"):
        values_after_a_start(home)


def test_a_repair_is_told_once(home, webhook):
    (home.root / "config.yaml").write_text(f"delivery: {{home: '{webhook.target}'}}")
    data_file(home).write_bytes(data_file(home).read_bytes() + bytes(4096))
    copy = repair(home)
    for answer in (503, 200, 200):
        webhook.answer = lambda post, answer=answer: answer
        RedisAlarm(home).look(0)
    (told,) = webhook.texts()
    assert "4,096 damaged bytes" in told and copy.name in told
