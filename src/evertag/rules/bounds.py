"""The limits on a type's rules."""

from evertag.errors import EvertagError
from evertag.rules.patterns import compile_pattern
from evertag.rules.rule_set import Rules
from evertag.text.findings import quote

MAX_STRINGS = 2_000_000
"""A type's terms, or its never strings."""
MAX_STRING_CHARACTERS = 300
MAX_PATTERNS = 200


def check_rules(rules: Rules, place: str) -> None:
    limits = {"terms": MAX_STRINGS, "never": MAX_STRINGS, "patterns": MAX_PATTERNS}
    for kind, n in rules.counts().items():
        if n > limits[kind]:
            raise EvertagError(f"{place}: {n:,} {kind} rules are more than the {limits[kind]:,} allowed. Give fewer.")
    longest = max((*rules.terms, *rules.never, *(name for _, name in rules.names)), key=len, default="")
    if len(longest) > MAX_STRING_CHARACTERS:
        raise EvertagError(
            f"{place}: {quote(longest)} has more than {MAX_STRING_CHARACTERS} characters. Give one term a line."
        )
    for source in rules.patterns:
        compile_pattern(source, place)
