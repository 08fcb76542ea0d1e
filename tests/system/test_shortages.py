"""A full Redis or disk, a wrong password and a stopped engine: each is named, and mending it is enough."""

from datetime import timedelta

import pytest

from gateway_bridge.catalog import Catalog
from tests.support.engine import TEST_IMAGE
from tests.support.promises import check_promises, create, wait_for_new_output
from tests.support.redis_server import RedisServer
from tests.support.relay import engine_relay
from tests.support.small_disk import small_disk
from tests.support.waiting import until
from wakeline.config.home import Home
from wakeline.operations import jobs, runs
from wakeline.operations.context import Context
from wakeline.operations.status import read_status

SECOND = timedelta(seconds=1)
EVERY_SLOT = ("every 1s", "--overlap", "allow", "--catch-up", "all")


@pytest.fixture
def disk(wakeline):
    """The home is on it."""
    with small_disk(wakeline.home) as made:
        wakeline.configure("sandbox: {runtime: host}")
        yield made


def context_of(wakeline):
    return Context(Home(wakeline.home).profile("default"), Catalog(), wakeline.store)


def add(wakeline, job_id, command, **fields):
    jobs.create_job(context_of(wakeline), {"id": job_id, "schedule": "1d", "command": command, **fields})


def by_hand(wakeline, job_id, ends=True):
    run_id = runs.run_now(context_of(wakeline), job_id).run.id

    def look():
        run = wakeline.store.runs.get("default", run_id)
        return run if (run.decided if ends else run.status == "running") else None

    return until(look)


def start_long_run(wakeline, webhook, user_folder):
    command = f"until [ -e {user_folder}/go ]; do sleep 0.1; done; echo long done"
    add(wakeline, "long", command, deliver=f"{webhook.target}/long", silent=False)
    by_hand(wakeline, "long", ends=False)
    return (user_folder / "go").touch


def all_say(wakeline, words):
    def said():
        labels = {line.split()[1] for line in wakeline.log.splitlines() if words in line}
        return {service for label in labels for service in label.split("+")}

    until(lambda: said() >= {"beat", "worker", "bridge"})


@pytest.mark.slow
def test_a_full_redis_and_then_a_wrong_password(wakeline, webhook, tmp_path):
    with RedisServer("--requirepass", "right") as server:
        wakeline.env["WAKELINE_REDIS_URL"] = url = server.url.replace("//", "//:right@")
        redis = server.client.from_url(url, decode_responses=True, single_connection_client=True)
        up = wakeline.up()
        # Long output leaves Redis by itself. What fills it here is each run's copy of this long job.
        add(wakeline, "wordy", "true # " + "x" * 99_000, description="x" * 99_000)
        add(wakeline, "spare", "true")
        for _ in range(160):
            by_hand(wakeline, "wordy")
        job = create(wakeline, webhook, *EVERY_SLOT)
        end_long_run = start_long_run(wakeline, webhook, tmp_path)

        redis.config_set("maxmemory", redis.info("memory")["used_memory"] - 4 * 2**20)
        all_say(wakeline, "is full")
        assert "is full. Raise its maxmemory, or lower `retention`" in wakeline("status", code=1).stdout
        assert "is full" in wakeline("cron", "create", "1d", "--command", "true", code=1).stderr
        end_long_run()
        assert until(lambda: webhook.texts("/hook/long")) == ["long done"]
        jobs.remove_job(context_of(wakeline), "spare")
        wakeline("backup", tmp_path / "full.tar.gz")
        # Services that start meanwhile must get as far as making room.
        wakeline.configure("sandbox: {runtime: host}\nretention: {runs_per_job: 100}")
        for name in ("beat", "worker"):
            wakeline.child(name).terminate()
        wait_for_new_output(wakeline, webhook)
        assert len(wakeline.runs("wordy")) < 160

        until(lambda: len(wakeline.services()) == 3)
        redis.config_set("requirepass", "changed")
        redis.client_kill_filter(_type="normal"), redis.client_kill_filter(_type="pubsub")
        all_say(wakeline, "refused the password")
        assert "Correct it in WAKELINE_REDIS_URL" in wakeline("status", code=1).stdout
        redis.config_set("requirepass", "right")
        wait_for_new_output(wakeline, webhook)

        webhook.posts[:] = [post for post in webhook.posts if post.path == "/hook"]
        done = check_promises(wakeline, webhook, job, SECOND)
        assert {run.status for run in done if run.reason != "off"} == {"succeeded"}
        assert "Traceback" not in wakeline.log and ":right@" not in wakeline.log
        assert wakeline.stop(up) == 0


