"""Checks, before a job is saved, that its questions will guard what they are meant to, and reach somebody."""

from collections.abc import Iterator

from wakeline.common.errors import BadInput, quoted, suggestion
from wakeline.llm.remote.fit import agent_of
from wakeline.model.approvals import covers
from wakeline.model.jobs import Job
from wakeline.model.tools import BUILT_IN_TOOLS
from wakeline.operations.context import Context
from wakeline.operations.grants import built_in_toolsets


def check_approval_rules(context: Context, job: Job) -> None:
    """Refuses a rule that names no tool. Rules for plugins and MCP servers are checked by the run."""
    if context.profile.settings.plugins.active:
        return
    for pattern in job.require_approval:
        could_be_mcp = pattern.lower().startswith(("mcp", "*"))
        if not could_be_mcp and not any(covers([pattern], name, toolset) for name, toolset in BUILT_IN_TOOLS):
            names = sorted(name for name, _ in BUILT_IN_TOOLS)
            fix = suggestion(pattern, names) or f"Use {', '.join(names)}, a toolset, or mcp_SERVER_*."
            raise BadInput(f"there is no tool {quoted(pattern)}", fix, field="require_approval")


def approval_warnings(context: Context, job: Job) -> Iterator[str]:
    profile = context.profile
    guards_tools = job.require_approval or (job.asks_model and profile.settings.agent.require_approval)
    if not (job.approval or job.may_ask or guards_tools):
        return
    if job.deliver == "local" and not profile.home.joined and not context.routes.home():
        yield (
            "Its questions reach no chat, so you will see them only in `status` and on the dashboard. "
            f"{context.routes.home_fix}"
        )
    on_host = (job.runtime or profile.sandbox.runtime) == "host"
    has_terminal = job.asks_model and "terminal" in built_in_toolsets(job, profile)
    if on_host and has_terminal and not agent_of(job, profile):
        yield (
            "Its agent has a terminal on the host, and with that it could answer its own questions. "
            "To prevent that, give the job `runtime: container`."
        )
