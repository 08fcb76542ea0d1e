"""Masks secrets before and after the bridge changes a text.

Cutting or escaping a secret would hide it from the mask, and cleaning or rendering can join the pieces of one.
"""

from typing import Literal

from gateway_bridge.text.characters import printable
from gateway_bridge.text.dialect import Dialect
from wakeline.access.programs import mask_for
from wakeline.common.errors import BadInput
from wakeline.common.masking import Mask
from wakeline.config.home import Profile
from wakeline.model.buttons import Button
from wakeline.model.runs import Run
from wakeline.store import Store

Format = Literal["text", "markdown"]


def mask_for_run(profile: Profile, store: Store, run: Run | None) -> Mask:
    """Masks the profile's secrets, and those in the variables of the run's job."""
    try:
        return mask_for(profile, store.connection.url, run.job.env if run else None)
    except BadInput:  # the .env cannot be read, so no worker has given its secrets to a job either
        return Mask(())


def masked_run(run: Run, mask: Mask) -> Run:
    """A copy of the run with its texts masked. Call it before any of them is cut or escaped."""
    texts = {name: getattr(run, name) for name in ("job_name", "reason", "stdout", "stderr", "output")}
    changes: dict[str, object] = {name: mask.text(text) for name, text in texts.items() if text}
    changes["notes"] = tuple(map(mask.text, run.notes))
    if run.job.note:
        changes["job"] = run.job.model_copy(update={"note": mask.text(run.job.note)})
    if all(getattr(run, name) == value for name, value in changes.items()):
        return run  # most runs hold no secret, and a copy is slow
    return run.model_copy(update=changes)


def masked_button(button: Button, mask: Mask) -> Button:
    texts = button.model_dump(include={"label", "command", "typed"}, exclude_none=True)
    return button.model_copy(
        update={name: masked_message(text, "text", mask)[0] for name, text in texts.items()}
    )


def masked_message(text: str, format: Format, mask: Mask) -> tuple[str, Format]:
    """A message that holds no secret, neither as it is sent nor as a chat shows it."""
    text = mask.text(text)
    cleaned = printable(text)
    if mask.text(cleaned) != cleaned:
        text = cleaned = mask.text(cleaned)
    if format == "markdown":
        # Markup can split a secret, as in `sk-**abc**def`. Such a message is masked and sent as plain text.
        shown = _AsShown().whole(cleaned)
        if mask.text(shown) != shown:
            return mask.text(shown), "text"
    return text, format


class _AsShown(Dialect):
    """Renders the characters that a reader of the chat sees side by side. The links' addresses follow at the end."""

    def __init__(self) -> None:
        self._addresses: list[str] = []

    def struck(self, inner: str) -> str:
        return inner

    def link(self, inner: str, url: str) -> str:
        if url != inner:
            self._addresses.append(url)
        return inner

    def whole(self, markdown: str) -> str:
        text = self.render(markdown)
        return "\n".join([text, *self._addresses])
