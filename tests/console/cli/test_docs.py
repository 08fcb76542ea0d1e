"""`wakeline docs`, in a checkout and from a wheel."""

import re
import subprocess
import sys
import zipfile

import pytest

from console.manual_pages import all_pages, find_page
from tests.support.paths import ROOT
from wakeline.common.errors import BadInput

DOCS = ROOT / "docs"


@pytest.mark.parametrize(
    ("given", "topic"),
    [
        ("jobs", "jobs"),
        ("Jobs", "jobs"),
        ("docs/jobs.md", "jobs"),
        ("docs/jobs.md.", "jobs"),
        ("../jobs.md#job-files", "jobs"),
        ("docs/reference/fields.md", "reference/fields"),
        ("fields", "reference/fields"),
        ("commands", "commands"),
        ("reference/commands", "reference/commands"),
    ],
)
def test_a_page_is_found_however_it_is_cited(given, topic):
    assert find_page(given).text == (DOCS / f"{topic}.md").read_text()


@pytest.mark.parametrize("given", ["", "../README.md", "docs/../README.md", "dashboard.png", "reference"])
def test_nothing_but_a_page_is_printed(given):
    with pytest.raises(BadInput, match="lists the topics"):
        find_page(given)


def test_each_page_that_the_code_cites_exists():
    for package in ("wakeline", "beat", "worker", "gateway_bridge", "console"):
        for path in (ROOT / package).rglob("*.py"):
            for cited in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", path.read_text()):
                assert f"docs/{find_page(cited).topic}.md" == cited, path


def test_without_a_topic_all_are_listed(wakeline):
    listed = {page["topic"]: page["title"] for page in wakeline.json("docs")}
    assert {DOCS / f"{topic}.md" for topic in listed} == set(DOCS.rglob("*.md"))
    assert re.search(r"^reference/fields +Job fields$", wakeline("docs").stdout, re.MULTILINE)


def test_a_wrong_topic_gets_a_suggestion(wakeline):
    assert "Did you mean 'schedules'?" in wakeline("docs", "shedule", code=2).stderr


def test_the_manual_can_be_read_when_the_settings_or_the_profile_are_wrong(wakeline):
    page = (DOCS / "jobs.md").read_text()
    assert wakeline("docs", "jobs", "-p", "absent").stdout == page
    wakeline.configure("plugins: [")
    assert wakeline("docs", "jobs").stdout == page


def test_the_wheel_holds_every_page(wakeline, tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path / "dist", ROOT]
    subprocess.run(build, check=True)
    (wheel,) = (tmp_path / "dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "installed")
    # Only the installed copy has this line.
    with (tmp_path / "installed/console/manual/jobs.md").open("a") as page:
        page.write("From the wheel.\n")
    wakeline.env["PYTHONPATH"] = str(tmp_path / "installed")
    assert wakeline("docs", "docs/jobs.md").stdout.endswith("From the wheel.\n")
    assert [page["topic"] for page in wakeline.json("docs")] == [page.topic for page in all_pages()]
