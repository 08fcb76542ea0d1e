"""A real nginx on loopback."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.ntfy_server import free_port
from tests.support.waiting import until


@contextmanager
def nginx(folder, locations):
    """Gives its address. `locations` go into its one `server` block."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("It needs nginx.")
    port = free_port()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = "".join(f"{kind}_temp_path {folder}/{kind};\n" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; error_log stderr; events {{}}\n"
        f"http {{ access_log off; {paths} server {{ listen 127.0.0.1:{port};\n{locations}\n}} }}\n"
    )
    with subprocess.Popen([program, "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"]) as server:
        try:
            until((folder / "nginx.pid").exists, what="nginx listens")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
