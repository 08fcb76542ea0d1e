"""The dashboard's links between jobs and between runs, and its forms for parameters."""

from console.web.pages.job_form import entry_from, values_of
from wakeline.operations import jobs


def test_jobs_and_runs_link_to_those_before_them(rig, site):
    rig.create("manual", id="dump", name="<b>Dump")
    rig.create("after dump", id="upload")
    rig.result(job_id="dump", code=1)
    assert "upstream: job &lt;b&gt;Dump failed" in site.owner.get("/jobs/upload").text
    dump = rig.result(job_id="dump")
    assert 'id="later-jobs"><div><a href="/jobs/upload' in site.owner.get("/jobs/dump").text
    assert 'id="earlier-jobs"><div><a href="/jobs/dump' in site.owner.get("/jobs/upload").text
    page = site.owner.get(f"/runs/{rig.runs('upload')[-1].id}").text
    assert "Started by" in page and f'href="/runs/{dump.id}' in page and "<b>Dump" not in page


def test_the_form_starts_a_run_with_values_and_offers_them_again(rig, site):
    rig.create("manual", params=["file", "mode[fast|full]=fast"])
    site.owner.post("/jobs/job/run", data={"param.file": '"><i>', "param.mode": "full"})
    (run,) = rig.runs()
    assert run.params == {"file": '"><i>', "mode": "full"}
    rig.finish(rig.claim())
    page = site.owner.get(f"/runs/{run.id}").text
    assert '<option value="full" selected>' in page and '"><i>' not in page


def test_the_edit_form_reads_back_what_it_shows(rig):
    job = rig.create("manual", params={"file": None, "note": "", "mode": ["a b", "c=d"]}, lock="disk").job
    entry = entry_from({name: values_of(job)[name] for name in ("schedule", "params", "lock")}, job)
    assert entry.keys() == {"schedule", "params", "lock"}
    assert jobs.update_job(rig.context, "job", entry).job == job
