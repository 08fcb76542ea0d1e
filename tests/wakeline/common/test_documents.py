import json
import os
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeline.common.documents import MAX_BYTES, decode, parse_document, read_document, read_env, yaml_text
from wakeline.common.errors import BadInput

seeded = settings(max_examples=150)


@pytest.fixture(params=["default", "without-libyaml"])
def either_parser(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    if request.param == "without-libyaml":
        monkeypatch.setattr(yaml_text, "_LOADER", yaml.BaseLoader)


def refusal(text: str) -> str:
    with pytest.raises(BadInput) as caught:
        parse_document(text, "jobs")
    assert caught.value.fix
    return str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_decodes_what_editors_save(encoding: str, mark: str, ending: str) -> None:
    for text in ("a: é😀\nb: 2\n", "# " + "一每天" * 50 + "\n", "名: value\n"):
        assert decode((mark + text.replace("\n", ending)).encode(encoding), "f") == text


@pytest.mark.parametrize(
    "data",
    [
        "a: 1\r\nb: café".encode("cp1252"),
        "a: 1\nb: 每天".encode("gbk"),
        "a: 1\nb: 2".encode("utf-16")[:-1],
        b"a: 1\nb: 2\0\0\0",
        b"a: 1\nb: 22\n\0",
    ],
)
def test_refuses_other_bytes_naming_the_line(data: bytes) -> None:
    with pytest.raises(BadInput, match=r"^f, line [23]: .*Save the file as UTF-8"):
        decode(data, "f")


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize(
    ("text", "document"),
    [
        *[(text, None) for text in ("", " \n\t", "# note\n", "// note", "---\n")],
        ('{\n\t"a": [1, 2.5, true, null]\n}', {"a": [1, 2.5, True, None]}),
        ('// top\n{"a": [1, /* , */ 2, ], # it\'s "so\n "b": "//x,] /*",}', {"a": [1, 2], "b": "//x,] /*"}),
        ('\ufeff# top\r\n["\\\\", "\\"",]', ["\\", '"']),
        ("[1, 2,]", [1, 2]),
        ("{a: 1, b: [x, 08:30]}", {"a": "1", "b": ["x", "08:30"]}),
        ('"a": 1', {"a": "1"}),
        *[
            (f"a: {v}", {"a": v})
            for v in ("08:30", "no", "0123", "-100123", "1.10", "2027-07-01", "true", "=")
        ],
        ("a:\nb: ~\nc: null\nd: 'null'\ne: ''", {"a": None, "b": None, "c": None, "d": "null", "e": ""}),
        ("on: x\n1: y\nnull: z", {"on": "x", "1": "y", "null": "z"}),
        ("a: !!str null", {"a": "null"}),
        ("a: 0 9 * * 1#2 # note", {"a": "0 9 * * 1#2"}),
        ("---\na: |\n  x\n  y\n---\n", {"a": "x\ny\n"}),
        (
            "- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {x: 3, <<: [*a, *b]}",
            [{"x": "1", "y": "1"}, {"y": "2", "z": "2"}, {"x": "3", "y": "1", "z": "2"}],
        ),
    ],
)
def test_reads(text: str, document: object) -> None:
    assert parse_document(text, "jobs") == document


def test_an_alias_is_a_copy() -> None:
    document = parse_document("a: &a {env: {}}\nb: *a", "jobs")
    assert isinstance(document, dict)
    document["a"]["env"]["X"] = "1"
    assert document["b"] == {"env": {}}


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        *[
            (f"a: hunter2\nschedule: {value}", "line 2, column 11", "in quotes")
            for value in ("*/5 * * * *", "* * * * *", "@daily", "*hunter2", "!hunter2", "! grep hunter2")
        ],
        ("a: !!python/name:os.getcwd", "line 1, column 4", "tag"),
        ("a: 1\nb: hunter2: c", "line 2, column 11", "in quotes"),
        ('a: "hunter2\nb: 1\n', "line 1, column 4", "Close the quote"),
        ('a: "C:\\hunter2"', "line 1, column", "single quotes"),
        ("a:\n\tb: hunter2", "line 2, column 1", "tab"),
        ("a: [hunter2, b\nc: d", "line 2, column 2", "not valid YAML"),
        ("a: {{ hunter2 }}", "line 1, column 5", "in quotes"),
        ("a: 1\nb: hunter2\x1b", "line 2, column 11", "control character"),
        ("a: 1\nb: 2\na: hunter2", "line 3, column 1", "'a' is given twice"),
        ("a: 1\n---\nb: 2", "line 3", "second document"),
        ("<<: hunter2", "line 1", "merges only mappings"),
        ("a: &a [*a]", "line 1, column 8", "alias"),
        ('[{"a": 1, "a": "hunter2"}]', "", "'a' is given twice"),
        ('/* a\nb */ {"a": "hunter2" "b": 1}', "line 2, column 22", "not valid JSON"),
        ('{"a": hunter2}', "line 1, column 7", "not valid JSON"),
        ('{"a": }', "line 1, column 7", "not valid JSON"),
        ("[,]", "line 1, column 2", "not valid JSON"),
        ('{"a": 1} /* hunter2', "line 1, column 10", "not valid JSON"),
        ('{"a": "C:\\hunter2"}', "line 1, column 10", "backslash twice"),
        ('{"a": NaN}', "", "finite"),
        ('{"a": "\\ud83d"}', "", "half of a character"),
        pytest.param('{"a": ' + "1" * 5000 + "}", "", "digits", id="long-number"),
    ],
)
def test_refuses_with_the_place_and_without_the_content(text: str, place: str, words: str) -> None:
    message = refusal(text)
    assert message.startswith(f"jobs, {place}" if place else "jobs: ")
    assert words in message
    assert "unter2" not in message


