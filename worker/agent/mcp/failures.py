"""Words for a server's failure: the cause and the fix, on one line and without secrets."""

import httpx2
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from pydantic import ValidationError

from wakeline.common.errors import WakelineError, quoted
from worker.agent.mcp.launch import McpLaunch, server_title
from worker.agent.mcp.transport import McpTransport

_STDERR_LINES = 8
_MAX_QUOTE = 800


def not_started(error: BaseException, launch: McpLaunch, transport: McpTransport) -> WakelineError:
    cause, fix = _explained(error, launch, transport)
    return WakelineError(
        f"{server_title(launch.name)} is not available: {cause}{_stderr(launch, transport)}", fix
    )


def no_answer(launch: McpLaunch, transport: McpTransport) -> WakelineError:
    cause = f"it did not answer within {launch.server.connect_timeout:g} s{_stderr(launch, transport)}"
    fix = f"Check {launch.setting}, or raise its connect_timeout."
    return WakelineError(f"{server_title(launch.name)} is not available: {cause}", fix)


def call_failed(error: BaseException, launch: McpLaunch, transport: McpTransport) -> WakelineError:
    unsure = "The call may have taken effect, and was not repeated."
    if isinstance(error, TimeoutError):
        cause = f"did not finish the call within {launch.server.timeout:g} s"
        fix = f"{unsure} If the tool needs longer, raise {launch.setting}.timeout."
        return WakelineError(f"{server_title(launch.name)} {cause}", fix)
    cause, fix = _explained(error, launch, transport)
    if isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError):
        return WakelineError(
            f"{server_title(launch.name)} failed the call: {cause}",
            fix if transport.status in (401, 403) else "",
        )
    return WakelineError(
        f"{server_title(launch.name)} failed the call: {cause}{_stderr(launch, transport)}", unsure
    )


def _explained(error: BaseException, launch: McpLaunch, transport: McpTransport) -> tuple[str, str]:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ConnectionClosedError) and isinstance(error.__cause__, httpx2.RequestError):
        error = error.__cause__
    setting, stdio = launch.setting, launch.server.transport == "stdio"
    said = launch.shown(str(error))[:_MAX_QUOTE] or type(error).__name__
    match error:
        case OSError() if stdio and not launch.folder.is_dir():
            return f"there is no folder {launch.shown(str(launch.folder))}", f"Correct {setting}.cwd."
        case OSError() if stdio:
            command = launch.shown(launch.server.command or "")
            fix = f"Install it, or give its full path as {setting}.command, with its arguments in args."
            return f"{quoted(command)} cannot be run ({error.strerror})", fix
        case ConnectionClosedError() if stdio:
            return "it exited", f"Run the command of {setting} by hand to see why."
        # These errors quote the value that they refuse.
        case httpx2.InvalidURL() | httpx2.UnsupportedProtocol():
            return "its url is not a web address", f"Correct {setting}.url."
        case httpx2.LocalProtocolError() | UnicodeError() if not stdio:
            return "its url or a header holds characters that HTTP does not take", f"Correct {setting}."
        case httpx2.RequestError() | ConnectionClosedError():
            return f"the connection failed ({said})", f"Check that it is running, and {setting}.url."
        case MCPError() if transport.status in (401, 403):
            return f"it answered HTTP {transport.status}", f"Check the credentials in {setting}.headers."
        case MCPError() if transport.status:
            fix = f"Check the server, and that {setting}.url is its streamable HTTP endpoint."
            return f"it answered HTTP {transport.status} ({said})", fix
        case ValidationError():
            return "its answer is not valid MCP", "Update the server."
    return said, f"Check the server and {setting}."


def _stderr(launch: McpLaunch, transport: McpTransport) -> str:
    lines = launch.mask.text(transport.stderr.text()).splitlines()
    last = [launch.shown(line) for line in lines if line.strip()][-_STDERR_LINES:]
    return f" (its stderr ends: {' | '.join(last)[-_MAX_QUOTE:]})" if last else ""
