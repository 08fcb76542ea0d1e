"""Asks a model's server which models it serves. The request tests the address and the key, and costs no tokens."""

import httpx2

from wakeline.common.errors import WakelineError
from wakeline.common.masking import shown_url
from wakeline.llm.models import Endpoint
from wakeline.llm.remote.api import try_agent

_TIMEOUT_SECONDS = 15


def list_models(endpoint: Endpoint) -> list[str]:
    """The names of the server's models. Empty if it answers but keeps no list."""
    if endpoint.is_agent:
        return try_agent(endpoint)
    where, key = shown_url(endpoint.base_url), endpoint.api_key or "none"
    if endpoint.protocol == "anthropic":
        url = f"{endpoint.base_url}/v1/models?limit=1000"
        headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
    else:
        url = f"{endpoint.base_url}/models"
        headers = {"Authorization": f"Bearer {key}"}
    try:
        answer = httpx2.get(url, headers=headers, timeout=_TIMEOUT_SECONDS)
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise WakelineError(
            f"{where} does not answer ({type(error).__name__})", "Check `model.base_url`."
        ) from None
    if answer.status_code in (401, 403):
        raise WakelineError(
            f"{where} refused the key (HTTP {answer.status_code})", "Check the model's API key."
        )
    if answer.status_code == 404 and not endpoint.base_url.endswith("/v1"):
        raise WakelineError(
            f"{where} is not a model server's address (HTTP 404)", "It usually ends with /v1."
        )
    try:
        return [str(model["id"]) for model in answer.json()["data"]]
    except (ValueError, KeyError, TypeError):
        return []
