"""A job's history and its undo, through the API and the command line."""

import json

from typer.testing import CliRunner

from console.cli.app import build_app
from tests.support.api import answer, api_client, error_of


def test_a_repeated_undo_that_names_the_latest_change_does_nothing(rig):
    rig.create()
    with api_client(rig) as api:
        for retries in (1, 2):
            api.patch("/jobs/job", json={"retries": retries})
        undone = answer(api.post("/jobs/job/undo?latest=3"))
        assert undone["differences"] == [{"field": "retries", "before": "2", "after": "1"}]
        error_of(api.post("/jobs/job/undo?latest=3"), 409)
        assert error_of(api.post("/jobs/job/undo?before=9"), 422)["field"] == "before"
        newest, undone_edit, *_ = answer(api.get("/jobs/job/history"))
        assert (newest["action"], newest["by"]["via"], undone_edit["undone_by"]) == ("restored", "api", 4)


def test_a_removed_job_is_listed_until_its_history_is_deleted(rig):
    rig.create()
    with api_client(rig) as api:
        api.delete("/jobs/job")
        assert [job["id"] for job in answer(api.get("/removed-jobs"))] == ["job"]
        assert answer(api.delete("/jobs/job/history")) == {"id": "job", "forgotten": 2}
        assert answer(api.get("/removed-jobs")) == []
        error_of(api.post("/jobs/job/undo"), 404)


def test_the_commands_print_what_the_routes_answer(rig, monkeypatch):
    monkeypatch.setenv("WAKELINE_HOME", str(rig.home.root))
    app = build_app("cron")

    def cron(*words):
        return CliRunner().invoke(app, ["cron", *words], catch_exceptions=False).stdout

    rig.create()
    cron("update", "job", "--command", "date")
    assert "updated by the command line\n    command  true → date\n" in cron("history", "job")
    assert "command  date → true" in cron("undo", "job")
    with api_client(rig) as api:
        assert json.loads(cron("history", "job", "--json")) == answer(api.get("/jobs/job/history"))
