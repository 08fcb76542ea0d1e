"""hash_fields.py must describe every field that the store writes, and none that it does not."""

import json
import re
from functools import cache

import pytest

from tests.stored import history, unfinished
from tests.stored.home import furnish
from tests.support.paths import ROOT, TESTS
from tests.support.watching import Watching
from wakeline.model.runs import Result
from wakeline.store import keys
from wakeline.store.archive import read_archive
from wakeline.store.connection import Connection, pairs_of
from wakeline.store.hash_fields import HASHES, POLICY, STREAMS

STORE = ROOT / "wakeline/store"
DESCRIBED = HASHES | STREAMS
LUA = "\n".join(path.read_text(encoding="utf-8") for path in sorted(STORE.rglob("*.lua")))

# The hash in a Lua call: `key.NAME(...)`, or a variable, which could be any hash.
HASH = r"(?:key\.(?P<key>\w+)\((?:[^()]|\([^()]*\))*\)|\w+)"
QUOTED = r"'(\w+)'"
ASSIGNED = r"(\w+) = "
# The ways in which the scripts name fields. Each has a pattern for the call, and one for the fields in its `rest`.
LUA_FORMS = [
    (rf"call\('H(?:SET|SETNX|INCRBY|GET|EXISTS)', {HASH}, (?P<rest>'\w+')[,)]", QUOTED),
    (rf"(?:\bread\(|call\('H(?:DEL|MGET)', ){HASH},(?P<rest>(?:\s*'\w+'[,)])+)", QUOTED),
    (rf"\bwrite\({HASH}, (?P<rest>\{{[^}}]*\}})", ASSIGNED),
    (r"\b(?:write_conversation|put_back|add_run|add_skip)\([^{\n]*(?P<rest>\{[^}]*\})", ASSIGNED),
    (r"local (?:fields|latest) = (?P<rest>\{[^}]*\})", ASSIGNED),
    (r"(?P<rest>\b(?:fields|latest)\.\w+)", r"\.(\w+)"),
]


def fits(template, text):
    parts = re.split(r"\{\w+\}", template)
    return re.fullmatch(".*".join(map(re.escape, parts)), text) is not None


@cache
def name_of(stored_key):
    """A stored key's name in keys.py."""
    for name, template in keys._TEMPLATES.items():
        if re.fullmatch(re.sub(r"\{\w+\}", ".+", template.replace("{profile}", "[^:]+")), stored_key):
            return name
    raise AssertionError(f"keys.py does not have {stored_key}")


def fields_in(dumped_keys):
    """Each field of a dump's hashes, streams and policies, as (the key's name or "policy", the field)."""
    found = set()
    for stored_key, kind, _, value in dumped_keys:
        if kind == "hash":
            fields = dict(pairs_of(value))
            found |= {(name_of(stored_key), field) for field in fields}
            found |= {("policy", field) for field in json.loads(fields.get("policy", "{}"))}
        elif kind == "stream":
            found |= {(name_of(stored_key), field) for _, entry in value for field, _ in pairs_of(entry)}
    return found


def undescribed(fields):
    tables = DESCRIBED | {"policy": POLICY}
    return {
        (name, field)
        for name, field in fields
        if not any(fits(template, field) for template in tables.get(name, ()))
    }


def undescribed_in_lua(source):
    missing = set()
    for call_pattern, field_pattern in LUA_FORMS:
        for call in re.finditer(call_pattern, source):
            name = call.groupdict().get("key")
            fields = set(re.findall(field_pattern, call["rest"]))
            if name:
                missing |= {field for _, field in undescribed((name, field) for field in fields)}
            else:
                missing |= fields.difference(*HASHES.values())
    return missing


def test_every_hash_and_stream_of_keys_py_has_a_table():
    listed = re.findall(r'^ +"(\w+)": ".+",  # (hash|stream)', (STORE / "keys.py").read_text(), re.MULTILINE)
    assert {name for name, kind in listed if kind == "hash"} == HASHES.keys()
    assert {name for name, kind in listed if kind == "stream"} == STREAMS.keys()


@pytest.mark.parametrize(("number", "queue_field"), [(1, "queue"), (2, "broker_queue")])
def test_every_field_that_a_release_stored_is_described(number, queue_field):
    fields = fields_in(read_archive(TESTS / f"stored/format-{number}.tar.gz").keys)
    assert ("policy", queue_field) in fields
    assert undescribed(fields) == set()


def test_every_field_that_a_busy_store_holds_is_described(rig, monkeypatch):
    """The store is read after each script, since many fields last only until the next one."""
    fields, call = set(), Connection.call

    def call_and_read(connection, script, /, **args):
        answer = call(connection, script, **args)
        fields.update(fields_in(call(connection, "dump", pattern=keys.EVERY_KEY)["keys"]))
        return answer

    with Watching(rig, monkeypatch) as watching:
        furnish(rig, watching)
        monkeypatch.setattr(Connection, "call", call_and_read)
        history.run_jobs(rig)
        unfinished.leave_running(rig)
        unfinished.leave_services(rig)
    assert {("message", "sender"), ("events", "run"), ("log", "text"), ("policy", "talk")} <= fields
    assert undescribed(fields) == set()


def test_every_field_that_a_script_names_is_described():
    assert undescribed_in_lua(LUA) == set()


@pytest.mark.parametrize(
    "line",
    [
        "call('HSET', name, 'novel', 1)",
        "call('HINCRBY', key.job(profile, id), 'novel', 1)",
        "write(key.run(split(reference)), { status = 'queued', novel = 1 })",
        "read(name, 'status',\n  'novel')",
        "put_back(profile, id, { novel = 1 })",
        "fields.status, fields.novel = 'queued', 1",
    ],
)
def test_a_new_field_in_a_script_is_noticed(line):
    assert undescribed_in_lua(line) == {"novel"}


def test_a_field_of_another_hash_is_noticed():
    assert undescribed_in_lua("call('HSET', key.job(profile, id), 'stdout', '')") == {"stdout"}


def test_every_field_of_a_result_is_described():
    assert Result(status="succeeded").model_dump().keys() <= HASHES["run"].keys()


def test_every_field_of_the_policy_is_described():
    source = (STORE / "policy.py").read_text()
    written = {*re.findall(r'"(\w+)": ', source), *re.findall(r'\["(\w+)"\] = ', source)}
    assert written == POLICY.keys() - {"queue"}


def test_no_field_is_described_that_the_code_does_not_name():
    python = [path.read_text(encoding="utf-8") for path in STORE.glob("*.py") if path.stem != "hash_fields"]
    words = set(re.findall(r"\w+", "\n".join([LUA, *python])))
    plain_fields = {field for table in DESCRIBED.values() for field in table if field.isidentifier()}
    assert plain_fields - words == set()
