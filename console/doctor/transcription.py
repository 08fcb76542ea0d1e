"""Checks `agent.transcription`, the server that turns voice notes into text."""

import asyncio
from collections.abc import Iterator

from console.doctor.result import CheckResult
from wakeline.common.errors import WakelineError
from wakeline.common.masking import Mask, shown_url
from wakeline.config.home import Profile


def examine_transcription(profile: Profile, *, ask: bool = False) -> Iterator[CheckResult]:
    settings = profile.settings.agent.transcription
    if settings is None:
        return
    from wakeline.llm.transcription import check_server  # httpx2 would slow every command's start

    server = settings.server(profile.credentials)
    try:
        asyncio.run(check_server(server, ask=ask))
    except WakelineError as error:  # a server may repeat the key that it refuses
        raise WakelineError(Mask(filter(None, [server.api_key])).text(error.cause), error.fix) from None
    detail = f"{shown_url(server.url)} answers; no recording was sent"
    if ask:
        detail = f"{server.model} at {shown_url(server.url)} took a recording"
    yield CheckResult("transcription", "ok", detail)
