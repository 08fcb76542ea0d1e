"""Finds the model that a Hermes job asked, and how hard that reasoned."""

from console.moving_in.importers.drafts import Draft
from console.moving_in.importers.hermes_home import HermesHome
from console.moving_in.importers.values import fields_of, reasoning_of, text
from wakeline.config.home import Profile
from wakeline.model.entries import Entry


def fill_model(
    fields: Entry, draft: Draft, home: HermesHome | None, profile: Profile, *, migrating: bool
) -> None:
    """Hermes takes the job's own model, else `cron.model`, else its main model at the time when the job was made."""
    config = home.config if home else {}
    cron = fields_of(config.get("cron"))
    main = fields_of(config.get("model")) or {"default": config.get("model")}
    model = text(fields.get("model")) or text(cron.get("model"))
    provider = text(fields.get("provider")) or text(cron.get("model_provider"))
    snapshot = text(fields.get("model_snapshot"))
    if not model and snapshot and snapshot not in (main.get("default"), main.get("model")):
        model = snapshot
        provider = provider or _earlier_provider(text(fields.get("provider_snapshot")), main)
    if model and migrating and main.get("provider") in ("anthropic", "openai"):
        model = model.removeprefix(f"{main['provider']}/")
    draft.entry["model"] = model or None
    draft.entry.setdefault("reasoning", reasoning_of(fields.get("reasoning_effort")))

    # A migration brings Hermes's main model along, so a job that names the same server loses nothing.
    same = main if migrating else {}
    server = {"provider": provider, "base_url": text(fields.get("base_url"))}
    own = [name for name, value in server.items() if value not in ("", "auto", same.get(name))]
    if not own or any(model == fallback.default for fallback in profile.settings.model.fallbacks):
        return
    warning = (
        f"{', '.join(own)}: not honoured, so the job asks the profile's server. "
        "For another server, list its model under `model.fallbacks` in config.yaml."
    )
    if migrating and text(main.get("provider")) not in ("", "auto"):  # so the servers are known to differ
        draft.hold(warning)
    else:
        draft.warnings.append(warning)


def _earlier_provider(snapshot: str, main: Entry) -> str:
    """The provider of a snapshot, unless it is still the main one. A snapshot has `custom` for `custom:NAME`."""
    if snapshot == text(main.get("provider")).partition(":")[0]:
        return ""
    return snapshot
