"""The series for each job, and the manual's alert rules under the real promtool."""

import json
import re
import subprocess
from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from console.web import job_metrics
from tests.support.api import api_client
from tests.support.ntfy_server import installed
from tests.support.paths import ROOT
from tests.support.rig import START
from wakeline.operations import jobs
from wakeline.store.keys import key

HOUR = 3600


@pytest.fixture
def scrape(rig):
    with api_client(rig) as client:
        yield lambda: client.get("http://127.0.0.1/metrics").text


def samples(text, prefix):
    families = text_string_to_metric_families(text)
    return [sample for family in families for sample in family.samples if sample.name.startswith(prefix)]


def promtool(*args, text=None):
    done = subprocess.run(
        [installed("promtool/bin/promtool"), *args], input=text, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def rules(tmp_path):
    manual = (ROOT / "docs" / "api.md").read_text()
    (tmp_path / "rules.yml").write_text(re.search(r"```yaml\n(groups:.*?)```", manual, re.DOTALL)[1])
    return tmp_path / "rules.yml"


def test_a_job_has_its_last_success_status_duration_and_next_run(rig, scrape):
    rig.create("every 1h", name='a "b" \\ 二', expect_every="2h")
    rig.result(after=10)
    rig.by_hand()
    run = rig.claim()
    rig.wait(2.5)
    rig.finish(run, code=1)

    found, start = samples(scrape(), "wakeline_job_"), START.timestamp()
    assert {sample.name.removeprefix("wakeline_job_"): sample.value for sample in found} == {
        "last_success_timestamp_seconds": start + 10,
        "last_status": 1,
        "last_duration_seconds": 2.5,
        "next_run_timestamp_seconds": start + HOUR,
        "enabled_timestamp_seconds": start,
        "expect_every_seconds": 2 * HOUR,
        "success_deadline_timestamp_seconds": start + 10 + 2 * HOUR,
    }
    labels = {"profile": "default", "job_id": "job", "job_name": 'a "b" \\ 二', "status": "failed"}
    assert found[-1].labels == labels
    promtool("check", "metrics", text=scrape())


def test_the_deadline_is_the_auditors_own_with_active_hours_and_a_pause(rig, scrape):
    rig.create("event built", active_hours="12-17", expect_every="2h")
    jobs.set_paused(rig.context, "job", True, START + timedelta(hours=1))
    assert samples(scrape(), "wakeline_job_success_deadline") == []
    rig.tick(HOUR)
    (deadline,) = samples(scrape(), "wakeline_job_success_deadline")
    assert deadline.value > START.timestamp() + 5 * HOUR
    rig.wait(deadline.value - rig.now.timestamp())
    assert rig.findings() == []
    rig.wait(1)
    assert [finding.kind for finding in rig.findings()] == ["no_success"]


@pytest.mark.parametrize(("searched", "shown", "left_out"), [(10, ["b", "c"], 3), (3, ["b"], 4)])
def test_jobs_beyond_the_cap_are_counted(rig, scrape, monkeypatch, searched, shown, left_out):
    monkeypatch.setattr(job_metrics, "MAX_JOBS", 3)
    monkeypatch.setattr(job_metrics, "MAX_JOBS_SEARCHED", searched)
    rig.create("in 1m", id="completed")
    for job_id in ("unreadable", *"bcde"):
        rig.create(id=job_id)
    rig.tick(after=60)
    rig.redis.hset(key("job", "default", "unreadable"), "job", "{")
    assert [sample.labels["job_id"] for sample in samples(scrape(), "wakeline_job_next_run")] == shown
    assert [sample.value for sample in samples(scrape(), "wakeline_jobs_left_out")] == [left_out]


def test_promtool_accepts_the_rules_of_the_manual(rules):
    assert "5 rules found" in promtool("check", "rules", rules)


def test_the_rules_fire_on_a_real_scrape(rig, scrape, rules, monkeypatch):
    for job_id in ("never", "stale", "fresh", "paused", "resumed"):
        rig.create("every 1000d", id=job_id, expect_every="2h")
    for job_id in ("failed", "beyond-the-cap"):
        rig.create("every 1000d", id=job_id)
    monkeypatch.setattr(job_metrics, "MAX_JOBS", 6)
    for job_id in ("stale", "paused", "resumed"):
        rig.result(job_id=job_id, after=1)
    rig.result(job_id="failed", code=1)
    jobs.set_paused(rig.context, "paused", True)
    jobs.set_paused(rig.context, "resumed", True)
    rig.result(job_id="fresh", after=2 * HOUR)
    jobs.set_paused(rig.context, "resumed", False)

    # promtool's clock starts at 0. Each series keeps its value for three hours.
    series = [{"series": 'wakeline_findings{profile="default",kind="overdue"}', "values": "1+0x180"}]
    for sample in samples(scrape(), ("wakeline_job", "wakeline_services", "wakeline_redis_up")):
        value = sample.value - START.timestamp() if "timestamp" in sample.name else sample.value
        labels = ",".join(f'{name}="{text}"' for name, text in sample.labels.items())
        series.append({"series": f"{sample.name}{{{labels}}}", "values": f"{value}+0x180"})
    firing = [
        '{alertname="WakelineDown"}',  # the rig has no services
        '{alertname="WakelineFindings"}',
        '{alertname="WakelineJobHasNotSucceeded",job_id="never"}',
        '{alertname="WakelineJobHasNotSucceeded",job_id="stale"}',
        '{alertname="WakelineJobFailed",job_id="failed"}',
        '{alertname="WakelineJobsLeftOut"}',
    ]
    check = {
        "expr": 'group by (alertname, job_id) (ALERTS{alertstate="firing"})',
        "eval_time": "3h",
        "exp_samples": [{"labels": labels, "value": 1} for labels in firing],
    }
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [check]}
    rules.with_name("test.yml").write_text(json.dumps({"rule_files": [str(rules)], "tests": [test]}))
    promtool("test", "rules", rules.with_name("test.yml"))
