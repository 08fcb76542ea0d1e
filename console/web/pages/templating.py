"""Jinja, set up so that users' text stays text."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from console.cli.printing import clipped, printable
from console.job_words import action_of
from console.web.pages import reasons, words
from console.web.pages.assets import asset_url
from wakeline import __version__
from wakeline.model.runs import FAILURES
from wakeline.model.targets import shown_target
from wakeline.schedules import describe


def _shown(value: object) -> object:
    """Escaping stops markup. This stops terminal codes, and the characters that reverse the text around them."""
    if value is None:
        return ""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    finalize=_shown,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals.update(
    asset=asset_url, reasons=reasons, took=words.took, FAILURES=FAILURES, version=__version__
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
    span=words.span,
    target=shown_target,
)
