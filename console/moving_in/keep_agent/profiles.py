"""Changes what a migration has read, so that the profile's prompt jobs run in the agent that they came from."""

from console.moving_in.importers.drafts import Drafts
from console.moving_in.importers.values import fields_of
from console.moving_in.keep_agent import jobs
from console.moving_in.keep_agent.gateways import hermes_gateway, openclaw_gateway
from console.moving_in.migrate.source_profile import SourceProfile
from wakeline.config.home import Profile
from wakeline.config.remote_agents import AGENTS
from wakeline.operations.context import Context

_GATEWAYS = {"hermes": hermes_gateway, "openclaw": openclaw_gateway}


def is_kept(program: str, profile: Profile) -> bool:
    """Whether an earlier migration has kept this agent. Later ones, and `--activate`, then need no flag."""
    return AGENTS[program].url_variable in profile.env


def keep_agent(source_profile: SourceProfile, program: str, profile: Profile, *, is_main: bool) -> None:
    """`is_main` is false for the program's other profiles or agents."""
    source_profile.newly_keeps_agent = not is_kept(program, profile)
    agent, gateway = AGENTS[program], _GATEWAYS[program](source_profile, profile)
    source_profile.env |= {agent.url_variable: gateway.url, agent.key_variable: gateway.key}
    if not gateway.key and agent.key_variable not in profile.credentials:
        source_profile.warn(
            source_profile.source,
            f"no key of its gateway was found. If it has one, set {agent.key_variable} in {profile.env_file}.",
        )
    _leave_the_agents_own(source_profile)
    choice = {"provider": program, "default": agent.model, "base_url": f"{gateway.url}/v1"}
    if gateway.key:
        choice["api_key"] = f"${{{agent.key_variable}}}"
    if program == "openclaw" and not is_main:
        choice["default"] = f"openclaw/{source_profile.profile}"
    _add_model(source_profile, profile, choice)
    _choose_home_channel(source_profile, program, profile)
    read_jobs = source_profile.read_jobs

    def read(context: Context) -> Drafts:
        return jobs.kept_jobs(program, source_profile.source, context, read_jobs)

    source_profile.read_jobs = read


def _leave_the_agents_own(source_profile: SourceProfile) -> None:
    """The agent goes on using its own models, tools and plugins, so Wakeline needs no copy of them."""
    settings = source_profile.settings
    entries = fields_of(settings.get("plugins")).get("entries")
    for name in ("model", "mcp_servers", "plugins"):
        settings.pop(name, None)
    if entries:  # heartbeat2's lifetime for wakes is among them
        settings["plugins"] = {"entries": entries}
    source_profile.files = [(place, source) for place, source in source_profile.files if place != "plugins"]
    source_profile.left = [left for left in source_profile.left if not left.what.startswith("plugin ")]


def _add_model(source_profile: SourceProfile, profile: Profile, choice: dict[str, str]) -> None:
    """Makes the agent the profile's model. If that has another, the agent is listed beside it for jobs to name."""
    own = profile.settings.model
    if choice["provider"] in [each.provider for each in (own, *own.fallbacks)]:
        return
    source_profile.merged_sections.add("model")
    if not (own.default or own.provider or own.base_url):
        source_profile.settings["model"] = choice
        return
    fallbacks = [each.model_dump(mode="json", exclude_defaults=True) for each in own.fallbacks]
    source_profile.settings["model"] = {"fallbacks": [*fallbacks, choice]}


def _choose_home_channel(source_profile: SourceProfile, program: str, profile: Profile) -> None:
    """If the only home channels are on platforms that Wakeline lacks, alerts go to the first through the agent."""
    env = source_profile.env | dict(profile.env)
    homes = jobs.platforms_with_home(env)
    if homes and not set(homes) & set(jobs.own_platforms()):
        source_profile.env[f"{program.upper()}_HOME_CHANNEL"] = homes[0]
