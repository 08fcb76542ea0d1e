"""Whether a job can run in a remote agent as it is written."""

from wakeline.common.errors import BadInput, NotSetUp
from wakeline.config.home import Profile, command_for
from wakeline.config.remote_agents import AGENTS, RemoteAgent
from wakeline.llm.models import Endpoint, endpoints
from wakeline.model.jobs import Job


def check_agent_fit(job: Job, profile: Profile, endpoint: Endpoint) -> None:
    """Neither API can hold a turn to some tools, and a job must not get more than it was given."""
    agent = AGENTS[endpoint.protocol]
    if job.pipefail:
        raise NotSetUp(
            f"{agent.name} runs commands in its own terminal, which Wakeline cannot give that option",
            "Remove it, and check the outcome with `verify`. Start that with `set -o pipefail;` if it has a pipe.",
            field="pipefail",
        )
    if job.toolsets is None and profile.settings.agent.toolsets is None:
        return
    remove = (
        f"Remove `agent.toolsets` from {profile.config_file}"
        if job.toolsets is None
        else f"Leave them out (`{command_for(profile.name)} cron update {job.id} --unset toolsets`)"
    )
    raise NotSetUp(
        f"{agent.name} cannot be held to toolsets, and would give this job all of its tools",
        f"{remove}, and limit the tools in {agent.name}'s own {agent.tool_setting}.",
        field="toolsets",
    )


def agent_of(job: Job, profile: Profile) -> RemoteAgent | None:
    endpoint = _endpoint(job, profile) if job.asks_model else None
    return AGENTS.get(endpoint.protocol) if endpoint else None


def session_cautions(job: Job, profile: Profile) -> list[str]:
    if not (job.session and (endpoint := _endpoint(job, profile)) and endpoint.protocol == "hermes"):
        return []
    from wakeline.llm.remote.api import lacks_session, no_session  # httpx would slow every command's start

    return [f"session: {no_session(job.session)}"] if lacks_session(endpoint, job.session) else []


def session_surprises(job: Job, profile: Profile) -> list[str]:
    if job.session and not agent_of(job, profile):
        return ["session: only `provider: hermes` or `openclaw` has one, so this wake continues its chat."]
    return []


def _endpoint(job: Job, profile: Profile) -> Endpoint | None:
    try:
        return endpoints(profile, job.model)[0]
    except BadInput:  # told as an unmet need
        return None
