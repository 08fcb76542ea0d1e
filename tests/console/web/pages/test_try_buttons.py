"""From a new job to a live one, by way of two tries."""

from wakeline.store.runs import tries_of


def test_a_job_is_created_paused_tried_given_a_better_prompt_and_made_live(rig, agent, site, webhook):
    def page_of_try(job_id):
        agent.runner.handle(rig.pop())
        rig.bridge()
        (run,) = rig.store.runs.newest("default", tries_of(job_id), 1)
        return run.id, site.owner.get(f"/runs/{run.id}").text

    agent.model.script("<b>News</b>")
    form = {"kind": "prompt", "prompt": "Old.", "schedule": "every 1d", "then": "try"}
    site.owner.post("/new", data=form | {"deliver": webhook.target})
    (job_id,) = rig.store.jobs.ids("default")
    _, page = page_of_try(job_id)
    assert rig.job(job_id).state == "paused" and "Go live" in page and "30 runs" in page
    assert "It would be sent." in page and "&lt;b&gt;News" in page and "<b>News" not in page

    site.owner.post(f"/jobs/{job_id}/try", data={"prompt": "New."})
    run_id, page = page_of_try(job_id)
    assert rig.job(job_id).job.prompt == "Old." and "Keep this prompt" in page and "Go live" not in page
    site.owner.post(f"/runs/{run_id}/keep-prompt")
    assert rig.job(job_id).job.prompt == "New." and "Go live" in site.owner.get(f"/runs/{run_id}").text
    assert run_id in site.owner.get(f"/jobs/{job_id}").text and webhook.texts() == []
