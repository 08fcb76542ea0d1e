"""The model of the workload's prompt jobs and wakes. It logs each request as a side effect of its attempt."""

import re
import time

from tests.faults.servers import move_to_hub
from tests.support.model import Call, ScriptedModel

# The job's script prints this, and so it joins the prompt.
_ATTEMPT = re.compile(r"attempt: (\S+ (\S+) \d+ [\d:.T+-]+)")
_THINKING_SECONDS = 0.5


class Model(ScriptedModel):
    def __init__(self, network, effects):
        super().__init__()
        self._server, base = move_to_hub(self._server, network, 8081)
        self.url = f"{base}/v1"
        self._effects = effects
        self.script(self._reply)

    def _note(self, step, facts):
        with self._effects.open("a") as log:
            log.write(f"{step} {facts}\n")

    def _reply(self, request):
        facts, run_id = _ATTEMPT.findall(request.text)[-1]
        self.requests.clear()
        answered = len(request.said("tool"))
        self._note(f"ask-{answered + 1}", facts)
        if "[Wake " in request.text and not answered:
            response = {"action": "respond", "outcome": "progress", "notify": True, "summary": run_id}
            return Call("pulse", response)
        time.sleep(_THINKING_SECONDS)
        self._note("end", facts)
        return run_id
