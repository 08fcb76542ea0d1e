"""What all callers of a remote agent's HTTP API share: the client's settings, and its errors in words."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Any
from urllib.parse import quote, urlsplit

import httpx

from wakeline.common.errors import NotFound, WakelineError, quoted
from wakeline.common.masking import shown_url
from wakeline.config.remote_agents import AGENTS
from wakeline.llm.models import Endpoint

_MAX_WORDS = 300
_CHECK_SECONDS = 15
_GLANCE_SECONDS = 3


class Unreachable(WakelineError):
    """No connection was made, so the agent has not seen the request."""


def client_settings(endpoint: Endpoint) -> dict[str, Any]:
    agent, key = AGENTS[endpoint.protocol], endpoint.api_key.strip()
    if not (key.isascii() and key.isprintable()):
        raise WakelineError(f"the key of {agent.name} has odd characters", f"Copy {agent.key_place} again.")
    try:
        httpx.URL(endpoint.base_url)
        host = urlsplit(endpoint.base_url).hostname or ""
    except (httpx.InvalidURL, ValueError):
        host = ""
    if not host or not endpoint.base_url.startswith(("http://", "https://")):
        raise WakelineError(
            f"{agent.name} has no usable address", f"Write `model.base_url` like {agent.url}."
        )
    local = host == "localhost"
    with suppress(ValueError):
        local = ip_address(host).is_loopback
    # A proxy would reach its own loopback, and be shown a key that runs commands here.
    return {"headers": {"Authorization": f"Bearer {key}"} if key else {}, "trust_env": not local}


def session_url(endpoint: Endpoint, session: str) -> str:
    """Hermes's record of a conversation."""
    return f"{endpoint.base_url.removesuffix('/v1')}/api/sessions/{quote(session, safe='')}"


def body_of(answer: httpx.Response) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(body := answer.json(), dict):
            return body
    return {}


def error_of(body: dict[str, Any]) -> tuple[str, str]:
    """Its code and its message, each empty if there is none."""
    error = body.get("error") or {}
    code, words = (error.get("code"), error.get("message")) if isinstance(error, dict) else ("", error)
    return str(code or ""), " ".join(str(words or "").split())[:_MAX_WORDS].rstrip(".")


def unreachable(endpoint: Endpoint, error: Exception) -> Unreachable:
    agent = AGENTS[endpoint.protocol]
    return Unreachable(
        f"{agent.name} does not answer at {shown_url(endpoint.base_url)} ({type(error).__name__})",
        f"{agent.switch_on} If it listens elsewhere, set `model.base_url`.",
    )


def refusal(endpoint: Endpoint, answer: httpx.Response) -> WakelineError:
    agent, status, where = AGENTS[endpoint.protocol], answer.status_code, shown_url(endpoint.base_url)
    words = error_of(body_of(answer))[1]
    said = f"HTTP {status}{': ' * bool(words)}{words}"
    if status in (401, 403):
        fix = f"Set {agent.key_variable} in the profile's .env, or `model.api_key`, to {agent.key_place}."
        return WakelineError(f"{agent.name} refused the key ({said})", fix)
    if status < 400 or (status in (404, 405) and not words):
        return WakelineError(
            f"{where} does not serve the API of {agent.name} ({said})",
            f"{agent.switch_on} If it is on, check `model.base_url`.",
        )
    return WakelineError(f"{agent.name} failed ({said})", "Its log may say more.")


def no_session(session: str) -> NotFound:
    return NotFound(
        f"Hermes has no conversation {quoted(session)}",
        "Set the wake's `session` to an id from `hermes sessions list`, or from /status in its chat.",
    )


def try_agent(endpoint: Endpoint) -> list[str]:
    """Tries the address, the key and the route, at no cost. Returns the models that it lists."""
    try:
        with httpx.Client(**client_settings(endpoint), timeout=_CHECK_SECONDS) as client:
            # Both refuse a request with no message, but only once the key and the route are right.
            answer = client.post(
                f"{endpoint.base_url}/chat/completions",
                json={"model": AGENTS[endpoint.protocol].model, "messages": []},
            )
            if answer.status_code != 400 and not is_busy(answer):
                raise refusal(endpoint, answer)
            return models_in(client.get(f"{endpoint.base_url}/models"))
    except httpx.HTTPError as error:
        raise unreachable(endpoint, error) from None


def is_busy(answer: httpx.Response) -> bool:
    """Hermes says so before it starts a turn. Any other 429 or 503 may come from a turn's model."""
    code, words = error_of(body_of(answer))
    return code == "gateway_draining" or (code == "rate_limit_exceeded" and "concurrent runs" in words)


def models_in(answer: httpx.Response) -> list[str]:
    with suppress(KeyError, TypeError):
        return [str(model["id"]) for model in body_of(answer)["data"]]
    return []


def is_unknown_session(answer: httpx.Response) -> bool:
    return error_of(body_of(answer))[0] == "session_not_found"


def lacks_session(endpoint: Endpoint, session: str) -> bool:
    """False too if Hermes cannot be asked just now."""
    with suppress(httpx.HTTPError, WakelineError):
        return is_unknown_session(
            httpx.get(session_url(endpoint, session), **client_settings(endpoint), timeout=_GLANCE_SECONDS)
        )
    return False
