"""Asks a model's server which models it serves. The request tests the address and the key, and costs no tokens."""

import httpx2

from wakeline.common.errors import WakelineError
from wakeline.common.masking import shown_url
from wakeline.llm.models import Endpoint
from wakeline.llm.providers import check_library
from wakeline.llm.remote.api import try_agent

_TIMEOUT_SECONDS = 15


def list_models(endpoint: Endpoint) -> list[str]:
    """The names of the server's models. Empty if it answers but keeps no list."""
    if endpoint.is_agent:
        return try_agent(endpoint)
    check_library(endpoint.protocol)
    where = shown_url(endpoint.base_url)
    url, headers = _listing_request(endpoint)
    try:
        answer = httpx2.get(url, headers=headers, timeout=_TIMEOUT_SECONDS)
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise WakelineError(
            f"{where} does not answer ({type(error).__name__})", "Check `model.base_url`."
        ) from None
    if answer.status_code in (401, 403) or "API_KEY_INVALID" in answer.text:  # Google sends that with a 400
        raise WakelineError(
            f"{where} refused the key (HTTP {answer.status_code})", "Check the model's API key."
        )
    if answer.status_code == 404 and not endpoint.base_url.endswith(("/v1", "/v4")):
        fix = "It usually ends with /v1." if endpoint.protocol == "openai" else "Check `model.base_url`."
        raise WakelineError(f"{where} is not a model server's address (HTTP 404)", fix)
    try:
        if endpoint.protocol == "google":
            return [str(model["name"]).removeprefix("models/") for model in answer.json()["models"]]
        return [str(model["id"]) for model in answer.json()["data"]]
    except (ValueError, KeyError, TypeError):
        return []


def _listing_request(endpoint: Endpoint) -> tuple[str, dict[str, str]]:
    """The address of the list, and the headers that it needs."""
    base, key = endpoint.base_url, endpoint.api_key or "none"
    if endpoint.protocol == "anthropic":
        return f"{base}/v1/models?limit=1000", {"x-api-key": key, "anthropic-version": "2023-06-01"}
    if endpoint.protocol == "google":
        return f"{base}/v1beta/models?pageSize=1000", {"x-goog-api-key": key}
    if endpoint.protocol == "mistral":
        base += "/v1"
    return f"{base}/models", {"Authorization": f"Bearer {key}"}
