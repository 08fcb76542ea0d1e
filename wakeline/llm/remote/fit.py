"""Checks whether a remote agent can run a job as it is written."""

from wakeline.common.errors import BadInput, NotSetUp
from wakeline.config.home import Profile, command_for
from wakeline.config.remote_agents import AGENTS, RemoteAgent
from wakeline.llm.models import Endpoint, endpoints
from wakeline.model.jobs import Job


def check_agent_fit(job: Job, profile: Profile, endpoint: Endpoint) -> None:
    """Raises if the job asks for something that a remote agent cannot honour.

    Neither agent's API can limit the tools of a turn, so a job with `toolsets` would get more than it was given.
    """
    agent = AGENTS[endpoint.protocol]
    if job.pipefail:
        raise NotSetUp(
            f"{agent.name} runs commands in its own terminal, which Wakeline cannot give that option",
            "Remove it, and check the outcome with `verify`. Start that with `set -o pipefail;` if it has a pipe.",
            field="pipefail",
        )
    if job.reasoning:
        raise NotSetUp(
            f"{agent.name} chooses how hard its model thinks",
            f"Remove it, and set the effort in {agent.name}'s own settings.",
            field="reasoning",
        )
    for field in ("may_ask", "require_approval"):
        if getattr(job, field):
            raise NotSetUp(
                f"{agent.name} calls its tools itself, so Wakeline cannot make a call wait for you",
                "Remove it. With `approval: true`, the job asks before it starts.",
                field=field,
            )
    if profile.settings.agent.require_approval:
        raise NotSetUp(
            f"{agent.name} calls its tools itself, so Wakeline cannot make a call wait for you",
            f"Remove it from {profile.config_file}, and use {agent.name}'s own approvals.",
            field="agent.require_approval",
        )
    if job.toolsets is None and profile.settings.agent.toolsets is None:
        return
    if job.toolsets is None:
        remove = f"Remove `agent.toolsets` from {profile.config_file}"
    else:
        remove = f"Leave them out (`{command_for(profile.name)} cron update {job.id} --unset toolsets`)"
    raise NotSetUp(
        f"{agent.name} cannot be held to toolsets, and would give this job all of its tools",
        f"{remove}, and limit the tools in {agent.name}'s own {agent.tool_setting}.",
        field="toolsets",
    )


def agent_of(job: Job, profile: Profile) -> RemoteAgent | None:
    """The remote agent that runs this job, if one does."""
    if not job.asks_model:
        return None
    endpoint = _endpoint(job, profile)
    if endpoint is None:
        return None
    return AGENTS.get(endpoint.protocol)


def model_for(agent: str, profile: Profile) -> str | None:
    """The `model` with which a job runs in this agent. None if the agent is the profile's main model."""
    settings = profile.settings.model
    if settings.provider == agent:
        return None
    for choice in settings.fallbacks:
        if choice.provider == agent:
            return choice.default or AGENTS[agent].model
    fix = f"Run `{command_for(profile.name)} migrate {agent} --keep-agent`."
    raise NotSetUp(f"{AGENTS[agent].name} is not among the profile's models", fix, field="model")


def session_cautions(job: Job, profile: Profile) -> list[str]:
    """A warning if Hermes does not have the conversation that the job's `session` names."""
    if not job.session:
        return []
    endpoint = _endpoint(job, profile)
    if endpoint is None or endpoint.protocol != "hermes":
        return []
    from wakeline.llm.remote.api import lacks_session, no_session  # httpx2 would slow every command's start

    if lacks_session(endpoint, job.session):
        return [f"session: {no_session(job.session)}"]
    return []


def session_surprises(job: Job, profile: Profile) -> list[str]:
    """A warning if the job has a `session` that has no effect, because no remote agent runs the job."""
    if job.session and not agent_of(job, profile):
        return ["session: only `provider: hermes` or `openclaw` has one, so this wake continues its chat."]
    return []


def _endpoint(job: Job, profile: Profile) -> Endpoint | None:
    try:
        return endpoints(profile, job.model)[0]
    except BadInput:  # another check reports that the model is not set up
        return None
