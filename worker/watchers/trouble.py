"""Puts the failure of a check into words that hold no secret."""

import logging
import re

from wakeline.common.errors import BadInput, WakelineError
from wakeline.common.masking import shown_url
from worker.watchers.check import CheckContext
from worker.watchers.excerpt import shown_line

log = logging.getLogger(__name__)
_URL = re.compile(r"\w+://\S+")


def trouble_from(error: Exception, context: CheckContext) -> str:
    if isinstance(error, WakelineError):
        return shown_trouble(WakelineError.__str__(error), context)
    log.error("The check of %s failed.", context.job.id, exc_info=error)
    return shown_trouble(f"{type(error).__name__}: {error}", context)


def shown_trouble(trouble: str, context: CheckContext) -> str:
    """The text on one line, without secrets."""
    try:
        return shown_line(_URL.sub(lambda url: shown_url(url[0]), trouble), context.mask())
    except BadInput:
        return "the profile's config.yaml or .env cannot be read. Run `wakeline doctor`."
