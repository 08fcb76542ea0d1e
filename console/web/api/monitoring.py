"""Describes /healthz and /metrics in the OpenAPI document. They are answered without loading the API."""

from fastapi import APIRouter, Response
from pydantic import BaseModel

from console.web.api.routing import BEARER
from console.web.api.schemas import Refusal
from console.web.monitoring import health, metrics

router = APIRouter(tags=["monitoring"], generate_unique_id_function=lambda route: route.name)


class Health(BaseModel):
    ok: bool
    redis: bool
    beat: bool


router.add_api_route("/healthz", health, response_model=Health, responses={503: {"model": Health}})
router.add_api_route(
    "/metrics",
    metrics,
    dependencies=[BEARER],
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}, 401: {"model": Refusal}},
)
