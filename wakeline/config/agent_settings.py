"""The sections of config.yaml that prompt jobs use: `model`, `agent` and `budget`."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from wakeline.common.addresses import parse_allowed
from wakeline.common.errors import BadInput
from wakeline.common.fields import Fields, Flag, Listed, Seconds, Text, Word, Words, field_name
from wakeline.config.remote_agents import AGENTS
from wakeline.model.budgets import Dollars, Tokens
from wakeline.model.targets import TargetList

Provider = Annotated[
    Literal["openai", "openrouter", "ollama", "custom", "anthropic", "hermes", "openclaw"], Word
]


def _web_address(value: str) -> str:
    if not value.startswith(("http://", "https://", "${")):
        raise BadInput("it is not a web address", "Write it like http://127.0.0.1:8080/v1.")
    return value


def _addresses(entries: tuple[str, ...]) -> tuple[str, ...]:
    for entry in entries:
        parse_allowed(entry)
    return entries


def _named(value: object) -> object:
    """A model's name alone stands for its section, and `model` is another word for `default`."""
    if isinstance(value, Mapping):
        fields = {"default" if name in ("model", "name") else name: item for name, item in value.items()}
        plain = {field_name(name): item for name, item in fields.items()}
        agent = AGENTS.get(str(plain.get("provider")).strip().lower())
        # A remote agent has its model already.
        return plain | {"default": agent.model} if agent and not plain.get("default") else fields
    return {"default": value} if isinstance(value, str) else value


WebAddress = Annotated[Text, AfterValidator(_web_address)]


class Price(Fields):
    """US dollars per million tokens."""

    input: Dollars
    output: Dollars

    def of(self, tokens_in: int, tokens_out: int) -> float:
        return (tokens_in * self.input + tokens_out * self.output) / 1e6


class ModelChoice(Fields):
    default: Text | None = None
    provider: Provider | None = None
    base_url: WebAddress | None = None
    api_key: Text | None = None
    max_tokens: Tokens | None = None
    price: Price | None = None


class _ModelSettings(ModelChoice):
    fallbacks: Annotated[
        tuple[Annotated[ModelChoice, BeforeValidator(_named)], ...], Listed, Field(max_length=8)
    ] = ()
    retries: Annotated[int, Field(ge=0, le=10)] = 3
    retry_delay: Annotated[Seconds, Field(le=600)] = 1
    request_timeout: Annotated[Seconds, Field(gt=0, le=86400)] = 300


ModelSettings = Annotated[_ModelSettings, BeforeValidator(_named)]
NO_MODEL = _ModelSettings()


class Allowances(Fields):
    """What the agent may give a job that it makes, beyond what it has itself."""

    host: Flag = False
    dirs: Annotated[tuple[Text, ...], Listed] = ()
    env: Words = ()
    targets: TargetList | None = None


class AgentSettings(Fields):
    toolsets: Words | None = None
    max_requests: Annotated[int, Field(ge=1, le=1000)] = 50
    manage_jobs: Flag = False
    allow: Allowances = Allowances()
    # Host names, addresses or networks that web fetch may reach although they are private.
    private_addresses: Annotated[Words, AfterValidator(_addresses)] = ()
