"""Prints into a run's log without running a job, and reads a run's output back."""

from threading import Event

from beat.output_moving import OutputMoving
from wakeline.common.masking import Mask
from wakeline.operations import runs
from wakeline.store.attempts import Lease
from worker.leases import Leases
from worker.log_writer import LogWriter
from worker.output import Output

LINES = "".join(f"line {number}\n" for number in range(1, 50_001))  # more than a result holds


class Printing:
    """An attempt, as a worker holds it."""

    def __init__(self, rig, run=None, profile=None):
        if run is None:
            rig.by_hand()
            run = rig.claim()
        self.rig, self.run, self.leases = rig, run, Leases(rig.store)
        self._holding = self.leases.holding(Lease.of(run))
        self.attempt = self._holding.__enter__()
        self.attempt.log = LogWriter(run, profile or rig.profile, rig.store, self.attempt.cancel)
        self.output = self.attempt.output = Output(Mask(()), self.attempt.log)

    def print(self, text, stream="stdout"):
        self.output.write(stream, text.encode())
        self.leases.renew()

    def close_log(self):
        self.attempt.log.close()
        self.leases.note_log(self.attempt)

    def end(self, code=0):
        stdout, stderr = self.output.end()
        self.close_log()
        self.rig.finish(self.run, stdout, code, stderr=stderr)
        self.rig.bridge()
        return runs.get_run(self.rig.context, self.run.id)


def logged_run(rig, text=LINES, **options):
    printing = Printing(rig, **options)
    printing.print(text)
    return printing.end()


def move_outputs(rig):
    OutputMoving(rig.home, rig.store, Event()).look()


def text_of(pieces, stream="stdout"):
    return "".join(piece.text for piece in pieces if piece.stream == stream)


def printed(rig, run, stream="stdout"):
    return text_of(runs.run_output(rig.context, run.id, follow=False), stream)
