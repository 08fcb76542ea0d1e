"""Turning a chat's wakes off for a while, on the Wakes page."""

from tests.console.web.pages.scene import MODEL
from tests.console.web.pages.test_contents import get, texts


def test_off_with_an_end_shows_when_it_ends(rig, site, webhook):
    rig.configure(MODEL)
    rig.create(note="Look", deliver=webhook.target)
    site.owner.post(get(site, "/wakes").select_one("#chats form")["action"], data={"until": "2h"})
    assert texts(site, "/wakes", "#chats td small") == ["on again in 2h"]
    rig.wait(7200)
    assert texts(site, "/wakes", "#chats button") == ["Turn off"]
