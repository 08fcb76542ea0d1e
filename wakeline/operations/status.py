"""Whether Wakeline works, and what needs its owner."""

from collections.abc import Iterator, Sequence

from wakeline import __version__
from wakeline.backup.snapshots import lost_store
from wakeline.containment import contained
from wakeline.disk import full_disk
from wakeline.documents import read_env
from wakeline.errors import BadInput, WakelineError
from wakeline.home import command_for
from wakeline.operations.context import Context
from wakeline.runs import Record, Run
from wakeline.settings import read_settings
from wakeline.store import Store
from wakeline.store.outbox import OutboxCounts
from wakeline.store.services import Service

_KINDS = ("beat", "worker", "bridge")


class QueueStatus(Record):
    name: str
    backlog: int
    workers: int


class Status(Record):
    ok: bool
    profile: str
    redis: str | None = None
    services: list[Service] = []
    queues: list[QueueStatus] = []
    backlog: int = 0  # runs that wait for a worker
    undecided: int = 0  # finished runs and notices that wait for a bridge
    jobs: int = 0
    outbox: OutboxCounts = OutboxCounts(0, 0)
    problems: list[str] = []  # why it is not ok
    warnings: list[str] = []


def read_status(context: Context) -> Status:
    profile = context.profile.name
    disk = [*filter(None, [full_disk(context.profile.home.state, context.profile.root)])]
    try:
        store = context.store
        store.services.probe()
        services, backlog = store.services.alive(), store.queues.backlog()
        working = [service for service in services if service.state == "working"]
        names = {*backlog, *store.watchers.count_by_queue(), *(name for s in services for name in s.queues)}
        queues = [
            QueueStatus(
                name=name, backlog=backlog.get(name, 0), workers=sum(name in s.queues for s in working)
            )
            for name in sorted(names)
        ]
        problems = [*_missing(services, _KINDS), *filter(None, [lost_store(context.profile.home, store)])]
        outbox = store.outbox.counts(profile)
        return Status(
            ok=not problems,
            profile=profile,
            redis=store.connection.address,
            services=services,
            queues=queues,
            backlog=sum(backlog.values()),
            undecided=store.events.count(),
            jobs=store.jobs.count(profile),
            outbox=outbox,
            problems=problems,
            warnings=[
                *disk,
                *_setting_warnings(context),
                *_store_warnings(context, services, queues, outbox),
            ],
        )
    except BadInput:
        raise
    except WakelineError as error:
        return Status(
            ok=False,
            profile=profile,
            problems=[str(error)],
            warnings=[text for text in disk if text != error.fix],
        )


def idle_services(context: Context, queue: str, kinds: Sequence[str] = _KINDS) -> list[str]:
    """Why a job of this queue would not run or speak just now."""
    services = context.store.services.alive()
    served = any(queue in service.queues for service in services if service.state == "working")
    return _missing(services, kinds) or ([] if served else [unserved(queue, services)])


def _missing(services: list[Service], kinds: Sequence[str]) -> list[str]:
    working = {service.kind for service in services if service.state == "working"}
    fixes: dict[str, str] = {service.kind: _drained(service) for service in services if service.drained}
    return [
        f"No {kind} is working. {fixes.get(kind) or _how_to_start(kind)}"
        for kind in kinds
        if kind not in working
    ]


def _how_to_start(kind: str) -> str:
    if contained():
        return f"See `docker compose logs {kind}`, or run `docker compose up -d`."
    return f"Run `wakeline up`, or `wakeline {kind}`."


def _drained(worker: Service) -> str:
    return f"Worker {worker.id} is drained; `wakeline worker resume {worker.machine}` ends that."


def unserved(queue: str, services: Sequence[Service] = ()) -> str:
    if drained := [service for service in services if service.drained and queue in service.queues]:
        return f"No worker serves queue {queue}. {_drained(drained[0])}"
    return f"No worker serves queue {queue}. Start `wakeline worker --queues {queue}`, or change the job's `queue`."


def stranded(store: Store, services: Sequence[Service]) -> dict[str, str]:
    """By queue, the work that no worker will take. A watcher makes no run, so its backlog would tell nothing."""
    served = {queue for service in services if not service.drained for queue in service.queues}
    counts = {
        "Runs that cannot start": store.queues.backlog(),
        "Watchers that nobody checks": store.watchers.count_by_queue(),
    }
    found: dict[str, str] = {}
    for what, by_queue in counts.items():
        for queue in by_queue.keys() - served:
            found[queue] = f"{found.get(queue, '')}{what}: {by_queue[queue]}. "
    return {queue: text + unserved(queue, services) for queue, text in sorted(found.items())}


def flagged(context: Context, runs: list[Run]) -> list[Run]:
    """The runs, with a reason on each queued one that no worker can take just now."""
    if all(run.status != "queued" for run in runs):
        return runs
    served = {queue for s in context.store.services.alive() if not s.drained for queue in s.queues}
    return [
        run.model_copy(update={"reason": f"no worker serves queue {run.job.queue}"})
        if run.status == "queued" and run.job.queue not in served
        else run
        for run in runs
    ]


def _setting_warnings(context: Context) -> Iterator[str]:
    profile = context.profile
    try:
        read_settings(profile.config_file)
        read_env(profile.env_file)
        if not profile.home.joined and not context.routes.home():
            yield f"There is no home channel, so a failing `local` job alerts nobody. {context.routes.home_fix}"
    except BadInput as error:
        yield str(error)


def _store_warnings(
    context: Context, services: list[Service], queues: list[QueueStatus], outbox: OutboxCounts
) -> Iterator[str]:
    store, profile = context.store, context.profile.name
    yield from stranded(store, services).values()
    see = f"See `{command_for(profile)} outbox list`."
    if outbox.dead:
        yield f"Dead messages: {outbox.dead}. {see}"
    stuck = [
        message for message in store.outbox.waiting(profile, 100) if message.reason and not message.held_until
    ]
    if stuck:
        yield f"A message to {stuck[0].public()['target']} is stuck: {stuck[0].reason}. {see}"
    if unrecorded := store.events.unrecorded():
        yield f"The records of {len(unrecorded)} runs could not be written. Check the disk, and the bridge's log."
    if len(versions := {__version__, *(service.version for service in services)}) > 1:
        yield f"Versions differ ({', '.join(sorted(versions))}; this command is {__version__}). Upgrade them all."
    yield from (trouble for service in services for trouble in service.troubles)
    for watched in store.watchers.of_queues([queue.name for queue in queues]):
        if watched.trouble and watched.stored.profile == profile:
            yield f"Watcher {watched.stored.job.name} cannot check: {watched.trouble}"
    yield from store.jobs.file_state(profile).problems
    for name, value in store.services.unsafe_settings().items():
        yield f"Redis can lose runs. Set `{name} {value}` in its configuration."