def test_a_full_disk_under_the_private_redis(wakeline, disk, webhook, tmp_path):
    up = wakeline.up()
    # The job's own log must not be on the full disk.
    (wakeline.home / "workspace" / "starts").symlink_to(tmp_path / "starts")
    job = create(wakeline, webhook, *EVERY_SLOT)
    end_long_run = start_long_run(wakeline, webhook, tmp_path)
    wait_for_new_output(wakeline, webhook)

    disk.fill()
    full = f"The disk that holds {wakeline.home}"
    until(lambda: f"The redis ended with code 1. Starting it again. {full}" in wakeline.log)
    end_long_run()
    assert full in wakeline("status", code=None).stdout
    disk.free()
    wait_for_new_output(wakeline, webhook)

    assert set(until(lambda: webhook.texts("/hook/long"))) == {"long done"}
    webhook.posts[:] = [post for post in webhook.posts if post.path == "/hook"]
    done = [run for run in check_promises(wakeline, webhook, job, SECOND) if run.reason != "off"]
    assert {run.status for run in done} == {"succeeded"}
    records = wakeline.home / "cron" / "output" / "job"
    until(lambda: {path.stem[-16:] for path in records.iterdir()} >= {run.id for run in done})
    assert "Traceback" not in wakeline.log
    assert wakeline.stop(up) == 0


@pytest.mark.slow
def test_a_stopped_engine_and_then_a_full_disk_under_the_records(wakeline, disk, webhook):
    with RedisServer() as redis, engine_relay() as relay:
        wakeline.env |= {"WAKELINE_REDIS_URL": redis.url, "DOCKER_HOST": relay.address}
        sandbox = f"sandbox: {{image: '{TEST_IMAGE}', allow_host: true}}"
        wakeline.configure(f"{sandbox}\ndelivery: {{home: '{webhook.target}', group_alerts: 0}}")
        relay.open()
        up = wakeline.up()
        add(wakeline, "boxed", "true", fresh=True)
        add(wakeline, "plain", "echo said", runtime="host", deliver=f"{webhook.target}/plain", silent=False)

        def warned(words):
            return any(words in warning for warning in read_status(context_of(wakeline)).warnings)

        relay.close()
        assert "No Docker engine answers" in by_hand(wakeline, "boxed").reason
        assert "Start Docker" in until(webhook.texts)[0] and "No Docker engine answers" in wakeline.log
        until(lambda: warned("Container jobs cannot start"))
        relay.open()
        until(lambda: not warned("Container jobs cannot start"))

        disk.fill()
        run = by_hand(wakeline, "plain")
        assert until(lambda: webhook.texts("/hook/plain")) == ["said"]
        assert "No space left on device" in by_hand(wakeline, "boxed").reason
        assert warned("is full. Free some space") and warned("could not be written")
        assert wakeline.log.count("cannot be written yet: The disk that holds") == 1
        add(wakeline, "new", "true")  # which calls for a snapshot
        until(lambda: "Keeping snapshots failed" in wakeline.log)
        disk.free()
        until(lambda: not warned("could not be written"))
        assert [path.stem[-16:] for path in (wakeline.home / "cron/output/plain").iterdir()] == [run.id]
        assert by_hand(wakeline, "boxed").status == "succeeded"
        assert "Traceback" not in wakeline.log
        assert wakeline.stop(up) == 0
