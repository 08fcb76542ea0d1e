"""An example plugin that keeps the agent's memories in a Hindsight server.

Install `hindsight-client` beside Wakeline, copy this folder into a profile's plugins/, and add to its config.yaml:

    plugins:
      enabled: [hindsight]
      memory: {provider: hindsight}
      entries:
        hindsight:
          settings: {url: "http://127.0.0.1:8888"}

If the server needs a key, put HINDSIGHT_API_KEY in the profile's .env.
"""

from pydantic import BaseModel, Field, HttpUrl, ValidationError

from wakeline.plugins import PluginContext, WakelineError


class HindsightSettings(BaseModel, extra="forbid"):
    url: HttpUrl
    bank: str = Field(min_length=1)
    recall_tokens: int = Field(default=2000, gt=0)
    timeout: float = Field(default=60, gt=0)


def register(ctx: PluginContext) -> None:
    try:
        settings = HindsightSettings.model_validate({"bank": f"wakeline-{ctx.profile_name}", **ctx.settings})
    except ValidationError as error:
        problems = "; ".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
        names = ", ".join(HindsightSettings.model_fields)
        fix = f"Its settings are {names}, under `plugins.entries.{ctx.plugin_name}.settings`."
        raise WakelineError(problems, fix) from None
    try:
        from .memory import HindsightMemory
    except ModuleNotFoundError as error:
        fix = "Run `pip install hindsight-client` in Wakeline's environment."
        raise WakelineError(f"the module {error.name} is missing", fix) from None

    memory = HindsightMemory(
        url=str(settings.url),
        key=ctx.env.get("HINDSIGHT_API_KEY"),
        bank=settings.bank,
        recall_tokens=settings.recall_tokens,
        timeout=settings.timeout,
    )
    ctx.register_memory_provider(memory, "hindsight")
