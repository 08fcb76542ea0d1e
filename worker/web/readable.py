"""Converts HTML to Markdown for the agent. This file is also the subprocess that does the parsing."""

import re
from urllib.parse import urljoin

from worker.web.subprocess_call import call_in_subprocess, serve

_MAX_CHARACTERS = 10 * 2**20


async def html_to_markdown(html: str, url: str) -> str:
    return await call_in_subprocess(__file__, [html, url], f"The HTML of {url} could not be turned into text")


def markdown_of(html: str, url: str) -> str:
    """Call this only in a subprocess."""
    from bs4 import BeautifulSoup
    from markdownify import ATX, MarkdownConverter

    soup = BeautifulSoup(html, "html.parser")
    for tag in soup.select("script, style, template, svg, [hidden]"):
        tag.extract()
    title = ""
    if soup.title:
        title = soup.title.extract().get_text(" ", strip=True)
    if base := soup.select_one("base[href]"):
        url = _absolute(url, str(base["href"])) or url
    for name, attribute in (("a", "href"), ("img", "src"), ("video", "src")):
        for tag in soup.select(f"{name}[{attribute}]"):
            tag[attribute] = _absolute(url, str(tag[attribute]))
    converter = MarkdownConverter(heading_style=ATX, escape_asterisks=False, escape_underscores=False)
    try:
        text = converter.convert_soup(soup)
    except RecursionError:
        text = soup.get_text("\n", strip=True)
    if title:
        text = f"Title: {title}\n\n{text}"
    return re.sub(r"\n{3,}", "\n\n", text).strip()[:_MAX_CHARACTERS]


def _absolute(base: str, link: str) -> str:
    """The link as a whole URL. Empty for inline data and scripts, which are long and of no use to a reader."""
    try:
        joined = urljoin(base, link.strip())
    except ValueError:
        return ""
    if joined.lower().startswith(("data:", "javascript:")):
        return ""
    return joined


if __name__ == "__main__":
    serve(markdown_of)
