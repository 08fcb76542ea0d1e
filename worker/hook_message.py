"""Makes the text of a hook's message job from the request that started its run."""

from wakeline.model.hook_requests import HookRequest, document_of
from wakeline.model.runs import Run
from worker.payload import Payload


def hook_message(run: Run, payload: Payload) -> str:
    from wakeline.model.hook_template import filled_text  # few workers ever need Jinja

    request = run.request or HookRequest()
    return filled_text(run.job, document_of(payload.data, request.media_type), request.event)
