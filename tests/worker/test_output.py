import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway_bridge.text.characters import printable
from wakeline.common.masking import Mask, secret_values, shown_url
from worker.output import KEPT_BYTES, Output

SECRETS = ["s3cr3t-token", "s3cr3t-token-longer", "ns3c", "密码密码"]


@given(st.lists(st.sampled_from([*SECRETS[:2], SECRETS[3], "s3cr", " ", "\n", "é", "-"])), st.integers(1, 30))
def test_a_secret_is_masked_wherever_the_pipe_cuts_it(pieces, size):
    data, mask = "".join(pieces).encode(), Mask(SECRETS)
    output, live = Output(mask), []
    for start in range(0, len(data), size):
        output.write("stdout", data[start : start + size])
        live += output.take_chunks()
    stdout, _ = output.end()
    assert stdout == mask.text("".join(pieces))
    assert "".join(chunk.text for chunk in live + output.take_chunks()) == stdout


UNSEEN = [
    "\x1b[01;31m\x1b[K",
    "\x1b[m",
    "\x1b]8;;http://x\x1b\\",
    "\x1b(B",
    "\x9b0m",
    "\x00",
    "\u200b",
    "\ufeff",
]


@given(
    st.sampled_from(SECRETS),
    st.lists(st.tuples(st.integers(0, 20), st.sampled_from(UNSEEN))),
    st.integers(1, 30),
)
def test_a_secret_with_codes_inside_it_is_masked_wherever_the_pipe_cuts_it(secret, codes, size):
    characters = list(secret)
    for place, code in codes:
        characters.insert(place, code)
    data, output = f"<{''.join(characters)}>".encode(), Output(Mask(SECRETS))
    for start in range(0, len(data), size):
        output.write("stdout", data[start : start + size])
    stdout, _ = output.end()
    assert printable(stdout).replace("\u200b", "") == "<***>"


def test_the_colours_around_a_masked_secret_stay():
    assert Mask(SECRETS).text("\x1b[31mkey s3c\x1b[mr3t-token.") == "\x1b[31mkey ***\x1b[m."


def test_endless_codes_after_the_start_of_a_secret_are_not_held_back():
    output = Output(Mask(SECRETS))
    output.write("stdout", b"s3c" + b"\0" * 100_000)
    assert output.take_chunks()


def test_output_that_cannot_start_a_secret_is_passed_on_at_once():
    output = Output(Mask(SECRETS))
    output.write("stderr", b"working...\n")
    assert [(chunk.stream, chunk.text) for chunk in output.take_chunks()] == [("stderr", "working...\n")]


def test_endless_output_keeps_its_head_and_tail_in_bounded_memory():
    output, block = Output(Mask(SECRETS)), "中".encode() * 20_000
    tracemalloc.start()
    output.write("stdout", b"first\n!")
    for _ in range(1000):
        output.write("stdout", block)
    output.write("stdout", b"last\n")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    stdout, _ = output.end()
    assert stdout.startswith("first\n") and stdout.endswith("中last\n") and "\ufffd" not in stdout
    assert f"[... {60_000_012 - 2 * KEPT_BYTES:,} bytes cut ...]" in stdout
    assert peak < 16 * KEPT_BYTES


def test_bytes_that_are_not_utf8_are_replaced():
    output = Output(Mask(()))
    output.write("stdout", b"caf\xe9 \x00 ok")
    assert output.end() == ("caf\ufffd \x00 ok", "")


def test_which_values_are_secret():
    env = {
        "API_KEY": "abcd",
        "ANYTHING": "long-enough",
        "DEBUG": "1",
        "USE_TOKEN": "true",
        "TELEGRAM_HOME_CHANNEL": "-1001234567",
        "WEBHOOK_HOME_CHANNEL": "https://example.org/services/T0KEN123",
        "DATA_DIR": "/srv/reports",
        "DB_API_URL": "postgres://me:p%40ssw@db/x",
    }
    assert secret_values(env, presume=True) == {"abcd", "long-enough", "p@ssw", "T0KEN123"}
    assert secret_values(env, presume=False) == {"abcd", "p@ssw", "T0KEN123"}


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("http://127.0.0.1:8080/hook", "http://127.0.0.1:8080/hook"),
        ("https://me:pw@example.org/api/v1/T0K3Nabc?key=1", "https://***@example.org/api/v1/***?***"),
        ("https://example.org/ping/5f0c1c1e-aaaa-bbbb", "https://example.org/ping/***"),
        ("${HOOK}", "${HOOK}"),
    ],
)
def test_a_url_is_shown_without_what_may_be_a_key(url, shown):
    assert shown_url(url) == shown
