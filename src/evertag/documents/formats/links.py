"""Links and addresses, which spell a space as %20, and in which a marker's brackets would be a syntax error."""

import hashlib
from collections.abc import Iterable
from urllib.parse import quote

from evertag.documents.passages import Replacement, replace_spans

RESERVED_DOMAIN = "removed.invalid"
"""No mail can be delivered there."""
# What has a meaning in a link, or in a Windows path that stands for one.
_DELIMITERS = "/\\:?#@!$&*+,;="


def strip_brackets(replacements: Iterable[Replacement]) -> list[Replacement]:
    return [one._replace(text=one.text.strip("[]")) for one in replacements]


def edit_link(decoded: str, replacements: Iterable[Replacement]) -> str:
    """The link with the replacements made, and encoded again."""
    return quote(replace_spans(decoded, strip_brackets(replacements)), safe=_DELIMITERS)


def spell_for_link(text: str) -> str:
    return quote(text.replace("[", "").replace("]", ""))


def make_pseudonym(identifier: str) -> str:
    """A new name for a message or one of its parts, the same wherever the old one stood.

    Mail programs find threads and pictures by these names, and discard a message whose name they have seen.
    """
    return f"{hashlib.sha256(identifier.encode(errors='replace')).hexdigest()[:24]}@{RESERVED_DOMAIN}"
