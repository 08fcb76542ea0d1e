"""Markdown in other notations."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway_bridge.text import CommonMark, escape_markdown, fenced, to_html, to_plain
from gateway_bridge.text.dialect import aligned

SCRAPS = [
    " ",
    "    ",
    "\n",
    "\n\n",
    "\n```\n",
    "> ",
    "- ",
    "1. ",
    "# ",
    "*",
    "**",
    "_",
    "~~",
    "`",
    "\\",
    "|",
    "[",
    "]",
]
SCRAPS += ["\n|-|-|\n", "](http://x)", "![", "]: ", "<", ">", "<script>", "&amp;", "=", "+", "字", "字"]
texts = st.lists(st.sampled_from(SCRAPS), max_size=60).map("".join)
OUR_TAGS = r"</?(p|br|hr|h\d|em|strong|del|code|pre|a|ul|ol|li|blockquote|table|thead|tbody|tr|th|td)\b[^>]*>"


@pytest.mark.parametrize(
    ("markdown", "plain"),
    [
        ("# Title\n\n**a** *b* `c`\nnext", "Title\n\na b c\nnext"),
        ("~~not~~ done", "~not~ done"),
        ("if x <y> and <b>z</b> <!-- note -->", "if x <y> and <b>z</b> <!-- note -->"),
        (
            "[docs](https://a.org/x) <https://a.org> ![chart](https://a.org/c.png)",
            "docs (https://a.org/x) https://a.org chart (https://a.org/c.png)",
        ),
        ("[WARN]: full", "[WARN]: full"),
        ("3. a\n4. b\n   - c", "3. a\n4. b\n   • c"),
        ("| a |\n|---|\n| 1 | 2 \\| 3 |\nafter", "a\n1 | 2 | 3\n\nafter"),
        ('```{"a": 1,\n"b": 2}\n```', '{"a": 1,\n"b": 2}'),
        ("**要点：**正文，和**“引文”**都是", "要点：正文，和“引文”都是"),
        ("```|a|\n|-|-|\n```", "|a|\n|-|-|"),
        ("#", "#"),
        ("```\n```", "```\n```"),
    ],
)
def test_plain_text(markdown, plain):
    assert to_plain(markdown) == plain


@pytest.mark.parametrize(
    ("markdown", "page"),
    [
        ("a <y>\nb", "<p>a &lt;y&gt;<br>\nb</p>"),
        ('![c](https://a.org/?a=1&b=")', '<p><a href="https://a.org/?a=1&amp;b=%22">c</a></p>'),
        ("[![c](https://a.org/c)](https://b.org)", '<p><a href="https://b.org">c</a></p>'),
        ("[a](tg://user?id=1) [b](javascript:x)", "<p>a (tg://user?id=1) [b](javascript:x)</p>"),
        ("```py\na < b\n```", '<pre><code class="language-py">a &lt; b\n</code></pre>'),
        ('```"><i>\nx\n```', '<pre><code>"&gt;&lt;i&gt;\nx\n</code></pre>'),
        ("# **a**\n#\n*b *c* d* ~~e~~", "<h1>a</h1>\n<p><em>b c d</em> <del>e</del></p>"),
        (
            "[`a`](https://a.org) [](https://b.org)",
            '<p><a href="https://a.org">a</a> <a href="https://b.org">https://b.org</a></p>',
        ),
        (
            "|a|\n|-|\n||2|",
            "<table><thead><tr><th>a</th></tr></thead>\n<tbody><tr><td></td><td>2</td></tr></tbody></table>",
        ),
        ("2. a\n3. b", '<ol start="2"><li>a</li>\n<li>b</li></ol>'),
    ],
)
def test_html(markdown, page):
    assert to_html(markdown) == page


@pytest.mark.parametrize(
    "markdown",
    [
        "> " * 200 + "deep",
        "- " * 200 + "deep",
        "*a " * 2000 + "deep" + " a*" * 2000,
        "![" * 30 + "deep" + "](x)" * 30,
    ],
)
def test_nesting_of_any_depth_keeps_its_text(markdown):
    assert "deep" in to_plain(markdown) and "deep" in to_html(markdown)


@given(texts)
def test_no_notation_loses_a_letter_or_lets_a_tag_through(text):
    page = to_html(text)
    assert "<" not in re.sub(OUR_TAGS, "", page)
    for rendered in (to_plain(text), page, CommonMark().render(text)):
        assert rendered.count("字") == text.count("字")
        assert bool(rendered.strip()) >= bool(text.strip())


@given(texts)
def test_escaped_text_shows_as_it_was(text):
    text = re.sub(r"(?m)^ +", "", text)
    shown = html.unescape(re.sub(r"</?p>|<br>", "", to_html(escape_markdown(text))))
    assert shown.split() == text.split()


@given(texts)
def test_nothing_closes_a_fence_from_inside(code):
    assert to_plain(fenced(f"a{code}b")) == f"a{code}b"


def test_columns_line_up_with_wide_characters():
    assert aligned([["名称", "n"], ["abc", "12", "more"]]) == "名称 | n\nabc  | 12 | more"
