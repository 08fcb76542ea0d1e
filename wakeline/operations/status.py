"""Gathers what `wakeline status` shows: the services, the queues, and whatever needs the owner's attention."""

from collections.abc import Iterator, Mapping, Sequence
from zoneinfo import ZoneInfo

from pydantic import Field, SkipValidation
from pydantic.json_schema import SkipJsonSchema

from wakeline import __version__
from wakeline.audit.findings import Finding, FindingKind
from wakeline.common.disk import full_disk
from wakeline.common.documents import read_env
from wakeline.common.errors import BadInput, WakelineError
from wakeline.config.home import command_for
from wakeline.config.settings import read_settings
from wakeline.model.heartbeats import Service, is_served, missing_services, unserved_queue_warning
from wakeline.model.runs import Record, Run, Time
from wakeline.operations.audit import SMALL_PROFILE, current_findings, why_findings_go_unreported
from wakeline.operations.budgets import budget_warnings
from wakeline.operations.context import Context
from wakeline.runtime.snapshots import lost_store
from wakeline.store import Store
from wakeline.store.outbox import OutboxCounts

_SERVICE_KINDS = ("beat", "worker", "bridge")


class QueueStatus(Record):
    name: str
    backlog: int
    workers: int


class ShownFinding(Record):
    kind: FindingKind
    job_id: str | None
    text: str
    since: Time

    @classmethod
    def of(cls, finding: Finding, zone: ZoneInfo) -> "ShownFinding":
        since = finding.since and finding.since.astimezone(zone)
        return cls(kind=finding.kind, job_id=finding.job_id, text=finding.text, since=since)


class Status(Record):
    ok: bool
    profile: str
    redis: str | None = None
    services: list[Service] = []
    queues: list[QueueStatus] = []
    backlog: int = 0  # runs that wait for a worker
    undecided: int = 0  # finished runs and notices that wait for a bridge
    jobs: int = 0
    questions: int = 0  # runs that wait for an answer
    outbox: OutboxCounts = OutboxCounts(0, 0)
    last_backup_at: Time | None = None  # of those that `backups.every` makes
    problems: list[str] = []  # why it is not ok
    warnings: list[str] = []
    findings: list[ShownFinding] = []
    # The same findings with their causes, for callers that group them by cause.
    audited: SkipJsonSchema[SkipValidation[list[Finding]]] = Field(default=[], exclude=True)

    @property
    def other_warnings(self) -> list[str]:
        """The warnings that are not findings. `warnings` has both, since programs look there for trouble."""
        texts = {finding.text for finding in self.findings}
        return [warning for warning in self.warnings if warning not in texts]


def read_status(context: Context) -> Status:
    profile = context.profile.name
    disk_warnings = []
    if warning := full_disk(context.profile.home.state, context.profile.root):
        disk_warnings.append(warning)
    try:
        store = context.store
        store.services.probe()
        services, backlog = store.services.alive(), store.queues.backlog()
        queues = _queues(store, services, backlog)
        problems, findings = _problems(context, services), current_findings(store, context.profile)
        outbox = store.outbox.counts(profile)
        backups = store.backups.get()
        return Status(
            ok=not problems,
            profile=profile,
            redis=store.connection.address,
            services=services,
            queues=queues,
            backlog=sum(backlog.values()),
            undecided=store.events.count(),
            jobs=store.jobs.count(profile),
            questions=len(store.questions.waiting_run_ids(profile)),
            outbox=outbox,
            last_backup_at=backups.last_at if backups else None,
            problems=problems,
            findings=[ShownFinding.of(finding, context.profile.usable_settings.zone) for finding in findings],
            audited=findings,
            warnings=[
                *disk_warnings,
                *_unserved_queue_warnings(store, services, findings),
                *_setting_warnings(context),
                *budget_warnings(context),
                *_audit_warnings(context, services),
                *_store_warnings(context, services, outbox),
                *(finding.text for finding in findings),
            ],
        )
    except BadInput:
        raise
    except WakelineError as error:
        return Status(
            ok=False,
            profile=profile,
            problems=[str(error)],
            warnings=[text for text in disk_warnings if text != error.fix],
        )


def _queues(store: Store, services: Sequence[Service], backlog: Mapping[str, int]) -> list[QueueStatus]:
    """Every queue that has waiting runs, watchers or a worker."""
    names = {*backlog, *store.watchers.count_by_queue()}
    for service in services:
        names.update(service.queues)
    queues = []
    for name in sorted(names):
        workers = [service for service in services if service.state == "working" and name in service.queues]
        queues.append(QueueStatus(name=name, backlog=backlog.get(name, 0), workers=len(workers)))
    return queues


def _problems(context: Context, services: Sequence[Service]) -> list[str]:
    lost = lost_store(context.profile.home, context.store)
    problems = missing_services(services, _SERVICE_KINDS)
    if lost:
        problems.append(lost)
    return problems


