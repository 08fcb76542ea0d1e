"""Turns Markdown into HTML, for Matrix and e-mail."""

from html import escape

from gateway_bridge.text.parser import shows_anything, tokens


def to_html(markdown: str) -> str:
    """Tags in the source stay visible text. Images become links, so that showing a message fetches nothing."""
    from gateway_bridge.text.html_renderer import render_html  # it loads markdown-it, which few commands need

    parsed = tokens(markdown)
    if not shows_anything(parsed):  # a lone `#`, say, is shown as it was written
        return f"<p>{escape(markdown.strip(), quote=False)}</p>"
    return render_html(parsed)
