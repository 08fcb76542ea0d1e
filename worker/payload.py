"""Gives a run its payload: as the file $WAKELINE_PAYLOAD for its commands, and as text for its model."""

import json
import logging
from contextlib import suppress
from pathlib import Path
from threading import Event

from wakeline.common.json_values import with_texts_changed
from wakeline.config.home import Profile
from wakeline.model.runs import Run
from wakeline.runtime.file_folder import NotKept
from wakeline.runtime.payloads import ITEMS_NAME, PayloadData, read_payload
from wakeline.runtime.run_files import RunFiles
from wakeline.runtime.service import ServiceRuntime
from wakeline.schedules import Hook, Watch
from worker.attachments.collector import PAYLOAD_PREFIX

log = logging.getLogger(__name__)
# If JSON is too long for a model, the texts in it are cut to the first of these lengths at which it fits.
_TEXT_LENGTHS = (8000, 2000, 600, 200)


class Payload:
    def __init__(self, content: PayloadData) -> None:
        self.data = content.data
        self.name_in_folder = PAYLOAD_PREFIX + content.name

    def write_into(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / self.name_in_folder
        path.write_bytes(self.data)
        path.chmod(0o444)  # a container's user need not be ours, and the folders above keep others out

    def for_model(self, trigger: str, limit: int) -> tuple[str, str]:
        """A heading and the text. The text may still be over `limit`, if cutting the texts in it is not enough."""
        heading = f"What started this run ({trigger})"
        text = self.data.decode(errors="replace")
        if len(text) <= limit:
            return f"{heading}:", text
        with suppress(ValueError, RecursionError):
            text = _shortened_json(json.loads(text), limit)
        return f"{heading}, shortened. A command can read all of it in the file $WAKELINE_PAYLOAD:", text


def _shortened_json(document: object, limit: int) -> str:
    """Cuts long texts, so that one long item does not crowd out the others."""
    for length in _TEXT_LENGTHS:
        text = json.dumps(_with_texts_cut(document, length), ensure_ascii=False)
        if len(text) <= limit:
            break
    return text.encode(errors="replace").decode()


def _with_texts_cut(document: object, length: int) -> object:
    def cut(text: str) -> str:
        if len(text) <= length:
            return text
        return f"{text[:length]}…"

    return with_texts_changed(document, cut)


def open_payload(run: Run, profile: Profile, runtime: ServiceRuntime, cancel: Event) -> Payload | None:
    content = keep_items(run, profile, runtime, cancel)
    if content:
        return Payload(content)
    if run.payload:
        return Payload(
            runtime.retry_until_available(lambda: read_payload(run, profile, runtime.store), cancel)
        )
    # A run by hand has no items, but its command expects the file.
    if isinstance(run.job.schedule, Watch) and run.job.schedule.has_items:
        return Payload(PayloadData(ITEMS_NAME, b"[]\n"))
    # In a try, `change` stands for the body of a request.
    if isinstance(run.job.schedule, Hook):
        return Payload(PayloadData(ITEMS_NAME, (run.change or "{}\n").encode()))
    return None


def keep_items(run: Run, profile: Profile, runtime: ServiceRuntime, cancel: Event) -> PayloadData | None:
    """If the run's items are still in Redis, moves them to a file in the home, and returns them."""
    if run.payload or not run.item_count:
        return None
    store = runtime.store

    def move() -> PayloadData:
        content = read_payload(run, profile, store)
        try:
            file = content.keep(RunFiles(profile, store, run.job_id, run.id))
        except NotKept as error:
            log.warning(
                "The items of run %s stay in Redis, because their file was not kept: %s", run.id, error
            )
        else:
            store.runs.keep_payload(run.profile, run.id, file)
        return content

    return runtime.retry_until_available(move, cancel)
