"""Turns a piece of HTML into plain text, for the summary of a feed's entry or the text of a mail."""

_BLOCKS = "p, div, br, li, tr, td, th, blockquote, pre, h1, h2, h3, h4, h5, h6"


def plain_text_of(html: str) -> str:
    """Call this only in a subprocess."""
    from bs4 import BeautifulSoup

    soup = BeautifulSoup(html, "html.parser")
    for tag in soup.select("script, style, template, svg, title, [hidden]"):
        tag.extract()
    for tag in soup.select(_BLOCKS):
        tag.insert(0, "\n")
        tag.append("\n")
    lines = (" ".join(line.split()) for line in soup.get_text().splitlines())
    return "\n".join(filter(None, lines))
