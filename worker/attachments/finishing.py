"""Adds to a run's result the files that it has attached, and a note for each that was left out."""

from wakeline.common.errors import WakelineError
from wakeline.model.runs import Result
from worker.attachments.media_lines import media_paths, without_media_lines
from worker.attachments.paths import attach_path
from worker.run_environment import RunEnvironment

_MEDIA_IS_OFF = (
    "A line `MEDIA:PATH` was left as text. To have it attach its file, set `media_lines: true` on the job."
)


def with_files(result: Result, environment: RunEnvironment) -> Result:
    if result.status == "cancelled":
        return result
    attachments = environment.attachments
    attachments.collect_folder()
    result = _with_media_lines_read(result, environment)
    if not (attachments.files or attachments.notes):
        return result
    return result.model_copy(
        update={"files": attachments.files, "notes": (*result.notes, *attachments.notes)}
    )


def _with_media_lines_read(result: Result, environment: RunEnvironment) -> Result:
    text = result.stdout if result.output is None else result.output
    paths = media_paths(text)
    if not paths or result.status != "succeeded":
        return result
    if not environment.job.media_lines:
        return result.model_copy(update={"notes": (*result.notes, _MEDIA_IS_OFF)})
    attachments = environment.attachments
    for number, path in enumerate(paths):
        try:
            # Each path may cost a command in a container, so a flood of lines is not followed.
            attachments.check_count(number)
            attach_path(environment, path)
        except WakelineError as error:
            attachments.leave_out(path, error)
    return result.model_copy(update={"output": without_media_lines(text)})
