"""Checks that the engine starts a container and holds its limits, and that it has the images which jobs need."""

from collections.abc import Iterator

from console.doctor.result import CheckResult
from wakeline.config.home import Profile
from wakeline.model.jobs import Job
from wakeline.operations.context import Context
from wakeline.operations.placement import runs_here
from worker.public import engine_info, has_image, job_image_or_base, try_container


def examine_containers(context: Context, jobs: list[Job]) -> Iterator[CheckResult]:
    images = _images_in_use(context.profile, jobs)
    if not images:
        yield CheckResult("docker", "ok", "not needed: jobs run on the host")
        return
    info = engine_info()
    present = [image for image in images if has_image(image)]
    for image in images:
        yield _image_result(image, is_present=image in present)

    engine = f"{info.name} {info.version}"
    if info.rootless:
        engine = f"rootless {engine}"
    # Nothing is pulled or built for this, since that can take minutes.
    to_try = next(filter(None, present), None) or job_image_or_base(pull=False)
    if to_try:
        try_container(context.profile, to_try)
        yield CheckResult("docker", "ok", f"{engine} started a container")
    else:
        cause = f"{engine} answers, but has no image yet in which to try a container"
        yield CheckResult("docker", "warning", cause, "Run `doctor` again once it has one.")
    missing_limits = info.missing_limits()
    if missing_limits:
        yield CheckResult("limits", "warning", missing_limits.cause, missing_limits.fix)


def _images_in_use(profile: Profile, jobs: list[Job]) -> list[str | None]:
    """None stands for the job image. The profile's default comes first."""
    sandbox = profile.sandbox
    local = [job for job in jobs if job.uses_sandbox and not job.container and runs_here(job, profile)]
    images = {job.image or sandbox.image for job in local if (job.runtime or sandbox.runtime) == "container"}
    if sandbox.runtime == "container":
        images.add(sandbox.image)
    return sorted(images, key=lambda image: (image != sandbox.image, str(image)))


def _image_result(image: str | None, *, is_present: bool) -> CheckResult:
    if is_present:
        return CheckResult("image", "ok", image or "the job image is built")
    if image:
        fix = f"Run `docker pull {image}`, or the same with `podman`."
        return CheckResult("image", "failed", f"{image} is not on this machine", fix)
    fix = "A worker builds it when it starts, in a few minutes. Or set `sandbox.image`."
    return CheckResult("image", "failed", "the job image is not built yet", fix)
