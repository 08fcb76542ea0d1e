import json

import pytest

from tests.support.paths import TESTS
from wakeline.model.markers import is_marker

CASES = [json.loads(line) for line in (TESTS / "cases/silence.jsonl").read_text().splitlines()]
MORE = [
    {"text": "ping 10.0.0.7\nno reply", "silent": False},
    {"text": "Doorbell mode:\nsilent", "silent": False},
    {"text": "All checked.\r\nHEARTBEAT_OK\r\n", "silent": True},
    {"text": "`NO_REPLY`", "silent": True},
    {"text": "【静默】", "silent": True},
    {"text": "NO_REPLY from the printer", "silent": False},
]


@pytest.mark.parametrize("case", CASES + MORE, ids=lambda case: case["text"][:30])
def test_silence_markers(case):
    assert is_marker(case["text"]) == case["silent"]
