"""Cutting a text into parts."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway_bridge.text import parts_of, to_html, to_plain, utf8_length, utf16_length
from gateway_bridge.text.characters import printable
from gateway_bridge.text.cutting import Cutter
from wakeline.model.messages import Content
from wakeline.model.targets import Target

GRAPHEMES = [
    "a",
    "汉",
    "𠮷",
    "👨‍👩‍👧‍👦",
    "🇨🇳",
    "🇯🇵",
    "👍🏽",
    "🏳️‍🌈",
    "e\u0301\u0323",
    "1️⃣",
    "क्षि",
    "\u1112\u1161\u11ab",
    "น้ำ",
]
SCRAPS = [
    "word",
    "汉字",
    "。",
    ". ",
    " ",
    "    ",
    "\t",
    "\n",
    "\n\n",
    "```",
    "```py\n",
    "~~~",
    "> ",
    "- ",
    "1. ",
    "#",
]
SCRAPS += ["*", "**", "`", "\\", "|", "|a|b|\n|-|-|\n", "[", "](http://x)", "<y>", "👍🏽"]
texts = st.lists(st.sampled_from(SCRAPS), max_size=120).map("".join)
units = st.sampled_from([len, utf8_length, utf16_length])


def cut(text, limit, markdown=False, unit=len):
    return list(Cutter(text, lambda chunk: unit(chunk) <= limit, markdown=markdown).chunks())


def content(text, format="text", **fields):
    return Content(id="1", target=Target("x", "y"), text=text, format=format, status="succeeded", **fields)


def ink(text):
    return "".join(text.split())


@given(texts, st.integers(8, 200), units)
def test_literal_text_fits_and_only_loses_white_space_at_the_cuts(text, limit, unit):
    chunks = cut(text, limit, unit=unit)
    assert all(chunk.strip() and unit(chunk) <= limit for chunk in chunks)
    assert re.fullmatch(r"\s*".join(["", *map(re.escape, chunks), ""]), text)


@given(texts, st.integers(40, 300))
def test_markdown_fits_when_it_is_rendered_and_loses_no_character(text, limit):
    chunks = cut(text, limit, markdown=True, unit=lambda chunk: len(to_plain(chunk)))
    assert all(chunk.strip() and len(to_plain(chunk)) <= limit for chunk in chunks)
    rest = iter(ink("".join(chunks)))
    assert all(character in rest for character in ink(text))


@given(st.lists(st.sampled_from(GRAPHEMES), min_size=1, max_size=80), st.integers(25, 90), st.booleans())
def test_no_cut_goes_through_a_character(graphemes, limit, markdown):
    ends = {len("".join(graphemes[:count])) for count in range(len(graphemes) + 1)}
    chunks = cut("".join(graphemes), limit, markdown, utf8_length)
    assert {len("".join(chunks[:count])) for count in range(len(chunks) + 1)} <= ends


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 40)), min_size=1, max_size=6), st.booleans())
def test_a_code_block_is_cut_only_if_it_cannot_fit_and_every_piece_is_code(shapes, markdown):
    blocks = [
        "```py\n" + "\n\n".join(f"  c{n}_{row}" for row in range(rows)) + "\n```"
        for n, (_, rows) in enumerate(shapes)
    ]
    text = "\n".join(f"{'word ' * words}\n{block}" for (words, _), block in zip(shapes, blocks, strict=True))
    chunks = cut(text, 150, markdown)
    assert all(any(block in chunk for chunk in chunks) for block in blocks if len(block) <= 150)
    if markdown:
        code = re.findall(r'(?s)<code class="language-py">(.*?)</code>', "".join(map(to_html, chunks)))
        assert [line for line in "".join(code).split("\n") if line] == re.findall(r"  c\w+", text)
        assert all(chunk.count("```") == 2 * chunk.count("```py") for chunk in chunks)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("one two three four.\n\nfive\nsix. seven eight nine", "one two three four."),
        ("one two three four\nfive. six seven eight nine", "one two three four"),
        ("one two three four. five six seven eight nine", "one two three four."),
        (
            "一二三四五六七八九十一二三四五六七八。九十，一二三四五六七八九十一二三",
            "一二三四五六七八九十一二三四五六七八。",
        ),
        ("one\n\ntwo three four five six seventeenthousand", "one\n\ntwo three four five six"),
    ],
)
def test_the_best_break_in_the_later_half_is_taken(text, first):
    assert cut(text, 32)[0] == first


def test_a_text_that_just_fits_is_one_part():
    assert [len(cut("x" * length, 4096)) for length in (4096, 4097)] == [1, 2]


def test_a_line_keeps_its_indent_after_a_cut():
    assert cut("first line here\n    second line", 20) == ["first line here", "    second line"]


@pytest.mark.parametrize(
    ("opening", "margin"),
    [("````sh", ""), ("> ````sh", "> "), ("- ````sh", "  "), ("- a\n  1. ````sh", "     ")],
)
def test_a_long_block_stays_code_inside_a_list_or_a_quote(opening, margin):
    lines = [f"*line* {row} ```" for row in range(30)]
    text = "\n".join([opening, *(margin + line for line in [*lines, "````"])])
    pages = [to_html(chunk) for chunk in cut(text, 120, markdown=True)]
    code = re.findall(r'(?s)<code class="language-sh">(.*?)</code>', "".join(pages))
    assert len(code) > 3 and "".join(code).splitlines() == lines


def test_a_long_table_repeats_its_header():
    chunks = cut("| a | b |\n|---|---|\n" + "| 1 | 2 |\n" * 30, 80, markdown=True)
    assert len(chunks) > 3 and all(to_html(chunk).startswith("<table>") for chunk in chunks)
    assert sum(chunk.count("| 1 | 2 |") for chunk in chunks) == 30


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("\x1b[1;31mred\x1b[0m \x1b[2K\x1b(Bok", "red ok"),
        ("\x1b]0;title\x07a \x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\", "a link"),
        ("a\r\nb\rc\x00\x07\x7f\td", "a\nb\nc\td"),
        ("half \ud83d", "half \ufffd"),
    ],
)
def test_terminal_codes_and_control_characters_are_dropped(raw, shown):
    assert printable(raw) == shown


def test_a_text_with_nothing_to_see_has_no_parts():
    assert parts_of(content(" \x1b[0m\n"), lambda chunk: True, files=True) == []


@pytest.mark.parametrize(
    ("length", "files", "names"), [(24_000, True, 0), (24_001, False, 0), (24_001, True, 1)]
)
def test_only_very_long_text_becomes_a_file(length, files, names):
    parts = parts_of(content("x" * length), lambda chunk: len(chunk) <= 4000, files=files)
    assert sum(part.file_name is not None for part in parts) == names


def test_the_start_of_an_attached_text_fits_and_closes_its_code_block():
    text = "```py\n" + "x = 1\n" * 5000 + "```"
    start, file = parts_of(content(text, "markdown", job_id="a/b c"), lambda c: len(c) <= 200, files=True)
    assert len(start.text) <= 200 and to_html(start.text).endswith("is attached.</p>")
    assert (file.text, file.file_name) == (text, "a-b-c.md")


def test_the_parts_of_a_message_are_worked_out_once():
    measured = []

    def parts():
        return parts_of(
            content("once " * 50), lambda chunk: measured.append(1) or len(chunk) < 30, files=False
        )

    first, count = parts(), len(measured)
    assert (parts(), len(measured)) == (first, count)


@pytest.mark.parametrize("markdown", [False, True])
@pytest.mark.parametrize(
    "unit",
    [
        "x",
        "\u0301",
        "🇨",
        "a\u200d",
        "\\",
        "`",
        "```\n",
        "```\nx\n```\n",
        "> ",
        "- ",
        "|-|\n",
        " \n.",
        "\t x\n",
    ],
)
def test_the_work_grows_no_faster_than_the_text(unit, markdown):
    text, measured = unit * (2**16 // len(unit)), []

    def fits(chunk):
        measured.append(len(chunk))
        return len(chunk) <= 2000

    chunks = list(Cutter(text, fits, markdown=markdown).chunks())
    assert max(map(len, chunks)) <= 2000 and len(chunks) < 70
    assert sum(measured) < 10 * len(text)


def test_a_fence_that_is_longer_than_a_part_does_not_make_a_part_of_each_character():
    chunks = cut("`" * 300 + "\n" + "code\n" * 200 + "`" * 300, 100, markdown=True)
    assert len(chunks) < 30 and max(map(len, chunks)) <= 100
    assert ink("".join(chunks)).count("code") == 200
