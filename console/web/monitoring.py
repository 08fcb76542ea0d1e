"""The answers for outside monitors: /healthz and /metrics."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from console.web.scope import site_of
from wakeline.common.errors import WakelineError


def health(request: Request) -> Response:
    """Whether Redis answers and a beat has ticked in the last 6 seconds. It needs no token, and so tells no more."""
    try:
        services = site_of(request).store().services.alive()
    except WakelineError:
        services = None
    beat = any(service.kind == "beat" and service.state == "working" for service in services or ())
    return JSONResponse({"ok": beat, "redis": services is not None, "beat": beat}, 200 if beat else 503)


def metrics(request: Request) -> Response:
    """Prometheus metrics of all profiles and machines."""
    from prometheus_client.exposition import choose_encoder

    from console.web.metrics import Metrics

    site = site_of(request)
    encode, media_type = choose_encoder(request.headers.get("accept", ""))
    return Response(encode(Metrics(site.home, site.store)), media_type=media_type)
