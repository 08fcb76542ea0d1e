"""The agents that can stand as a `provider`, and how each is set up."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RemoteAgent:
    name: str
    url: str
    model: str  # stands for whichever model the agent is set to
    key_variable: str
    key_place: str
    switch_on: str
    tool_setting: str


AGENTS = {
    "hermes": RemoteAgent(
        name="Hermes",
        url="http://127.0.0.1:8642/v1",
        model="hermes-agent",
        key_variable="API_SERVER_KEY",
        key_place="API_SERVER_KEY in Hermes's .env",
        switch_on="Put API_SERVER_ENABLED=true and an API_SERVER_KEY of 16 characters or more in Hermes's .env, "
        "and start or restart `hermes gateway`.",
        tool_setting="`platform_toolsets.api_server`",
    ),
    "openclaw": RemoteAgent(
        name="OpenClaw",
        url="http://127.0.0.1:18789/v1",
        model="openclaw",
        key_variable="OPENCLAW_GATEWAY_TOKEN",
        key_place="`gateway.auth.token`, or the password, in openclaw.json",
        switch_on="Run `openclaw config set gateway.http.endpoints.chatCompletions.enabled true`, "
        "and start or restart `openclaw gateway`.",
        tool_setting="`tools`",
    ),
}
