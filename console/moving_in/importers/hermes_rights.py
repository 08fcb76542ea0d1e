"""Reads the settings of a Hermes home that bound what all of its jobs may do."""

from console.moving_in.importers.drafts import Draft, is_set, unknown_names
from console.moving_in.importers.hermes_home import HermesHome
from console.moving_in.importers.values import fields_of, text
from wakeline.config.home import Profile

CARRIED_CRON_SETTINGS = ("script_timeout_seconds", "model", "model_provider", "allow_agent_scheduling")
# These tune Hermes's scheduler and the looks of its messages. Any other setting under `cron` holds the jobs.
_HARMLESS_CRON_SETTINGS = [
    "provider",
    "chronos",
    "wrap_response",
    "mirror_delivery",
    "max_parallel_jobs",
    "output_retention",
    "preflight",
    "delivery",
    "model_drift_guard",
    "misfire_grace_minutes",
    "failure_nudge_threshold",
    "failure_repeat_alert_hours",
    "retry_unreachable",
    "catch_up_missed",
    "require_restart_safe_scope",
]
_KNOWN_APPROVALS = [
    "mode",
    "cron_mode",
    "deny",
    "timeout",
    "gateway_timeout",
    "mcp_reload_confirm",
    "destructive_slash_confirm",
    "single_query_mode",
    "unattended_mode",
    "smart_policy",
    "denial_breaker_threshold",
]


def dangerous_commands(home: HermesHome) -> str:
    """What happens when a job's agent gives a command such as `rm -rf`. Hermes never asks during a job."""
    approvals = home.section("approvals")
    is_off = str(approvals.get("mode")).lower() in ("off", "false") or is_set(
        home.env.get("HERMES_YOLO_MODE")
    )
    if is_off or text(approvals.get("cron_mode")).lower() in ("approve", "off", "allow", "yes"):
        return "allow"
    if home.backend not in ("local", "ssh") and not approvals:  # Hermes does not guard its containers
        return "allow"
    return "deny"


def apply_rights(draft: Draft, home: HermesHome, profile: Profile, *, migrating: bool) -> None:
    """Gives a job the bounds that the home sets, and holds it for those that it cannot get."""
    cron = home.section("cron")
    tuning = [name for name in cron if name.endswith("_timeout_seconds")]
    draft.hold_for_unknown(
        cron, (*CARRIED_CRON_SETTINGS, *_HARMLESS_CRON_SETTINGS, *tuning), "config.yaml's cron."
    )
    if not is_set(cron.get("catch_up_missed", True)):
        draft.entry.setdefault("catch_up", "skip")
    if draft.entry["kind"] != "prompt":
        return
    if is_set(cron.get("allow_agent_scheduling")):
        draft.entry.setdefault("manage_jobs", True)
    if has_toolset(draft, "terminal"):
        _bound_commands(draft, home, profile, migrating)
    blocklist = fields_of(home.section("security").get("website_blocklist"))
    if is_set(blocklist.get("enabled")) and has_toolset(draft, "web"):
        draft.hold("security.website_blocklist: not carried over, so its agent could read those sites.")


def has_toolset(draft: Draft, name: str) -> bool:
    toolsets = draft.entry.get("toolsets")
    return not isinstance(toolsets, list) or name in toolsets


def _bound_commands(draft: Draft, home: HermesHome, profile: Profile, migrating: bool) -> None:
    approvals = home.section("approvals")
    unknown = unknown_names(approvals, _KNOWN_APPROVALS)
    if approvals.get("deny"):
        unknown.insert(0, "deny")
    if unknown:
        draft.hold(
            f"approvals.{', '.join(unknown)}: not carried over, so its agent could run commands that Hermes refused. "
            "With `cron update JOB --require-approval terminal` it asks you about each."
        )
    is_guarded = dangerous_commands(home) == "deny" and (migrating or bool(approvals))
    if is_guarded and profile.settings.agent.dangerous_commands == "allow":
        draft.hold(
            "approvals: Hermes refused its agent commands such as `rm -rf`, and this profile allows them. "
            f"Set `agent.dangerous_commands: deny` in {profile.config_file}."
        )
    if home.backend == "ssh":
        draft.hold(
            "terminal.backend: its agent's commands ran on another machine, and would run on this one."
        )
    elif home.backend != "local" and draft.entry.get("runtime") != "host":
        draft.entry.setdefault("runtime", "container")
        if not is_set(home.section("terminal").get("docker_network", True)):
            draft.entry.setdefault("network", "none")
