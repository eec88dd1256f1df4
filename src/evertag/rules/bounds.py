"""The limits on a type's rules."""

from evertag.errors import EvertagError
from evertag.rules.patterns import Pattern
from evertag.rules.rule_set import Rules
from evertag.text.findings import quote

MAX_STRINGS = 2_000_000
"""A type's terms, or its never strings."""
MAX_STRING_CHARACTERS = 300
MAX_PATTERNS = 200


def check_rules(rules: Rules, place: str) -> None:
    for kind, limit in (("terms", MAX_STRINGS), ("never", MAX_STRINGS), ("patterns", MAX_PATTERNS)):
        if len(own := getattr(rules, kind)) > limit:
            raise EvertagError(f"{place}: {len(own):,} {kind} rules are more than the {limit:,} allowed. Give fewer.")
    if len(longest := max((*rules.terms, *rules.never), key=len, default="")) > MAX_STRING_CHARACTERS:
        raise EvertagError(
            f"{place}: {quote(longest)} has more than {MAX_STRING_CHARACTERS} characters. Give one term a line."
        )
    for source in rules.patterns:
        Pattern(source, place)
