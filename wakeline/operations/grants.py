"""The security checks on the jobs that an agent makes, changes or looks at.

The model is not trusted. So a job that it makes may have only what its *maker* has, which is the job that the agent
is running in, or what the owner has listed under `agent.allow`.

Each rule is one function below, which raises BadInput if the job breaks it. `_check_job` lists them in order.
`wakeline/model/reach.py` says for each field and trigger whether an agent may set it at all.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wakeline.access.containers import is_listed
from wakeline.access.folders import resolved
from wakeline.access.watch_access import check_watch
from wakeline.common.errors import BadInput, quoted
from wakeline.config.home import Profile
from wakeline.llm.models import endpoints
from wakeline.llm.prices import has_known_price
from wakeline.model.approvals import covers
from wakeline.model.dangerous_commands import danger_of
from wakeline.model.entries import Entry
from wakeline.model.jobs import Job
from wakeline.model.kinds import USER_KINDS
from wakeline.model.reach import FIELDS, TRIGGERS, Barred, FieldReach, Inherits, Scope, Sets, Trigger
from wakeline.model.targets import LOCAL, Target, shown_target
from wakeline.model.tools import BUILT_IN
from wakeline.operations.chains import all_earlier_jobs, all_later_jobs
from wakeline.operations.context import Context

_READING_TOOLS = {"terminal": "terminal", "file": "read_file", "web": "web_fetch"}
_CONTAINER_FIELDS = ("image", "memory", "cpus", "network", "fresh", "mounts", "user")
# A job that calls a model more often than this is a loop, and not a schedule.
MIN_INTERVAL_SECONDS = 60
# An agent may go above these only as far as its maker does.
_MAX_RETRIES = 3
_MAX_TIMEOUT_SECONDS = 3600


def toolsets_of(job: Job, profile: Profile) -> frozenset[str] | None:
    """The toolsets that the job's agent has. None means all that there are."""
    chosen = job.toolsets
    if chosen is None:
        chosen = profile.settings.agent.toolsets
    if chosen is None:
        return None
    return frozenset(chosen)


def manages_jobs(job: Job, profile: Profile) -> bool:
    """Whether the job's agent may make and change jobs."""
    if job.made_by is not None:
        return False  # otherwise an agent's jobs could multiply without end
    if job.manage_jobs is None:
        return profile.settings.agent.manage_jobs
    return job.manage_jobs


def built_in_toolsets(job: Job, profile: Profile) -> list[str]:
    """The names of the built-in toolsets that the job's agent is offered."""
    offered = set(BUILT_IN)
    chosen = toolsets_of(job, profile)
    if chosen is not None:
        offered &= chosen
    if not manages_jobs(job, profile):
        offered.discard("cronjob")
    if not job.traits.in_conversation:
        offered.discard("pulse")
    return [name for name in BUILT_IN if name in offered]


