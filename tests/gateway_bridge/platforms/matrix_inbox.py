"""An inbox in memory, and a receiver that runs into it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

from tests.support.waiting import until


class Killed(BaseException):
    """The process ended before the store had the message."""


class FakeInbox:
    def __init__(self):
        self.handed, self.typed, self.saved = [], [], {}
        self.polls, self.dies_at = 0, None

    @property
    def messages(self):
        """Without repeats, as the store keeps them."""
        return list({(incoming.chat, incoming.id): incoming for incoming in self.handed}.values())

    @property
    def texts(self):
        return [incoming.text for incoming in self.messages]

    def wait_for(self, text):
        return until(lambda: next((each for each in self.messages if each.text == text), None), 20, text)

    def message(self, incoming):
        if incoming.text == self.dies_at:
            self.dies_at = None
            raise Killed
        self.handed.append(incoming)

    def typing(self, chat, sender):
        self.typed.append((chat, sender))

    def cursors(self):
        return dict(self.saved)

    def save_cursor(self, name, value):
        self.saved[name] = value

    def connected(self):
        self.polls += 1


@contextmanager
def receiving(receiver, inbox):
    """Enters once it has connected. Gives the future of `run`."""
    stop, polls = Event(), inbox.polls
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(receiver.run, inbox, stop)
        try:
            until(lambda: inbox.polls > polls or (run.done() and run.result()), 20)
            yield run
        finally:
            stop.set()
            if not run.done():
                run.result()
