"""The worker's chore of keeping the store's jobs in step with the labels of this machine's containers."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from wakeline.access.containers import is_listed
from wakeline.access.routes import Platforms
from wakeline.common.errors import BadInput, quoted
from wakeline.config.home import Home, Profile, machine_name
from wakeline.model.entries import Entry
from wakeline.model.field_types import id_from
from wakeline.model.job_changes import LABELS_OF, Author, ChangeNote
from wakeline.model.messages import Notice, digest
from wakeline.operations.context import Context
from wakeline.operations.imports import ImportReport, import_entry
from wakeline.operations.listed_jobs import ListedJobs
from wakeline.store import Store
from worker.labels.entries import PREFIXES, LabelledJob, is_switched_off, labelled_jobs
from worker.sandbox.engine import Engine, EngineDown, EngineRefused
from worker.sandbox.existing.containers import ExistingContainer, list_containers

log = logging.getLogger(__name__)

# A job outlasts its container by this long, so that it keeps its state and history when compose replaces that.
_ABSENCE_SECONDS = 30
# Labels that have not changed are applied again this often, since Redis may have lost their jobs.
_RECHECK_SECONDS = 60
_MAX_PROBLEMS = 20


@dataclass
class _Pass:
    """What one reading of the labels has found."""

    ids: set[str] = field(default_factory=set)  # of all jobs that labels define, broken ones too
    readable: set[str] = field(default_factory=set)  # the containers whose labels have no error
    present: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)  # for `status`
    to_tell: list[str] = field(default_factory=list)  # those that are worth a message too


def _has_job_labels(labels: Mapping[str, str]) -> bool:
    return any(label.startswith(PREFIXES) for label in labels)


class LabelJobs:
    def __init__(
        self,
        home: Home,
        platforms: Platforms,
        store: Store,
        engine: Engine,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._home = home
        self._platforms = platforms
        self._store = store
        self._engine = engine
        self._clock = clock
        self._profiles: dict[str, _ProfileLabels] = {}

    @property
    def troubles(self) -> tuple[str, ...]:
        return tuple(problem for each in self._profiles.values() for problem in each.problems)

    def look(self) -> None:
        self._profiles = {
            profile.name: self._profiles.get(profile.name) or self._new(profile)
            for profile in self._home.profiles()
        }
        for each in self._profiles.values():
            # Broken settings and an engine that is down are reported elsewhere, and must remove no job.
            with suppress(BadInput, EngineDown):
                each.look(self._engine, self._clock())

    def _new(self, profile: Profile) -> "_ProfileLabels":
        return _ProfileLabels(Context(profile, self._platforms, self._store))


class _ProfileLabels:
    def __init__(self, context: Context) -> None:
        self._context = context
        # The jobs of each machine are its own to change and to remove.
        self._machine = machine_name() if context.profile.home.joined else None
        self._applied: object = None  # the settings and containers that were applied last
        self._recheck_at = 0.0
        self._absent_since: dict[str, float] = {}  # by job id
        self.problems: list[str] = []

    def look(self, engine: Engine, now: float) -> None:
        # Only a profile's own setting counts. Otherwise each profile that shares the home's would run every job.
        settings = self._context.profile.settings.sandbox
        containers = []
        if settings.labels:
            containers = [container for container in list_containers(engine) if not container.is_one_off]
        seen = (settings, [(container.id, container.name) for container in containers])
        is_recheck_due = settings.labels and now >= self._recheck_at
        if seen == self._applied and not (is_recheck_due or self._absent_since):
            return
        found = _Pass()
        for container in containers:
            try:
                self._read_container(container, found)
            except EngineRefused as error:
                found.present |= {container.name, container.claimed_service or container.name}
                found.problems.append(
                    f"Container {container.name}: its image's labels cannot be read. {error}"
                )
        self._remove_jobs(found, now)
        self._report(found)
        self._applied, self._recheck_at = seen, now + _RECHECK_SECONDS

    def _read_container(self, container: ExistingContainer, found: _Pass) -> None:
        name = self._allowed_name(container)
        if name is None:
            if _has_job_labels(container.all_labels) and _has_job_labels(container.own_labels):
                found.problems.append(
                    f"Container {container.name} has jobs in its labels, which do not run. "
                    f"Add {container.service or container.name} to `sandbox.allow_exec`."
                )
        elif name not in found.present:  # the replicas of a service have its jobs once
            found.present.add(name)
            self._apply_labels(container, name, found)

    def _allowed_name(self, container: ExistingContainer) -> str | None:
        """What its jobs call it. A service is preferred, since that also names its replacement."""
        allowed = self._context.profile.sandbox.allow_exec
        for name in (container.claimed_service, container.name):
            if name and is_listed(name, allowed) and container.goes_by(name):
                return name
        return None

    def _apply_labels(self, container: ExistingContainer, name: str, found: _Pass) -> None:
        labels = container.own_labels
        if is_switched_off(labels):
            if labels.get("ofelia.enabled") != "false":
                found.problems.append(
                    f"Container {name} has Ofelia's jobs, which need the label ofelia.enabled=true."
                )
            labels = {label: value for label, value in labels.items() if not label.startswith("ofelia.")}
        strays: list[str] = []
        jobs = labelled_jobs(labels, strays)
        errors = [f"Labels of container {name}: {stray}" for stray in dict.fromkeys(strays)]
        for job_name, job in jobs.items():
            place = f"Labels of container {name}, job {quoted(job_name)}"
            try:
                entry = self._identity(name, job_name)
                found.ids.add(entry["id"])
                self._apply_job(job, entry, container.name, place, found)
            except BadInput as error:
                errors.append(f"{place}: {error}")
        found.problems += errors
        found.to_tell += errors
        if not errors:
            found.readable |= {name, container.name}

    def _identity(self, container: str, job_name: str) -> Entry:
        """The fields that no label can set."""
        parts = [self._machine, *container.split("/"), job_name]
        job_id = id_from(".".join(filter(None, parts)))
        return {"id": job_id, "name": job_name, "container": container, "queue": self._machine or "default"}

    def _apply_job(
        self, job: LabelledJob, identity: Entry, container_name: str, place: str, found: _Pass
    ) -> None:
        context, source = self._context, self._source(identity["container"])
        zone, report = context.profile.settings.zone, ImportReport()
        warnings: list[str] = []
        entry = job.entry(container_name, zone, warnings) | identity
        other = context.store.jobs.get(context.profile.name, entry["id"])
        if other and other.source != source:
            raise BadInput(f"another job has the id {entry['id']}", "Give one of them another name.")
        import_entry(
            context, entry, place, report, listed=ListedJobs(context, [entry]), zone=zone, source=source
        )
        if report.failed:
            raise BadInput(report.problems[-1].message)
        warnings = [
            f"{place}: {warning}" for warning in (*warnings, *(each.message for each in report.problems))
        ]
        found.problems += warnings
        if report.applied[0].change != "unchanged":
            log.info("Job %s was %s from %s.", entry["id"], report.applied[0].change, source)
            found.to_tell += warnings

    def _source(self, container: str) -> str:
        if self._machine:
            return f"{LABELS_OF}{container} on {self._machine}"
        return LABELS_OF + container

    def _remove_jobs(self, found: _Pass, now: float) -> None:
        """Removes the jobs that no label defines any more. A container with a broken label keeps all of its jobs."""
        profile, jobs = self._context.profile, self._context.store.jobs
        settings, absent_since = profile.settings.sandbox, {}
        for stored in jobs.owned_by_labels(profile.name):
            job, container = stored.job, stored.job.container or ""
            if stored.source != self._source(container) or job.id in found.ids:
                continue
            if (
                settings.labels
                and is_listed(container, settings.allow_exec)
                and container not in found.readable
            ):
                if container in found.present:
                    continue
                since = self._absent_since.get(job.id, now)
                if now - since < _ABSENCE_SECONDS:
                    absent_since[job.id] = since
                    continue
            jobs.remove(profile.name, job.id, ChangeNote(Author("job_file", file=stored.source)))
            log.info("Job %s was removed, since it is no longer in %s.", job.id, stored.source)
        self._absent_since = absent_since

    def _report(self, found: _Pass) -> None:
        problems = list(dict.fromkeys([*found.to_tell, *found.problems]))
        if len(problems) > _MAX_PROBLEMS:
            problems[_MAX_PROBLEMS:] = [
                f"Containers' labels have {len(problems) - _MAX_PROBLEMS} more problems."
            ]
        new = [problem for problem in problems if problem not in self.problems]
        for problem in new:
            log.warning("%s", problem)
        text = "\n".join(problem for problem in new if problem in found.to_tell)
        if text:
            notice = Notice(text=text, topic=f"labels:{digest(text)}")
            self._context.store.events.announce(self._context.profile.name, notice)
        self.problems = problems
