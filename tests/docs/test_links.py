"""Whatever the docs link to or name exists, and so does each page that the source cites."""

import re

import pytest
from markdown_it import MarkdownIt

from tests.support.paths import ROOT

_PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
_PACKAGES = ("wakeline", "beat", "worker", "gateway_bridge", "console")
_SOURCE_FOLDERS = (*_PACKAGES, "benchmarks", "deploy", "examples")
_MARKDOWN = MarkdownIt().enable("table")

each_page = pytest.mark.parametrize("page", _PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def inline_tokens(page):
    return [child for token in _MARKDOWN.parse(page.read_text()) for child in token.children or ()]


def relative_links(page):
    links = [token.attrs.get("href") or token.attrs.get("src") for token in inline_tokens(page)]
    return [link for link in links if link and not re.match(r"[a-z]+:", link)]


def anchors(page):
    """The anchors of its headings, as GitHub spells them."""
    tokens = _MARKDOWN.parse(page.read_text())
    titles = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def source_files():
    yield ROOT / "docker-compose.yml"
    for folder in _SOURCE_FOLDERS:
        yield from (path for path in (ROOT / folder).rglob("*") if path.is_file() and path.suffix != ".pyc")


@each_page
def test_each_relative_link_leads_somewhere(page):
    assert [link for link in relative_links(page) if not leads_somewhere(link, page)] == []


@each_page
def test_each_source_file_that_a_page_names_exists(page):
    names = [token.content for token in inline_tokens(page) if token.type == "code_inline"]
    # A name with capitals, such as platforms/NAME.py, stands for a file that the reader is to write.
    pattern = rf"({'|'.join(_SOURCE_FOLDERS)}|tests)/[a-z0-9_/]*(\.py|\.lua|/)"
    paths = [ROOT / name for name in names if re.fullmatch(pattern, name)]
    paths += [ROOT / "wakeline/store/lua" / name for name in names if re.fullmatch(r"\w+\.lua", name)]
    assert [path for path in paths if not path.exists()] == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in relative_links(ROOT / "README.md")}
    assert set(_PAGES) - linked == {ROOT / "README.md"}


def test_each_page_that_the_source_cites_exists():
    cited = {
        link
        for path in source_files()
        for link in re.findall(r"(?<![\w/])docs/[\w/-]+\.md(?:#[\w-]+)?", path.read_text(errors="replace"))
    }
    assert cited
    assert [link for link in cited if not leads_somewhere(link, ROOT / "README.md")] == []
