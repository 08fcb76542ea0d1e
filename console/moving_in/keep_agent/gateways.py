"""Finds the address and the key of the agent's API in its home."""

import secrets
from dataclasses import dataclass

from console.moving_in.importers.hermes_home import HermesHome
from console.moving_in.importers.values import fields_of, text
from console.moving_in.migrate.openclaw_home import read_config, secret
from console.moving_in.migrate.source_profile import SourceProfile
from wakeline.config.home import Profile

_HERMES_PORT = 8642
_OPENCLAW_PORT = 18789
_EVERY_ADDRESS = ("", "0.0.0.0", "::")


@dataclass(frozen=True)
class Gateway:
    url: str
    key: str


def hermes_api(home: HermesHome) -> tuple[str, str, str]:
    """The host, the port and the key that Hermes's settings give its API. Each is empty if they give none."""
    platforms = fields_of(fields_of(home.config.get("gateway")).get("platforms"))
    platforms |= fields_of(home.config.get("platforms"))
    extra = fields_of(fields_of(platforms.get("api_server")).get("extra"))
    host, port, key = (
        text(home.env.get(f"API_SERVER_{name.upper()}") or extra.get(name))
        for name in ("host", "port", "key")
    )
    return host, port, key


def hermes_gateway(source_profile: SourceProfile, profile: Profile) -> Gateway:
    """If Hermes's API is off, this chooses the port and the key with which the installer switches it on."""
    root = source_profile.source
    host, port, key = hermes_api(HermesHome(root))
    if not port:
        port = str(_HERMES_PORT)
        # Each of Hermes's profiles has a gateway of its own, and those cannot share a port.
        if not key and root.parent.name == "profiles":
            port = str(_HERMES_PORT + 1 + sorted(root.parent.iterdir()).index(root))
    if host in _EVERY_ADDRESS:
        host = "127.0.0.1"
    elif ":" in host:
        host = f"[{host}]"
    url = profile.env.get("HERMES_API_URL") or f"http://{host}:{port}"
    return Gateway(url, key or profile.env.get("API_SERVER_KEY") or secrets.token_urlsafe(32))


def openclaw_gateway(source_profile: SourceProfile, profile: Profile) -> Gateway:
    settings, env = fields_of(read_config(source_profile.source).get("gateway")), source_profile.env
    auth = fields_of(settings.get("auth"))
    name = "password" if text(auth.get("mode")) == "password" else "token"
    key = secret(auth.get(name)) or env.get(f"OPENCLAW_GATEWAY_{name.upper()}", "")
    if key.startswith("${"):
        key = env.get(key[2:-1], "")
    port = env.get("OPENCLAW_GATEWAY_PORT") or text(settings.get("port")) or _OPENCLAW_PORT
    return Gateway(profile.env.get("OPENCLAW_API_URL") or f"http://127.0.0.1:{port}", key)
