"""The built-in identifiers: types that are told by their form, their checksum, or the words beside them.

Every repeat in their expressions is bounded or possessive, so the time is linear in any text.
"""

import re
from collections.abc import Callable, Collection, Iterator

from evertag.rules.identifiers.accounts import find_cards, find_ibans
from evertag.rules.identifiers.national import find_national_numbers
from evertag.rules.identifiers.network import find_emails, find_ip_addresses
from evertag.rules.identifiers.phones import find_phones
from evertag.rules.identifiers.secrets import find_secrets
from evertag.text.documents import Entity, Span

# Where one's match lies within another's, the earlier type has it. So the least sure comes last.
_FINDERS: dict[str, Callable[[str], Iterator[Span]]] = {
    "SECRET": find_secrets,
    "EMAIL": find_emails,
    "IBAN": find_ibans,
    "NATIONAL_ID": find_national_numbers,
    "CARD": find_cards,
    "IP_ADDRESS": find_ip_addresses,
    "PHONE": find_phones,
}
TYPES = tuple(sorted(_FINDERS))
# RE2 refuses this spelling, so it takes no pattern away from users.
_AS_PATTERN = re.compile(rf"\[\[:({'|'.join(TYPES)}):\]\]")


def named_by(pattern: str) -> str | None:
    """The identifier that a pattern such as `[[:EMAIL:]]` stands for."""
    match = _AS_PATTERN.fullmatch(pattern)
    return match[1] if match else None


def find_spans(name: str, text: str) -> Iterator[Span]:
    """One type's identifiers in a cleaned text."""
    return ((entity.start, entity.end) for entity in find_identifiers(text, [name]))


def find_identifiers(text: str, types: Collection[str] = TYPES) -> list[Entity]:
    """Those of `types` in a cleaned text, in order. Two overlap only where neither holds the other."""
    taken = bytearray(len(text))
    found = []
    for name, find in _FINDERS.items():
        for start, end in find(text):
            if taken.find(0, start, end) >= 0:
                taken[start:end] = b"\1" * (end - start)
                found.append(Entity(start, end, name, text[start:end], 1.0, source="pattern"))
    return sorted((entity for entity in found if entity.type in types), key=lambda entity: entity.start)