@dataclass(frozen=True)
class Grant:
    """What the agent that runs in the job `maker` may do with jobs."""

    context: Context
    maker: Job
    is_guest: bool = False  # the agent is outside Wakeline, and `maker` only stands for it

    @property
    def profile(self) -> Profile:
        return self.context.profile

    def models(self) -> list[str]:
        """The models that the agent may choose for a job: its maker's, and those that the settings name.

        A remote agent is left out, because its tools are outside the sandbox. So is a model that lacks its key,
        and one that would escape a budget for cost because its price is unknown.
        """
        settings = self.profile.settings.model
        names = [self.maker.model or settings.default]
        for choice in (settings, *settings.fallbacks):
            with suppress(BadInput):
                endpoint = endpoints(self.profile, choice.default)[0]
                if endpoint.is_agent or (self.limits_cost and not has_known_price(endpoint)):
                    continue
                names.append(choice.default)
        return [name for name in dict.fromkeys(names) if name]

    @property
    def limits_cost(self) -> bool:
        """Whether a budget for cost holds the jobs that this agent makes."""
        return any(
            budget.limits_cost for budget in (self.maker.budget, self.profile.settings.budget) if budget
        )

    def inherit(self, entry: Entry, kind: str) -> Entry:
        """The agent's entry for a new job, with what it leaves out filled in from the maker."""
        # Some rules exempt the job that has the maker's id, so a new job must not take that id. The store cannot always
        # refuse it, because a chat's turn and an MCP client are makers that are not stored.
        if str(entry.get("id")).strip() == self.maker.id:
            raise BadInput("it is taken", "Choose another, or leave it out.", field="id")
        asks_model = kind in USER_KINDS and USER_KINDS[kind].uses_model
        names = {name for name, reach in FIELDS.items() if _is_passed_on(reach, asks_model)}
        inherited = self.maker.model_dump(mode="json", include=names, exclude_defaults=True)
        toolsets = toolsets_of(self.maker, self.profile)
        if asks_model and toolsets is not None:
            inherited["toolsets"] = sorted(toolsets - {"cronjob"})
        if asks_model and self.maker.model:
            inherited["model"] = self.maker.model
        if self.maker.session and kind in USER_KINDS and USER_KINDS[kind].is_wake:
            inherited["session"] = self.maker.session
        if entry.get("runtime") == "host":
            inherited = _without_container_fields(inherited)
        if entry.get("container"):  # it has its own folders and limits
            for name in (*_CONTAINER_FIELDS, "cwd", "runtime"):
                inherited.pop(name, None)
        return {"queue": self.maker.queue} | inherited | entry | self._authorship(entry.get("env", {}))

    def edit(self, job: Job, changes: Entry) -> Entry:
        """The agent's changes to a job that `covers` has passed.

        Sets `made_by` to this agent, so that later checks treat the job as the agent's.
        """
        if job.id == self.maker.id:
            raise BadInput("a job cannot change itself", "Ask its owner to make the change.")
        still_as_written = dict(_env_written_by(self.maker, job).items() & job.env.items())
        return changes | self._authorship(still_as_written | changes.get("env", {}))

    def check(self, job: Job) -> None:
        """Raises BadInput if the job has anything that neither its maker has nor the owner has allowed."""
        _check_job(self, job)
        _check_context_from(self, job, seen={"self", job.id, self.maker.id, *self.maker.sources})
        _check_chain(self, job)

    def covers(self, job: Job) -> bool:
        """Whether the agent may see and manage a job, whoever made it or has changed it since."""
        try:
            self.check(job)
            if job.made_by is None:
                # The owner's watchers may read more than an agent's. Check this one as if the agent had made it.
                check_watch(job.model_copy(update={"made_by": self.maker.id}), self.profile)
        except BadInput:
            return False
        return True

    def _authorship(self, env: dict[str, str]) -> Entry:
        """The fields that record that this agent wrote the job, and which of its variables."""
        return {"made_by": self.maker.id, "made_env": env}


def _is_passed_on(reach: FieldReach, asks_model: bool) -> bool:
    """Whether a new job starts with its maker's value of this field."""
    if isinstance(reach, Inherits):
        return asks_model or reach.scope != "model"
    return isinstance(reach, Sets) and reach.defaults_to_makers


def _without_container_fields(fields: Entry) -> Entry:
    """Drops the fields that a host job cannot have.

    `network: none` is kept, so that an agent cannot escape that limit by moving a job to the host.
    """
    return {name: value for name, value in fields.items() if name not in _CONTAINER_FIELDS or value == "none"}


def _check_job(grant: Grant, job: Job) -> None:
    """Applies every rule except `_check_context_from`, which itself calls this function for the jobs that are read."""
    _check_deliver(grant, job)
    _check_alert_to(grant, job)
    _check_env(grant, job)
    trigger = _allowed_trigger(job)
    scopes: set[Scope] = {"all"}

    if job.uses_sandbox or trigger.toolsets:
        if job.container:
            _check_container(grant, job, job.container)
        else:
            _check_runtime(grant, job)
            _check_cwd(grant, job)
        _check_mounts(grant, job)
        _check_script(grant, job)
        _check_env_allowlist(grant, job)
        _check_watcher_toolset(grant, trigger)
        _check_terminal(grant, job)
        _check_guarded_commands(grant, job)
        _check_guarded_reading(grant, job, trigger)
        scopes.add("sandbox")
        if _runtime_of(job, grant.profile) == "container" and not job.container:
            scopes.add("container")

    if job.asks_model:
        _check_model(grant, job)
        _check_toolsets(grant, job)
        _check_manage_jobs(grant, job)
        _check_interval(grant, job)
        _check_retries(grant, job)
        _check_timeout(grant, job)
        _check_overlap(grant, job)
        scopes.add("model")

    _check_inherited_and_barred_fields(grant, job, scopes)


# Rules for every job.


