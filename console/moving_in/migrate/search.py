"""Carries the other program's web search over to `agent.search`."""

from console.moving_in.importers.values import variable_reference
from console.moving_in.migrate.source_profile import SourceProfile

# The services that Wakeline has, and the variables that may hold the key or the address of each. If the other program
# names no service, it is the first that has a variable.
_VARIABLES = {
    "tavily": ("TAVILY_API_KEY",),
    "searxng": ("SEARXNG_URL", "SEARXNG_BASE_URL"),
    "brave": ("BRAVE_SEARCH_API_KEY", "BRAVE_API_KEY"),
}
_OTHER_KEYS = ("EXA_API_KEY", "PARALLEL_API_KEY", "FIRECRAWL_API_KEY", "PERPLEXITY_API_KEY")
_ALIASES = {"brave-free": "brave", "duckduckgo": "ddgs"}


def take_search(source_profile: SourceProfile, named: str, key: str = "") -> None:
    """`named` is the service that the settings choose, and `key` is the key that they give it. Both may be empty."""
    named = _ALIASES.get(named.lower(), named.lower())
    if named == "ddgs":
        source_profile.set_in("agent", search={"provider": "ddgs"})
        return
    for provider, variables in _VARIABLES.items():
        values = [variable_reference(name) for name in variables if source_profile.env.get(name)]
        if key and provider == named:
            values.insert(0, key)
        if values and named in ("", provider):
            setting = "url" if provider == "searxng" else "api_key"
            source_profile.set_in("agent", search={"provider": provider, setting: values[0]})
            return
    if named or any(source_profile.env.get(name) for name in _OTHER_KEYS):
        why = "Its service or key is missing here, so jobs cannot search. Choose one with `wakeline setup --search`."
        source_profile.leave("web search", why, matters=True)
