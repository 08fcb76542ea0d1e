"""Turns the webhook routes of a Hermes home into jobs with `schedule: hook`."""

import json
import re
from dataclasses import dataclass
from functools import cached_property

from console.moving_in.importers.drafts import Draft, Drafts, drafts_of
from console.moving_in.importers.hermes_home import HermesHome
from console.moving_in.importers.hermes_rights import apply_rights, has_toolset
from console.moving_in.importers.hermes_toolsets import our_toolsets, without_disabled
from console.moving_in.importers.values import (
    fields_of,
    flag,
    job_id,
    mapping_of,
    text,
    variable_reference,
    words,
)
from console.moving_in.migrate.source_profile import JOB_SCRIPTS
from wakeline.common.documents import read_document
from wakeline.common.variables import VARIABLE
from wakeline.config.home import Profile
from wakeline.model.entries import Entry

WHERE = "webhooks"  # what messages call the place of these jobs
SUBSCRIPTIONS = "webhook_subscriptions.json"
_SCRIPT = "hermes_hook_events.py"
_KNOWN_FIELDS = (
    "name",
    "description",
    "enabled",
    "events",
    "secret",
    "prompt",
    "skills",
    "deliver",
    "deliver_extra",
    "deliver_only",
    "created_at",
)
_PLACEHOLDER = re.compile(r"\{([\w.]+)\}", re.ASCII)
_NO_SECRET = "INSECURE_NO_AUTH"


@dataclass(frozen=True)
class HermesWebhooks:
    home: HermesHome

    @cached_property
    def _routes(self) -> list[Entry]:
        """Those of `hermes webhook subscribe`, and those of config.yaml, which win. Each gets its name and secret."""
        path = self.home.root / SUBSCRIPTIONS
        routes = mapping_of(read_document(path)) if path.exists() else {}
        settings = fields_of(fields_of(self.home.platforms.get("webhook")).get("extra"))
        routes |= mapping_of(settings.get("routes"))
        shared = {"secret": settings.get("secret") or self.home.env.get("WEBHOOK_SECRET")}
        return [shared | fields_of(route) | {"name": str(name)} for name, route in routes.items()]

    def variables(self) -> dict[str, str]:
        """The routes' secrets, for .env."""
        secrets = {_variable(route): text(route["secret"]) for route in self._routes}
        return {
            name: value
            for name, value in secrets.items()
            if value != _NO_SECRET and not VARIABLE.search(value)
        }

    def read(self, profile: Profile) -> Drafts:
        drafts = drafts_of(self._routes, WHERE, lambda route, draft: self._fill(route, draft, profile))
        if any(draft.entry.get("script") for draft in drafts.jobs):
            drafts.files[f"scripts/{_SCRIPT}"] = JOB_SCRIPTS / _SCRIPT
        return drafts

    def _fill(self, route: Entry, draft: Draft, profile: Profile) -> None:
        is_switched_on = fields_of(self.home.platforms.get("webhook")).get("enabled", True)
        draft.entry = {
            "id": job_id(f"hook-{route['name']}"),
            "description": text(route.get("description")) or None,
            "enabled": flag(route.get("enabled", True), "enabled")
            and flag(is_switched_on, "webhook.enabled"),
            "schedule": _schedule(route, draft),
            "deliver": _target(route, draft),
        }
        events = words(route.get("events"))
        if flag(route.get("deliver_only", False), "deliver_only"):
            draft.entry |= {"kind": "message", "text": _template(text(route.get("prompt")), events)}
        else:
            self._fill_prompt(route, events, draft, profile)
        draft.hold_for_unknown(route, _KNOWN_FIELDS)
        draft.warnings.append(
            "It has a new URL, which `cron hook JOB` prints. Give that to the sender. The secret stays the same, but "
            "Hermes's own X-Webhook-Signature is not taken: sign as GitHub does."
        )

    def _fill_prompt(self, route: Entry, events: list[str], draft: Draft, profile: Profile) -> None:
        prompt = text(route.get("prompt")) or "Deal with this request."
        if _PLACEHOLDER.search(prompt):
            prompt += "\n\nA name in braces stands for that field of the request."
        # Strangers write these requests, so by default Hermes lets their agent only read the web.
        named = words(self.home.section("platform_toolsets").get("webhook"))
        named = ["web" if name == "hermes-webhook" else name for name in named] or ["web", "no_mcp"]
        disabled = words(self.home.section("agent").get("disabled_toolsets"))
        ours = our_toolsets(named, "platform_toolsets.webhook", profile, draft)
        toolsets = without_disabled(disabled, ours, profile)
        draft.entry |= {
            "kind": "prompt",
            "prompt": prompt,
            "skills": words(route.get("skills")),
            "toolsets": toolsets,
        }
        if self.home.backend == "local" and (has_toolset(draft, "terminal") or has_toolset(draft, "file")):
            draft.entry["runtime"] = "host"
        apply_rights(draft, self.home, profile, migrating=True)
        if events:
            draft.entry |= {"script": _SCRIPT, "args": events}
            draft.covered.add("script")


def _variable(route: Entry) -> str:
    return f"HOOK_{re.sub(r'[^A-Z0-9]', '_', route['name'].upper())}_SECRET"


def _schedule(route: Entry, draft: Draft) -> Entry:
    secret = text(route.get("secret"))
    if not secret:
        draft.hold("secret: it has none, so Hermes refused its requests.")
    if secret in ("", _NO_SECRET):
        return {"kind": "hook"}
    if not VARIABLE.search(secret):
        secret = variable_reference(_variable(route))
    return {"kind": "hook", "secret": secret}


def _target(route: Entry, draft: Draft) -> str:
    platform = text(route.get("deliver")).lower()
    if platform in ("", "log"):
        return "local"
    extra = fields_of(route.get("deliver_extra"))
    parts = [
        platform,
        text(extra.get("chat_id")),
        text(extra.get("thread_id") or extra.get("message_thread_id")),
    ]
    target = ":".join(filter(None, parts))
    if _PLACEHOLDER.search(target):
        draft.hold(
            "deliver_extra: each request chose the chat. Name one with `cron update JOB --deliver TARGET`."
        )
        return "local"
    return target


def _template(written: str, events: list[str]) -> str:
    """Hermes's text with `{a.b}` as a Jinja template, which comes out empty for other events than `events`."""
    event = "(event or payload['event_type'] | default('') or payload['type'] | default(''))"
    special = {"__raw__": "payload", "event_type": event}
    template = ""
    for index, part in enumerate(_PLACEHOLDER.split(written or "{__raw__}")):
        if index % 2:
            path = "payload" + "".join(f"[{name!r}]" for name in part.split("."))
            template += "{{ " + special.get(part, f"{path} | default('{{{part}}}')") + " }}"
        else:
            template += part.replace("{", "{{ '{' }}")
    if events:
        return f"{{% if {event} in {json.dumps(events)} %}}{template}{{% endif %}}"
    return template