def can_raise_alarm(context: Context) -> bool:
    """Whether the services work, and a finding would reach the owner. The outside monitor is pinged only then."""
    store = context.store
    store.services.probe()
    if _problems(context, store.services.alive()) or store.audits.audited_at() is None:
        return False
    return why_findings_go_unreported(store, context.profile.home) is None


def missing_service_warnings(
    context: Context, queue: str, kinds: Sequence[str] = _SERVICE_KINDS
) -> list[str]:
    """Warnings about missing services, which would keep a job of this queue from running or sending just now."""
    services = context.store.services.alive()
    if missing := missing_services(services, kinds):
        return missing
    if not is_served(queue, services):
        return [unserved_queue_warning(queue, services)]
    return []


def _served_queues(services: Sequence[Service]) -> set[str]:
    return {queue for service in services if not service.drained for queue in service.queues}


def _unserved_queue_warnings(
    store: Store, services: Sequence[Service], findings: Sequence[Finding]
) -> Iterator[str]:
    """A warning for each queue that has work and no worker. The auditor reports it too, but only after its grace."""
    served = _served_queues(services)
    backlog, watchers = store.queues.backlog(), store.watchers.count_by_queue()
    # A drained worker takes no runs, but goes on checking its watchers.
    for service in services:
        for queue in service.queues:
            watchers.pop(queue, None)
    for queue in sorted({*backlog, *watchers} - served):
        cause = unserved_queue_warning(queue, services)
        if any(finding.cause.text == cause for finding in findings):
            continue
        counts = {
            "Runs that cannot start": backlog.get(queue),
            "Watchers that nobody checks": watchers[queue],
        }
        yield "".join(f"{what}: {count}. " for what, count in counts.items() if count) + cause


def with_unserved_reasons(context: Context, runs: list[Run]) -> list[Run]:
    """The runs, with a reason on each queued one that no worker can take just now."""
    if all(run.status != "queued" for run in runs):
        return runs
    served = _served_queues(context.store.services.alive())

    def explained(run: Run) -> Run:
        if run.status == "queued" and run.job.queue not in served and not run.open_question:
            return run.model_copy(update={"reason": f"no worker serves queue {run.job.queue}"})
        return run

    return [explained(run) for run in runs]


def _setting_warnings(context: Context) -> Iterator[str]:
    profile = context.profile
    try:
        yield from read_settings(profile.config_file).cautions
        read_env(profile.env_file)
        if not profile.home.joined and not context.routes.home():
            yield f"There is no home channel, so a failing `local` job alerts nobody. {context.routes.home_fix}"
        yield from _digest_warnings(context)
    except BadInput as error:
        yield str(error)


def _digest_warnings(context: Context) -> Iterator[str]:
    """Only a profile's oldest jobs are read, so that `status` stays quick. `doctor` reads them all."""
    profile, jobs = context.profile, context.store.jobs
    if profile.settings.delivery.digest or profile.home.joined:
        return
    ids = [job_id for job_id, _ in jobs.page(profile.name, 0, SMALL_PROFILE)]
    count = sum(each.job.waits_for_digest and not each.is_over for each in jobs.get_many(profile.name, ids))
    if count:
        yield (
            f"Jobs with `digest: true` that send their results at once: {count}. "
            f"Set the times in `delivery.digest` in {profile.config_file}."
        )


def _audit_warnings(context: Context, services: list[Service]) -> Iterator[str]:
    """What this profile's findings leave out: a leap of the clock, other profiles, and the auditor's own health."""
    store, profile = context.store, context.profile.name
    if any(service.doubts_clock for service in services):
        yield "Redis's clock has leapt ahead. No job fires for two minutes, in case the clock comes back."
    for other in store.jobs.profiles():
        if other == profile:
            continue
        count = len(store.audits.memory(other).open)
        if count:
            yield f"Findings in profile {other}: {count}. See `{command_for(other)} status`."
    has_bridge = any(service.kind == "bridge" for service in services)
    if has_bridge and (untold := why_findings_go_unreported(store, context.profile.home)):
        yield untold


def _store_warnings(context: Context, services: list[Service], outbox: OutboxCounts) -> Iterator[str]:
    store, profile = context.store, context.profile.name
    if outbox.dead:
        yield f"Dead messages: {outbox.dead}. See `{command_for(profile)} outbox list`."
    if unrecorded := store.events.unrecorded():
        yield f"The records of {len(unrecorded)} runs could not be written. Check the disk, and the bridge's log."
    versions = {__version__, *(service.version for service in services)}
    if len(versions) > 1:
        yield f"Versions differ ({', '.join(sorted(versions))}; this command is {__version__}). Upgrade them all."
    yield from dict.fromkeys(trouble for service in services for trouble in service.troubles)
    yield from store.jobs.file_state(profile).problems
    for name, value in store.services.unsafe_settings().items():
        yield f"Redis can lose runs. Set `{name} {value}` in its configuration."
