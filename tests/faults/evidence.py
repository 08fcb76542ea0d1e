"""All that the checks know of a trial."""

import pickle
from dataclasses import dataclass
from datetime import datetime

_FILE_NAME = "evidence.pickle"


def attempts_begun(run):
    """An attempt that goes back to wait is not counted, and the pause at a trial's end may cancel the run just then."""
    if run.status == "cancelled" and run.journal_bytes:
        return run.attempt + 1
    return run.attempt


@dataclass(frozen=True)
class Conversation:
    asked: int  # how many numbered questions the person wrote
    turns: list  # the runs that they led to
    model_calls: list  # for each request to the model, the number of the question
    replies: list  # the texts that the person got


@dataclass(frozen=True)
class Evidence:
    owed: dict
    end: (
        datetime  # by Redis's clock. Slots up to here were left to finish; later ones may have met the pause.
    )
    watched_until: float  # the same moment by the test's clock
    runs: list
    effects: list
    journals: dict  # the steps of each run that uses the model, by its id
    messages: list  # the bodies about runs that the webhook took, each with its `key`, `path` and `at`
    notices: list  # the other bodies, in the same form
    conversation: Conversation
    faults: list
    changes: int  # how many each watcher had to see
    mishaps: list  # what went wrong in staging the trial, such as a service that ended by itself

    def save(self, folder):
        (folder / _FILE_NAME).write_bytes(pickle.dumps(self))

    @staticmethod
    def load(folder):
        return pickle.loads((folder / _FILE_NAME).read_bytes())
