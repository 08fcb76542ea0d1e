"""When the auditor speaks, to whom, and what the outside monitor makes of it."""

from datetime import timedelta

import pytest

from beat.monitor_ping import MonitorPing
from gateway_bridge.catalog import Catalog
from gateway_bridge.sending import auditing
from gateway_bridge.sending.auditing import Auditing
from tests.support.audited import GRACE
from wakeline.config.settings import read_settings
from wakeline.operations import audit, jobs
from wakeline.operations.context import Context
from wakeline.operations.status import read_status
from wakeline.store.keys import key

DAY = 86_400


def stall(audited, job_id="job", **fields):
    """A job with a run that no worker will take."""
    audited.rig.create("every 1000d", id=job_id, queue="gpu", **fields)
    audited.rig.by_hand(job_id)


def openings(texts):
    return [text.split(" was due")[0].split(":")[0] for text in texts]


def test_a_finding_is_told_once_then_daily_and_then_cleared(audited):
    rig = audited.rig
    stall(audited)
    audited.pass_time(2 * GRACE)
    rig.wait(DAY - 2 * GRACE)
    audited.pass_time(GRACE - 1)
    assert openings(audited.told) == ["Job job"]
    audited.pass_time(GRACE)
    jobs.update_job(rig.context, "job", {"queue": "default"})
    audited.pass_time(GRACE)
    assert openings(audited.told) == ["Job job", "Still not mended", "All clear"]
    assert rig.store.audits.memory("default").model_dump(exclude_defaults=True) == {}
    chat = rig.context.routes.home()[0]
    assert [line.text for line in rig.store.chats.transcript("default", str(chat))] == audited.told


def test_jobs_with_one_cause_make_one_message_however_they_join(audited):
    for number in range(12):
        stall(audited, f"job{number}")
    audited.pass_time(GRACE / 2)
    stall(audited, "later")
    audited.pass_time(2 * GRACE)
    (text,) = audited.told
    assert text.startswith("No worker serves queue gpu.") and text.endswith("\n- and at least 2 more")


def test_a_job_whose_cause_has_only_changed_gets_no_all_clear(audited):
    stall(audited)
    audited.pass_time(GRACE + 2)
    audited.rig.audit(GRACE, each=lambda: (audited.work(), audited.rig.wait(2), serve_gpu(audited.rig)))
    assert ["does not take its runs" in text for text in audited.told] == [False, True]


def serve_gpu(rig):
    rig.heartbeats(["worker"], queues=("default", "gpu"))


def test_a_job_that_passes_through_another_cause_on_its_way_to_running_is_not_told_again(audited):
    rig = audited.rig
    stall(audited)
    audited.pass_time(GRACE + 2)
    rig.audit(3, each=lambda: (audited.work(), rig.wait(2), serve_gpu(rig)))
    rig.finish(rig.claim())
    audited.pass_time(GRACE)
    assert openings(audited.told) == ["Job job", "All clear"]


def test_a_finding_goes_where_its_jobs_failures_go(audited, webhook):
    stall(audited, "told", deliver=f"{webhook.target}/results", alert_to=f"{webhook.target}/alerts")
    stall(audited, "plain", deliver=f"{webhook.target}/plain")
    audited.pass_time(GRACE + 2)
    assert {post.path: openings([post.body["text"]]) for post in webhook.posts} == {
        "/hook/alerts": ["Job told"],
        "/hook/plain": ["Job plain"],
    }


def test_the_home_channel_is_told_what_a_jobs_own_chat_refuses(audited, webhook):
    webhook.answer = lambda post: 404 if post.path.endswith("gone") else 200
    stall(audited, deliver=f"{webhook.target}/gone")
    audited.pass_time(2 * GRACE)
    assert [post.path for post in webhook.posts] == ["/hook"]


def test_two_bridges_tell_once(audited):
    rig = audited.rig
    second = Auditing(rig.home, Catalog(), rig.store, "second")
    stall(audited)
    rig.audit(2 * GRACE, each=lambda: (audited.work(), rig.now.second % 2 and second.audit()))
    assert len(audited.told) == 1