def _check_deliver(grant: Grant, job: Job) -> None:
    """Results may go only where the maker's go, or to a target that the owner has allowed."""
    allowed = _allowed_for_results(grant)
    for target in grant.context.routes.resolve_all(job.deliver, job.origin):
        if not _is_among(grant, target, allowed):
            raise _not_granted("deliver", shown_target(str(target)), setting="targets")


def _check_alert_to(grant: Grant, job: Job) -> None:
    """Alerts may go where results may, and also where the maker's alerts go."""
    if job.alert_to is None:
        return
    routes, maker = grant.context.routes, grant.maker
    allowed = _allowed_for_results(grant)
    allowed.update(routes.resolve_all(maker.alert_to or "local", maker.origin))
    for target in routes.resolve_all(job.alert_to, job.origin):
        if not _is_among(grant, target, allowed):
            raise _not_granted("alert_to", shown_target(str(target)), setting="targets")


def _is_among(grant: Grant, target: Target, allowed: set[Target]) -> bool:
    """Whether the target is an allowed chat, also under another spelling that is already known."""
    heard_as = grant.context.routes.heard_as
    return target in allowed or heard_as(target) in map(heard_as, allowed)


def _allowed_for_results(grant: Grant) -> set[Target]:
    routes, maker = grant.context.routes, grant.maker
    allowed = {LOCAL, *routes.resolve_all(maker.deliver, maker.origin)}
    listed = grant.profile.settings.agent.allow.targets
    if listed:
        allowed.update(routes.resolve_all(listed))
    return allowed


def _check_env(grant: Grant, job: Job) -> None:
    """Each variable must be the maker's, or one that this agent wrote. Any other may be a secret of the owner's."""
    unknown = job.env.items() - grant.maker.env.items() - _env_written_by(grant.maker, job).items()
    if unknown:
        name, _ = min(unknown)
        raise _not_granted("env", name)


def _env_written_by(maker: Job, job: Job) -> dict[str, str]:
    if job.made_by == maker.id:
        return job.made_env
    return {}


def _allowed_trigger(job: Job) -> Trigger:
    """The job's row in `TRIGGERS`. A trigger that is barred there, or has no row, is refused."""
    trigger = TRIGGERS.get(job.schedule.kind)
    if not isinstance(trigger, Trigger):
        raise _not_granted("schedule", job.schedule.kind)
    return trigger


def _check_inherited_and_barred_fields(grant: Grant, job: Job, scopes: set[Scope]) -> None:
    """An inherited field must have the maker's value, and a barred one its default.

    Only the fields that have an effect in `scopes` are checked. A field with no row in `FIELDS` is barred.
    """
    for name, field in type(job).model_fields.items():
        reach = FIELDS.get(name, Barred())
        if not isinstance(reach, Inherits | Barred) or reach.scope not in scopes:
            continue
        makers_value = getattr(grant.maker, name, field.default)
        if isinstance(reach, Inherits):
            allowed = [makers_value]
        elif reach.unless_makers:
            allowed = [field.default, makers_value]
        else:
            allowed = [field.default]
        if getattr(job, name) not in allowed:
            raise _not_granted(name, getattr(job, name))


def _check_context_from(grant: Grant, job: Job, seen: set[str]) -> None:
    """A job may read the output only of jobs that this agent made and that still pass every rule.

    The same holds for the jobs that those read, or they could pass on the output of a job with more rights.
    The jobs in its `after` count as read. `seen` has the ids that need no check.
    """
    for source_id in job.sources:
        field = "context_from" if source_id in job.context_from else "schedule"
        if source_id in seen:
            continue
        seen.add(source_id)
        source = grant.context.store.jobs.get(grant.profile.name, source_id)
        if source is None or source.job.made_by != grant.maker.id:
            raise _not_granted(field, source_id)
        try:
            _check_job(grant, source.job)
            _check_context_from(grant, source.job, seen)
        except BadInput:
            # The real cause could quote a field of a job that the agent may not see.
            raise _not_granted(field, source_id) from None


def _check_chain(grant: Grant, job: Job) -> None:
    """A job starts and feeds those that run after it. So they must pass every rule, and none may be the maker.

    The floor of one minute for a job that asks a model also holds for the jobs that lead to it.
    """
    if job.id == grant.maker.id:
        return
    later = list(all_later_jobs(grant.context, job))
    refusal = BadInput(
        "a job that the agent may not manage runs after this one", "Ask its owner.", field="id"
    )
    for each in later:
        if each.id == grant.maker.id:
            raise refusal
        try:
            _check_job(grant, each)
        except BadInput:
            raise refusal from None
    if any(each.asks_model for each in (job, *later)):
        for each in (job, *all_earlier_jobs(grant.context, job)):
            _check_interval(grant, each)


