"""The text that a reader of a page sees, a block to a line. Run as a program, it converts what is on stdin."""

import html
import json
import re
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from worker.web.html_subprocess import converted, serve
from worker.web.json_text import reformatted

if TYPE_CHECKING:
    from bs4 import BeautifulSoup, Tag

_UNSEEN = "script, style, template, noscript, svg, [hidden]"
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_INLINE = re.compile(
    "a|abbr|b|bd[io]|big|cite|code|data|del|dfn|em|font|i|img|ins|kbd|label|mark|q|s|samp|small|span|strong"
    "|su[bp]|time|tt|u|var|wbr"
)
_CDATA = re.compile(r"<!\[CDATA\[(.*?)\]\]>", re.S)
_STRING_OR_PREFIX_BAR = re.compile(r"""("[^"]*"|'[^']*')|(?<=\w)\|(?=\w)""")


@dataclass(frozen=True)
class Query:
    selector: str | None = None
    attribute: str | None = None  # to read instead of the text
    is_xml: bool = False
    reads_scripts: bool = True  # if the selector asks for them


@dataclass(frozen=True)
class Found:
    text: str
    elements: int  # how many the selector found, with or without text


async def visible(markup: str, query: Query, url: str) -> Found:
    answer = await converted(__file__, [markup, json.dumps(asdict(query))], url)
    return Found(**json.loads(answer))


def _answer(markup: str, query_json: str) -> str:
    query = Query(**json.loads(query_json))
    soup = _parsed(markup, query.is_xml)
    chosen: list[Tag] = _selected(soup, query.selector) if query.selector else [soup]
    if query.attribute:
        text = _attribute_values(chosen, query.attribute)
    else:
        text = _text(soup, chosen, with_scripts=_asks_for_scripts(query, chosen))
    return json.dumps(asdict(Found(text, len(chosen))), ensure_ascii=False)


def _parsed(markup: str, is_xml: bool) -> "BeautifulSoup":
    from bs4 import BeautifulSoup

    if not is_xml:
        return BeautifulSoup(markup, "html.parser")
    # Many feeds have a bare & or an &nbsp;, which an XML parser refuses. So the HTML parser reads them, without
    # HTML's rule that elements such as <link> are empty. Newer Pythons do not read CDATA inside a <title>.
    markup = _CDATA.sub(lambda section: html.escape(section[1]), markup)
    return BeautifulSoup(markup, "html.parser", empty_element_tags=set(), string_containers={})


def _selected(soup: "BeautifulSoup", selector: str) -> "list[Tag]":
    # CSS writes the element dc:creator as dc|creator. To this parser, the prefix is a part of the name.
    return list(soup.select(_STRING_OR_PREFIX_BAR.sub(lambda match: match[1] or r"\:", selector)))


def _asks_for_scripts(query: Query, chosen: "list[Tag]") -> bool:
    """A selector such as `main > *` finds scripts by chance, and those often differ at each request."""
    if not query.selector or not query.reads_scripts:
        return False
    return bool(re.search(r"\bscript\b", query.selector, re.I)) or all(tag.name == "script" for tag in chosen)


def _attribute_values(chosen: "list[Tag]", attribute: str) -> str:
    name = attribute.lower()  # as the parser has made all names
    values = [" ".join(tag.get_attribute_list(name)) for tag in chosen if tag.has_attr(name)]
    # An attribute such as `disabled` has no value, and still needs a line.
    return "\n".join(" ".join(value.split()) or '""' for value in values)


def _text(soup: "BeautifulSoup", chosen: "list[Tag]", *, with_scripts: bool) -> str:
    from bs4.element import CData, NavigableString, PageElement, Script, Tag

    unseen = {id(tag) for tag in soup.select(f"{_UNSEEN}, head > title")}
    unseen |= {id(tag) for tag in soup.select("[style]") if _HIDING_STYLE.search(str(tag["style"]))}
    unseen -= set(map(id, chosen))
    pieces: list[str] = []
    # A stack, as a page may nest deeper than Python recurses.
    left: list[PageElement | str] = [item for tag in reversed(chosen) for item in ("\n", tag)]
    while left:
        item = left.pop()
        if isinstance(item, Tag):
            if id(item) not in unseen:
                unseen.add(id(item))
                edge = "" if _INLINE.fullmatch(item.name) else " " if item.name in ("td", "th") else "\n"
                left += [edge, *reversed(item.contents), edge]
        elif type(item) is str:
            pieces.append(item)
        elif type(item) is Script and with_scripts:
            pieces.append(reformatted(str(item)))
        elif type(item) in (NavigableString, CData):
            keeps_lines = isinstance(item, PageElement) and item.parent and item.parent.name == "pre"
            pieces.append(str(item) if keeps_lines else re.sub(r"\s+", " ", str(item)))
    return "\n".join(" ".join(line.split()) for line in "".join(pieces).split("\n") if line.strip())


if __name__ == "__main__":
    serve(_answer)
