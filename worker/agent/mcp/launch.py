"""`McpLaunch`: an MCP server's settings with their variables filled in, from which a connection is made."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from wakeline.common.errors import NotSetUp
from wakeline.common.masking import Mask, shown_url
from wakeline.common.variables import VARIABLE, expanded
from wakeline.config.home import Profile
from wakeline.config.mcp_settings import McpServer, likely_secrets

_URL = re.compile(r"https?://[^\s'\"<>]+", re.I)


@dataclass(frozen=True)
class McpLaunch:
    name: str
    server: McpServer = field(repr=False)
    folder: Path
    secrets: frozenset[str] = field(repr=False)

    @property
    def setting(self) -> str:
        return f"mcp_servers.{self.name}"

    @cached_property
    def mask(self) -> Mask:
        return Mask(self.secrets)

    def shown(self, text: str) -> str:
        """Makes an error text of a server or a library fit to show: on one line, and without secrets."""
        return " ".join(_URL.sub(lambda url: shown_url(url[0]), self.mask.text(text)).split())


def server_title(name: str) -> str:
    return f"The MCP server {name!r}"


def launch_for(profile: Profile, name: str) -> McpLaunch:
    """Raises NotSetUp if the profile has no such server just now, or lacks one of its variables."""
    written = profile.settings.mcp_servers.get(name)
    if written is None:
        raise NotSetUp(
            f"{server_title(name)} is not set up", "Add it to mcp_servers in the profile's config.yaml."
        )
    if not written.enabled:
        raise NotSetUp(f"{server_title(name)} is switched off", f"Set mcp_servers.{name}.enabled to true.")
    credentials = profile.credentials
    used: dict[str, str] = {}

    def filled(text: str | None) -> str:
        result = expanded(text or "", credentials, server_title(name))
        used.update({variable: credentials[variable] for variable in VARIABLE.findall(text or "")})
        return result

    server = written.model_copy(
        update={
            "command": os.path.expanduser(filled(written.command)),
            "args": tuple(filled(argument) for argument in written.args),
            "env": {key: filled(value) for key, value in written.env.items()},
            "url": filled(written.url),
            "headers": {key: filled(value).strip() for key, value in written.headers.items()},
        }
    )
    folder = profile.root / os.path.expanduser(filled(written.cwd))
    return McpLaunch(name, server, folder, frozenset(server.secrets() | likely_secrets(used)))
