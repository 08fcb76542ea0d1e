"""What a command must keep to, if `up` is to run it for another process."""

import os
from contextvars import copy_context

import pytest

from console.listings import answering
from console.listings.asking import LISTINGS, VARIABLES

# Libraries read these. They change nothing that a listing prints.
OF_LIBRARIES = {"PYDANTIC_DISABLE_PLUGINS", "_TYPER_COMPLETE_TEST_DISABLE_SHELL_DETECTION"}


@pytest.fixture
def run_listing(rig, monkeypatch):
    monkeypatch.setenv("WAKELINE_REDIS_URL", rig.store.connection.url)
    return lambda *args: copy_context().run(answering.run_listing, rig.home, list(args))


@pytest.mark.parametrize(("command", "subcommand"), LISTINGS)
def test_a_listing_depends_only_on_what_both_processes_compare(
    rig, run_listing, monkeypatch, capsys, command, subcommand
):
    rig.create(tags=["nightly"])
    run = rig.result("It broke.", code=1)
    args = [command, subcommand, run.id] if subcommand == "show" else [command, subcommand]
    options = [[name, "nightly"] if name == "--tag" else [name] for name in LISTINGS[command, subcommand]]
    run_listing(*args)  # libraries read variables as they are imported

    read, lookup = set(), type(os.environ).__getitem__
    with monkeypatch.context() as patch:
        patch.setattr(type(os.environ), "__getitem__", lambda env, name: read.add(name) or lookup(env, name))
        for option in ([], *options):
            assert run_listing(*args, *option)
    assert "WAKELINE_REDIS_URL" in read and read <= {*VARIABLES, *OF_LIBRARIES}
    assert capsys.readouterr() == ("", "")


def test_a_long_list_of_jobs_is_left_to_the_command(rig, run_listing, monkeypatch):
    monkeypatch.setattr(answering, "MAX_JOBS", 1)
    rig.create()
    assert run_listing("cron", "list")
    rig.create(id="second")
    assert run_listing("cron", "list") is None
