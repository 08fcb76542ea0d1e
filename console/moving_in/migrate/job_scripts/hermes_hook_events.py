"""Lets a hook's run go on only for the events that are named as arguments, as Hermes's `events` did.

If this prints nothing, no model is asked.
"""

import json
import os
import sys
from pathlib import Path


def event() -> object:
    """The event that the request's headers name, or else its body."""
    if os.environ.get("WAKELINE_HOOK_EVENT"):
        return os.environ["WAKELINE_HOOK_EVENT"]
    try:
        body = json.loads(Path(os.environ["WAKELINE_PAYLOAD"]).read_bytes())
        return body.get("event_type") or body.get("type")
    except (ValueError, AttributeError):
        return None


if __name__ == "__main__" and event() in sys.argv[1:]:
    print(f"The event is {event()}.")
