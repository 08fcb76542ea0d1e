"""/metrics and /healthz."""

import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from beat.pruning import prune
from console.web.scope import Site
from tests.support.api import answer, api_client
from tests.support.paths import ROOT
from wakeline.config.home import Home
from wakeline.model.heartbeats import Service
from wakeline.model.runs import Usage
from wakeline.operations.revisions import after_pause
from wakeline.store.attempts import Lease
from wakeline.store.dump import read_dump
from wakeline.store.restoring import restore_dump


@pytest.fixture
def api(rig):
    with api_client(rig) as client:
        yield client


def scrape(api):
    """Returns a function that sums the samples with a name and some labels."""
    families = list(text_string_to_metric_families(api.get("http://127.0.0.1/metrics").text))

    def total(name, **labels):
        samples = [s for family in families for s in family.samples if s.name == f"wakeline_{name}"]
        values = [sample.value for sample in samples if sample.labels.items() >= labels.items()]
        return sum(values) if values else None

    total.families = families
    return total


def test_lateness_durations_and_outcomes(api, rig):
    assert scrape(api)("runs_total", kind="shell", status="failed") == 0
    rig.create("every 1h", retries=1, retry_delay=0)
    rig.tick(3600)
    assert scrape(api)("queue_backlog", queue="default") == 1
    rig.wait(0.2)
    run = rig.claim()
    rig.wait(4)
    rig.finish(run, code=1)
    rig.tick()
    run = rig.claim(worker="another")
    rig.wait(0.5)
    rig.finish(run)
    rig.finish(run)  # a worker that lost the answer says it again

    total = scrape(api)
    assert (
        total("runs_total"),
        total("runs_total", status="succeeded", kind="shell", profile="default"),
    ) == (1, 1)
    assert (total("retries_total"), total("queue_backlog"), total("bridge_backlog")) == (1, 0, 1)
    assert (total("run_lateness_seconds_count"), total("run_lateness_seconds_sum")) == (1, 0.2)
    assert [total("run_lateness_seconds_bucket", le=le) for le in ("0.1", "0.25", "+Inf")] == [0, 1, 1]
    assert (total("run_duration_seconds_count"), total("run_duration_seconds_sum")) == (2, 4.5)
    assert [total("run_duration_seconds_bucket", le=le) for le in ("0.25", "0.5", "2.0", "5.0")] == [
        0,
        1,
        1,
        2,
    ]


def test_skips_losses_and_a_beat_that_is_behind(api, rig):
    rig.create("every 1h")
    rig.wait(4 * 3600 + 5)
    assert scrape(api)("beat_lag_seconds") == 3 * 3600 + 5
    rig.tick()
    rig.claim()
    rig.tick(11)
    rig.tick(3600)
    answer(api.post("/jobs/job/pause"))
    total = scrape(api)
    assert rig.statuses() == ["skipped:missed", "lost", "skipped:off"]
    assert [total("runs_total", status=status) for status in ("skipped", "lost")] == [2, 1]
    assert [total("skipped_slots_total", reason=reason) for reason in ("missed", "off")] == [3, 1]
    assert (total("beat_lag_seconds"), total("run_duration_seconds_count")) == (0, None)


def test_deliveries(api, rig, webhook):
    rig.create(deliver=webhook.target, silent=False)
    for text, status in (('"platform":"x"', 200), ("[SILENT]", 200), ("b", 404), ("c", 503)):
        webhook.answer = lambda post, status=status: status
        rig.result(text)
    total = scrape(api)
    assert [total("deliveries_total", platform="webhook", status=s) for s in ("sent", "dead", "delayed")] == [
        1,
        1,
        1,
    ]
    assert total("suppressed_deliveries_total", reason="marker") == 1
    assert [total("outbox_messages", status=status) for status in ("pending", "dead")] == [1, 1]


def test_tokens_count_once_and_models_cannot_breed_series(api, rig):
    rig.create()
    rig.by_hand()
    lease = Lease.of(rig.claim())
    for number in (1, 1, *range(2, 61)):
        usage = Usage(model=f'a|"{number}', requests=number)
        rig.store.spend.charge(lease, "job", rig.now.date(), (100, 20), 0.25, usage, "model")
    total = scrape(api)
    assert [total("tokens_total", direction=way) for way in ("input", "output")] == [6000, 1200]
    assert (total("cost_dollars_total"), total("model_requests_total", model="a__1")) == (15, 1)
    assert total("model_requests_total", model="other") == 10


def test_counts_outlive_retention_and_begin_anew_after_a_restore(api, rig):
    rig.configure("retention: {runs_per_job: 1}")
    rig.create()
    for _ in range(3):
        rig.result()
    prune(rig.home, rig.store, rig.service_runtime.stop)
    assert (len(rig.runs()), scrape(api)("runs_total")) == (1, 3)
    restore_dump(rig.store.connection, read_dump(rig.store.connection), after_pause)
    assert (scrape(api)("runs_total"), scrape(api)("jobs")) == (0, 1)


def test_a_deleted_profile_leaves_no_series(api, rig):
    answer(api.post("/profiles", json={"name": "work"}), 201)
    answer(api.post("/jobs?profile=work", json={"id": "a", "schedule": "1h", "text": "hi"}), 201)
    answer(api.post("/jobs/a/run?profile=work"), 202)
    rig.finish(rig.claim())
    assert scrape(api)("runs_total", profile="work") == 1
    answer(api.delete("/profiles/work?yes=true"))
    assert scrape(api)("runs_total", profile="work") is None and not rig.redis.keys("*:work:*")


def test_the_manual_lists_the_metrics_that_there_are(api):
    manual = (ROOT / "docs" / "api.md").read_text()
    names = {family.name + "_total" * (family.type == "counter") for family in scrape(api).families}
    assert names == set(re.findall(r"`(wakeline_\w+)`", manual))


def test_health_follows_the_beat_and_redis_and_needs_no_token(api, rig, monkeypatch, tmp_path):
    def health(status):
        return answer(api.get("http://127.0.0.1/healthz", headers={"Authorization": ""}), status)

    assert health(503) == {"ok": False, "redis": True, "beat": False}
    rig.store.services.heartbeat(Service(id="b", kind="beat", machine="attic", pid=1, version="1"))
    assert health(200) == {"ok": True, "redis": True, "beat": True}
    assert api.head("http://127.0.0.1/healthz").status_code == 200
    assert (scrape(api)("services", kind="beat"), scrape(api)("redis_up")) == (1, 1)
    rig.wait(7)
    assert not health(503)["beat"]

    monkeypatch.setenv("WAKELINE_REDIS_URL", f"unix://{tmp_path}/none")
    api.app.state.site = Site(Home(rig.home.root))
    assert health(503) == {"ok": False, "redis": False, "beat": False}
    assert (scrape(api)("redis_up"), scrape(api)("runs_total")) == (0, None)
