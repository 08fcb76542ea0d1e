"""The reference page of the commands."""

from console.reference import commands
from tests.support.paths import ROOT


def test_the_page_is_current():
    page = (ROOT / "docs" / "reference" / "commands.md").read_text()
    assert page == commands.page(), "Run `python -m console.reference`."
