"""Extracts the visible text of a page for URL watchers. This file is also the subprocess that does the parsing."""

import html
import json
import re
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from worker.web.json_text import reformatted
from worker.web.subprocess_call import call_in_subprocess, serve

if TYPE_CHECKING:
    from bs4 import BeautifulSoup, Tag
    from bs4.element import PageElement

_INVISIBLE_ELEMENTS = "script, style, template, noscript, svg, [hidden]"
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


async def visible_text(markup: str, query: Query, url: str) -> Found:
    """The text that a reader sees in the elements that the query selects, with one block to a line."""
    failure = f"The HTML of {url} could not be turned into text"
    answer = await call_in_subprocess(__file__, [markup, json.dumps(asdict(query))], failure)
    return Found(**json.loads(answer))


def _run_query(markup: str, query_json: str) -> str:
    query = Query(**json.loads(query_json))
    soup = _parsed(markup, query.is_xml)
    chosen: list[Tag] = [soup]
    if query.selector:
        chosen = _selected(soup, query.selector)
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
    """Whether the selector is meant to find scripts.

    A selector such as `main > *` finds them by chance. Their text is then left out, since it often differs at
    each request.
    """
    if not query.selector or not query.reads_scripts:
        return False
    return bool(re.search(r"\bscript\b", query.selector, re.I)) or all(tag.name == "script" for tag in chosen)


def _attribute_values(chosen: "list[Tag]", attribute: str) -> str:
    name = attribute.lower()  # the parser has put all names into lower case
    values = [" ".join(tag.get_attribute_list(name)) for tag in chosen if tag.has_attr(name)]
    # An attribute such as `disabled` has no value, and still needs a line.
    return "\n".join(" ".join(value.split()) or '""' for value in values)


def _text(soup: "BeautifulSoup", chosen: "list[Tag]", *, with_scripts: bool) -> str:
    from bs4.element import PageElement, Tag

    skipped = _hidden_ids(soup) - set(map(id, chosen))
    pieces: list[str] = []
    # The tree is walked with a stack, because a page may nest deeper than Python can recurse.
    stack: list[PageElement | str] = []
    for tag in reversed(chosen):
        stack += ["\n", tag]
    while stack:
        item = stack.pop()
        if not isinstance(item, Tag):
            pieces.append(_leaf_text(item, with_scripts=with_scripts))
        elif id(item) not in skipped:
            skipped.add(id(item))  # one chosen element may lie inside another, and is read only once
            separator = _separator_around(item.name)
            stack += [separator, *reversed(item.contents), separator]
    lines = "".join(pieces).split("\n")
    return "\n".join(" ".join(line.split()) for line in lines if line.strip())


def _hidden_ids(soup: "BeautifulSoup") -> set[int]:
    """The `id()` of each element that a browser does not show."""
    hidden = soup.select(f"{_INVISIBLE_ELEMENTS}, head > title")
    styled_away = [tag for tag in soup.select("[style]") if _HIDING_STYLE.search(str(tag["style"]))]
    return {id(tag) for tag in (*hidden, *styled_away)}


def _separator_around(element: str) -> str:
    if _INLINE.fullmatch(element):
        return ""
    if element in ("td", "th"):
        return " "
    return "\n"


def _leaf_text(item: "PageElement | str", *, with_scripts: bool) -> str:
    from bs4.element import CData, NavigableString, Script

    # Exact types are compared, because comments, styles and doctypes are subclasses of NavigableString and of str.
    if type(item) is str:  # a separator
        return item
    if type(item) is Script and with_scripts:
        return reformatted(str(item))
    if type(item) is not NavigableString and type(item) is not CData:
        return ""
    if item.parent and item.parent.name == "pre":
        return str(item)
    return re.sub(r"\s+", " ", str(item))


if __name__ == "__main__":
    serve(_run_query)
