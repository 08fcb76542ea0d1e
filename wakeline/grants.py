"""What a job that the agent makes may have. The model is not trusted, so it is never more than its maker has."""

from dataclasses import dataclass
from pathlib import Path

from wakeline.entries import Entry
from wakeline.errors import BadInput, quoted
from wakeline.folders import resolved
from wakeline.home import Profile
from wakeline.jobs import Job
from wakeline.operations.context import Context
from wakeline.targets import LOCAL, Target, shown_target
from wakeline.tools import BUILT_IN
from wakeline.watch_access import check_watch

# The agent sets none of these: a job that it makes has its maker's.
_INHERITED = ("image", "memory", "cpus", "network", "fresh", "queue", "model", "budget", "origin")
_DEFAULTS = ("runtime", "cwd", "mounts", "env", "env_allowlist", "deliver", "tz")
_AGENT_ONLY = ("model", "budget")
_SANDBOX_ONLY = ("image", "memory", "cpus", "network", "fresh", "mounts")
# A job that calls a model more often than this is a loop, and not a schedule.
_SHORTEST_PERIOD = 60
_MOST_RETRIES, _LONGEST_TIMEOUT = 3, 3600
# A watcher reads for its maker, so the maker must have one of these.
_WATCHER_TOOLSETS = {
    "file": {"file", "terminal"},
    "process": {"terminal"},
    "url": {"web"},
    "command": {"terminal"},
}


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
    barred = {"cronjob": not manages_jobs(job, profile), "pulse": job.kind not in ("wake", "chat")}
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
        own = self.maker.model_dump(mode="json", include={*_INHERITED, *_DEFAULTS}, exclude_defaults=True)
        if kind not in ("prompt", "wake"):
            own = {name: value for name, value in own.items() if name not in _AGENT_ONLY}
        elif (toolsets := toolsets_of(self.maker, self.context.profile)) is not None:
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
        if job.queue != self.maker.queue:
            raise _beyond("queue", job.queue, None)
        # They may be secrets that the owner gave to this job alone.
        if given := job.env.items() - self.maker.env.items() - self._written(job).items():
            raise _beyond("env", min(given)[0], None)
        if job.kind != "message" or job.schedule.kind in _WATCHER_TOOLSETS:
            self._check_sandbox(job)
            self._check_tools(job)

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

    def _check_sandbox(self, job: Job) -> None:
        profile, maker = self.context.profile, self.maker
        allow, usual = profile.settings.agent.allow, profile.sandbox.runtime
        runtime = job.runtime or usual
        if runtime == "host" and (maker.runtime or usual) != "host" and not allow.host:
            raise _beyond("runtime", "host", "host")
        for name in ("image", "memory", "cpus", "network") if runtime == "container" else ():
            if getattr(job, name) != getattr(maker, name):
                raise _beyond(name, getattr(job, name), None)
        if job.keep_children and not maker.keep_children:
            raise _beyond("keep_children", True, None)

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

    def _check_tools(self, job: Job) -> None:
        profile, maker = self.context.profile, self.maker
        has = toolsets_of(maker, profile)
        needed = _WATCHER_TOOLSETS.get(job.schedule.kind)
        if needed and has is not None and not has & needed:
            raise BadInput(
                f"a run without the toolset {min(needed)} cannot make this watcher", field="schedule"
            )
        if (job.command or job.script) and has is not None and "terminal" not in has:
            raise BadInput("a run without the terminal cannot make a job that runs commands", field="kind")
        if not job.asks_model:
            return
        wants = toolsets_of(job, profile)
        if has is not None and (wants is None or wants - has):
            raise _beyond("toolsets", "all" if wants is None else min(wants - has), None)
        if manages_jobs(job, profile) and job.id != maker.id:
            raise _beyond("manage_jobs", True, None)
        for name in _AGENT_ONLY:
            if getattr(job, name) != getattr(maker, name):
                raise _beyond(name, getattr(job, name), None)
        if job.schedule.kind == "interval" and job.schedule.seconds < _SHORTEST_PERIOD and job.id != maker.id:
            raise BadInput(
                "the agent's prompt jobs run once a minute at most", "Choose `every 1m`.", field="schedule"
            )
        for name, usual in (("retries", _MOST_RETRIES), ("timeout", _LONGEST_TIMEOUT)):
            if getattr(job, name) > max(usual, getattr(maker, name)):
                raise _beyond(name, getattr(job, name), None)
        if job.overlap == "allow" and maker.overlap != "allow":
            raise _beyond("overlap", job.overlap, None)
        if job.session not in (None, maker.session):
            raise _beyond("session", job.session, None)


def _in_scripts(script: str) -> bool:
    return not script.startswith(("/", "~")) and ".." not in Path(script).parts


def _beyond(field: str, value: object, setting: str | None) -> BadInput:
    fix = (
        f"Leave it out, or ask the owner to add it to `agent.allow.{setting}`."
        if setting
        else "Leave it out."
    )
    return BadInput(f"{quoted(value)} is more than this run has been given", fix, field=field)
