"""What the web server loads for which request."""

import os
import subprocess
import sys

ASK = """
import sys
from pathlib import Path
from starlette.testclient import TestClient
from console.web.app import make_app
from wakeline.config.home import Home

app = make_app(Home(Path(sys.argv[1])))
client = TestClient(app, "http://127.0.0.1", headers={"Authorization": f"Bearer {app.state.access.token}"})
for path in sys.argv[2:]:
    print(client.get(path).status_code, "fastapi" in sys.modules)
"""


def test_only_a_request_to_the_api_loads_fastapi(rig):
    paths = ("/", "/healthz", "/metrics", "/nothing", "/api/v1/jobs")
    command = [sys.executable, "-c", ASK, rig.home.root, *paths]
    env = {**os.environ, "WAKELINE_REDIS_URL": rig.store.connection.url}
    printed = subprocess.check_output(command, env=env, text=True)
    assert printed.splitlines() == ["200 False", "503 False", "200 False", "404 False", "200 True"]