def test_a_bridge_that_died_in_an_audit_does_not_keep_the_others_from_it(rig):
    interval = timedelta(seconds=1)
    rig.heartbeats()
    assert rig.store.audits.begin("bridge", interval)
    rig.wait(5)
    assert not rig.store.audits.begin("second", interval)
    rig.wait(6)
    assert rig.store.audits.begin("second", interval)


def test_nothing_is_told_of_what_the_services_catch_up_on_after_downtime(audited):
    rig = audited.rig
    rig.create("every 10s")
    audited.pass_time(2)
    rig.wait(DAY, outage=True)
    rig.audit(GRACE / 8, each=lambda: rig.heartbeats(["bridge"]))
    assert audited.found() == [("overdue", "job")]
    audited.pass_time(GRACE)
    assert audited.told == []


class Monitor:
    def __init__(self, audited):
        self._audited = audited
        self.setting = f"monitor: {{url: '{audited.webhook.base}/ping'}}\n"

    def is_pinged(self):
        rig, gets = self._audited.rig, self._audited.webhook.gets
        gets.clear()
        rig.heartbeats()
        MonitorPing(rig.home, Catalog(), rig.store).ping()
        return gets == ["/ping"]


def test_the_monitor_is_not_pinged_once_sending_a_finding_has_failed_for_the_grace(audited, webhook):
    monitor = Monitor(audited)
    audited.configure(more=monitor.setting)
    webhook.answer = lambda post: 503
    stall(audited)
    audited.pass_time(2 * GRACE)
    assert monitor.is_pinged()
    audited.pass_time(3)
    assert not monitor.is_pinged()
    status = read_status(audited.rig.context)
    assert status.ok and "Sending a finding of profile default to its chat has failed" in status.warnings[0]
    assert len({post.headers["Idempotency-Key"] for post in webhook.tries}) == 1

    webhook.answer = lambda post: 200
    audited.pass_time(2)
    assert (monitor.is_pinged(), len(audited.told)) == (True, 1)


def test_a_home_channel_that_refuses_alerts_for_good_stops_the_pings(audited, webhook):
    rig, monitor = audited.rig, Monitor(audited)
    audited.configure(more=monitor.setting)
    audited.pass_time(GRACE)
    webhook.answer = lambda post: 404
    rig.create("every 1000d")
    rig.result(code=3)
    audited.pass_time(GRACE + 2)
    assert (audited.found(), monitor.is_pinged()) == ([("messages", None)], False)

    webhook.answer = lambda post: 200
    audited.pass_time(GRACE)
    assert (audited.found(), monitor.is_pinged()) == ([], True)
    assert "could not be sent to webhook:" in audited.told[0] and "outbox retry" in audited.told[0]


def test_a_dead_message_that_the_home_channel_was_told_of_is_no_finding(audited, webhook):
    webhook.answer = lambda post: 404 if post.path.endswith("gone") else 200
    audited.rig.create("every 1000d", deliver=f"{webhook.target}/gone")
    audited.rig.result(code=3)
    audited.pass_time(GRACE)
    assert (audited.found(), len(audited.told)) == ([], 1)


def test_status_tells_of_the_findings_of_another_profile(audited):
    rig = audited.rig
    other = rig.home.profile("bare")
    other.make_folders()
    entry = {"schedule": "event run.succeeded:nope", "text": "Hello."}
    jobs.create_job(Context(other, Catalog(), rig.store), entry)
    audited.pass_time(1)
    assert "Findings in profile bare: 1. See `wakeline -p bare status`." in read_status(rig.context).warnings


def test_quiet_hours_hold_a_finding_and_do_not_stop_the_pings(audited):
    monitor = Monitor(audited)
    audited.configure("quiet_hours: 06:00-07:03", monitor.setting)
    stall(audited)
    audited.pass_time(179)
    assert (monitor.is_pinged(), audited.told) == (True, [])
    audited.pass_time(1)
    assert len(audited.told) == 1


def test_an_urgent_jobs_finding_is_told_in_quiet_hours(audited):
    audited.configure("quiet_hours: 06:00-08:00")
    stall(audited, urgent=True)
    audited.pass_time(GRACE + 2)
    assert len(audited.told) == 1


