"""What a job that the agent makes may have. The model is not trusted, so it is never more than its maker has."""

from dataclasses import dataclass
from pathlib import Path

from wakeline.access.folders import resolved
from wakeline.access.watch_access import check_watch
from wakeline.common.errors import BadInput, quoted
from wakeline.config.home import Profile
from wakeline.model.entries import Entry
from wakeline.model.jobs import Job
from wakeline.model.reach import FIELDS, TRIGGERS, Barred, FieldReach, Inherits, Scope, Sets, Trigger
from wakeline.model.targets import LOCAL, Target, shown_target
from wakeline.model.tools import BUILT_IN
from wakeline.operations.context import Context

_SANDBOX_ONLY = ("image", "memory", "cpus", "network", "fresh", "mounts")
# A job that calls a model more often than this is a loop, and not a schedule.
_SHORTEST_PERIOD = 60
_MAX_RETRIES, _MAX_TIMEOUT = 3, 3600


def toolsets_of(job: Job, profile: Profile) -> frozenset[str] | None:
    """None: all that there are."""
    chosen = job.toolsets if job.toolsets is not None else profile.settings.agent.toolsets
    return None if chosen is None else frozenset(chosen)


def manages_jobs(job: Job, profile: Profile) -> bool:
    """A job that the agent made makes none, so that jobs cannot breed."""
    allowed = profile.settings.agent.manage_jobs if job.manage_jobs is None else job.manage_jobs
    return allowed and job.made_by is None


def built_in_toolsets(job: Job, profile: Profile) -> list[str]:
    chosen = toolsets_of(job, profile)
    names = [name for name in BUILT_IN if chosen is None or name in chosen]
    barred = {"cronjob": not manages_jobs(job, profile), "pulse": not job.traits.in_conversation}
    return [name for name in names if not barred.get(name)]


