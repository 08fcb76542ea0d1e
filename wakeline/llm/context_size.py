"""Asks a server that you run yourself how many tokens of context it gives a model, and says how to raise that."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx2

from wakeline.common.errors import WakelineError
from wakeline.llm.models import Endpoint

LLAMA_CPP_FIX = "Start llama-server with a larger `--ctx-size`."
_TIMEOUT_SECONDS = 15
_LOAD_SECONDS = 90
# The `owned_by` in a server's list of models -> where that list gives the size, and how to raise it.
_LISTED_SIZES = {
    "llamacpp": (("meta", "n_ctx"), LLAMA_CPP_FIX),
    "vllm": (("max_model_len",), "Start vLLM with a larger `--max-model-len`."),
}


@dataclass(frozen=True)
class ContextSize:
    tokens: int
    fix: str


class OllamaApi:
    """Ollama's own API, which is served beside its OpenAI-compatible one. Its methods raise WakelineError."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._root = endpoint.base_url.removesuffix("/v1")

    def is_there(self) -> bool:
        with suppress(WakelineError):
            return isinstance(self._ask("/api/ps").get("models"), list)
        return False

    def load(self) -> None:
        """Ollama chooses a model's context size only as it loads the model."""
        self._ask("/api/generate", {"model": self._endpoint.model}, _LOAD_SECONDS)

    def context_size(self) -> int | None:
        """None if the model is not loaded here, as one of Ollama's cloud never is."""
        name = self._endpoint.model.lower()
        for loaded in self._ask("/api/ps").get("models") or ():
            if str(loaded.get("name")).lower() in (name, f"{name}:latest"):
                return int(loaded.get("context_length") or 0) or None
        return None

    def fix(self, size: int) -> str:
        """Names what holds the context at this size: the model itself, its Modelfile, or the server."""
        shown: dict[str, Any] = {}
        with suppress(WakelineError):
            shown = self._ask("/api/show", {"model": self._endpoint.model})
        facts = shown.get("model_info") or {}
        most = facts.get(f"{facts.get('general.architecture')}.context_length")
        if most and size >= most:
            return "That is the most that this model takes, so OLLAMA_CONTEXT_LENGTH cannot raise it."
        if re.search(r"^num_ctx\s", shown.get("parameters") or "", re.MULTILINE):
            return "Raise `num_ctx` in the model's Modelfile, which overrides OLLAMA_CONTEXT_LENGTH."
        return "Raise OLLAMA_CONTEXT_LENGTH where Ollama runs, and restart it."

    def fits(self, messages: list[dict[str, Any]], tools: list[dict[str, Any]], seconds: float) -> bool:
        """Whether the whole prompt fits. Only this API can be told to refuse a prompt instead of cutting it."""
        body = {"model": self._endpoint.model, "messages": messages, "tools": tools}
        options = {"stream": False, "truncate": False, "options": {"num_predict": 1}}
        try:
            self._ask("/api/chat", body | options, seconds)
        except WakelineError as error:
            if re.search(r"(exceeds|longer than) the (available )?context", error.cause):
                return False
            raise
        return True

    def _ask(self, path: str, body: object = None, seconds: float = _TIMEOUT_SECONDS) -> dict[str, Any]:
        return _json_from(self._endpoint, self._root + path, body, seconds)


def _json_from(endpoint: Endpoint, url: str, body: object, seconds: float) -> dict[str, Any]:
    method = "GET" if body is None else "POST"
    headers = {"Authorization": f"Bearer {endpoint.api_key or 'none'}"}
    try:
        response = httpx2.request(method, url, json=body, headers=headers, timeout=seconds)
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise WakelineError(f"no answer ({type(error).__name__})") from None
    with suppress(ValueError):
        answer = response.json()
        if response.is_success and isinstance(answer, dict):
            return answer
    raise WakelineError(f"HTTP {response.status_code}: {' '.join(response.text.split())[:300]}")


def context_size(endpoint: Endpoint) -> ContextSize | None:
    """None if the server does not tell. Ollama loads the model for this. Raises WakelineError."""
    ollama = OllamaApi(endpoint)
    if not ollama.is_there():
        return _listed_size(endpoint)
    tokens = ollama.context_size()
    if tokens is None:
        ollama.load()
        tokens = ollama.context_size()
    if tokens is None:
        return None
    return ContextSize(tokens, ollama.fix(tokens))


def _listed_size(endpoint: Endpoint) -> ContextSize | None:
    with suppress(WakelineError, LookupError, TypeError, ValueError):
        models = _json_from(endpoint, f"{endpoint.base_url}/models", None, _TIMEOUT_SECONDS)["data"]
        if len(models) > 1:  # a server of one model answers to any name
            models = [model for model in models if model["id"] == endpoint.model]
        value = models[0]
        keys, fix = _LISTED_SIZES[value["owned_by"]]
        for key in keys:
            value = value[key]
        return ContextSize(int(value), fix)
    return None
