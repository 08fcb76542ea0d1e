"""The dashboard's buttons that try a job, and that keep the prompt of a try."""

from starlette.responses import Response

from console.web.pages.jobs import job_by_id, params_in
from console.web.pages.page_request import Form, PageRequest
from console.web.pages.routing import PageRouter
from wakeline.common.errors import WakelineError
from wakeline.operations import jobs, runs, tries

router = PageRouter()


@router.post("/jobs/{job_id}/try")
def try_job(page_request: PageRequest, job_id: str, form: Form) -> Response:
    job = job_by_id(page_request, job_id).job
    prompt = form.get("prompt")
    # The form starts with the job's own prompt.
    if prompt is not None and prompt.strip() == (job.prompt or job.note or "").strip():
        prompt = None
    started = tries.start_try(
        page_request.context, job.id, prompt, form.get("change") or None, params_in(form)
    )
    return page_request.done(to=page_request.url("runs", started.run.id))


@router.post("/runs/{run_id}/keep-prompt")
def keep_prompt(page_request: PageRequest, run_id: str) -> Response:
    run = runs.get_run(page_request.context, run_id)
    job = job_by_id(page_request, run.job_id).job
    if run.try_prompt is None or not job.traits.uses_model:
        raise WakelineError("this run has no prompt that its job can take", "Edit the job instead.")
    jobs.update_job(page_request.context, job.id, {job.traits.fields[0]: run.try_prompt})
    return page_request.done(f"{job.name} has this prompt now.")
