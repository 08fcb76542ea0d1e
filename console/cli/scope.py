"""What a command acts on: the chosen profile, and the argument that names one of its jobs."""

import os
from contextlib import suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Annotated

import typer

from wakeline.common.errors import WakelineError

# Every command imports this module, and `--version` or `docs` needs neither the models nor Redis's client.
if TYPE_CHECKING:
    from wakeline.config.home import Profile
    from wakeline.operations.context import Context

# The value of -p, if it was given.
profile_option: ContextVar[str | None] = ContextVar("profile_option", default=None)
# It is set while `up` runs a command for another process.
prepared_context: ContextVar["Context | None"] = ContextVar("prepared_context", default=None)


def chosen_profile() -> "Profile":
    from wakeline.config.home import Home

    return Home().chosen_profile(profile_option.get())


def current_context() -> "Context":
    from gateway_bridge.public import Catalog
    from wakeline.model.job_changes import Author
    from wakeline.operations.context import Context

    prepared = prepared_context.get()
    if prepared:
        return prepared
    # These variables are set if a job's command, or its agent's terminal, has called `wakeline`.
    author = Author("cli", job_id=os.environ.get("WAKELINE_JOB_ID"), run_id=os.environ.get("WAKELINE_RUN_ID"))
    return Context(chosen_profile(), Catalog()).by(author)


def _complete_job(ctx: typer.Context, incomplete: str) -> list[str]:
    with suppress(WakelineError):
        profile_option.set(ctx.find_root().params.get("profile"))
        context = current_context()
        jobs = [stored.job for stored in context.store.jobs.all(context.profile.name)]
        return sorted({word for job in jobs for word in (job.id, job.name) if word.startswith(incomplete)})
    return []


JobArgument = Annotated[
    str, typer.Argument(metavar="JOB", help="An id or a unique name.", autocompletion=_complete_job)
]
OptionalJob = Annotated[
    str | None, typer.Argument(metavar="JOB", help="An id or a name.", autocompletion=_complete_job)
]
