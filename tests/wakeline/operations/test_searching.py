"""Searching runs' output, and showing it with times and as a terminal would."""

import pytest

from tests.support.api import answer, api_client, error_of
from tests.support.logs import LINES, Printing, logged_run, move_outputs
from wakeline.common.printable import as_terminal_shows
from wakeline.operations import searching
from wakeline.operations.log_lines import stamped
from wakeline.operations.log_reader import Printed
from wakeline.operations.searching import SearchQuery, search


def lines(rig, text, **query):
    return [(m.stream, m.line, m.text) for m in search(rig.context, SearchQuery(text, **query)).matches]


def test_lines_are_found_in_logs_in_small_outputs_and_in_replies(rig):
    rig.create()
    logged_run(rig)
    rig.result("a LINE 25000.\n", output="A reply on line 25000")
    move_outputs(rig)
    assert lines(rig, "Line 25000") == [
        ("stdout", None, "a LINE 25000."),
        ("stdout", None, "A reply on line 25000"),
        ("stdout", 25000, "line 25000"),
    ]
    assert lines(rig, "line .*") == []


def test_a_line_is_found_across_pieces_colours_and_the_other_stream(rig):
    rig.create()
    printing = Printing(rig)
    printing.print("x" * 5000 + "\nthe nee")
    printing.print("10%\r50% needle\r100%", "stderr")
    printing.print("\x1b[31mdle\x1b[m here\n" + "y" * 200_000)
    printing.print("needle")
    printing.end()
    assert lines(rig, "needle") == [
        ("stdout", 2, "the needle here"),
        ("stdout", 3, f"…{'y' * 200}needle"),
        ("stderr", 1, "50% needle"),
    ]


def test_a_search_that_runs_out_of_time_says_where_to_go_on(rig, monkeypatch):
    monkeypatch.setattr(searching, "_RUNS_AT_A_TIME", 1)
    rig.create()
    rig.result("old"), rig.result("new")
    first = search(rig.context, SearchQuery("old"), seconds=-1)
    assert first.matches == []
    assert lines(rig, "old", cursor=first.cursor) == [("stdout", None, "old")]


def test_the_api_searches_within_a_limit(rig):
    rig.create()
    logged_run(rig)
    with api_client(rig) as api:
        found = answer(api.get("/runs/search?text=line 4&limit=2&job=job"))
        assert ([match["line"] for match in found["matches"]], found["more"]) == ([4, 40], True)
        assert answer(api.get("/runs/search?text=line&failed=true"))["matches"] == []
        assert error_of(api.get("/runs/search?text=%20"), 422)["field"] == "text"
        assert "typo" in error_of(api.get("/runs/search?text=x&job=typo"), 404)["cause"]


def test_the_api_keeps_its_values_and_can_leave_output_out(rig):
    rig.create()
    run = logged_run(rig)
    move_outputs(rig)
    with api_client(rig) as api:
        assert answer(api.get("/runs")) == [run.public()]
        (brief,) = answer(api.get("/runs?output=false"))
        assert run.public().keys() - brief.keys() == {"stdout", "stderr", "output"}
        assert answer(api.get(f"/runs/{run.id}/logs")) == {"stdout": run.stdout, "stderr": ""}
        assert answer(api.get(f"/runs/{run.id}/logs?times=true"))["text"] == LINES


def test_each_line_gets_one_stamp():
    pieces = [
        Printed("stdout", "a\nb"),
        Printed("stdout", "c"),
        Printed("stderr", "d\n\n"),
        Printed("stdout", "e"),
    ]
    assert "".join(stamped(pieces)) == "- stdout a\n- stdout bc\n- stderr d\n- stderr \n- stdout e\n"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("10%\r50%\r100%\ndone\n", "100%\ndone\n"),
        ("copying\rok", "okpying"),
        ("copying\r\x1b[Kok", "ok"),
        ("copying\r\x1b[32mok\x1b[m\x1b[K\r", "ok"),
        ("one\r\ntwo\r\n", "one\ntwo\n"),
    ],
)
def test_a_progress_line_shows_as_in_a_terminal(text, shown):
    assert as_terminal_shows(text) == shown
