"""The remote agents, Hermes and OpenClaw, that `model.provider` can name, and how each is set up."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RemoteAgent:
    name: str
    url: str  # its usual address
    model: str  # stands for whichever model the agent is set to
    key_variable: str  # holds its key in the profile's .env
    url_variable: str  # holds its address there, if Wakeline sends messages through it

    # Parts of error messages.
    key_place: str  # where the user finds the key
    switch_on: str  # how to turn its API on
    tool_setting: str  # its own setting that limits its tools


AGENTS = {
    "hermes": RemoteAgent(
        name="Hermes",
        url="http://127.0.0.1:8642/v1",
        model="hermes-agent",
        key_variable="API_SERVER_KEY",
        url_variable="HERMES_API_URL",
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
        url_variable="OPENCLAW_API_URL",
        key_place="`gateway.auth.token`, or the password, in openclaw.json",
        switch_on="Run `openclaw gateway stop`, "
        "`openclaw config set gateway.http.endpoints.chatCompletions.enabled true` and `openclaw gateway start`.",
        tool_setting="`tools`",
    ),
}
