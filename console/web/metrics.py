"""The Prometheus metrics behind /metrics. They are read from Redis, so every server reports all machines."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, product
from typing import get_args

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from console.web.job_metrics import job_metrics
from wakeline import __version__
from wakeline.audit.findings import FindingKind
from wakeline.common.errors import WakelineError
from wakeline.config.home import DEFAULT_PROFILE, Home
from wakeline.model.heartbeats import Service, ServiceKind
from wakeline.model.kinds import Kind
from wakeline.model.runs import Status
from wakeline.operations.audit import current_findings
from wakeline.store import Store
from wakeline.store.scripts import BUCKETS

# The store's counters: a counter's name -> the values of its labels, with the profile first -> its count.
Counts = dict[str, dict[tuple[str, ...], int]]
_KINDS = get_args(Kind)
_FINAL_STATUSES = [status for status in get_args(Status) if status not in ("queued", "running")]


@dataclass(frozen=True)
class _Counter:
    stored_name: str
    name: str
    about: str
    labels: tuple[str, ...]
    divisor: int = 1  # the store counts in whole numbers, such as millionths of a dollar


_COUNTERS = (
    _Counter("runs", "runs", "Runs that have ended.", ("kind", "status")),
    _Counter("retries", "retries", "Attempts that failed and were followed by another.", ("kind",)),
    _Counter("skipped", "skipped_slots", "Slots that were skipped.", ("reason",)),
    _Counter("deliveries", "deliveries", "Messages sent, given up, or delayed.", ("platform", "status")),
    _Counter("suppressed", "suppressed_deliveries", "Times that a run was silent to a target.", ("reason",)),
    _Counter("requests", "model_requests", "Requests that a model answered.", ("model",)),
    _Counter("tokens", "tokens", "Tokens used.", ("model", "direction")),
    _Counter("cost", "cost_dollars", "US dollars spent, where the price is known.", ("model",), 10**6),
)
# The name in the store, the metric's name, and its help text.
_HISTOGRAMS = (
    ("lateness", "run_lateness_seconds", "From a run's slot to the start of its first attempt."),
    ("duration", "run_duration_seconds", "From the start of an attempt to its result."),
)


class Metrics(Collector):
    def __init__(self, home: Home, store: Callable[[], Store]) -> None:
        self._home = home
        self._store = store

    def collect(self) -> Iterator[Metric]:
        try:
            store = self._store()
            profiles = sorted({*store.jobs.profiles(), *(profile.name for profile in self._home.profiles())})
            counts = _counts(store, profiles)
            found = [
                *_counters(counts),
                *_histograms(counts),
                *_work_gauges(store),
                *_profile_gauges(store, profiles),
                *job_metrics(store, self._home, profiles),
                _findings(store, self._home, profiles),
            ]
        except WakelineError:
            found = []
        yield _gauge("build_info", "The version of this server.", ["version"], {(__version__,): 1})
        yield _plain_gauge("redis_up", "Whether Redis could be read.", bool(found))
        yield from found


def _gauge(name: str, about: str, labels: list[str], values: dict[tuple[str, ...], float]) -> Metric:
    family = GaugeMetricFamily(f"wakeline_{name}", about, labels=labels)
    for label_values, value in values.items():
        family.add_metric(label_values, value)
    return family


def _plain_gauge(name: str, about: str, value: float) -> Metric:
    """A gauge with no labels."""
    return _gauge(name, about, [], {(): value})


def _counts(store: Store, profiles: list[str]) -> Counts:
    counts: Counts = defaultdict(dict)
    # These series start at 0. Prometheus sees no increase in one that starts at 1, and would miss the first failure.
    counts["runs"] = dict.fromkeys(product(profiles, _KINDS, _FINAL_STATUSES), 0)
    counts["skipped"] = dict.fromkeys(product(profiles, ("overlap", "missed", "budget", "off")), 0)
    for profile in profiles:
        for counter in store.metrics.of(profile):
            counts[counter.name][profile, *counter.labels] = counter.value
    for profile, platform, _ in list(counts["deliveries"]):
        for status in ("sent", "dead", "delayed"):
            counts["deliveries"].setdefault((profile, platform, status), 0)
    return counts


def _counters(counts: Counts) -> Iterator[Metric]:
    for counter in _COUNTERS:
        family = CounterMetricFamily(
            f"wakeline_{counter.name}", counter.about, labels=["profile", *counter.labels]
        )
        for labels, count in counts[counter.stored_name].items():
            family.add_metric(labels, count / counter.divisor)
        yield family


def _histograms(counts: Counts) -> Iterator[Metric]:
    """The store has one counter for each bucket. Its last label is the bound in milliseconds, `inf` or `sum`."""
    bounds = [*(str(bound / 1000) for bound in BUCKETS), "+Inf"]
    for stored_name, name, about in _HISTOGRAMS:
        family = HistogramMetricFamily(f"wakeline_{name}", about, labels=["profile", "kind"])
        buckets = counts[stored_name]
        for series in dict.fromkeys(labels[:-1] for labels in buckets):
            cumulative = accumulate(buckets.get((*series, str(bound)), 0) for bound in (*BUCKETS, "inf"))
            total_seconds = buckets[*series, "sum"] / 1000
            family.add_metric(series, list(zip(bounds, cumulative, strict=True)), total_seconds)
        yield family


def _work_gauges(store: Store) -> Iterator[Metric]:
    """The services, and the work that waits for them."""
    services = store.services.alive()
    first_due = store.metrics.first_due()
    working = [service for service in services if service.state == "working"]
    by_kind = Counter(service.kind for service in working)
    yield _gauge(
        "services",
        "Services that work.",
        ["kind"],
        {(kind,): by_kind[kind] for kind in get_args(ServiceKind)},
    )
    slots = sum(service.slots or 0 for service in working)
    yield _plain_gauge("worker_slots", "Runs that workers can have at once.", slots)
    running = sum(service.running or 0 for service in services)
    yield _plain_gauge("running_runs", "Runs that workers have now.", running)
    yield from _queue_gauges(store, services, working)
    yield _plain_gauge("bridge_backlog", "Results and notices that wait for a bridge.", store.events.count())
    lag = 0.0
    if first_due:
        lag = max((store.now() - first_due).total_seconds(), 0)
    yield _plain_gauge("beat_lag_seconds", "How long the most overdue job has waited for a beat.", lag)


def _queue_gauges(store: Store, services: list[Service], working: list[Service]) -> Iterator[Metric]:
    served = [queue for service in services for queue in service.queues]
    # The queues of watchers are listed too. An unchecked watcher makes no backlog, so it shows only as 0 workers.
    queues = ["default", *served, *store.watchers.count_by_queue()]
    backlog = dict.fromkeys(queues, 0) | store.queues.backlog()
    waiting: dict[tuple[str, ...], float] = {}
    workers: dict[tuple[str, ...], float] = {}
    for queue, count in backlog.items():
        waiting[(queue,)] = count
        workers[(queue,)] = len([service for service in working if queue in service.queues])
    yield _gauge("queue_backlog", "Runs that wait for a worker.", ["queue"], waiting)
    yield _gauge("queue_workers", "Workers that serve a queue.", ["queue"], workers)


def _findings(store: Store, home: Home, profiles: list[str]) -> Metric:
    counts: dict[tuple[str, ...], float] = dict.fromkeys(product(profiles, get_args(FindingKind)), 0)
    for name in profiles:
        for finding in current_findings(store, home.profile(name), whole_home=name == DEFAULT_PROFILE):
            counts[name, finding.kind] += 1
    return _gauge("findings", "The auditor's open findings.", ["profile", "kind"], counts)


def _profile_gauges(store: Store, profiles: list[str]) -> Iterator[Metric]:
    yield _gauge(
        "jobs", "Jobs, in any state.", ["profile"], {(name,): store.jobs.count(name) for name in profiles}
    )
    messages: dict[tuple[str, ...], float] = {}
    for profile in profiles:
        outbox = store.outbox.counts(profile)
        messages |= {(profile, "pending"): outbox.waiting, (profile, "dead"): outbox.dead}
    yield _gauge("outbox_messages", "Messages that wait or are dead.", ["profile", "status"], messages)
