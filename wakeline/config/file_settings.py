"""The settings for a run's files, and for the links to them."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from wakeline.common.errors import BadInput, quoted
from wakeline.common.fields import Fields, Seconds, Size, Text


class AttachmentSettings(Fields):
    max_files: Annotated[int, Field(ge=1, le=100)] = Field(
        default=10, description="How many files one run may attach."
    )
    max_size: Annotated[Size, Field(ge=1, le=2 * 2**30)] = Field(
        default=50 * 2**20, description="How large the files of one run may be together."
    )
    link_life: Annotated[Seconds, Field(ge=1, le=366 * 86400)] = Field(
        default=7 * 86400, description="How long the link to a file works after its message was sent."
    )


def _base_address(text: str) -> str:
    try:
        url = urlsplit(text)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable or set(text) & set("?#@<> "):
        raise BadInput(
            f"{quoted(text)} is not the dashboard's address", "Write it like https://wakeline.example.org."
        )
    return text.rstrip("/")


class DashboardSettings(Fields):
    url: Annotated[Text, AfterValidator(_base_address)] | None = Field(
        default=None,
        description="The address at which your phone reaches the dashboard. With it, messages link to files that a "
        "chat cannot take, and the dashboard answers to that host name. A profile without it has the home's.",
    )
