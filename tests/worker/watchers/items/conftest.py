import pytest

from tests.support.items import ItemWatching


@pytest.fixture
def with_subprocesses(rig, monkeypatch):
    with ItemWatching(rig, monkeypatch) as made:
        yield made


@pytest.fixture
def watching(with_subprocesses):
    with_subprocesses.parse_in_this_process()
    return with_subprocesses
