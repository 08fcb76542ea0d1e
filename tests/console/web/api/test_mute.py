"""Muting a job through the API."""

from tests.support.api import answer, api_client, error_of
from wakeline.store.keys import key


def test_a_mute_is_shown_until_it_ends(rig):
    rig.create()
    with api_client(rig) as api:
        assert error_of(api.post("/jobs/job/mute?until=soon"), 422)["field"] == "until"
        assert answer(api.post("/jobs/job/mute?until=2h"))["muted_until"] == "2091-01-01T09:00:00+00:00"
        shown = answer(api.post("/jobs/job/mute"))
        assert shown["muted_until"] == "2091-01-02T07:00:00+00:00"
        assert (
            answer(api.patch("/jobs/job", json=shown | {"timeout": 9}))["muted_until"] == shown["muted_until"]
        )
        assert answer(api.post("/jobs/job/unmute"))["muted_until"] is None
        rig.redis.hset(key("job", "default", "job"), "muted_until", 1000)
        assert answer(api.get("/jobs/job"))["muted_until"] is None
