"""Searches with the ddgs library, which reads the pages of public search engines.

This file is also the subprocess that calls it, because its threads cannot be stopped and its libraries are large.
"""

import json

from wakeline.common.errors import WakelineError
from worker.web.subprocess_call import call_in_subprocess, serve


async def ddgs_results(query: str, count: int) -> object:
    """The library's own list of results."""
    return json.loads(await call_in_subprocess(__file__, [query, str(count)], "ddgs gave no results"))


def _search(query: str, count: str) -> str:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        return json.dumps(DDGS().text(query, max_results=int(count)))
    except DDGSException as error:
        # The library cannot tell an engine that has found nothing from one that refuses to answer.
        fix = "If that lasts, the engines refuse this machine: upgrade ddgs, or choose another provider."
        raise WakelineError(str(error)[:200], fix) from None


if __name__ == "__main__":
    serve(_search)
