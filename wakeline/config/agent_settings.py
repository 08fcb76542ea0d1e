"""The `model` and `agent` sections of config.yaml, which prompt jobs, wakes and chats use."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from wakeline.common.addresses import parse_allowed
from wakeline.common.errors import BadInput
from wakeline.common.fields import Fields, Flag, Listed, Seconds, Text, Word, Words, field_name
from wakeline.config.remote_agents import AGENTS
from wakeline.config.search_settings import SearchSettings
from wakeline.config.transcription_settings import TranscriptionSettings
from wakeline.model.budgets import Dollars, Tokens
from wakeline.model.reasoning import Reasoning
from wakeline.model.targets import TargetList

Provider = Annotated[
    Literal[
        "openai",
        "openrouter",
        "ollama",
        "custom",
        "anthropic",
        "hermes",
        "openclaw",
        "google",
        "deepseek",
        "mistral",
        "moonshot",
        "zai",
    ],
    Word,
]
Api = Literal["responses", "chat"]
# The fields of a request that hold the conversation, or that decide how the reply is read.
_OWN_REQUEST_FIELDS = ("model", "messages", "input", "contents", "system", "tools", "stream")


def _web_address(value: str) -> str:
    if not value.startswith(("http://", "https://", "${")):
        raise BadInput("it is not a web address", "Write it like http://127.0.0.1:8080/v1.")
    return value


def _addresses(entries: tuple[str, ...]) -> tuple[str, ...]:
    for entry in entries:
        parse_allowed(entry)
    return entries


def _extra_fields(fields: dict[str, Any]) -> dict[str, Any]:
    for name in _OWN_REQUEST_FIELDS:
        if name in fields:
            raise BadInput("Wakeline sets this field of the request itself", "Remove it.", field=name)
    return fields


def _model_fields(value: object) -> object:
    """A model's name alone stands for its section, and `model` and `name` are other words for `default`."""
    if isinstance(value, str):
        return {"default": value}
    if not isinstance(value, Mapping):
        return value
    fields = {"default" if name in ("model", "name") else name: item for name, item in value.items()}
    plain = {field_name(name): item for name, item in fields.items()}
    agent = AGENTS.get(str(plain.get("provider")).strip().lower())
    if agent and not plain.get("default"):  # a remote agent has its own model, so the file need not name one
        return plain | {"default": agent.model}
    return fields


WebAddress = Annotated[Text, AfterValidator(_web_address)]


class Price(Fields):
    """US dollars per million tokens."""

    input: Dollars = Field(description="US dollars per million input tokens.")
    output: Dollars = Field(description="US dollars per million output tokens.")
    cache_read: Dollars | None = Field(
        default=None,
        description="The price of input tokens that are read from the provider's cache. "
        "Unset, it is a tenth of `input` for Anthropic, and `input` for others.",
    )
    cache_write: Dollars | None = Field(
        default=None,
        description="The price of input tokens that are written to that cache. Unset, it is 1.25 times `input`.",
    )

    def of(self, tokens_in: int, tokens_out: int) -> float:
        return (tokens_in * self.input + tokens_out * self.output) / 1e6


class ModelChoice(Fields):
    """One model and its server: the main one, or a fallback."""

    default: Text | None = Field(
        default=None, description="The model's name. `model` and `name` are other words for this setting."
    )
    provider: Provider | None = Field(
        default=None,
        description="`openai`, `anthropic`, `google`, `openrouter`, `deepseek`, `mistral`, `moonshot`, `zai` or "
        "`ollama`; `custom` for any OpenAI-compatible server; or `hermes` or `openclaw` to keep the agent "
        "that you have. Unset, it is `openai`.",
    )
    base_url: WebAddress | None = Field(
        default=None, description="The server's address. Unset, it is the provider's."
    )
    api_key: Text | None = Field(
        default=None,
        description="The key, best written as a `${VARIABLE}` from `.env`. "
        "Unset, it is the provider's usual variable, such as `OPENAI_API_KEY`.",
    )
    api: Annotated[Api, Word] | None = Field(
        default=None,
        description="Which of OpenAI's protocols to use: `responses` or `chat`. Unset, it is `responses` "
        "at OpenAI's own address and for the models that need it, and `chat` elsewhere.",
    )
    reasoning: Reasoning | None = Field(
        default=None,
        description="How hard the model thinks, for jobs that have no `reasoning`: `none`, `minimal`, `low`, "
        "`medium`, `high`, `xhigh` or `max`. Unset, it is the model's own default.",
    )
    extra: Annotated[dict[str, Any], AfterValidator(_extra_fields)] | None = Field(
        default=None,
        description="Further fields for each request, as the provider spells them, such as `{temperature: 0.2}`.",
    )
    max_tokens: Tokens | None = Field(
        default=None,
        description="The length limit of one reply. Unset, it is the server's. "
        "A reply that is cut off is marked.",
    )
    price: Price | None = Field(
        default=None,
        description="What the model costs, for budgets and reports. "
        "The prices of common hosted models are known.",
    )


