"""Checks `agent.search`, and names the jobs whose prompt seems to need a search that they do not have."""

import re
from collections.abc import Iterator
from functools import partial

from console.doctor.result import CheckResult, guarded
from wakeline.config.home import Profile, command_for
from wakeline.config.remote_agents import AGENTS
from wakeline.config.search_settings import SearchSettings
from wakeline.model.jobs import Job
from wakeline.model.tools import Tool
from wakeline.operations.grants import toolsets_of
from wakeline.plugins import load_plugins
from worker.public import try_search

_ASKS_FOR_SEARCH = re.compile(
    r"\b(web[ _-]?search|search (on )?(the )?(web|internet|online|news)|google (it|for)"
    r"|(search|look|find|research)\b[^.,\n]{0,60}(?<!is )(?<!are )\b(online|on the (web|internet)))\b"
    r"|(上网|联网|网上)(搜|查)|搜索(网络|网页)",
    re.IGNORECASE,
)
# These need a search only if the job is given nothing to read.
_ASKS_FOR_NEWS = re.compile(r"\b(news|headlines|latest developments)\b|新闻|资讯", re.IGNORECASE)
_SEARCH_NAME = re.compile(r"search|searx|brave|tavily|duckduckgo|perplexity|\bexa\b", re.IGNORECASE)


def examine_search(profile: Profile, jobs: list[Job], *, ask: bool = False) -> list[CheckResult]:
    """Only with `ask` is a query sent, since a service may charge for each."""
    results = []
    settings = profile.settings.agent.search
    if settings:
        results += guarded("search", partial(_service, profile, settings, ask))
    if profile.settings.model.provider not in AGENTS:  # Hermes and OpenClaw have their own tools
        results += guarded("search", partial(_jobs_without_search, profile, jobs))
    return results


def _service(profile: Profile, settings: SearchSettings, ask: bool) -> Iterator[CheckResult]:
    if any(tool.name == "web_search" for tool in _plugin_tools(profile)):
        detail = "`web_search` is a plugin's tool, so `agent.search` is not used"
        yield CheckResult("search", "warning", detail, "Remove the setting, or turn the plugin off.")
        return
    service = settings.service(profile.credentials)
    if ask:
        yield CheckResult("search", "ok", f"{service.provider} answers; results: {try_search(service)}")
    else:
        yield CheckResult("search", "ok", f"{service.provider} is set up; no query was sent")


def _jobs_without_search(profile: Profile, jobs: list[Job]) -> Iterator[CheckResult]:
    for job in jobs:
        words = _words_that_need_search(job)
        if not words or _has_other_search(job, profile):
            continue
        fixes = []
        if not profile.settings.agent.search:
            fixes.append(f"Run `{command_for(profile.name)} setup --search`.")
        if not _may_use("web", job, profile):
            fixes.append("Add `web` to its toolsets.")
        if fixes:
            detail = f"its prompt says {words!r}, but it cannot search the web"
            yield CheckResult(f"job {job.name}", "warning", detail, " ".join(fixes))


def _words_that_need_search(job: Job) -> str:
    """The words of the prompt that ask for a search. Empty if there are none."""
    prompt = job.prompt or ""
    match = _ASKS_FOR_SEARCH.search(prompt)
    has_source = "://" in prompt or job.script or job.command or job.context_from or job.skills
    if not match and not has_source:
        match = _ASKS_FOR_NEWS.search(prompt)
    return match[0] if match else ""


def _has_other_search(job: Job, profile: Profile) -> bool:
    """Whether a plugin's tool or an MCP server that the job may use has a name that suggests a search."""
    offers = [(tool.name, tool.toolset) for tool in _plugin_tools(profile)]
    offers += [(name, f"mcp-{name}") for name in profile.settings.mcp_servers]
    return any(_SEARCH_NAME.search(name) and _may_use(toolset, job, profile) for name, toolset in offers)


def _may_use(toolset: str, job: Job, profile: Profile) -> bool:
    chosen = toolsets_of(job, profile)
    return chosen is None or toolset in chosen


def _plugin_tools(profile: Profile) -> list[Tool]:
    return list(load_plugins(profile).tools)
