"""The model of the workload's prompt jobs, wakes and chat turns. It logs each request."""

import re
import time
from collections import Counter
from threading import Lock

from tests.faults.servers import move_to_hub
from tests.support.model import Call, ScriptedModel

# A prompt job makes so many calls, and the one with this number needs the owner's approval.
CALLS, GUARDED_CALL = 3, 2
# The job's script prints this, and so it joins the prompt. A run that goes on keeps the attempt that ran its script.
_ATTEMPT = re.compile(r"attempt: (\S+ (\S+) \d+ [\d:.T+-]+)")
_QUESTION = re.compile(r"question (\d+)")
_THINKING_SECONDS = 0.5
# A prompt job's run spends this long on each request and inside each call, so that faults meet both.
_STEP_SECONDS = 0.1


class Model(ScriptedModel):
    def __init__(self, network, log):
        super().__init__()
        self._server, base = move_to_hub(self._server, network, 8081)
        self.url = f"{base}/v1"
        self._log = log
        self._times_asked, self._counting = Counter(), Lock()
        self.questions = []  # the number that each request of a chat's turn asked about
        self.script(self._reply)

    def _reply(self, request):
        self.requests.clear()
        if _ATTEMPT.search(request.text):
            return self._reply_to_job(request)
        return self._reply_to_person(request)

    def _reply_to_person(self, request):
        number = int(_QUESTION.findall(request.text)[-1])
        self.questions.append(number)
        time.sleep(_THINKING_SECONDS)
        return f"answer {number}"

    def _reply_to_job(self, request):
        facts, run_id = _ATTEMPT.findall(request.text)[-1]
        number = len(request.said("tool")) + 1
        # Each reply says how often it has been asked for, so the journal shows which request's reply was stored.
        with self._counting:
            self._log.note(f"ask-{number}", facts)
            self._times_asked[facts, number] += 1
            mark = f"asked-{self._times_asked[facts, number]}-times"
        if "[Wake " in request.text:
            if number == 1:
                response = {"action": "respond", "outcome": "progress", "notify": True}
                return Call("pulse", response | {"summary": f"{mark} {run_id}"})
            time.sleep(_THINKING_SECONDS)
        else:
            time.sleep(_STEP_SECONDS)
            if number <= CALLS:
                return Call("terminal", {"command": self._command(number, facts, mark)})
        self._log.note("end", facts)
        return f"{mark} {run_id}"

    def _command(self, number, facts, mark):
        command = f"echo call-{number} {facts} >> {self._log.path}; sleep {_STEP_SECONDS}; : {mark}"
        if number == GUARDED_CALL:
            return f"{command}; rm -rf old-backups"
        return command
