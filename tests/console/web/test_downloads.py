"""A run's files in the API, and the signed links to them."""

import pytest

from tests.support.api import answer, api_client, error_of
from tests.support.files import result_with_files

NO_TOKEN = {"Authorization": ""}


@pytest.fixture
def client(rig):
    with api_client(rig) as made:
        yield made


@pytest.fixture
def link(rig, webhook):
    rig.configure("dashboard: {url: 'https://Box.example/'}")
    rig.create(deliver=webhook.target, silent=False)
    result_with_files(rig, {"图 #1?.png": b"PNG", "other.png": b"other"}, "Sales")
    assert webhook.texts() == ["Sales"]
    return webhook.posts[0].body["attachments"][0]["url"]


@pytest.mark.parametrize(
    ("name", "served_as"),
    [
        ("a.png", "image/png"),
        ("a.html", "application/octet-stream"),
        ("a.svg", "application/octet-stream"),
        ("a.js", "application/octet-stream"),
    ],
)
def test_no_file_is_served_as_an_active_page(rig, client, name, served_as):
    rig.create()
    run = result_with_files(rig, {name: b"<script>1</script>"})
    assert answer(client.get(f"/runs/{run.id}"))["files"][0]["name"] == name
    response = client.get(f"/runs/{run.id}/files/{name}")
    assert (response.content, response.headers["content-type"]) == (b"<script>1</script>", served_as)
    assert response.headers["content-disposition"].startswith("attachment")
    assert response.headers["content-security-policy"].startswith("sandbox")
    assert client.get(f"/runs/{run.id}/files/{name}", headers=NO_TOKEN).status_code == 401


def test_a_missing_file_names_the_cause(rig, client):
    rig.create()
    run = result_with_files(rig, {"chart.png": b"PNG"})
    assert "chart.png" in error_of(client.get(f"/runs/{run.id}/files/chrt.png"), 404)["fix"]
    next(rig.profile.files.glob("*/*")).unlink()
    assert "no longer kept" in error_of(client.get(f"/runs/{run.id}/files/chart.png"), 404)["cause"]


def test_a_link_needs_no_login_until_it_expires(rig, client, link):
    assert client.get(link, headers=NO_TOKEN).content == b"PNG"
    rig.wait(7 * 86400)
    late = client.get(link, headers=NO_TOKEN)
    assert (late.status_code, "expired" in late.text) == (404, True)


def test_a_link_opens_no_other_file_and_cannot_be_made_to_last(client, link):
    start, ticket, name = link.rsplit("/", 2)
    for forged in (f"{start}/{ticket}/other.png", f"{start}/9{ticket}/{name}", f"{start}/é/{name}"):
        assert client.get(forged, headers=NO_TOKEN).status_code == 404
