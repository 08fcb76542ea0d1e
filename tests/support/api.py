from contextlib import contextmanager

from starlette.testclient import TestClient

from console.web.app import make_app
from console.web.scope import Site

_APP = None


def app_for(rig):
    """One application for all tests, since building its routes takes longer than most of them."""
    global _APP
    _APP = _APP or make_app(rig.home, rig.store)
    _APP.state.site = Site(rig.home, rig.store)
    return _APP


@contextmanager
def api_client(rig):
    """Paths are taken from /api/v1, unless they are whole URLs."""
    app = app_for(rig)
    headers = {"Authorization": f"Bearer {app.state.access.token}"}
    with TestClient(app, base_url="http://127.0.0.1/api/v1", headers=headers) as client:
        yield client


def answer(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def error_of(response, status):
    error = answer(response, status)["error"]
    assert error.keys() == {"message", "cause", "fix", "field"} and error["cause"] in error["message"]
    return error
