"""Writes text in Discord's own Markdown, with everything else escaped."""

import re

from gateway_bridge.text import JOINER, CommonMark, Dialect
from gateway_bridge.text.dialect import Rows, aligned

# In Discord, a URL runs up to the next space or `<`. A backslash put into it would become part of the URL.
_SPECIAL = re.compile(
    r"(?P<url>https?://[^\s<]{2,}<?)|[\\`*_~|<\[]|:(?=[\w+-]{1,64}:)|^[ \t]*(?:[#>-]|\d+\.(?=\s))",
    re.MULTILINE,
)


def _escaped(match: re.Match[str]) -> str:
    if match["url"]:
        # A `<` after a URL cannot be escaped with a backslash, so a joiner keeps it from starting a mention.
        if match[0].endswith("<"):
            return match[0] + JOINER
        return match[0]
    return f"{match[0][:-1]}\\{match[0][-1]}"


class _DiscordMarkdown(CommonMark):
    """Discord has three levels of heading, fences of just three backticks, and no tables or rules."""

    def text(self, text: str) -> str:
        return _SPECIAL.sub(_escaped, text)

    def label(self, text: str) -> str:
        if text.startswith("http"):
            return self.text(text)
        return self.text(text).replace("]", "\\]")

    def code(self, text: str) -> str:
        return super().code(re.sub("`(?=`)", f"`{JOINER}", text))

    def link(self, inner: str, url: str) -> str:
        # Discord shows the markup of a link whose label holds a URL.
        if url.lower().startswith("http") and "://" not in inner:
            return super().link(inner, url)
        return Dialect.link(self, inner, url)

    def heading(self, inner: str, level: int) -> str:
        if level > 3:
            return self.bold(inner)
        return super().heading(inner, level)

    def code_block(self, text: str, language: str) -> str:
        return f"```{language}\n{re.sub('`(?=``)', f'`{JOINER}', text)}\n```"

    def quote(self, inner: str) -> str:
        return "\n".join(f"> {line}" for line in inner.split("\n"))  # a `>` with no space after it is shown

    def indented(self, item: str, width: int) -> str:
        if "```" in item:  # the indent would become part of the code
            return item
        return super().indented(item, width)

    def table(self, rows: Rows, plain: Rows) -> str:
        return self.code_block(aligned(plain), "")

    def rule(self) -> str:
        return Dialect.rule(self)


def to_discord(chunk: str, markdown: bool) -> str:
    """Discord refuses no Markdown, so there is no plain form to fall back to."""
    if markdown:
        return _DiscordMarkdown().render(chunk)
    return _DiscordMarkdown().text(chunk)
