"""Checks that a named volume exists. The engine would make an empty one, and a backup of that would succeed."""

from wakeline.common.errors import WakelineError, suggestion
from worker.sandbox.engine import Engine


def require_volume(engine: Engine, name: str) -> None:
    with engine.api() as api:
        known = [volume["Name"] for volume in api.volumes()["Volumes"] or ()]
    if name not in known:
        fix = suggestion(name, known) or "See `docker volume ls`. Compose names a volume PROJECT_NAME."
        raise WakelineError(f"There is no volume {name}", fix)
