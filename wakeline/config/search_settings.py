"""`agent.search` in config.yaml: the service that the `web_search` tool asks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from wakeline.common.errors import BadInput, NotSetUp
from wakeline.common.fields import Fields, Text, Word
from wakeline.common.masking import secret_values
from wakeline.common.variables import VARIABLE, expanded

SearchProvider = Literal["ddgs", "brave", "tavily", "searxng"]

# The hosted providers, each with its usual address and the variable that holds its key.
HOSTED_SEARCH = {
    "brave": ("https://api.search.brave.com", "BRAVE_API_KEY"),
    "tavily": ("https://api.tavily.com", "TAVILY_API_KEY"),
}
_URL_FIX = "Write it like http://127.0.0.1:8888."


@dataclass(frozen=True)
class SearchService:
    """All that a search needs, with the variables filled in."""

    provider: SearchProvider
    url: str = field(repr=False)  # empty for `ddgs`
    api_key: str = field(repr=False)


class SearchSettings(Fields):
    provider: Annotated[SearchProvider, Word] = Field(
        description="`ddgs`, which needs no key; `brave` or `tavily`; or `searxng` for a server of your own."
    )
    url: Text | None = Field(
        default=None,
        description="The service's address, which `searxng` needs. It may be a private one, or a `${VARIABLE}`.",
    )
    api_key: Text | None = Field(
        default=None,
        description="The key, best written as a `${VARIABLE}` from `.env`. "
        "Unset, it is `BRAVE_API_KEY` or `TAVILY_API_KEY`.",
    )

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: object) -> object:
        if isinstance(value, str):
            return {"provider": value}
        return value

    @model_validator(mode="after")
    def _fits_provider(self) -> Self:
        if self.provider == "ddgs" and (self.url or self.api_key):
            raise BadInput("`ddgs` takes no url and no api_key", "Remove them, or choose another provider.")
        if self.provider == "searxng" and not self.url:
            raise BadInput("`searxng` needs the address of your server", _URL_FIX, field="url")
        if self.url and not self.url.startswith(("http://", "https://", "${")):
            raise BadInput("it is not a web address", _URL_FIX, field="url")
        return self

    def secrets(self) -> set[str]:
        """The key, and a password in the address, if they are written here and not in .env."""
        written = {"API_KEY": self.api_key or "", "ADDRESS": self.url or ""}
        return {value for value in secret_values(written, presume=False) if not VARIABLE.search(value)}

    def service(self, credentials: Mapping[str, str]) -> SearchService:
        """Raises NotSetUp if a variable that the search needs is not set."""
        usual_url, key_variable = HOSTED_SEARCH.get(self.provider, ("", ""))
        url = expanded(self.url or usual_url, credentials, "agent.search.url")
        key = expanded(self.api_key or "", credentials, "agent.search.api_key").strip()
        if key_variable and not key:
            key = expanded(f"${{{key_variable}}}", credentials, f"search with {self.provider}")
        if not (key.isascii() and key.isprintable()):
            raise NotSetUp(f"the key for {self.provider} has a character that no key has", "Copy it again.")
        return SearchService(self.provider, url, key)