# Rules for a job that can start commands, or whose watcher reads something.


def _check_container(grant: Grant, job: Job, container: str) -> None:
    """A job may enter an existing container only if the owner has allowed the agent that one."""
    if not is_listed(container, grant.profile.settings.agent.allow.containers):
        raise _not_granted("container", container, setting="containers")
    if job.schedule.kind == "file":  # it would read the machine's files, and not the container's
        raise _not_granted("schedule", job.schedule.display)


def _check_runtime(grant: Grant, job: Job) -> None:
    """A job may run on the host only if its maker does, or the owner has allowed it."""
    profile = grant.profile
    if _runtime_of(job, profile) != "host":
        return
    if _runtime_of(grant.maker, profile) != "host" and not profile.settings.agent.allow.host:
        raise _not_granted("runtime", "host", setting="host")


def _runtime_of(job: Job, profile: Profile) -> str:
    return job.runtime or profile.sandbox.runtime


def _check_cwd(grant: Grant, job: Job) -> None:
    """The working folder must be the maker's, as written or as a full path, or one that the owner has allowed."""
    if job.cwd == grant.maker.cwd:
        return
    if job.cwd is not None and _is_allowed_folder(grant, job.cwd):
        return
    makers_folder = resolved(grant.maker.cwd or ".", grant.profile.workspace, "cwd")
    if job.cwd != str(makers_folder):
        raise _not_granted("cwd", job.cwd or "workspace", setting="dirs")


def _check_mounts(grant: Grant, job: Job) -> None:
    """Each mount must be one of the maker's, or of a folder that the owner has allowed."""
    for mount in job.mounts:
        folder, _, _ = mount.partition(":")
        if mount not in grant.maker.mounts and not _is_allowed_folder(grant, folder):
            raise _not_granted("mounts", mount, setting="dirs")


def _is_allowed_folder(grant: Grant, folder: str) -> bool:
    """Whether `agent.allow.dirs` lists this very folder.

    A subfolder does not count, because the agent could replace it with a link to anywhere.
    """
    listed = grant.profile.settings.agent.allow.dirs
    return any(Path(folder).expanduser() == Path(allowed).expanduser() for allowed in listed)


def _check_script(grant: Grant, job: Job) -> None:
    """A script must be the maker's own, or lie inside the profile's scripts/."""
    if job.script is None or job.script == grant.maker.script:
        return
    if job.script.startswith(("/", "~")) or ".." in Path(job.script).parts:
        raise BadInput("the agent's scripts must be in scripts/", "Use a shell job instead.", field="script")


def _check_env_allowlist(grant: Grant, job: Job) -> None:
    """A job may ask only for the variables that its maker gets, or that the owner has allowed."""
    allowed = (*grant.maker.env_allowlist, *grant.profile.settings.agent.allow.env)
    for name in job.env_allowlist:
        if name not in allowed:
            raise _not_granted("env_allowlist", name, setting="env")


def _check_watcher_toolset(grant: Grant, trigger: Trigger) -> None:
    """A watcher reads on the agent's behalf, so the maker needs a toolset that could read the same."""
    if trigger.toolsets and not any(_maker_has(grant, name) for name in trigger.toolsets):
        raise BadInput(
            f"a run without the toolset {min(trigger.toolsets)} cannot make this watcher", field="schedule"
        )


def _check_terminal(grant: Grant, job: Job) -> None:
    """Only a maker that has the terminal may make a job that runs commands. `verify` is a command too."""
    if _maker_has(grant, "terminal"):
        return
    cause = "a run without the terminal cannot make a job that runs commands"
    if job.command or job.script:
        raise BadInput(cause, field="kind")
    if job.verify:
        raise BadInput(cause, field="verify")


def _check_guarded_commands(grant: Grant, job: Job) -> None:
    """A job's own commands run with no approval. So none may be one that the maker's terminal would ask about."""
    if job.id == grant.maker.id:
        return
    settings = grant.profile.settings.agent
    commands = {
        "command": job.command,
        "verify": job.verify,
        "script": job.script and (job.script, *job.args),
    }
    if job.schedule.kind == "command":
        commands["schedule"] = job.schedule.subject
    always_asks = _needs_approval(grant, "terminal")
    for field, command in commands.items():
        if not command:
            continue
        line = command if isinstance(command, str) else " ".join(command)
        if always_asks or (settings.dangerous_commands != "allow" and danger_of(line)):
            raise BadInput(
                "this command needs the owner's approval, and a job would run it without",
                "Make it a prompt job, whose agent asks, or let the owner make the job.",
                field=field,
            )


