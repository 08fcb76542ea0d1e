"""`agent.transcription` in config.yaml: the server that turns voice notes into text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from pydantic import Field, model_validator

from wakeline.common.errors import BadInput, NotSetUp
from wakeline.common.fields import Fields, Text
from wakeline.common.masking import secret_values
from wakeline.common.variables import VARIABLE, expanded

_OPENAI = "https://api.openai.com/v1"
ROUTE = "/audio/transcriptions"


@dataclass(frozen=True)
class TranscriptionServer:
    """All that a request needs, with the variables filled in."""

    url: str = field(repr=False)
    api_key: str = field(repr=False)
    model: str
    language: str | None


class TranscriptionSettings(Fields):
    base_url: Text = Field(
        description="The address of an OpenAI-compatible server, or `openai` for OpenAI's own."
    )
    model: Text = Field(default="whisper-1", description="The model's name on that server.")
    api_key: Text | None = Field(
        default=None,
        description="The key, best written as a `${VARIABLE}` from `.env`. "
        "Unset, it is `OPENAI_API_KEY` at OpenAI's own address, and none elsewhere.",
    )
    language: Text | None = Field(
        default=None, description="The language that you speak, such as `de`. Unset, the server detects it."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_address(cls, value: object) -> object:
        if isinstance(value, str):
            return {"base_url": value}
        return value

    @model_validator(mode="after")
    def _has_address(self) -> Self:
        if self.base_url.lower() != "openai" and not self.base_url.startswith(("http://", "https://", "${")):
            fix = "Write it like http://127.0.0.1:8000/v1, or write `openai`."
            raise BadInput("it is not a web address", fix, field="base_url")
        return self

    def secrets(self) -> set[str]:
        """The key, and a password in the address, if they are written here and not in .env."""
        written = {"API_KEY": self.api_key or "", "ADDRESS": self.base_url}
        # A local server's key is often a plain word, such as "none".
        found = secret_values(written, presume=False)
        return {value for value in found if len(value) >= 8 and not VARIABLE.search(value)}

    def server(self, credentials: Mapping[str, str]) -> TranscriptionServer:
        """Raises NotSetUp if a variable that it needs is not set."""
        url = (
            expanded(self.base_url, credentials, "agent.transcription.base_url")
            .rstrip("/")
            .removesuffix(ROUTE)
        )
        if url.lower() == "openai":
            url = _OPENAI
        key = expanded(self.api_key or "", credentials, "agent.transcription.api_key").strip()
        if url == _OPENAI and not key:
            key = expanded("${OPENAI_API_KEY}", credentials, "transcription by OpenAI").strip()
        if not (key.isascii() and key.isprintable()):
            raise NotSetUp("the key for transcription has a character that no key has", "Copy it again.")
        return TranscriptionServer(url, key, self.model, self.language)
