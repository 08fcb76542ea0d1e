"""Sends a run's requests to its model: reserves budget, retries, falls back to the next model, and charges the use."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from wakeline.common.errors import NotSetUp, WakelineError
from wakeline.config.agent_settings import Price
from wakeline.llm.models import Endpoint
from wakeline.model.tools import Tool
from worker.agent.agent_input import BYTES_PER_TOKEN, AgentInput
from worker.agent.cut_prompts import llama_cpp_refusals, raise_if_cut
from worker.agent.deadline import Deadline
from worker.agent.model_errors import explained, interruption_of, is_temporary
from worker.agent.providers import cache_settings, fitted_messages, model_for, with_stable_prefix
from worker.agent.received.model_content import size_of
from worker.agent.tool_schemas import fitted_schema

# The tokens that are reserved for a reply. If the run's budget has less left, the reply is limited to that.
_USUAL_REPLY_TOKENS = 4096
_MAX_PAUSE = 60
# What cached input tokens cost beside others, if `model.price` does not say.
_CACHE_READ_SHARE = 0.1
_CACHE_WRITE_SHARE = 1.25


class ContextTooLong(Exception):
    """The request does not fit the model."""


def _definition(tool: Tool) -> ToolDefinition:
    schema = fitted_schema(tool.schema)
    return ToolDefinition(
        name=tool.name, description=tool.description, parameters_json_schema=schema, strict=False
    )


def _cost_at(price: Price, endpoint: Endpoint, usage: RequestUsage) -> float:
    read_price = price.cache_read
    if read_price is None:
        read_price = price.input * (_CACHE_READ_SHARE if endpoint.caches_on_request else 1)
    write_price = price.cache_write
    if write_price is None:
        write_price = price.input * _CACHE_WRITE_SHARE
    uncached = max(usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens, 0)
    for_cache = usage.cache_read_tokens * read_price + usage.cache_write_tokens * write_price
    return price.of(uncached, usage.output_tokens) + for_cache / 1e6


class ModelRequests:
    def __init__(self, agent_input: AgentInput, deadline: Deadline, endpoints: Sequence[Endpoint]) -> None:
        self._agent_input = agent_input
        self._deadline = deadline
        self._settings = agent_input.context.profile.settings.model
        # A model that has failed is not asked again in this run.
        self._endpoints = [
            replace(endpoint, reasoning=agent_input.run.job.reasoning or endpoint.reasoning)
            for endpoint in endpoints
        ]

    @property
    def model(self) -> str:
        return self._endpoints[0].model

    def ask(self, messages: list[ModelMessage], tools: Sequence[Tool], *, may_shorten: bool) -> ModelResponse:
        """Asks the model, and falls back to the next one if it fails.

        If the messages are too long and the caller `may_shorten` them, it raises ContextTooLong instead.
        """
        size = size_of(messages) + len(json.dumps([tool.schema for tool in tools]))
        while True:
            endpoint = self._endpoints[0]
            try:
                return self._with_retries(endpoint, messages, tools, size)
            except (exceptions.AgentRunError, exceptions.UserError, NotSetUp) as error:
                if may_shorten and isinstance(error, exceptions.ModelContextWindowExceededError):
                    raise ContextTooLong from None
                problem = explained(endpoint, error, tools)
                if len(self._endpoints) == 1:
                    self._agent_input.raise_model_error(problem)
                    raise WakelineError(problem) from None
                del self._endpoints[0]
                self._agent_input.note(f"{problem} Went on with {self.model}.")

    def _with_retries(
        self, endpoint: Endpoint, messages: list[ModelMessage], tools: Sequence[Tool], size: int
    ) -> ModelResponse:
        agent_input = self._agent_input
        model = self._model(endpoint)
        tries = 0
        while True:
            agent_input.reserve(size // BYTES_PER_TOKEN + _USUAL_REPLY_TOKENS, self._deadline)
            try:
                response = self._send(endpoint, model, messages, tools)
                agent_input.model_is_down = None
                self._charge(endpoint, response, size)  # a reply that broke off is paid for too
                interruption = interruption_of(response)
                if interruption:
                    raise interruption
                self._check_whole(endpoint, messages, tools, response)
                return response
            except exceptions.AgentRunError as error:
                if not is_temporary(error):
                    agent_input.model_is_down = None
                    raise
                agent_input.model_is_down = explained(endpoint, error)
                if agent_input.waits_for_known_outage():
                    raise
                pause = self._pause(tries, error)
                tries += 1
                if tries > self._settings.retries or pause >= self._deadline.left():
                    raise
                agent_input.trace(f"{explained(endpoint, error)} Trying again.")
                self._deadline.sleep(pause)

    def _pause(self, tries: int, error: Exception) -> float:
        """The seconds before the next try. They grow to a minute, or stay at `retry_delay` if that is longer."""
        delay = self._settings.retry_delay
        retry_after: float = getattr(error, "retry_after", None) or 0
        return min(max(delay * 2.0**tries, retry_after), max(delay, _MAX_PAUSE))

    def _model(self, endpoint: Endpoint) -> Model:
        with self._deadline.paused():  # the first use of a provider imports its SDK
            model = model_for(endpoint)
        reasons = model.profile.get("supports_thinking") or model.profile.get("thinking_always_enabled")
        if endpoint.reasoning not in (None, "none") and not reasons:
            self._agent_input.note(
                f"Model {endpoint.model} is not known to reason, so `reasoning` was not sent. "
                "If it does, put the provider's own field in `model.extra`."
            )
        return model

    def _send(
        self, endpoint: Endpoint, model: Model, messages: list[ModelMessage], tools: Sequence[Tool]
    ) -> ModelResponse:
        settings = self._model_settings(endpoint)
        parameters = ModelRequestParameters(function_tools=[_definition(tool) for tool in tools])
        messages = fitted_messages(endpoint, messages)
        # Without tools there is no second request, so the higher price of writing to the cache would not pay.
        if endpoint.caches_on_request and tools:
            settings.update(cache_settings(endpoint))
            messages, parameters.instruction_parts = with_stable_prefix(messages)
        request = model_request(model, messages, model_settings=settings, model_request_parameters=parameters)
        with llama_cpp_refusals(endpoint):
            return self._deadline.on_loop(request)

    def _check_whole(
        self, endpoint: Endpoint, messages: list[ModelMessage], tools: Sequence[Tool], response: ModelResponse
    ) -> None:
        parameters = ModelRequestParameters(function_tools=[_definition(tool) for tool in tools])
        note = self._agent_input.note
        self._deadline.in_thread(lambda: raise_if_cut(endpoint, messages, parameters, response, note))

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
        usage = response.usage
        if not usage.total_tokens:
            agent_input.note(f"Model {endpoint.model} reports no tokens, so they are estimated.")
            reply_size = len(repr(response.parts))
            usage = RequestUsage(
                input_tokens=size // BYTES_PER_TOKEN, output_tokens=reply_size // BYTES_PER_TOKEN
            )
        # The cost comes from the settings, else from the server, else from pydantic-ai's table of prices.
        cost = None
        if price:
            cost = _cost_at(price, endpoint, usage)
        elif response.usage.cost is not None:
            cost = float(response.usage.cost)
        elif response.usage.total_tokens:
            with suppress(LookupError, ValueError):
                cost = float(response.cost().total_price)
        if cost is None and agent_input.meter.limits_cost:
            agent_input.note(
                f"The price of {endpoint.model} is unknown, so no cost budget holds it. Set `model.price`."
            )
        agent_input.meter.charge(endpoint.model, usage.input_tokens, usage.output_tokens, cost)
