"""Says whether a model's error may pass, and puts its cause and its fix into words."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from pydantic_ai import exceptions
from pydantic_ai.messages import ModelResponse

from wakeline.common.masking import shown_url
from wakeline.llm.models import Endpoint
from wakeline.model.tools import Tool

_MAX_CAUSE = 300
_USUAL_MAX_TOOLS = 128
_PERMANENT_ERRORS = (
    exceptions.ModelRequestRejectedError,
    exceptions.ModelQuotaExceededError,
    exceptions.ContentFilterError,
)
_FIXES = {
    exceptions.ModelAuthenticationError: "Check its API key.",
    exceptions.ModelNotFoundError: "Check the model's name and `base_url`.",
    exceptions.ModelQuotaExceededError: "Check the account's credit.",
    exceptions.ModelContextWindowExceededError: "Give the job less to read, or a model with more context.",
}
# The reasons that DeepSeek, vLLM and Google give for a reply that they stopped, and that pydantic-ai calls no error.
_INTERRUPTIONS = ("insufficient_system_resource", "aborted", "abort", "network_error", "OTHER")
# How a refusal points at a tool: `tools[3]`, `tools.3.custom` or `function_declarations[3]`.
_TOOL_NUMBER = re.compile(r"(?:\btools|function_declarations)[.\[](\d{1,5})\b(?!\]\.function_declarations)")
# How servers refuse an image for a model that takes none. llama.cpp and Ollama do so with status 500.
_NO_IMAGES = re.compile(
    r"image[ _](input|url)|support\w* (for )?(image|vision)|multi-?modal|mmproj", re.IGNORECASE
)
_NO_IMAGES_FIX = (
    "It seems to take no images. Add a model that does to `model.fallbacks`, which is then asked instead."
)


def _refuses_images(error: Exception) -> bool:
    return isinstance(error, exceptions.ModelHTTPError) and bool(_NO_IMAGES.search(_message_in(error.body)))


def interruption_of(response: ModelResponse) -> exceptions.ModelAPIError | None:
    """The error to raise if the server stopped this reply before its end."""
    reason = (response.provider_details or {}).get("finish_reason")
    if response.finish_reason != "error" and reason not in _INTERRUPTIONS:
        return None
    return exceptions.ModelAPIError(response.model_name or "", f"its reply broke off ({reason or 'error'})")


def is_temporary(error: Exception) -> bool:
    if isinstance(error, _PERMANENT_ERRORS) or _refuses_images(error):
        return False
    if isinstance(error, exceptions.ModelHTTPError):
        return error.status_code >= 500 or error.status_code in (408, 409, 429)
    return True


def explained(endpoint: Endpoint, error: Exception, tools: Sequence[Tool] = ()) -> str:
    fix = next((fix for kind, fix in _FIXES.items() if isinstance(error, kind)), "")
    if isinstance(error, exceptions.ModelHTTPError):
        message = _message_in(error.body)
        cause = f"HTTP {error.status_code}: {message or 'no reason given'}"
        if _refuses_images(error):
            fix = _NO_IMAGES_FIX
        if not fix and error.status_code in (400, 422):
            fix = _fix_for_tools(message, tools)
    elif isinstance(error, exceptions.ModelConnectionError):
        cause = f"no answer from {shown_url(endpoint.base_url)} ({error})"
    else:
        cause = str(error)
    cause = " ".join(cause.split())[:_MAX_CAUSE].rstrip(".")
    return f"model {endpoint.model}: {cause}. {fix}".strip()


def _message_in(body: object) -> str:
    """Servers send an error as {"error": {"message": ...}}, and may leave out either level or send it as text."""
    if isinstance(body, str):
        with suppress(ValueError):
            body = json.loads(body)
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error", body)
    if not isinstance(body, dict):
        return str(body or "")
    message = str(body.get("message") or body.get("detail") or body or "")
    # OpenRouter's own message is "Provider returned error". What that provider said is in `metadata`.
    metadata = body.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):
        return f"{metadata.get('provider_name') or message}: {_message_in(metadata['raw'])}"
    return message


def _fix_for_tools(message: str, tools: Sequence[Tool]) -> str:
    """What to do about a refusal of one tool, or of their number. Empty for any other refusal.

    The number is not checked before the request, because limits differ by server and model, and they change.
    """
    how = "Narrow the job's `toolsets`, or an MCP server's `tools`."
    numbered = _TOOL_NUMBER.search(message)
    if numbered and int(numbered[1]) < len(tools):
        return f"That is the tool {tools[int(numbered[1])].name}. {how}"
    if len(tools) > _USUAL_MAX_TOOLS and re.search("tools|function", message, re.IGNORECASE):
        ((toolset, count),) = Counter(tool.toolset for tool in tools).most_common(1)
        return (
            f"The job has {len(tools)} tools, {count} of them from {toolset}, "
            f"and many servers take at most {_USUAL_MAX_TOOLS}. {how}"
        )
    return ""
