"""Gives runs files without running a job."""

from io import BytesIO

from wakeline.runtime.run_files import RunFiles


def result_with_files(rig, files, stdout="", job_id="job", send=True):
    """One run by hand that attaches these files, a mapping from names to bytes. Returns the run."""
    run_id = rig.by_hand(job_id)
    run = rig.claim()
    run_files = RunFiles(rig.profile, rig.store, job_id, run_id)
    kept = tuple(run_files.keep(BytesIO(data), len(data), name) for name, data in files.items())
    rig.finish(run, stdout, files=kept)
    if send:
        rig.bridge()
    return rig.store.runs.get("default", run_id)
