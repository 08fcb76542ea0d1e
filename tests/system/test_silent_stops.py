"""Whatever holds work up on a running stack, the work is done in the end or its owner is told."""

import socket
from contextlib import closing

import pytest

from tests.support.engine import TEST_IMAGE
from tests.support.model import Fail
from tests.support.relay import engine_relay
from tests.support.waiting import until


def configure(wakeline, webhook, *lines):
    wakeline.configure("\n".join([f"delivery: {{home: '{webhook.target}'}}", *lines]))


def test_one_job_does_not_take_every_slot_and_its_wait_is_told(wakeline, webhook):
    configure(
        wakeline,
        webhook,
        "sandbox: {runtime: host}",
        "worker: {concurrency: 4, grace: 0}",
        "audit: {grace: 8}",
    )
    wakeline.up()
    wakeline.create(
        "every 1s", "--command", "sleep 600", "--overlap", "allow", "--timeout", "1d", job_id="hog"
    )
    until(
        lambda: any(
            "No slot is free in queue default. Running now: hog (3)" in text for text in webhook.texts()
        )
    )
    assert [finding["job_id"] for finding in wakeline.json("status")["findings"]] == ["hog"]
    assert wakeline.run_once("--command", "true", job_id="backup")["status"] == "succeeded"

    # With the last slot taken too, a reminder still goes out, and a one-time command is not called completed.
    wakeline.create("in 1s", "--command", "sleep 600", job_id="last")
    until(lambda: wakeline.runs("last", "running"))
    wakeline.create("in 1s", "--command", "true", job_id="late")
    wakeline.create("in 2s", "--text", "Call.", "--deliver", f"{webhook.target}/chat", job_id="reminder")
    until(lambda: "Call." in webhook.texts("/hook/chat"))
    assert "last run pending" in wakeline("cron", "show", "late").stdout
    assert "No slot is free" in wakeline("doctor", "--json", code=1).stdout


@pytest.mark.slow
def test_a_hung_engine_holds_no_slot_and_its_runs_go_on_afterwards(wakeline, webhook):
    with engine_relay() as relay, closing(socket.socket(socket.AF_UNIX)) as hung:
        wakeline.env["DOCKER_HOST"] = relay.address
        sandbox = f"sandbox: {{image: '{TEST_IMAGE}', allow_host: true}}"
        configure(wakeline, webhook, sandbox, "worker: {concurrency: 2}", "audit: {grace: 60}")
        relay.open()
        wakeline.up()
        assert wakeline.run_once("--command", "true", job_id="warm")["status"] == "succeeded"

        # It takes connections, and answers none.
        relay.close()
        hung.bind(relay.address.removeprefix("unix://"))
        hung.listen(128)
        nightly = [f"nightly-{number}" for number in range(3)]
        for job_id in nightly:
            wakeline.create("in 2s", "--command", "true", job_id=job_id)
        until(lambda: sum(run.waiting_for == "engine" for run in wakeline.runs()) == 3, 45)
        assert (
            wakeline.run_once("--command", "true", "--runtime", "host", job_id="host")["status"]
            == "succeeded"
        )
        until(webhook.texts)

        hung.close()
        relay.close()
        relay.open()
        until(lambda: len(webhook.texts()) == 2, 120)
        outcomes = [(run.status, run.attempt) for job_id in nightly for run in wakeline.runs(job_id)]
        assert outcomes == [("succeeded", 1)] * 3
        alert, all_clear = webhook.texts()
        assert "Docker engine" in alert and all_clear.startswith("All clear")


@pytest.mark.slow
def test_runs_wait_for_the_model_and_its_outage_is_told_once(wakeline, webhook, model):
    configure(wakeline, webhook, "sandbox: {runtime: host}", "audit: {grace: 60}", model.settings())
    model.script(Fail(503))
    wakeline.up()
    wakeline.create("every 3s", "Report.")
    wakeline.create("in 2s", "Report.", job_id="once")
    until(lambda: webhook.texts() and [run.reason for run in wakeline.runs("job")].count("missed") > 5, 120)
    model.script("[SILENT]")
    until(lambda: len(webhook.texts()) == 2)
    assert [text[:17] for text in webhook.texts()] == ["The model is down", "All clear: no run"]
    assert [run.status for run in wakeline.runs("once")] == ["succeeded"]
    assert wakeline.json("cron", "show", "job")["state"] == "scheduled"
