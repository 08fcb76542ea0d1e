"""The real Apprise, with a service of each kind: one over HTTP, and one that is not."""

from urllib.parse import quote

from tests.gateway_bridge.platforms.conformance import RETRY_AFTER
from tests.gateway_bridge.platforms.email import Mail
from tests.gateway_bridge.platforms.ntfy import Ntfy
from tests.gateway_bridge.platforms.standin import Reply


class ToNtfy(Ntfy):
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


class ToMail(Mail):
    target, missing = "apprise:mail", "apprise:nobody"
    takes_files = False

    def sign_in(self, password):
        user = quote(self.server.user)
        url = f"mailto://127.0.0.1:{self.port}?smtp=127.0.0.1&user={user}&pass={password}&from={user}&to="
        self.credentials = {
            "APPRISE_MAIL_URL": url + self.address,
            "APPRISE_NOBODY_URL": url + "nobody@elsewhere.example",
        }


HARNESSES = [ToNtfy, ToMail]