@pytest.mark.parametrize("inner", ['"x"', "x"])
def test_nesting_stops_at_32(inner: str) -> None:
    assert parse_document("[" * 32 + inner + "]" * 32, "jobs")
    assert "nested" in refusal("[" * 33 + inner + "]" * 33)


def bomb(item: str) -> str:
    levels = (f"a{n}: &a{n} " + item.format(", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 12))
    return "a0: &a0 {k: v}\n" + "\n".join(levels)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        pytest.param(bomb("[{}]"), "aliases", id="lists"),
        pytest.param(bomb("{{<<: [{}]}}"), "aliases", id="merges"),
        pytest.param(f"a: &a {'x' * 10**6}\nb: [{'*a, ' * 999}]", "aliases", id="long-text"),
        pytest.param(
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(40)), "nested", id="chain"
        ),
        pytest.param("[" * 10**6, "nested", id="brackets"),
        pytest.param('{"a":' * 10**6, "nested", id="objects"),
        pytest.param("- " * 10**6, "nested", id="dashes"),
        pytest.param('{"a": 1' + "/* " * 10**6, "not valid JSON", id="open-comments"),
        pytest.param("#" * (MAX_BYTES + 1), "larger than 8 MiB", id="size"),
    ],
)
def test_refuses_the_outsized(text: str, words: str) -> None:
    assert words in refusal(text)


@pytest.mark.parametrize(
    "form",
    [
        ("[", '{{"id": "j{}", "schedule": "5 9 * * *", "env": {{"A": "b",}},}}, // note\n', "]"),
        ("", "- id: j{}\n  schedule: 5 9 * * *\n  env:\n    A: b\n", ""),
    ],
    ids=["json", "yaml"],
)
def test_loads_10000_jobs(form: tuple[str, str, str]) -> None:
    text = form[0] + "".join(map(form[1].format, range(10_000))) + form[2]
    document = parse_document(text, "jobs")
    assert document == [{"id": f"j{n}", "schedule": "5 9 * * *", "env": {"A": "b"}} for n in range(10_000)]


strings = st.text("ab/*#,]}\"'\\: \né😀", max_size=8)
trees = st.recursive(
    strings | st.none(), lambda inner: st.lists(inner) | st.dictionaries(strings, inner), max_leaves=8
)


@seeded
@given(st.dictionaries(strings, trees, min_size=1, max_size=3))
def test_json_and_yaml_give_back_what_was_written(document: object) -> None:
    lines = json.dumps(document, indent=1).split("\n")
    loose = [line if line.endswith(("[", "{", ",")) else f"{line}," for line in lines[:-1]]
    assert parse_document(' /* ", */ // ]"\n'.join([*loose, "}"]), "jobs") == document
    # A file that starts with // or /* is JSON with a comment, so this one starts as only YAML can.
    assert parse_document(yaml.safe_dump(document, explicit_start=True), "jobs") == document


PIECES = [
    *"[]{}:,-?|>\"'\\#%@!\t\n a1\ud800\u2028",
    ": ",
    "- ",
    "&a ",
    "*a",
    "<<: ",
    "---\n",
    "/*",
    "//",
    "\\U",
]


@settings(seeded, max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.binary())
def test_any_input_is_plain_data_or_refused(given: str | bytes) -> None:
    try:
        document = parse_document(decode(given, "jobs") if isinstance(given, bytes) else given, "jobs")
    except BadInput as error:
        assert str(error).startswith("jobs")
        return
    assert json.loads(json.dumps(document, ensure_ascii=False).encode()) == document


def test_reads_a_file_by_content_not_by_name(tmp_path: Path) -> None:
    (path := tmp_path / "jobs.json").write_bytes("id: a\r\n".encode("utf-16"))
    assert read_document(path) == {"id": "a"}


def test_says_why_a_file_cannot_be_read(tmp_path: Path) -> None:
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "big").touch()
    os.truncate(tmp_path / "big", MAX_BYTES + 1)
    causes = {
        "gone": "does not exist",
        ".": "folder",
        "loop": "cannot be read",
        "big": "8 MiB",
        "\0": "valid path",
    }
    for name, cause in causes.items():
        with pytest.raises(BadInput, match=cause):
            read_document(tmp_path / name)


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any file")
def test_an_unreadable_env_is_not_taken_for_a_missing_one(tmp_path: Path) -> None:
    (tmp_path / ".env").touch(mode=0)
    with pytest.raises(BadInput, match="permission denied"):
        read_env(tmp_path / ".env")


def test_reads_env(tmp_path: Path) -> None:
    path = tmp_path / ".env"
    assert read_env(path) == {}
    text = '# note\nexport A=1\nB = "x\ny" # note\nC=${A}$A\nD=\nexport E\nA=2\n'
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    assert read_env(path) == {"A": "2", "B": "x\ny", "C": "${A}$A", "D": ""}


@pytest.mark.parametrize("line", ['KEY="hunter2', "KEY: hunter2", "123:hunter2", "=hunter2"])
def test_a_broken_env_line_is_named_by_number_only(line: str, tmp_path: Path) -> None:
    (path := tmp_path / ".env").write_text(f"A=1\n\n\n{line}\nB=2\n")
    with pytest.raises(BadInput) as caught:
        read_env(path)
    assert str(caught.value).startswith(f"{path}, line 4: ")
    assert "hunter2" not in str(caught.value).removeprefix(str(path))


@pytest.mark.parametrize(
    ("text", "cause"), [("```yaml\na: 1\n```\n", "code fence"), ("a:\xa01\nb:\n  c: 2\n", "no-break space")]
)
def test_text_pasted_from_a_web_page_is_explained(text, cause):
    with pytest.raises(BadInput, match=cause):
        parse_document(text, "f")
