"""What /metrics shows. All of it is read from Redis, so any server gives the same figures for all machines."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, product
from typing import get_args

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from console.web.api.job_metrics import job_metrics
from wakeline import __version__
from wakeline.audit.findings import FindingKind
from wakeline.common.errors import WakelineError
from wakeline.config.home import DEFAULT_PROFILE, Home
from wakeline.model.heartbeats import ServiceKind
from wakeline.model.kinds import Kind
from wakeline.model.runs import Status
from wakeline.operations.audit import current_findings
from wakeline.store import Store
from wakeline.store.scripts import BUCKETS

# A tally's name -> its labels' values, the profile first -> its count.
Counts = dict[str, dict[tuple[str, ...], int]]
_KINDS = get_args(Kind)
_ENDS = [status for status in get_args(Status) if status not in ("queued", "running")]


@dataclass(frozen=True)
class _Counted:
    tally: str
    name: str
    about: str
    labels: tuple[str, ...]
    unit: int = 1  # counts to one of the metric's own unit


_COUNTERS = (
    _Counted("runs", "runs", "Runs that have ended.", ("kind", "status")),
    _Counted("retries", "retries", "Attempts that failed and were followed by another.", ("kind",)),
    _Counted("skipped", "skipped_slots", "Slots that were skipped.", ("reason",)),
    _Counted("deliveries", "deliveries", "Messages sent, given up, or delayed.", ("platform", "status")),
    _Counted("suppressed", "suppressed_deliveries", "Times that a run was silent to a target.", ("reason",)),
    _Counted("requests", "model_requests", "Requests that a model answered.", ("model",)),
    _Counted("tokens", "tokens", "Tokens used.", ("model", "direction")),
    _Counted("cost", "cost_dollars", "US dollars spent, where the price is known.", ("model",), 10**6),
)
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
            found = [*_totals(_counts(store, profiles)), *_work(store), *_holdings(store, profiles)]
            found += [*job_metrics(store, profiles), _findings(store, self._home, profiles)]
        except WakelineError:
            found = []
        yield _gauge("build_info", "The version of this server.", ["version"], {(__version__,): 1})
        yield _gauge("redis_up", "Whether Redis could be read.", [], {(): bool(found)})
        yield from found


def _gauge(name: str, about: str, labels: list[str], values: dict[tuple[str, ...], float]) -> Metric:
    family = GaugeMetricFamily(f"wakeline_{name}", about, labels=labels)
    for label_values, value in values.items():
        family.add_metric(label_values, value)
    return family


def _counts(store: Store, profiles: list[str]) -> Counts:
    counts: Counts = defaultdict(dict)
    # Prometheus sees no increase in a series that is born at 1, so it would miss the first failure.
    counts["runs"] = dict.fromkeys(product(profiles, _KINDS, _ENDS), 0)
    counts["skipped"] = dict.fromkeys(product(profiles, ("overlap", "missed", "budget", "off")), 0)
    for profile in profiles:
        for tally in store.metrics.of(profile):
            counts[tally.name][profile, *tally.labels] = tally.value
    for profile, platform, _ in list(counts["deliveries"]):
        for status in ("sent", "dead", "delayed"):
            counts["deliveries"].setdefault((profile, platform, status), 0)
    return counts


def _totals(counts: Counts) -> Iterator[Metric]:
    for counted in _COUNTERS:
        counter = CounterMetricFamily(
            f"wakeline_{counted.name}", counted.about, labels=["profile", *counted.labels]
        )
        for labels, count in counts[counted.tally].items():
            counter.add_metric(labels, count / counted.unit)
        yield counter
    bounds = [*(str(bound / 1000) for bound in BUCKETS), "+Inf"]
    for tally, name, about in _HISTOGRAMS:
        histogram, cells = (
            HistogramMetricFamily(f"wakeline_{name}", about, labels=["profile", "kind"]),
            counts[tally],
        )
        for series in dict.fromkeys(labels[:-1] for labels in cells):
            within = accumulate(cells.get((*series, str(bound)), 0) for bound in (*BUCKETS, "inf"))
            histogram.add_metric(series, list(zip(bounds, within, strict=True)), cells[*series, "sum"] / 1000)
        yield histogram


def _work(store: Store) -> Iterator[Metric]:
    services, due = store.services.alive(), store.metrics.first_due()
    working = [service for service in services if service.state == "working"]
    kinds = Counter(service.kind for service in working)
    yield _gauge("services", "Services that work.", ["kind"], {(k,): kinds[k] for k in get_args(ServiceKind)})
    yield _gauge(
        "worker_slots", "Runs that workers can have at once.", [], {(): sum(s.slots or 0 for s in working)}
    )
    yield _gauge(
        "running_runs", "Runs that workers have now.", [], {(): sum(s.running or 0 for s in services)}
    )
    # A watcher that nobody checks makes no backlog, so only its queue's lack of workers can tell of it.
    known = ["default", *(queue for s in services for queue in s.queues), *store.watchers.count_by_queue()]
    backlog = dict.fromkeys(known, 0) | store.queues.backlog()
    yield _gauge(
        "queue_backlog", "Runs that wait for a worker.", ["queue"], {(q,): n for q, n in backlog.items()}
    )
    serving: dict[tuple[str, ...], float] = {(q,): sum(q in s.queues for s in working) for q in backlog}
    yield _gauge("queue_workers", "Workers that serve a queue.", ["queue"], serving)
    yield _gauge(
        "bridge_backlog", "Results and notices that wait for a bridge.", [], {(): store.events.count()}
    )
    lag = max((store.now() - due).total_seconds(), 0) if due else 0
    yield _gauge("beat_lag_seconds", "How long the most overdue job has waited for a beat.", [], {(): lag})


def _findings(store: Store, home: Home, profiles: list[str]) -> Metric:
    counts: dict[tuple[str, ...], float] = dict.fromkeys(product(profiles, get_args(FindingKind)), 0)
    for name in profiles:
        for finding in current_findings(store, home.profile(name), whole_home=name == DEFAULT_PROFILE):
            counts[name, finding.kind] += 1
    return _gauge("findings", "The auditor's open findings.", ["profile", "kind"], counts)


def _holdings(store: Store, profiles: list[str]) -> Iterator[Metric]:
    yield _gauge(
        "jobs", "Jobs, in any state.", ["profile"], {(name,): store.jobs.count(name) for name in profiles}
    )
    messages: dict[tuple[str, ...], float] = {}
    for profile in profiles:
        outbox = store.outbox.counts(profile)
        messages |= {(profile, "pending"): outbox.waiting, (profile, "dead"): outbox.dead}
    yield _gauge("outbox_messages", "Messages that wait or are dead.", ["profile", "status"], messages)
