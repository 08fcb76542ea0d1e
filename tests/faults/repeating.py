"""Work that goes on in the background of a trial."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event


@contextmanager
def repeating(seconds, action):
    """Calls `action` at this interval until the block ends. If it raised an error, so does the block."""
    done = Event()

    def repeat():
        while not done.wait(seconds):
            action()

    with ThreadPoolExecutor(1) as thread:
        work = thread.submit(repeat)
        try:
            yield
        finally:
            done.set()
        work.result()
