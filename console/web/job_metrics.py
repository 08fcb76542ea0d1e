"""The Prometheus metrics that have one series for each job."""

from collections.abc import Iterator
from datetime import datetime

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from wakeline.audit.triggers import success_deadline
from wakeline.config.home import Home, Profile
from wakeline.operations.audit import grace_of
from wakeline.store import Store
from wakeline.store.job_figures import JobFigures, read_job_figures

# Limits for each profile. They bound the series that Prometheus must keep, and the time that a scrape takes.
MAX_JOBS = 1000
MAX_JOBS_SEARCHED = 5000

# No label is called `job`, because Prometheus adds its own label of that name to every series.
_LABELS = ["profile", "job_id", "job_name"]
_GAUGES = {
    "last_success_timestamp_seconds": "When the job's newest successful run ended.",
    "last_duration_seconds": "How long the job's last run took.",
    "next_run_timestamp_seconds": "When the job runs next.",
    "enabled_timestamp_seconds": "When the job was created or last resumed.",
    "expect_every_seconds": "The job's expect_every.",
    "success_deadline_timestamp_seconds": "By when the job must succeed to meet its expect_every.",
}


def job_metrics(store: Store, home: Home, profiles: list[str]) -> Iterator[Metric]:
    gauges = {
        name: GaugeMetricFamily(f"wakeline_job_{name}", about, labels=_LABELS)
        for name, about in _GAUGES.items()
    }
    statuses = GaugeMetricFamily(
        "wakeline_job_last_status", "1 for the status of the job's last run.", labels=[*_LABELS, "status"]
    )
    left_out = GaugeMetricFamily(
        "wakeline_jobs_left_out", "Jobs that have no series, because of the cap.", labels=["profile"]
    )
    for profile in profiles:
        jobs, missing = read_job_figures(store.connection, profile, limit=MAX_JOBS, search=MAX_JOBS_SEARCHED)
        left_out.add_metric([profile], missing)
        deadlines = _success_deadlines(store, home.profile(profile), jobs)
        for figures in jobs:
            stored = figures.stored
            labels = [profile, stored.job.id, stored.job.name]
            for name, value in _values(figures, deadlines.get(stored.job.id)).items():
                if value is not None:
                    gauges[name].add_metric(labels, value)
            if stored.last_status:
                statuses.add_metric([*labels, stored.last_status], 1)
    yield from (*gauges.values(), statuses, left_out)


def _success_deadlines(store: Store, profile: Profile, jobs: list[JobFigures]) -> dict[str, datetime]:
    """The auditor's own deadlines, by the job's id."""
    ids = [figures.stored.job.id for figures in jobs if figures.stored.job.expect_every]
    grace, deadlines = grace_of(profile), {}
    for facts in store.audits.job_facts(profile.name, ids):
        deadline = success_deadline(facts, grace)
        if deadline:
            deadlines[facts.id] = deadline
    return deadlines


def _values(figures: JobFigures, deadline: datetime | None) -> dict[str, float | None]:
    stored = figures.stored
    values = {
        "last_success_timestamp_seconds": _timestamp(stored.last_success_at),
        "last_duration_seconds": stored.last_duration,
        "next_run_timestamp_seconds": _timestamp(stored.next_run_at),
        "success_deadline_timestamp_seconds": _timestamp(deadline),
    }
    if stored.state == "scheduled":  # nothing is expected of a paused job
        values["enabled_timestamp_seconds"] = _timestamp(figures.scheduled_since)
        values["expect_every_seconds"] = stored.job.expect_every
    return values


def _timestamp(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None
