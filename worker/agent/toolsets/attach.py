"""The `attach` tool, which an agent has if it has the `file` or the `terminal` toolset."""

from wakeline.common.errors import WakelineError
from wakeline.common.fields import Fields
from wakeline.model.tools import Tool, typed_tool
from worker.attachments.paths import attach_path
from worker.run_environment import RunEnvironment


class Attach(Fields):
    """Send a file from your folder to the user, along with your reply."""

    path: str


def attach_tool(environment: RunEnvironment) -> Tool:
    def attach(given: Attach) -> str:
        try:
            file = attach_path(environment, given.path)
        except WakelineError as error:
            raise WakelineError(f"{given.path} is not attached: {error.cause}", error.fix) from None
        return f"Attached {file.summary}."

    return typed_tool("attach", "file", Attach, attach, bounded=True)
