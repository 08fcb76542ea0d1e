"""The API's routes that raise an event, take a turn in a chat, or send a message: /events, /chat and /send."""

import json
from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from console.trial_messages import send_text
from console.web.api import schemas
from console.web.api.request_body import RequestBody
from console.web.api.routing import RequestContext, api_router, body_text, same_as, text_body
from console.web.api.waiting import RUN_RESPONSES, Wait, start_and_wait
from wakeline.model.runs import Delivery, Run
from wakeline.operations import incoming, wakes
from wakeline.operations.context import Context

router = api_router("talk")


class NewEvent(RequestBody):
    name: str = Field(description="What `event NAME` watchers wait for.", examples=["deploy"])
    payload: Any = Field("", description="Text, or any JSON.")
    run_id: str | None = Field(
        None, description="A job's WAKELINE_RUN_ID, so that a loop of events is stopped."
    )


class ChatBody(RequestBody):
    message: str = Field(examples=["/pulse list"])
    chat: str = Field("local", description="The chat whose conversation this is.")


class SendBody(RequestBody):
    target: str = Field(description="Such as telegram, slack:C0123, all or webhook:URL.")
    text: str = Field(description="Markdown.")
    literal: bool = Field(False, description="Send it as it is, as a command's output is.")


def _raise_event(context: Context, name: str, payload: str, run_id: str | None = None) -> Response:
    return JSONResponse({"event": name, "watchers": incoming.raise_event(context, name, payload, run_id)})


@router.post("/events", response_model=schemas.RaisedEvent, openapi_extra=same_as("event"))
def raise_event(context: RequestContext, event: NewEvent) -> Response:
    payload = event.payload
    if not isinstance(payload, str):
        payload = json.dumps(payload, ensure_ascii=False)
    return _raise_event(context, event.name, payload, event.run_id)


@router.post(
    "/events/{name}",
    response_model=schemas.RaisedEvent,
    openapi_extra=same_as("event", requestBody=text_body("The payload.")),
)
def raise_named_event(
    context: RequestContext, name: str, payload: Annotated[str, Depends(body_text)]
) -> Response:
    """For another program's webhook: the whole body, of any type, is the payload."""
    return _raise_event(context, name, payload)


def _say(context: Context, turn: ChatBody) -> str:
    return incoming.say(context, wakes.one_chat(context, turn.chat), turn.message)


@router.post("/chat", response_model=Run, responses=RUN_RESPONSES, openapi_extra=same_as("chat"))
async def take_turn(request: Request, context: RequestContext, turn: ChatBody, wait: Wait = 0) -> Response:
    """Takes a turn in a chat as its user. The reply is the run's `output`, and is not sent to the chat."""
    return await start_and_wait(request, context, partial(_say, context, turn), wait)


@router.post("/send", response_model=list[Delivery], openapi_extra=same_as("send"))
def send(context: RequestContext, message: SendBody) -> Response:
    """Sends a message now, with no outbox and no retry. Each delivery's `status` says whether it was sent."""
    deliveries = send_text(context, message.target, message.text, literal=message.literal)
    return JSONResponse([delivery.model_dump(mode="json") for delivery in deliveries])
