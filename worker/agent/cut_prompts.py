"""Finds out whether a server cut a prompt to fit its context, and answered as if it had read all of it.

Ollama does so in two ways. It leaves out the oldest messages, of which the first is the job's task. If the newest
message alone is too long, it cuts that too. Its answer says nothing of either.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic_ai import exceptions
from pydantic_ai.messages import ModelMessage, ModelResponse, SystemPromptPart, ToolReturnPart, UserPromptPart
from pydantic_ai.models import ModelRequestParameters

from wakeline.common.errors import WakelineError
from wakeline.llm.context_size import LLAMA_CPP_FIX, OllamaApi
from wakeline.llm.models import Endpoint
from worker.agent.providers import model_for
from worker.agent.received.model_content import text_in

# Ollama numbers its answers from 0 to 998. That tells it apart also where it is set up as `custom`.
_OLLAMA_ID = re.compile(r"chatcmpl-\d{1,3}")
# The most tokens that a chat template adds around one message.
_TEMPLATE_TOKENS = 64
_CHECK_SECONDS = 300
_USUAL_SIZES = [2**power for power in range(10, 21)]
_NEAR = 8
# No tokenizer needs less than about one token for a word, or for three Chinese, Japanese or Korean characters.
_AT_LEAST_A_TOKEN = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,3}|[^\W\u3040-\u9fff\uac00-\ud7af]+")
_GENERAL_FIX = "Raise the server's context size, which Ollama calls OLLAMA_CONTEXT_LENGTH."


def raise_if_cut(
    endpoint: Endpoint,
    messages: Sequence[ModelMessage],
    parameters: ModelRequestParameters,
    response: ModelResponse,
    note: Callable[[str], None],
) -> None:
    """Raises the error that a server gives when it refuses a prompt as too long. It may wait for the server."""
    chat = list(_as_ollama_chat(messages))
    if endpoint.provider == "ollama" or _OLLAMA_ID.fullmatch(response.provider_response_id or ""):
        tools = _as_ollama_tools(model_for(endpoint).customize_request_parameters(parameters))
        try:
            if _checked_by_ollama(endpoint, chat, tools, response, note):
                return
        except WakelineError as error:
            note(f"Ollama could not be asked whether it cut the prompt: {error.cause}.")
    if _count_shows_cut(chat, response):
        raise _too_long(
            endpoint, f"the server cut the prompt to {response.usage.input_tokens:,} tokens. {_GENERAL_FIX}"
        )


@contextmanager
def llama_cpp_refusals(endpoint: Endpoint) -> Iterator[None]:
    """llama.cpp refuses a prompt that is too long in words that pydantic-ai does not know. This translates them."""
    try:
        yield
    except exceptions.ModelHTTPError as error:
        if not isinstance(error.body, dict) or error.body.get("type") != "exceed_context_size_error":
            raise
        cause = str(error.body.get("message")).removesuffix(", try increasing it")
        raise _too_long(endpoint, f"{cause}. {LLAMA_CPP_FIX}") from None


def _too_long(endpoint: Endpoint, text: str) -> exceptions.AgentRunError:
    return exceptions.ModelContextWindowExceededError(endpoint.model, text)


def _checked_by_ollama(
    endpoint: Endpoint,
    chat: list[dict[str, Any]],
    tools: list[dict[str, Any]],
    response: ModelResponse,
    note: Callable[[str], None],
) -> bool:
    """Raises if the prompt was cut. Returns false if Ollama does not tell its context size."""
    ollama = OllamaApi(endpoint)
    size = ollama.context_size()
    if size is None:
        return False
    read = response.usage.input_tokens
    # Ollama leaves out no more than it must, and a token is at least a byte. So nothing was left out if the largest
    # part of the prompt would fit once more. That spares most requests the question.
    largest = max(
        len(json.dumps(part, ensure_ascii=False).encode(errors="replace")) for part in (tools, *chat)
    )
    may_be_cut = read + largest + _TEMPLATE_TOKENS > size
    if read >= size or (may_be_cut and not ollama.fits(chat, tools, _CHECK_SECONDS)):
        raise _too_long(
            endpoint, f"Ollama cut the prompt to fit a context of {size:,} tokens. {ollama.fix(size)}"
        )
    if read + response.usage.output_tokens > size:
        note(f"Prompt and reply together passed Ollama's context of {size:,} tokens. {ollama.fix(size)}")
    return True


def _count_shows_cut(chat: list[dict[str, Any]], response: ModelResponse) -> bool:
    """Whether the server counted far fewer tokens than the prompt can have, and as many as a usual context holds.

    A low count alone proves nothing, because some servers leave out the tokens that they had cached.
    """
    read = response.usage.input_tokens
    if response.usage.cache_read_tokens or not any(abs(read - size) <= _NEAR for size in _USUAL_SIZES):
        return False
    fewest = sum(len(_AT_LEAST_A_TOKEN.findall(message["content"])) for message in chat)
    return fewest > read * 1.25


def _as_ollama_chat(messages: Sequence[ModelMessage]) -> Iterator[dict[str, Any]]:
    for message in messages:
        if isinstance(message, ModelResponse):
            calls = [
                {
                    "id": call.tool_call_id,
                    "function": {"name": call.tool_name, "arguments": call.args_as_dict()},
                }
                for call in message.tool_calls
            ]
            yield {
                "role": "assistant",
                "content": message.text or "",
                "thinking": message.thinking or "",
                "tool_calls": calls,
            }
            continue
        for part in message.parts:
            if isinstance(part, SystemPromptPart):
                yield {"role": "system", "content": part.content}
            elif isinstance(part, UserPromptPart):
                yield {"role": "user", "content": text_in(part)}
            elif isinstance(part, ToolReturnPart):
                call = {"tool_name": part.tool_name, "tool_call_id": part.tool_call_id}
                yield {"role": "tool", "content": part.model_response_str(), **call}


def _as_ollama_tools(parameters: ModelRequestParameters) -> list[dict[str, Any]]:
    return [
        {
            "type": "function",
            "function": {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters_json_schema,
            },
        }
        for tool in parameters.function_tools
    ]
