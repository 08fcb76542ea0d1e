"""The real Apprise, with a service of each kind: one over HTTP, and one that is not."""

from urllib.parse import quote

from gateway_bridge.text import JOINER
from tests.gateway_bridge.platforms.conformance import RETRY_AFTER
from tests.gateway_bridge.platforms.email import Mail
from tests.gateway_bridge.platforms.ntfy import Ntfy
from tests.gateway_bridge.platforms.standin import Reply


class _ThroughApprise:
    takes_files, max_file_size = False, 2**20

    def seen(self):
        """Without the texts that only name the file which comes with them."""
        found = super().seen()
        names = {message.file_name for message in found}
        return [message for message in found if message.text.strip().replace(JOINER, "") not in names]


class ToNtfy(_ThroughApprise, Ntfy):
    target, other_spelling = "apprise:my_phone", "apprise:My-Phone"
    # Apprise knows no rate for a server of one's own.
    burst, throttle_seconds = 1000, RETRY_AFTER

    def sign_in(self, token):
        server = self.url.removeprefix("http://")
        # The last two would have Apprise cut long text, and call a failure a success.
        options = "mode=private&auth=token&overflow=truncate&optional=yes"
        self.credentials = {"APPRISE_MY_PHONE_URL": f"ntfy://{token}@{server}/{self.topic}?{options}"}

    def failure(self, fault, request):
        return Reply(super().failure(fault, request).body, 429, {"Retry-After": str(RETRY_AFTER)})


class ToMail(_ThroughApprise, Mail):
    target, missing = "apprise:mail", "apprise:nobody"

    def sign_in(self, password):
        user = quote(self.server.user)
        url = f"mailto://127.0.0.1:{self.port}?smtp=127.0.0.1&user={user}&pass={password}&from={user}&to="
        self.credentials = {
            "APPRISE_MAIL_URL": url + self.address,
            "APPRISE_NOBODY_URL": url + "nobody@elsewhere.example",
        }


HARNESSES = [ToNtfy, ToMail]