@dataclass(frozen=True)
class Grant:
    context: Context
    maker: Job

    def inherit(self, entry: Entry, kind: str) -> Entry:
        """The entry of a new job, filled in from its maker."""
        # A chat's turn and an MCP client have ids that no job holds, and `check` is lenient with the maker's own.
        if str(entry.get("id")).strip() == self.maker.id:
            raise BadInput("it is taken", "Choose another, or leave it out.", field="id")
        asks_model = kind in ("prompt", "wake")
        names = {name for name, reach in FIELDS.items() if _is_passed_on(reach, asks_model)}
        own = self.maker.model_dump(mode="json", include=names, exclude_defaults=True)
        toolsets = toolsets_of(self.maker, self.context.profile)
        if asks_model and toolsets is not None:
            own["toolsets"] = sorted(toolsets - {"cronjob"})
        if entry.get("runtime") == "host":
            own = {name: value for name, value in own.items() if name not in _SANDBOX_ONLY or value == "none"}
        return {"queue": self.maker.queue} | own | entry | self._signature(entry.get("env", {}))

    def edit(self, job: Job, changes: Entry) -> Entry:
        """The changes to a job that `covers` has passed. After them it is no longer the owner's word."""
        if job.id == self.maker.id:
            raise BadInput("a job cannot change itself", "Ask its owner to.")
        return changes | self._signature(
            dict(self._written(job).items() & job.env.items()) | changes.get("env", {})
        )

    def check(self, job: Job) -> None:
        """Raises BadInput if the job has anything that neither its maker has nor the owner has allowed."""
        self._check_rights(job)
        self._check_sources(job, {"self", job.id, self.maker.id, *self.maker.context_from})

    def covers(self, job: Job) -> bool:
        """Whether the agent may see and manage a job, whoever made it or has changed it since."""
        try:
            self.check(job)
            if job.made_by is None:  # the owner's watcher looks with the owner's rights
                check_watch(job.model_copy(update={"made_by": self.maker.id}), self.context.profile)
        except BadInput:
            return False
        return True

    def _signature(self, env: dict[str, str]) -> Entry:
        return {"made_by": self.maker.id, "made_env": env}

    def _written(self, job: Job) -> dict[str, str]:
        return job.made_env if job.made_by == self.maker.id else {}

    def _check_rights(self, job: Job) -> None:
        self._check_targets(job)
        # They may be secrets that the owner gave to this job alone.
        if given := job.env.items() - self.maker.env.items() - self._written(job).items():
            raise _beyond("env", min(given)[0], None)
        trigger = TRIGGERS.get(job.schedule.kind)
        if not isinstance(trigger, Trigger):
            raise _beyond("schedule", job.schedule.kind, None)
        scopes: set[Scope] = {"all"}
        if job.uses_sandbox or trigger.toolsets:
            self._check_sandbox(job)
            self._check_tools(job, trigger)
            scopes.add("sandbox")
            if (job.runtime or self.context.profile.sandbox.runtime) == "container":
                scopes.add("container")
        if job.asks_model:
            scopes.add("model")
        self._check_fields(job, scopes)

    def _check_fields(self, job: Job, scopes: set[Scope]) -> None:
        """Those that the agent inherits or is barred from."""
        for name, field in type(job).model_fields.items():
            reach, makers = FIELDS.get(name, Barred()), getattr(self.maker, name, field.default)
            if not isinstance(reach, Inherits | Barred) or reach.scope not in scopes:
                continue
            if isinstance(reach, Inherits):
                allowed = [makers]
            elif reach.unless_makers:
                allowed = [field.default, makers]
            else:
                allowed = [field.default]
            if getattr(job, name) not in allowed:
                raise _beyond(name, getattr(job, name), None)

    def _check_sources(self, job: Job, seen: set[str]) -> None:
        """What a job prints with more rights than its maker has is the owner's, also at second hand."""
        for source in job.context_from:
            if source in seen:
                continue
            seen.add(source)
            found = self.context.store.jobs.get(self.context.profile.name, source)
            if found is None or found.job.made_by != self.maker.id:
                raise _beyond("context_from", source, None)
            try:
                self._check_rights(found.job)
                self._check_sources(found.job, seen)
            except BadInput:
                raise _beyond("context_from", source, None) from None

    def _check_targets(self, job: Job) -> None:
        routes, allowed = self.context.routes, self.context.profile.settings.agent.allow.targets
        may: set[Target] = {LOCAL, *routes.resolve_all(self.maker.deliver, self.maker.origin)}
        may.update(routes.resolve_all(allowed) if allowed else ())
        for target in routes.resolve_all(job.deliver, job.origin):
            if target not in may:
                raise _beyond("deliver", shown_target(str(target)), "targets")
        if job.alert_to is None:
            return
        # The chat that hears of its maker's failures may hear of this job's, but gets none of its results.
        may.update(routes.resolve_all(self.maker.alert_to or "local", self.maker.origin))
        for target in routes.resolve_all(job.alert_to, job.origin):
            if target not in may:
                raise _beyond("alert_to", shown_target(str(target)), "targets")

    def _check_sandbox(self, job: Job) -> None:
        profile, maker = self.context.profile, self.maker
        allow, usual = profile.settings.agent.allow, profile.sandbox.runtime
        runtime = job.runtime or usual
        if runtime == "host" and (maker.runtime or usual) != "host" and not allow.host:
            raise _beyond("runtime", "host", "host")

        # Whole folders only: the agent could swap a subfolder of its own for a link to anywhere.
        def named(text: str | None) -> bool:
            return text is not None and any(
                Path(text).expanduser() == Path(d).expanduser() for d in allow.dirs
            )

        if not (
            job.cwd == maker.cwd
            or named(job.cwd)
            or job.cwd == str(resolved(maker.cwd or ".", profile.workspace, "cwd"))
        ):
            raise _beyond("cwd", job.cwd or "workspace", "dirs")
        for mount in job.mounts:
            if mount not in maker.mounts and not named(mount.partition(":")[0]):
                raise _beyond("mounts", mount, "dirs")
        if job.script not in (None, maker.script) and not _in_scripts(job.script or ""):
            raise BadInput(
                "the agent's scripts must be in scripts/", "Use a shell job instead.", field="script"
            )
        for name in job.env_allowlist:
            if name not in (*maker.env_allowlist, *allow.env):
                raise _beyond("env_allowlist", name, "env")

    def _check_tools(self, job: Job, trigger: Trigger) -> None:
        profile, maker = self.context.profile, self.maker
        has = toolsets_of(maker, profile)
        needed = trigger.toolsets
        if needed and has is not None and not has & needed:
            raise BadInput(
                f"a run without the toolset {min(needed)} cannot make this watcher", field="schedule"
            )
        if (job.command or job.script or job.verify) and has is not None and "terminal" not in has:
            field = "kind" if job.command or job.script else "verify"
            raise BadInput("a run without the terminal cannot make a job that runs commands", field=field)
        if not job.asks_model:
            return
        wants = toolsets_of(job, profile)
        if has is not None and (wants is None or wants - has):
            raise _beyond("toolsets", "all" if wants is None else min(wants - has), None)
        if manages_jobs(job, profile) and job.id != maker.id:
            raise _beyond("manage_jobs", True, None)
        if job.schedule.kind == "interval" and job.schedule.seconds < _SHORTEST_PERIOD and job.id != maker.id:
            raise BadInput(
                "the agent's prompt jobs run once a minute at most", "Choose `every 1m`.", field="schedule"
            )
        for name, usual in (("retries", _MAX_RETRIES), ("timeout", _MAX_TIMEOUT)):
            if getattr(job, name) > max(usual, getattr(maker, name)):
                raise _beyond(name, getattr(job, name), None)
        if job.overlap == "allow" and maker.overlap != "allow":
            raise _beyond("overlap", job.overlap, None)


def _is_passed_on(reach: FieldReach, asks_model: bool) -> bool:
    """Whether a new job starts with its maker's value of this field."""
    if isinstance(reach, Inherits):
        return asks_model or reach.scope != "model"
    return isinstance(reach, Sets) and reach.defaults_to_makers


def _in_scripts(script: str) -> bool:
    return not script.startswith(("/", "~")) and ".." not in Path(script).parts


def _beyond(field: str, value: object, setting: str | None) -> BadInput:
    fix = (
        f"Leave it out, or ask the owner to add it to `agent.allow.{setting}`."
        if setting
        else "Leave it out."
    )
    return BadInput(f"{quoted(value)} is more than this run has been given", fix, field=field)
