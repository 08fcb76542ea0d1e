"""The model of the workload's prompt jobs, wakes and chat turns. It logs each request."""

import re
import time

from tests.faults.servers import move_to_hub
from tests.support.model import Call, ScriptedModel

# The job's script prints this, and so it joins the prompt.
_ATTEMPT = re.compile(r"attempt: (\S+ (\S+) \d+ [\d:.T+-]+)")
_QUESTION = re.compile(r"question (\d+)")
_THINKING_SECONDS = 0.5


class Model(ScriptedModel):
    def __init__(self, network, effects):
        super().__init__()
        self._server, base = move_to_hub(self._server, network, 8081)
        self.url = f"{base}/v1"
        self._effects = effects
        self.questions = []  # the number that each request of a chat's turn asked about
        self.script(self._reply)

    def _note(self, step, facts):
        with self._effects.open("a") as log:
            log.write(f"{step} {facts}\n")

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
        answered = len(request.said("tool"))
        self._note(f"ask-{answered + 1}", facts)
        if "[Wake " in request.text and not answered:
            response = {"action": "respond", "outcome": "progress", "notify": True, "summary": run_id}
            return Call("pulse", response)
        time.sleep(_THINKING_SECONDS)
        self._note("end", facts)
        return run_id
