"""The routes for outside monitors: /healthz and /metrics."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from console.web.api.routing import BEARER
from console.web.api.schemas import Refusal
from console.web.scope import site_of
from wakeline.common.errors import WakelineError

router = APIRouter(tags=["monitoring"], generate_unique_id_function=lambda route: route.name)


class Health(BaseModel):
    ok: bool
    redis: bool
    beat: bool


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", responses={503: {"model": Health}})
def health(request: Request, response: Response) -> Health:
    """Whether Redis answers and a beat has ticked in the last 6 seconds. It needs no token, and so tells no more."""
    try:
        services = site_of(request).store().services.alive()
    except WakelineError:
        services = None
    beat = any(service.kind == "beat" and service.state == "working" for service in services or ())
    response.status_code = 200 if beat else 503
    return Health(ok=beat, redis=services is not None, beat=beat)


@router.get(
    "/metrics",
    dependencies=[BEARER],
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}, 401: {"model": Refusal}},
)
def metrics(request: Request) -> Response:
    """Prometheus metrics of all profiles and machines."""
    from prometheus_client.exposition import choose_encoder

    from console.web.api.metrics import Metrics

    site = site_of(request)
    encode, media_type = choose_encoder(request.headers.get("accept", ""))
    return Response(encode(Metrics(site.home, site.store)), media_type=media_type)
