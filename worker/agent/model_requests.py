"""Sends a run's requests to its model: reserves budget, retries, falls back to the next model, and charges the use."""

import json
from collections.abc import Sequence
from contextlib import suppress

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from wakeline.common.errors import WakelineError
from wakeline.common.masking import shown_url
from wakeline.llm.models import Endpoint
from wakeline.model.tools import Tool
from worker.agent.agent_input import BYTES_PER_TOKEN, AgentInput
from worker.agent.deadline import Deadline
from worker.agent.providers import model_for

# The tokens that are reserved for a reply. If the run's budget has less left, the reply is limited to that.
_USUAL_REPLY_TOKENS = 4096
_MAX_PAUSE = 60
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


class ContextTooLong(Exception):
    """The request does not fit the model."""


def _is_temporary(error: Exception) -> bool:
    if isinstance(error, _PERMANENT_ERRORS):
        return False
    if isinstance(error, exceptions.ModelHTTPError):
        return error.status_code >= 500 or error.status_code in (408, 409, 429)
    return True


def _message_in(body: object) -> object:
    """Servers send an error as {"error": {"message": ...}}, and may leave out either level."""
    for key in ("error", "message"):
        if isinstance(body, dict):
            body = body.get(key, body)
    return body


def _explained(endpoint: Endpoint, error: Exception) -> str:
    if isinstance(error, exceptions.ModelHTTPError):
        cause = f"HTTP {error.status_code}: {_message_in(error.body) or 'no reason given'}"
    elif isinstance(error, exceptions.ModelConnectionError):
        cause = f"no answer from {shown_url(endpoint.base_url)} ({error})"
    else:
        cause = str(error)
    fix = next((fix for kind, fix in _FIXES.items() if isinstance(error, kind)), "")
    cause = " ".join(cause.split())[:300].rstrip(".")
    return f"model {endpoint.model}: {cause}. {fix}".strip()


class ModelRequests:
    def __init__(self, agent_input: AgentInput, deadline: Deadline, endpoints: Sequence[Endpoint]) -> None:
        self._agent_input = agent_input
        self._deadline = deadline
        self._settings = agent_input.context.profile.settings.model
        # A model that has failed is not asked again in this run.
        self._endpoints = list(endpoints)

    @property
    def model(self) -> str:
        return self._endpoints[0].model

    def ask(self, messages: list[ModelMessage], tools: Sequence[Tool], *, may_shorten: bool) -> ModelResponse:
        """Asks the model, and falls back to the next one if it fails.

        If the messages are too long and the caller `may_shorten` them, it raises ContextTooLong instead.
        """
        definitions = [
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=dict(tool.schema),
                strict=False,
            )
            for tool in tools
        ]
        size = len(ModelMessagesTypeAdapter.dump_json(messages)) + len(
            json.dumps([tool.schema for tool in tools])
        )
        self._agent_input.reserve(size // BYTES_PER_TOKEN + _USUAL_REPLY_TOKENS, self._deadline)
        while True:
            endpoint = self._endpoints[0]
            try:
                response = self._with_retries(
                    endpoint, messages, ModelRequestParameters(function_tools=definitions)
                )
            except exceptions.AgentRunError as error:
                if may_shorten and isinstance(error, exceptions.ModelContextWindowExceededError):
                    raise ContextTooLong from None
                if len(self._endpoints) == 1:
                    self._agent_input.raise_model_error(_explained(endpoint, error))
                    raise WakelineError(_explained(endpoint, error)) from None
                del self._endpoints[0]
                self._agent_input.note(f"{_explained(endpoint, error)} Went on with {self.model}.")
            else:
                self._charge(endpoint, response, size)
                return response

    def _with_retries(
        self, endpoint: Endpoint, messages: list[ModelMessage], parameters: ModelRequestParameters
    ) -> ModelResponse:
        agent_input = self._agent_input
        settings = self._model_settings(endpoint)
        model = model_for(endpoint)
        tries = 0
        while True:
            try:
                request = model_request(
                    model, messages, model_settings=settings, model_request_parameters=parameters
                )
                response = self._deadline.on_loop(request)
                agent_input.model_is_down = None
                return response
            except exceptions.AgentRunError as error:
                if not _is_temporary(error):
                    agent_input.model_is_down = None
                    raise
                agent_input.model_is_down = _explained(endpoint, error)
                if agent_input.waits_for_known_outage():
                    raise
                retry_after = getattr(error, "retry_after", None) or 0
                pause = max(self._settings.retry_delay * 2**tries, retry_after)
                tries += 1
                if tries > self._settings.retries or pause >= self._deadline.left():
                    raise
                agent_input.trace(f"{_explained(endpoint, error)} Trying again.")
                self._deadline.sleep(min(pause, _MAX_PAUSE))

    def _model_settings(self, endpoint: Endpoint) -> ModelSettings:
        settings = ModelSettings(timeout=self._settings.request_timeout)
        limits = []
        if endpoint.max_tokens:
            limits.append(endpoint.max_tokens)
        tokens_left = self._agent_input.meter.tokens_left
        if tokens_left and tokens_left < _USUAL_REPLY_TOKENS:
            limits.append(tokens_left)
        if limits:
            settings["max_tokens"] = min(limits)
        return settings

    def _charge(self, endpoint: Endpoint, response: ModelResponse, size: int) -> None:
        agent_input, price = self._agent_input, endpoint.price
        tokens_in, tokens_out = response.usage.input_tokens, response.usage.output_tokens
        if not tokens_in + tokens_out:
            agent_input.note(f"Model {endpoint.model} reports no tokens, so they are estimated.")
            tokens_in, tokens_out = size // BYTES_PER_TOKEN, len(repr(response.parts)) // BYTES_PER_TOKEN
        # The cost comes from the settings, else from the server, else from pydantic-ai's table of prices.
        cost = None
        if price:
            cost = price.of(tokens_in, tokens_out)
        elif response.usage.cost is not None:
            cost = float(response.usage.cost)
        elif response.usage.total_tokens:
            with suppress(LookupError, ValueError):
                cost = float(response.cost().total_price)
        if cost is None and agent_input.meter.limits_cost:
            agent_input.note(
                f"The price of {endpoint.model} is unknown, so no cost budget holds it. Set `model.price`."
            )
        agent_input.meter.charge(endpoint.model, tokens_in, tokens_out, cost)
