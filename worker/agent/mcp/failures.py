"""Explains the failure of an MCP server: the cause and the fix, on one line and without secrets."""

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
    server = server_title(launch.name)
    unsure = "The call may have taken effect, and was not repeated."
    if isinstance(error, TimeoutError):
        cause = f"did not finish the call within {launch.server.timeout:g} s"
        fix = f"{unsure} If the tool needs longer, raise {launch.setting}.timeout."
        return WakelineError(f"{server} {cause}", fix)
    cause, fix = _explained(error, launch, transport)
    server_answered = isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError)
    if not server_answered:
        return WakelineError(f"{server} failed the call: {cause}{_stderr(launch, transport)}", unsure)
    if transport.status in (401, 403):
        return WakelineError(f"{server} failed the call: {cause}", fix)
    return WakelineError(f"{server} failed the call: {cause}")


def _explained(error: BaseException, launch: McpLaunch, transport: McpTransport) -> tuple[str, str]:
    """The cause and the fix."""
    error = _unwrapped(error)
    setting = launch.setting
    is_stdio = launch.server.transport == "stdio"
    said = launch.shown(str(error))[:_MAX_QUOTE] or type(error).__name__
    match error:
        case OSError() if is_stdio:
            return _explained_spawn_error(error, launch)
        case ConnectionClosedError() if is_stdio:
            return "it exited", f"Run the command of {setting} by hand to see why."
        # The text of these errors is not shown, because it quotes the URL or the header, which may hold a secret.
        case httpx2.InvalidURL() | httpx2.UnsupportedProtocol():
            return "its url is not a web address", f"Correct {setting}.url."
        case httpx2.LocalProtocolError() | UnicodeError() if not is_stdio:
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


def _unwrapped(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ConnectionClosedError) and isinstance(error.__cause__, httpx2.RequestError):
        return error.__cause__
    return error


def _explained_spawn_error(error: OSError, launch: McpLaunch) -> tuple[str, str]:
    if not launch.folder.is_dir():
        return f"there is no folder {launch.shown(str(launch.folder))}", f"Correct {launch.setting}.cwd."
    command = launch.shown(launch.server.command or "")
    fix = f"Install it, or give its full path as {launch.setting}.command, with its arguments in args."
    return f"{quoted(command)} cannot be run ({error.strerror})", fix


def _stderr(launch: McpLaunch, transport: McpTransport) -> str:
    lines = launch.mask.text(transport.stderr.text()).splitlines()
    last = [launch.shown(line) for line in lines if line.strip()][-_STDERR_LINES:]
    if not last:
        return ""
    quote = " | ".join(last)[-_MAX_QUOTE:]
    return f" (its stderr ends: {quote})"
