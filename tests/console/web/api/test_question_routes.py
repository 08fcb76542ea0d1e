"""Answering a run's question through the API."""

from tests.support.api import answer, api_client, error_of
from tests.support.model import Call


def test_a_question_is_listed_until_its_first_answer(rig, agent):
    rig.create(approval="Now?")
    run = agent.run()
    with api_client(rig) as api:
        (waiting,) = answer(api.get("/questions"))
        assert (waiting["waiting_for"], waiting["questions"][0]["text"]) == ("approval", "Now?")
        error_of(api.post(f"/runs/{run.id}/answer", json={"text": "Perhaps."}), 422)
        error_of(api.post(f"/runs/{run.id}.2/approve"), 404)
        assert answer(api.post(f"/runs/{run.id}.1/deny"))["status"] == "cancelled"
        assert "denied by the API" in error_of(api.post(f"/runs/{run.id}/approve"), 409)["cause"]
        assert answer(api.get("/questions")) == []


def test_a_standing_approval_is_listed_until_it_is_withdrawn(rig, agent):
    rig.create(approval=True)
    with api_client(rig) as api:
        answer(api.post(f"/runs/{agent.run().id}/approve?always=true"))
        (approval,) = answer(api.get("/approvals?job=job"))
        assert api.delete(f"/approvals/{approval['id']}").is_success
        assert answer(api.get("/approvals")) == []


def test_an_answer_in_words_is_in_the_journal(rig, agent):
    agent.create(may_ask=True)
    run = agent.run(Call("ask", {"question": "Which?"}))
    with api_client(rig) as api:
        answer(api.post(f"/runs/{run.id}/answer", json={"text": "The old ones."}))
        journal = answer(api.get(f"/runs/{run.id}/journal"))
    assert [entry["title"] for entry in journal] == ["Task", "Question 1", "Answer"]
    assert journal[-1]["text"] == "answered by the API: The old ones."