def test_having_no_chat_does_not_stop_the_pings(audited):
    monitor = Monitor(audited)
    audited.rig.configure(f"audit: {{grace: {GRACE}}}\n{monitor.setting}")
    stall(audited)
    audited.pass_time(3 * GRACE)
    assert (monitor.is_pinged(), audited.found()) == (True, [("overdue", "job")])


def test_an_auditor_that_keeps_failing_stops_the_pings(audited, monkeypatch):
    rig, monitor = audited.rig, Monitor(audited)
    audited.configure(more=monitor.setting)
    assert not monitor.is_pinged()
    audited.pass_time(1)
    assert monitor.is_pinged()
    monkeypatch.setattr(auditing, "audit_profile", lambda *_, **__: 1 / 0)
    for _ in range(3):
        rig.wait(50)
        with pytest.raises(ZeroDivisionError):
            rig.audit()
    assert not monitor.is_pinged()
    assert "No audit has been completed for" in read_status(rig.context).warnings[0]


def many_jobs(rig, count):
    """Copies of one job, made in a moment."""
    rig.create("every 1000d", id="job0")
    fields, due = (
        rig.redis.hgetall(key("job", "default", "job0")),
        rig.redis.zscore(key("due"), "default/job0"),
    )
    with rig.redis.pipeline(transaction=False) as pipe:
        for number in range(1, count):
            name = f"job{number}"
            pipe.hset(
                key("job", "default", name), mapping=fields | {"job": fields["job"].replace("job0", name)}
            )
            pipe.zadd(key("jobs", "default"), {name: 1000 + number})
            pipe.zadd(key("due"), {f"default/{name}": due})
        pipe.execute()


def count_reads(monkeypatch):
    sizes, real = [], auditing.audit_profile

    def counted(store, profile, ids, **options):
        sizes.append(len(ids))
        return real(store, profile, ids, **options)

    monkeypatch.setattr(auditing, "audit_profile", counted)
    return sizes


@pytest.mark.parametrize(("jobs", "most_read"), [(1000, 51), (10_000, 501)])
def test_the_sweep_finds_the_last_job_within_the_grace_and_reads_no_more_than_that_needs(
    audited, monkeypatch, jobs, most_read
):
    rig = audited.rig
    last = f"job{jobs - 1}"
    many_jobs(rig, jobs)
    sizes = count_reads(monkeypatch)
    rig.redis.zrem(key("due"), f"default/{last}")
    assert audited.found() == []
    rig.audit(GRACE * 0.8)
    assert (len(audited.told), audited.found(), max(sizes)) == (1, [("trigger", last)], most_read)


def test_more_jobs_are_swept_slowly_and_overdue_work_is_found_through_the_indexes(audited, monkeypatch):
    rig = audited.rig
    many_jobs(rig, 10_001)
    sizes = count_reads(monkeypatch)
    rig.create("in 1s", id="last")
    rig.wait(GRACE + 2)
    assert audited.found() == [("overdue", "last")]
    rig.audit(1)
    assert sizes == [audit.SMALL_PROFILE, audit.SMALL_PROFILE + 1]


@pytest.mark.parametrize(
    ("text", "grace", "caution"),
    [
        ("audit: {grace: 5m}", 300, None),
        ("audit: {Grace: 5m, enabled: true}", 300, "audit.enabled is passed over: there is no such field"),
        ("audit: {grase: 5m}", 600, "Did you mean 'grace'?"),
        ("audit: {grace: soon}", 600, "audit.grace is passed over: 'soon' is not a duration"),
        ("audit: true", 600, "audit is passed over"),
        ("audits: {grace: 5m}", 600, "Did you mean 'audit'?"),
        ("alert_to: telegram", 600, "Did you mean 'delivery.alert_to'?"),
    ],
)
def test_settings_that_the_first_release_loaded_still_load(rig, text, grace, caution):
    rig.configure(text)
    assert read_settings(rig.profile.config_file).audit.grace == grace
    warnings = [each for each in read_status(rig.context).warnings if "config.yaml: " in each]
    assert [caution in warning for warning in warnings] == ([True] if caution else [])
