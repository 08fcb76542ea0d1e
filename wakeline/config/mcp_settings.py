"""The `mcp_servers` section of config.yaml, and which of its values must be masked as secrets."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Annotated, Literal, Self
from urllib.parse import unquote

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from wakeline.common.errors import BadInput, quoted
from wakeline.common.fields import Fields, Flag, Listed, Seconds, Text, Words, field_name, named_fields
from wakeline.common.masking import secret_values, url_secrets
from wakeline.common.variables import VARIABLE

_TRANSPORTS = {"stdio": "stdio", "http": "http", "streamable_http": "http", "streamablehttp": "http"}
_FIELDS_OF = {"stdio": ("command", "args", "env", "cwd"), "http": ("url", "headers")}
# Hermes reads these. They have no effect here, and must not make a shared config.yaml unreadable.
_IGNORED = ("sampling", "supports_parallel_tool_calls")
_IGNORED_IN_FILTER = ("resources", "prompts")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_PLAIN_HEADERS = ("accept", "content-type", "user-agent")
# A path, or a few words such as `production` or `eu-west-1`. Masking those would garble ordinary output.
_PLAIN_VALUE = re.compile(r"[~.]?/.*|[A-Za-z]{1,12}([ _.-][A-Za-z]{1,12})*([_-]\d{1,3})?")
_NAMED_ARGUMENT = re.compile(r"([\w-]+)(?:=|:(?!//)\s*)(.+)")
_SECRET_OPTION = re.compile(r"token|secret|passw|key$|auth(orization)?$", re.IGNORECASE)


def _transport(value: object) -> str:
    transport = _TRANSPORTS.get(field_name(value))
    if transport:
        return transport
    raise BadInput(f"{quoted(value)} is not supported", "Use stdio, or http for streamable HTTP.")


def _bool_as_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return value


def _web_address(value: str) -> str:
    if not value.lower().startswith(("http://", "https://", "${")):
        raise BadInput("it is not a web address", "Write it like http://127.0.0.1:8000/mcp.")
    return value


def _variable_names(env: dict[str, str]) -> dict[str, str]:
    if any(not name or "=" in name for name in env):
        raise BadInput("a variable's name is empty or holds =", "Write each as `NAME: value`.")
    return env


def _header_names(headers: dict[str, str]) -> dict[str, str]:
    if not all(_HEADER_NAME.fullmatch(name) for name in headers):
        raise BadInput("a header's name is not valid", "Write each as `Name: value`.")
    return headers


def _without(value: object, ignored: tuple[str, ...]) -> object:
    if not isinstance(value, Mapping):
        return value
    return {name: item for name, item in named_fields(value).items() if name not in ignored}


def _filter(value: object) -> object:
    if isinstance(value, str | list):
        return {"include": value}
    return _without(value, _IGNORED_IN_FILTER)


def _matches_any(tool: str, patterns: tuple[str, ...]) -> bool:
    return any(pattern == tool or fnmatchcase(tool, pattern) for pattern in patterns)


def likely_secrets(values: Mapping[str, str]) -> set[str]:
    """Those of the named values that may be secret, by their name or by their looks."""
    found: set[str] = set()
    for name, value in values.items():
        if not VARIABLE.search(value):
            named = {field_name(name).upper(): value}
            found |= secret_values(named, presume=not _PLAIN_VALUE.fullmatch(value))
        found |= _secrets_in_url(value)
    return found


def _secrets_in_url(text: str) -> set[str]:
    parts = url_secrets(text) | secret_values({"URL": text}, presume=False)
    return {form for part in parts if not VARIABLE.search(part) for form in (part, unquote(part))}


def _header_secrets(name: str, value: str) -> set[str]:
    """The secrets in a header's value, with and without its scheme: a server may quote a token with no `Bearer`."""
    if name.lower() in _PLAIN_HEADERS:
        return set()
    if name.lower().endswith(("authorization", "cookie")):
        name = "AUTH"  # a name that marks its value as secret
    _, _, token = value.strip().rpartition(" ")
    return likely_secrets({name: value}) | likely_secrets({name: token})


