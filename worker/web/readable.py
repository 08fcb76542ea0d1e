"""HTML as Markdown. Run as a program, it converts what is on stdin."""

import re
from contextlib import suppress
from urllib.parse import urljoin

from worker.web.html_subprocess import converted, serve

_MAX_CHARACTERS = 10 * 2**20


async def readable(html: str, url: str) -> str:
    return await converted(__file__, [html, url], url)


def _markdown(html: str, url: str) -> str:
    from bs4 import BeautifulSoup
    from markdownify import ATX, MarkdownConverter

    soup = BeautifulSoup(html, "html.parser")
    for tag in soup.select("script, style, template, svg, [hidden]"):
        tag.extract()
    title = soup.title.extract().get_text(" ", strip=True) if soup.title else ""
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
    return re.sub(r"\n{3,}", "\n\n", f"Title: {title}\n\n{text}" if title else text).strip()[:_MAX_CHARACTERS]


def _absolute(base: str, link: str) -> str:
    """Empty for inline data and scripts, which are long and of no use to a reader."""
    with suppress(ValueError):
        if not (joined := urljoin(base, link.strip())).lower().startswith(("data:", "javascript:")):
            return joined
    return ""


if __name__ == "__main__":
    serve(_markdown)
