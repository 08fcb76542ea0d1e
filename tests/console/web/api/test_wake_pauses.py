"""Pauses of wakes that end, through the API."""

from tests.support.api import answer, api_client, error_of


def test_off_and_a_wakes_pause_take_an_end(rig, agent):
    rig.create(note="look")
    with api_client(rig) as api:
        error_of(api.post("/chat/wakes-off", json={"chat": "local", "until": "soon"}), 422)
        state = answer(api.post("/chat/wakes-off", json={"chat": "local", "until": "2h"}))
        assert (state["off"], state["off_until"]) == (True, "2091-01-01T09:00:00+00:00")
        assert answer(api.post("/wakes/job/pause?until=08:00"))["paused_until"] == "2091-01-01T08:00:00+00:00"