def _argument_secrets(previous: str, argument: str) -> set[str]:
    """The secret in an argument such as `--token=VALUE`, or in the `VALUE` that follows `--token`."""
    named = _NAMED_ARGUMENT.fullmatch(argument)
    if named:
        name, value = named.groups()
    elif previous.startswith("-"):
        name, value = previous, argument
    else:
        return set()
    # Most arguments are packages and paths, so a value counts as a secret only if its option's name suggests one.
    if _SECRET_OPTION.search(name) and not value.startswith("-"):
        return _header_secrets(name, value)
    return set()


Value = Annotated[Text, BeforeValidator(_bool_as_text)]
Timeout = Annotated[Seconds, Field(gt=0, le=86400)]


class ToolFilter(Fields):
    """Which of a server's tools the agent gets. As in Hermes, `include` overrules `exclude`."""

    include: Words = Field(
        default=(),
        description="The only tools to offer: names as the server spells them, or patterns with `*`.",
    )
    exclude: Words = Field(
        default=(), description="Tools not to offer. It is not read if `include` lists any."
    )

    def admits(self, tool: str) -> bool:
        if self.include:
            return _matches_any(tool, self.include)
        return not _matches_any(tool, self.exclude)


class McpServer(Fields):
    transport: Annotated[Literal["stdio", "http"], BeforeValidator(_transport)] = Field(
        default="stdio",
        description="`stdio`, or `http` for streamable HTTP. A server that has only a `url` is `http` "
        "without saying so. `type` is another word for this setting.",
    )
    command: Text | None = Field(
        default=None, description="For stdio: the program to start. There is no shell, but `~` works."
    )
    args: Annotated[tuple[Value, ...], Listed] = Field(
        default=(), description="For stdio: the program's arguments."
    )
    env: Annotated[dict[Text, Value], AfterValidator(_variable_names)] = Field(
        default={}, description="For stdio: the server's own variables."
    )
    cwd: Text | None = Field(
        default=None,
        description="For stdio: the server's folder. Unset, it is the profile's, where a relative path also "
        "starts.",
    )
    url: Annotated[Text, AfterValidator(_web_address)] | None = Field(
        default=None, description="For http: the server's address."
    )
    headers: Annotated[dict[Text, Value], AfterValidator(_header_names)] = Field(
        default={}, description="For http: headers to send with every request."
    )
    enabled: Flag = Field(default=True, description="With `false`, the entry stays and nothing is started.")
    timeout: Timeout = Field(default=120, description="How long one tool call may take.")
    connect_timeout: Timeout = Field(
        default=60, description="How long the start, and each listing of the tools, may take."
    )
    tools: Annotated[ToolFilter, BeforeValidator(_filter)] = Field(
        default=ToolFilter(),
        description="Which of the server's tools the agent gets. A plain list means `include`.",
    )

    @model_validator(mode="before")
    @classmethod
    def _infer_transport(cls, value: object) -> object:
        if isinstance(value, str):  # not quoted back, as it may be a URL with a key in it
            raise BadInput("it is not a group of fields", "Write it like {command: node} or {url: ...}.")
        fields = _without(value, _IGNORED)
        if not isinstance(fields, dict):
            return fields
        other_spelling = fields.pop("type", None)
        inferred = "http" if fields.get("url") and not fields.get("command") else "stdio"
        return fields | {"transport": fields.get("transport") or other_spelling or inferred}

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        needed = _FIELDS_OF[self.transport][0]
        if self.enabled and not (getattr(self, needed) or "").strip():
            fix = "Give a stdio server a `command`, and an http server a `url`."
            raise BadInput("it is missing", fix, field=needed)
        other = "http" if self.transport == "stdio" else "stdio"
        for name in _FIELDS_OF[other]:
            if getattr(self, name):
                fix = f"Remove it, or `{needed}` if the transport is {other}."
                raise BadInput(f"it does not go with the transport {self.transport}", fix, field=name)
        return self

    def secrets(self) -> set[str]:
        """The literal values that may be secret. What a `${NAME}` stands for is not among them."""
        found = likely_secrets(self.env) | _secrets_in_url(self.url or "")
        for name, value in self.headers.items():
            found |= _header_secrets(name, value)
        for previous, argument in pairwise(("", *self.args)):
            found |= _secrets_in_url(argument) | _argument_secrets(previous, argument)
        return found
