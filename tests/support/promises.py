"""One repeating job on real processes, and the check that none of its slots or messages was lost or doubled."""

from collections import Counter, defaultdict
from datetime import datetime

from tests.support.waiting import until


def check_promises(wakeline, webhook, job, period):
    wakeline("cron", "pause", "job")
    until(
        lambda: all(
            run.decided and all(d.status != "pending" for d in run.deliveries) for run in wakeline.runs()
        )
    )
    runs, anchor = wakeline.runs("job"), datetime.fromisoformat(job["schedule"]["anchor"])
    slots = [run.scheduled_at + n * period for run in runs for n in range(run.slots)]
    assert slots == [anchor + n * period for n in range(1, len(slots) + 1)]

    starts = Counter((wakeline.home / "workspace" / "starts").read_text().split())
    assert set(starts.values()) == {1}
    ids = defaultdict(set)
    for post in webhook.posts:
        if post.body["status"] == "succeeded":
            assert post.body["text"].endswith(post.body["run_id"])
            ids[post.body["run_id"]].add(post.headers["Idempotency-Key"])
    succeeded = {run.id for run in runs if run.status == "succeeded"}
    assert {run_id: len(keys) for run_id, keys in ids.items()} == dict.fromkeys(succeeded, 1)
    assert succeeded <= starts.keys()
    return runs


def create(wakeline, webhook, schedule, *flags):
    command = "echo $WAKELINE_RUN_ID | tee -a starts; sleep 0.3"
    return wakeline.create(schedule, "--command", command, "--deliver", webhook.target, *flags)


def wait_for_new_output(wakeline, webhook):
    """Of a run that did not exist when this was called."""
    known = {run.id for run in until(wakeline.runs)}
    until(
        lambda: any(p.body["status"] == "succeeded" and p.body["run_id"] not in known for p in webhook.posts)
    )
