"""Gives out the secret URL of a hook or a ping, and checks what such a job needs."""

from contextlib import suppress
from urllib.parse import urlsplit

from wakeline.common.errors import BadInput, NotFound, NotSetUp, quoted
from wakeline.common.variables import expanded
from wakeline.config.home import Profile
from wakeline.model.jobs import Job
from wakeline.model.runs import Record, Time
from wakeline.operations.context import Context
from wakeline.schedules import Hook, Inbound

FOLDERS = {"hook": "hooks", "ping": "ping"}
# The web server writes this file into the home's state/, if hooks have an address apart from the dashboard's.
HOOKS_URL_FILE = "hooks.url"


class HookAddress(Record):
    id: str
    kind: str
    url: str | None  # None until a web server has run in this home
    path: str
    # The last request that did not become a run.
    turned_away_at: Time | None = None
    turned_away_why: str | None = None


def hook_address(context: Context, job: Job, *, rotate: bool = False) -> HookAddress:
    """The job's URL. With `rotate` it gets a new one, and the old one stops working at once."""
    if not isinstance(job.schedule, Inbound):
        raise BadInput(
            f"job {quoted(job.name)} has no URL", "Only a job with the schedule `hook` or `ping` has one."
        )
    hooks, profile = context.store.hooks, context.profile
    token = hooks.token(profile.name, job.id, rotate=rotate)
    if token is None:
        raise NotFound(f"job {quoted(job.name)} has just been removed")
    path, base = f"/{FOLDERS[job.schedule.kind]}/{token}", _base_url(profile)
    at, why = hooks.last_turned_away(profile.name, job.id)
    return HookAddress(
        id=job.id,
        kind=job.schedule.kind,
        url=base + path if base else None,
        path=path,
        turned_away_at=at.astimezone(job.zone) if at else None,
        turned_away_why=why,
    )


def _base_url(profile: Profile) -> str | None:
    def written(name: str) -> str | None:
        with suppress(OSError, ValueError):
            return (profile.home.state / name).read_text().strip()
        return None

    dashboard = written("dashboard.url")
    if profile.dashboard_url:
        # The server's own address tells its WAKELINE_BASE_PATH, which the setting may lack.
        base_path = urlsplit(dashboard or "").path
        dashboard = profile.dashboard_url.removesuffix(base_path) + base_path
    return written(HOOKS_URL_FILE) or dashboard


def secret_of(hook: Hook, profile: Profile) -> str | None:
    """The hook's secret from .env, or None if it has none. An empty value counts as not set."""
    if hook.secret is None:
        return None
    variables = {name: value for name, value in profile.env.items() if value.strip()}
    try:
        return expanded(hook.secret, variables, "the hook's secret")
    except NotSetUp as error:
        raise NotSetUp(error.cause, error.fix, field="schedule") from None


def check_hook(context: Context, job: Job, hook: Hook) -> None:
    if job.traits.sends_fixed_text:
        from wakeline.model.hook_template import check_template

        check_template(job)
    if not context.profile.home.joined:  # the home's web server checks signatures, with the home's .env
        secret_of(hook, context.profile)
