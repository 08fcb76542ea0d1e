"""The Jinja environment: its filters and globals, and the escaping that keeps users' text harmless."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from console import try_words
from console.cli.printing import clipped, printable
from console.job_words import action_of
from console.web.pages import reasons, words
from console.web.pages.assets import asset_url
from wakeline import __version__
from wakeline.common.printable import as_terminal_shows
from wakeline.model.files import IMAGE_TYPES, shown_size
from wakeline.model.runs import FAILURES
from wakeline.model.targets import shown_target
from wakeline.schedules import describe


def _finalize(value: object) -> object:
    """Cleans every value that a template prints.

    Autoescaping only stops markup. This also stops terminal codes, and characters that reverse the text around them.
    """
    if value is None:
        return ""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return value


templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    finalize=_finalize,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals.update(
    asset=asset_url,
    reasons=reasons,
    try_words=try_words,
    took=words.took,
    FAILURES=FAILURES,
    IMAGE_TYPES=IMAGE_TYPES,
    version=__version__,
)
templates.filters.update(
    action=action_of,
    clipped=clipped,
    code=words.with_code,
    compact=words.compact,
    counted=words.counted,
    describe=describe,
    distance=words.distance,
    dollars=words.dollars,
    number="{:,}".format,
    percent="{:.2f}%".format,
    size=shown_size,
    span=words.span,
    target=shown_target,
    terminal=as_terminal_shows,
)