def _check_guarded_reading(grant: Grant, job: Job, trigger: Trigger) -> None:
    """A watcher reads with no approval. So the maker needs a toolset that may read the same without one."""
    if job.id == grant.maker.id or not trigger.toolsets:
        return
    if all(_needs_approval(grant, name) for name in trigger.toolsets if _maker_has(grant, name)):
        raise BadInput(
            "what this watcher reads needs the owner's approval, and it would read it without",
            "Make it a prompt job, whose agent asks, or let the owner make the job.",
            field="schedule",
        )


def _needs_approval(grant: Grant, toolset: str) -> bool:
    """Whether the maker's agent must ask before it uses the tool of this toolset that reads or runs something."""
    rules = (*grant.profile.settings.agent.require_approval, *grant.maker.require_approval)
    return covers(rules, _READING_TOOLS[toolset], toolset)


def _maker_has(grant: Grant, toolset: str) -> bool:
    toolsets = toolsets_of(grant.maker, grant.profile)
    return toolsets is None or toolset in toolsets


# Rules for a job that asks a model.


def _check_model(grant: Grant, job: Job) -> None:
    """A job has its maker's model, or one that this agent chose from those that are set up.

    Someone else's job with another model stays out of reach, since that model may have been chosen to keep it private.
    """
    if job.model == grant.maker.model:
        return
    models = grant.models()
    if job.made_by == grant.maker.id and job.model in models:
        return
    fix = "Leave it out, or ask the owner to add it to `model.fallbacks`."
    if models:
        fix = f"Choose one of these: {', '.join(models)}. The owner can add others to `model.fallbacks`."
    if grant.limits_cost:
        fix += " There is a budget for cost, so a model whose price is unknown also needs a `price` there."
    wanted = job.model or grant.profile.settings.model.default
    raise BadInput(f"{quoted(wanted)} is not a model that the agent may give to this job", fix, field="model")


def _check_toolsets(grant: Grant, job: Job) -> None:
    """A job may have no toolset that its maker lacks."""
    makers_toolsets = toolsets_of(grant.maker, grant.profile)
    if makers_toolsets is None:
        return
    wanted = toolsets_of(job, grant.profile)
    if wanted is None:
        raise _not_granted("toolsets", "all")
    extra = wanted - makers_toolsets
    if extra:
        raise _not_granted("toolsets", min(extra))


def _check_manage_jobs(grant: Grant, job: Job) -> None:
    """No job but the maker itself may manage jobs."""
    if manages_jobs(job, grant.profile) and job.id != grant.maker.id:
        raise _not_granted("manage_jobs", True)


def _check_interval(grant: Grant, job: Job) -> None:
    """No job but the maker itself may repeat more often than once a minute."""
    if job.id == grant.maker.id:
        return
    if job.schedule.kind == "interval" and job.schedule.seconds < MIN_INTERVAL_SECONDS:
        raise BadInput(
            "the agent's prompt jobs run once a minute at most", "Choose `every 1m`.", field="schedule"
        )


def _check_retries(grant: Grant, job: Job) -> None:
    if job.retries > max(_MAX_RETRIES, grant.maker.retries):
        raise _not_granted("retries", job.retries)


def _check_timeout(grant: Grant, job: Job) -> None:
    if job.timeout > max(_MAX_TIMEOUT_SECONDS, grant.maker.timeout):
        raise _not_granted("timeout", job.timeout)


def _check_overlap(grant: Grant, job: Job) -> None:
    """A job's runs may overlap only if its maker's may."""
    if job.overlap == "allow" and grant.maker.overlap != "allow":
        raise _not_granted("overlap", job.overlap)


def _not_granted(field: str, value: object, *, setting: str | None = None) -> BadInput:
    """The error for a broken rule. `setting` is the key of `agent.allow` with which the owner could allow it."""
    fix = "Leave it out."
    if setting:
        fix = f"Leave it out, or ask the owner to add it to `agent.allow.{setting}`."
    return BadInput(f"{quoted(value)} is more than this run of the agent may give to a job", fix, field=field)
