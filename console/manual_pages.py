"""Finds the pages of the manual, which `wakeline docs` prints."""

from dataclasses import dataclass
from pathlib import Path

from wakeline.common.errors import BadInput, WakelineError, quoted, suggestion

_IN_WHEEL = Path(__file__).parent / "manual"
_IN_CHECKOUT = Path(__file__).parents[1] / "docs"


@dataclass(frozen=True)
class ManualPage:
    topic: str  # its path under docs/ without `.md`, such as `jobs` or `how-to/upgrade`
    text: str

    @property
    def title(self) -> str:
        first_line, _, _ = self.text.partition("\n")
        return first_line.lstrip("# ")


def all_pages() -> list[ManualPage]:
    """The pages at the top of the manual, and then those of each folder."""
    folder = _IN_WHEEL if _IN_WHEEL.is_dir() else _IN_CHECKOUT
    pages = []
    for path in sorted(folder.rglob("*.md"), key=lambda path: (path.parent, path.name)):
        topic = path.relative_to(folder).with_suffix("").as_posix()
        pages.append(ManualPage(topic, path.read_text(encoding="utf-8")))
    if not pages:
        raise WakelineError(f"the manual is missing from {_IN_WHEEL}", "Install Wakeline again.")
    return pages


def find_page(given: str) -> ManualPage:
    """Takes a topic, its last part alone, or a path as errors and links write it, such as `docs/jobs.md#flags`."""
    pages = all_pages()
    # A whole topic comes first: `commands` is commands.md, although there is a reference/commands.md too.
    by_name = {Path(page.topic).name: page for page in pages} | {page.topic: page for page in pages}
    topic = _as_topic(given)
    if topic not in by_name:
        fix = f"{suggestion(topic, by_name, cutoff=0.6)} `wakeline docs` lists the topics."
        raise BadInput(f"the manual has no page {quoted(given)}", fix.strip())
    return by_name[topic]


def _as_topic(given: str) -> str:
    path, _, _heading = given.lower().partition("#")
    # A path that is copied from a sentence or a link may bring a full stop or `../` along.
    return path.strip(" ./,").removeprefix("docs/").removesuffix(".md")
