"""Makes one small request with a tool, as a job would. A server may list a model that it cannot run with tools."""

import asyncio
import time
from dataclasses import dataclass

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, SystemPromptPart, UserPromptPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from wakeline.common.errors import WakelineError, quoted
from wakeline.llm.models import Endpoint
from worker.agent.model_errors import explained, interruption_of, is_temporary
from worker.agent.providers import model_for
from worker.agent.reply_text import reply_text

_MAX_TOKENS = 2048  # it leaves room for a model that reasons first
_TOOL = ToolDefinition(
    name="echo",
    description="Repeats a word.",
    parameters_json_schema={
        "type": "object",
        "properties": {"word": {"type": "string"}},
        "required": ["word"],
    },
    strict=False,
)
_FOR_NO_TOOLS = 'Choose a model that can call tools, or give jobs `--toolsets ""`.'
# Words in a refusal -> what to do about it.
_FIXES = {
    "does not support tools": _FOR_NO_TOOLS,
    "support tool use": _FOR_NO_TOOLS,
    "--jinja": "Start llama-server with `--jinja`.",
    "--enable-auto-tool-choice": "Start vLLM with those two options.",
}


@dataclass(frozen=True)
class TrialOutcome:
    detail: str
    fix: str = ""  # empty if the model called the tool


# Clients are kept between requests and belong to one event loop, so all trials of a process share this one.
_loop = asyncio.new_event_loop()


def try_request(endpoint: Endpoint, seconds: float) -> TrialOutcome:
    """Raises WakelineError if the request fails. It is not repeated."""
    try:
        response, took = _ask(endpoint, seconds)
    except (exceptions.AgentRunError, exceptions.UserError) as error:
        raise _failure(endpoint, error, seconds) from None

    if any(call.tool_name == _TOOL.name for call in response.tool_calls):
        detail = f"{endpoint.model} called a tool in {took:.1f} s"
        if response.usage.total_tokens:
            detail += f", for {response.usage.total_tokens:,} tokens"
        return TrialOutcome(detail)
    if response.finish_reason == "length":
        fix = "If `model.max_tokens` is set, raise it. Otherwise lower `model.reasoning`, or choose another model."
        return TrialOutcome(f"{endpoint.model} used up its tokens before it called the tool", fix)
    text = " ".join(reply_text(response.text or "").split())
    return TrialOutcome(
        f"{endpoint.model} was asked to call a tool, but replied {quoted(text[:100])}",
        "Jobs that need tools may fail. Check that the server's chat template has tools, or choose a larger model.",
    )


def _ask(endpoint: Endpoint, seconds: float) -> tuple[ModelResponse, float]:
    """Returns the response, and the seconds that it took."""
    system = SystemPromptPart("You are testing a connection.")
    messages: list[ModelMessage] = [
        ModelRequest([system, UserPromptPart("Call the function echo with the word: hello")])
    ]
    settings = ModelSettings(timeout=seconds, max_tokens=min(endpoint.max_tokens or _MAX_TOKENS, _MAX_TOKENS))
    parameters = ModelRequestParameters(function_tools=[_TOOL])
    request = model_request(
        model_for(endpoint), messages, model_settings=settings, model_request_parameters=parameters
    )
    started = time.monotonic()
    response = _loop.run_until_complete(request)
    interruption = interruption_of(response)
    if interruption:
        raise interruption
    return response, time.monotonic() - started


def _failure(endpoint: Endpoint, error: Exception, seconds: float) -> WakelineError:
    problem = explained(endpoint, error)
    if endpoint.api_key:  # a server may quote the key that it refuses
        problem = problem.replace(endpoint.api_key, "***")
    fix = next((fix for words, fix in _FIXES.items() if words in problem), "")
    if isinstance(error, exceptions.ModelTimeoutError):
        fix = f"It had {seconds:g} s. If the model is only slow, raise `model.request_timeout`."
    elif not fix and isinstance(error, exceptions.AgentRunError) and is_temporary(error):
        fix = "That may pass, and a job would try again."
    return WakelineError(problem.rstrip("."), fix)
