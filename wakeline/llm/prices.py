"""Tells, before any request, whether a model's cost can be counted."""

from wakeline.llm.models import Endpoint


def has_known_price(endpoint: Endpoint) -> bool:
    """Whether the settings give its price, its server reports costs, or pydantic-ai's table of prices has it."""
    if endpoint.price or endpoint.provider == "openrouter":
        return True
    from genai_prices import Usage, calc_price  # the table is slow to load

    try:
        calc_price(Usage(input_tokens=1), endpoint.model, provider_api_url=endpoint.base_url)
    except LookupError:
        return False
    return True
