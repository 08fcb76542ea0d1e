"""Helpers for calling a remote agent's HTTP API: the client's settings, and readable errors for its answers."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Any
from urllib.parse import quote, urlsplit

import httpx2

from wakeline.common.errors import NotFound, WakelineError, quoted
from wakeline.common.masking import shown_url
from wakeline.config.remote_agents import AGENTS
from wakeline.llm.models import Endpoint

_MAX_MESSAGE = 300
_CHECK_SECONDS = 15
_SESSION_CHECK_SECONDS = 3


class Unreachable(WakelineError):
    """No connection was made, so the agent has not seen the request."""


def client_settings(endpoint: Endpoint) -> dict[str, Any]:
    """The keyword arguments for an HTTP client of this agent. Raises if its key or its address cannot be used."""
    agent, key = AGENTS[endpoint.protocol], endpoint.api_key.strip()
    if not (key.isascii() and key.isprintable()):
        raise WakelineError(f"the key of {agent.name} has odd characters", f"Copy {agent.key_place} again.")
    try:
        httpx2.URL(endpoint.base_url)
        host = urlsplit(endpoint.base_url).hostname or ""
    except (httpx2.InvalidURL, ValueError):
        host = ""
    if not host or not endpoint.base_url.startswith(("http://", "https://")):
        raise WakelineError(
            f"{agent.name} has no usable address", f"Write `model.base_url` like {agent.url}."
        )
    local = host == "localhost"
    with suppress(ValueError):
        local = ip_address(host).is_loopback
    headers = {}
    if key:
        headers["Authorization"] = f"Bearer {key}"
    # A local agent is never asked through a proxy. The proxy would connect to its own machine instead, and it would
    # see a key that can run commands on this one.
    return {"headers": headers, "trust_env": not local}


def session_url(endpoint: Endpoint, session: str) -> str:
    """The URL of Hermes's record of a conversation."""
    return f"{endpoint.base_url.removesuffix('/v1')}/api/sessions/{quote(session, safe='')}"


def body_of(answer: httpx2.Response) -> dict[str, Any]:
    """The answer's JSON object. Empty if it has none."""
    with suppress(ValueError, RecursionError):
        body = answer.json()
        if isinstance(body, dict):
            return body
    return {}


def error_of(body: dict[str, Any]) -> tuple[str, str]:
    """The code and the message of the error in a body. Each is empty if there is none."""
    error = body.get("error") or {}
    if not isinstance(error, dict):
        error = {"message": error}
    code = str(error.get("code") or "")
    message = " ".join(str(error.get("message") or "").split())
    return code, message[:_MAX_MESSAGE].rstrip(".")


def unreachable(endpoint: Endpoint, error: Exception) -> Unreachable:
    agent = AGENTS[endpoint.protocol]
    return Unreachable(
        f"{agent.name} does not answer at {shown_url(endpoint.base_url)} ({type(error).__name__})",
        f"{agent.switch_on} If it listens elsewhere, set `model.base_url`.",
    )


def refusal(endpoint: Endpoint, answer: httpx2.Response) -> WakelineError:
    """The error to raise for an answer that the caller did not expect."""
    agent, status, where = AGENTS[endpoint.protocol], answer.status_code, shown_url(endpoint.base_url)
    _, message = error_of(body_of(answer))
    said = f"HTTP {status}"
    if message:
        said += f": {message}"
    if status in (401, 403):
        fix = f"Set {agent.key_variable} in the profile's .env, or `model.api_key`, to {agent.key_place}."
        return WakelineError(f"{agent.name} refused the key ({said})", fix)
    if status < 400 or (status in (404, 405) and not message):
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
        with httpx2.Client(**client_settings(endpoint), timeout=_CHECK_SECONDS) as client:
            # Hermes and OpenClaw answer 400 to a request with no message, but only if the key and the route are right.
            answer = client.post(
                f"{endpoint.base_url}/chat/completions",
                json={"model": AGENTS[endpoint.protocol].model, "messages": []},
            )
            if answer.status_code != 400 and not is_busy(answer):
                raise refusal(endpoint, answer)
            return models_in(client.get(f"{endpoint.base_url}/models"))
    except httpx2.HTTPError as error:
        raise unreachable(endpoint, error) from None


def is_busy(answer: httpx2.Response) -> bool:
    """Whether Hermes refused the request before it started a turn, so that it is safe to send again.

    The status alone cannot tell, since a 429 or a 503 may also come from the model in the middle of a turn.
    """
    code, message = error_of(body_of(answer))
    return code == "gateway_draining" or (code == "rate_limit_exceeded" and "concurrent runs" in message)


def models_in(answer: httpx2.Response) -> list[str]:
    with suppress(KeyError, TypeError):
        return [str(model["id"]) for model in body_of(answer)["data"]]
    return []


def is_unknown_session(answer: httpx2.Response) -> bool:
    code, _ = error_of(body_of(answer))
    return code == "session_not_found"


def lacks_session(endpoint: Endpoint, session: str) -> bool:
    """Whether Hermes says that it has no such conversation. False if it cannot be asked just now."""
    with suppress(httpx2.HTTPError, WakelineError):
        return is_unknown_session(
            httpx2.get(
                session_url(endpoint, session), **client_settings(endpoint), timeout=_SESSION_CHECK_SECONDS
            )
        )
    return False
