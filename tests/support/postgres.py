"""A real PostgreSQL from Debian, as an image. Like the official one, its container runs the server as `postgres`."""

import io
from contextlib import closing

from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.neighbours import Neighbours
from tests.support.waiting import until
from worker.sandbox.engine import Engine
from worker.sandbox.image import has_image

IMAGE = "wakeline-test-postgres:1"  # kept, since it takes a minute to build
_DOCKERFILE = f"""
FROM {TEST_IMAGE}
RUN apt-get update -qq \\
    && DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends postgresql \\
    && rm -rf /var/lib/apt/lists/* \\
    && ln -s /usr/lib/postgresql/*/bin/postgres /usr/local/bin/ \\
    && ln -s /etc/postgresql/*/main /etc/postgresql/main
CMD ["setpriv", "--reuid=postgres", "--regid=postgres", "--init-groups", \\
     "postgres", "--config-file=/etc/postgresql/main/postgresql.conf"]
"""


def require_postgres() -> str:
    """Builds the image unless the engine has it, and returns its name."""
    require_engine()
    if not has_image(IMAGE):
        with closing(Engine()) as engine, engine.api() as api:
            dockerfile = io.BytesIO(_DOCKERFILE.encode())
            steps = list(
                api.build(
                    fileobj=dockerfile, tag=IMAGE, network_mode="host", rm=True, forcerm=True, decode=True
                )
            )
        assert not any("error" in step for step in steps), steps[-10:]
    return IMAGE


def start_postgres(neighbours: Neighbours, *options: str) -> str:
    """Starts a server with a table `notes` of one row, and returns its name. `options` go to `docker run`."""
    name = neighbours.start(*options, image=require_postgres(), command=())
    until(
        lambda: neighbours.docker("exec", name, "pg_isready", check=False).endswith("accepting connections")
    )
    sql = "create table notes (body text); insert into notes values ('kept safe')"
    neighbours.docker("exec", "--user", "postgres", name, "psql", "--command", sql)
    return name
