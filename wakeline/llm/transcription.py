"""Asks an OpenAI-compatible server for the words in a recording."""

import io
import os
import wave
from typing import BinaryIO

import httpx2

from wakeline.common.errors import WakelineError
from wakeline.common.masking import shown_url
from wakeline.config.transcription_settings import ROUTE, TranscriptionServer
from wakeline.llm.remote.api import body_of, error_of
from wakeline.model.files import RunFile

_TIMEOUT = httpx2.Timeout(300, connect=10)
_CHECK_TIMEOUT = httpx2.Timeout(60, connect=10)
_MAX_CAUSE = 300
# OpenAI goes by a file's ending, and takes only some. A voice note's own name may have none.
_ENDINGS = {
    "ogg": ".ogg",
    "opus": ".ogg",
    "mpeg": ".mp3",
    "mp4": ".m4a",
    "x-m4a": ".m4a",
    "webm": ".webm",
    "wav": ".wav",
    "x-wav": ".wav",
    "flac": ".flac",
}
_KEY_FIX = "Check `agent.transcription.api_key`."
_FIXES = {
    401: _KEY_FIX,
    403: _KEY_FIX,
    404: "Check `agent.transcription`: its `model`, and its `base_url`, which usually ends with /v1.",
    413: "Send a shorter recording.",
}


class TranscriptionBusy(WakelineError):
    """The server is down or overloaded, so another try may work."""


async def transcribe(server: TranscriptionServer, file: RunFile, source: BinaryIO) -> str:
    """The words, which are none for silence. The recording is streamed from `source`."""
    ending = _ENDINGS.get(file.type.partition("/")[2]) or os.path.splitext(file.name)[1]
    return _words(await _post(server, (f"voice{ending}", source, file.type), _TIMEOUT))


async def check_server(server: TranscriptionServer, *, ask: bool) -> None:
    """Raises unless the address and the key work. Only with `ask` is a recording sent, since it may be charged for."""
    if not ask:
        response = await _post(server, None, _CHECK_TIMEOUT)
        if response.status_code not in (400, 415, 422) and not response.is_success:  # those ask for the file
            raise _refusal(response)
        return
    silence = io.BytesIO()
    with wave.open(silence, "wb") as recording:
        recording.setparams((1, 2, 16_000, 0, "NONE", ""))
        recording.writeframes(bytes(2 * 16_000))
    _words(await _post(server, ("silence.wav", silence, "audio/wav"), _CHECK_TIMEOUT))


async def _post(
    server: TranscriptionServer, file: tuple[str, BinaryIO, str] | None, timeout: httpx2.Timeout
) -> httpx2.Response:
    fields = {"model": server.model, "response_format": "json", "language": server.language}
    parts = [(name, (None, value.encode())) for name, value in fields.items() if value]
    uploads = [("file", file)] if file else []
    headers = {"Authorization": f"Bearer {server.api_key}"} if server.api_key else {}
    where = f"the transcription server at {shown_url(server.url)}"
    try:
        async with httpx2.AsyncClient(timeout=timeout) as client:
            return await client.post(server.url + ROUTE, headers=headers, files=[*parts, *uploads])
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, UnicodeError):
        raise WakelineError("`agent.transcription.base_url` is no web address", "Correct it.") from None
    except httpx2.ReadTimeout:
        raise WakelineError(f"{where} took more than {timeout.read:.0f} s", "Try a smaller model.") from None
    except httpx2.HTTPError as error:
        fix = "Check that it runs, and `agent.transcription.base_url`."
        raise TranscriptionBusy(f"{where} does not answer ({type(error).__name__})", fix) from None


def _words(response: httpx2.Response) -> str:
    text = body_of(response).get("text")
    if not response.is_success or not isinstance(text, str):
        raise _refusal(response)
    return text.encode(errors="replace").decode().strip()


def _refusal(response: httpx2.Response) -> WakelineError:
    body, status = body_of(response), response.status_code
    _, message = error_of(body)
    words = " ".join(str(message or body.get("detail") or "no transcript").split())[:_MAX_CAUSE]
    cause = f"the transcription server says HTTP {status}: {words}"
    if status == 429 or status >= 500:
        return TranscriptionBusy(cause, "Try again later.")
    if status < 400:
        return WakelineError(cause, _FIXES[404])
    return WakelineError(cause, _FIXES.get(status, ""))