class _ModelSettings(ModelChoice):
    fallbacks: Annotated[
        tuple[Annotated[ModelChoice, BeforeValidator(_model_fields)], ...], Listed, Field(max_length=8)
    ] = Field(
        default=(),
        description="Up to 8 models that are tried in order once a model has failed for good. "
        "Each is a name on the same server, or a group of the settings above. "
        "One at another address gets only a key that it names.",
    )
    retries: Annotated[int, Field(ge=0, le=10)] = Field(
        default=3,
        description="How often a request is repeated after overload, a rate limit or no answer. "
        "Tools are not run again.",
    )
    retry_delay: Annotated[Seconds, Field(le=600)] = Field(
        default=1,
        description="The wait before the first retry. It doubles, or follows `Retry-After` up to a minute.",
    )
    request_timeout: Annotated[Seconds, Field(gt=0, le=86400)] = Field(
        default=300, description="How long one request may take."
    )


ModelSettings = Annotated[_ModelSettings, BeforeValidator(_model_fields)]
NO_MODEL = _ModelSettings()


class Allowances(Fields):
    """What the agent may give a job that it makes, beyond what it has itself."""

    host: Flag = Field(
        default=False,
        description="Whether it may choose `runtime: host`. `sandbox.allow_host` must allow that too.",
    )
    dirs: Annotated[tuple[Text, ...], Listed] = Field(
        default=(),
        description="Folders that it may use as a `cwd` or a mount, if it spells them as they are here.",
    )
    containers: Words = Field(
        default=(),
        description="Existing containers that it may give a job as its `container`. "
        "`sandbox.allow_exec` must list them too.",
    )
    env: Words = Field(default=(), description="Variables that it may put in `env_allowlist`.")
    targets: TargetList | None = Field(
        default=None, description="Targets that it may use for `deliver` and `alert_to`."
    )


class AgentSettings(Fields):
    toolsets: Words | None = Field(
        default=None,
        description="The only toolsets that the agent gets, for jobs that have no `toolsets`. "
        "Unset, it gets all.",
    )
    max_requests: Annotated[int, Field(ge=1, le=1000)] = Field(
        default=50, description="How many requests to the model one run may make."
    )
    manage_jobs: Flag = Field(
        default=False,
        description="Whether the agent has the `cronjob` tool, for jobs that have no `manage_jobs`.",
    )
    require_approval: Words = Field(
        default=(),
        description="Tools or toolsets whose calls wait for your approval in every job, wake and chat, "
        "such as `terminal` or `mcp_github_*`. See [Asking first](../approvals.md).",
    )
    dangerous_commands: Annotated[Literal["ask", "deny", "allow"], Word] = Field(
        default="allow",
        description="What happens when the agent's terminal is given a command such as `rm -rf`: "
        "`ask` you first, `deny` it or `allow` it. A new home's settings say `ask`.",
    )
    allow: Allowances = Field(
        default=Allowances(),
        description="What the agent may give a job that it makes, beyond what its own job has.",
    )
    private_addresses: Annotated[Words, AfterValidator(_addresses)] = Field(
        default=(),
        description="Host names, addresses or networks that `web_fetch` may reach although they are "
        "private, such as `nas.lan` or `10.0.0.0/8`.",
    )
    search: SearchSettings | None = Field(
        default=None,
        description="The service behind the `web_search` tool. A provider's name alone can stand for the "
        "group. Unset, there is no such tool. See [Search](../search.md).",
    )
    transcription: TranscriptionSettings | None = Field(
        default=None,
        description="The server that turns voice notes into text. Its address alone, or `openai`, can stand for the "
        "group. See [Voice notes](../receiving.md#voice-notes).",
    )
