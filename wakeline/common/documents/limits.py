"""The limits on a document's size and depth, and the errors for going over them."""

from wakeline.common.errors import BadInput

# Room for 10,000 jobs of 800 bytes each.
MAX_BYTES = 8 * 1024 * 1024
MAX_DEPTH = 32
# The limit for a YAML document once its aliases are expanded. 10,000 jobs of 40 fields are 800,000 keys and values.
MAX_VALUES = 2_000_000
MAX_CHARACTERS = 8 * MAX_BYTES


def too_large(where: str) -> BadInput:
    return BadInput(
        f"{where} is larger than {MAX_BYTES >> 20} MiB", "Check that it is the right file, or split it."
    )


def too_deep(where: str) -> BadInput:
    return BadInput(
        f"{where}: lists and mappings are nested more than {MAX_DEPTH} deep",
        "Check the brackets and the indentation, or flatten it.",
    )
