import pytest

from tests.support.api import answer, api_client, error_of
from wakeline.common.errors import BadInput
from wakeline.operations import jobs


def test_tags_are_words_in_small_letters(rig):
    assert rig.create(tags="Backup, nas backup größe").job.tags == ("backup", "nas", "größe")
    assert rig.store.dashboard_queries.job_rows("default")[0].tags == ["backup", "nas", "größe"]
    with pytest.raises(BadInput, match="is not a tag"):
        rig.create(id="other", tags=['a"]'])


def test_jobs_are_listed_paused_and_resumed_by_tag(rig):
    rig.create(id="a", tags="backup")
    rig.create(id="off", tags="nas,backup")
    rig.create(id="other", tags="backups", command='echo \'"tags":["backup"]\'')
    jobs.set_paused(rig.context, "off", True)
    with api_client(rig) as api:
        assert [job["id"] for job in answer(api.get("/jobs?tag=Backup"))] == ["a", "off"]
        assert "Did you mean 'backup'" in error_of(api.post("/pause-all?tag=bakup"), 404)["fix"]
        error_of(api.post("/pause-all?tag="), 404)
        assert [job["id"] for job in answer(api.post("/pause-all?tag=backup&until=10m"))] == ["a"]
        rig.tick(601)
        assert [rig.job(name).state for name in ("a", "off", "other")] == ["scheduled", "paused", "scheduled"]
        assert [job["id"] for job in answer(api.post("/resume-all?tag=backup"))] == ["off"]


def test_a_chat_lists_by_tag(rig, say):
    rig.create(id="dump", tags="backup")
    rig.create(id="weather")
    reply = say("/cron list --tag backup")
    assert "dump" in reply and "weather" not in reply
