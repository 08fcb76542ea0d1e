"""Masks secrets on both sides of what the bridge does to a text: cutting, escaping, cleaning and rendering."""

from typing import Literal

from gateway_bridge.text.characters import printable
from gateway_bridge.text.dialect import Dialect
from wakeline.common.masking import Mask
from wakeline.model.runs import Run

Format = Literal["text", "markdown"]


def masked_run(run: Run, mask: Mask) -> Run:
    """A secret that has been cut or escaped no longer matches, so a run is masked before it is put into words."""
    texts = {name: getattr(run, name) for name in ("job_name", "reason", "stdout", "stderr", "output")}
    changes: dict[str, object] = {name: mask.text(text) for name, text in texts.items() if text}
    changes["notes"] = tuple(map(mask.text, run.notes))
    if run.job.note:
        changes["job"] = run.job.model_copy(update={"note": mask.text(run.job.note)})
    return run.model_copy(update=changes)


def masked_message(text: str, format: Format, mask: Mask) -> tuple[str, Format]:
    """A message that holds no secret, neither as it is sent nor as a chat shows it."""
    text = mask.text(text)
    cleaned = printable(text)
    if mask.text(cleaned) != cleaned:
        text = cleaned = mask.text(cleaned)
    if format == "markdown":
        # Markup can part a secret, as in `sk-**abc**def`. Such a message gives up its formatting.
        shown = _AsShown().whole(cleaned)
        if mask.text(shown) != shown:
            return mask.text(shown), "text"
    return text, format


class _AsShown(Dialect):
    """The characters that a reader sees side by side. The addresses of links follow at the end."""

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
