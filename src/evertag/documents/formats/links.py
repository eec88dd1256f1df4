"""Links, which spell a space as %20, and in which a marker's brackets would be a syntax error."""

from collections.abc import Iterable
from urllib.parse import quote

from evertag.documents.passages import Replacement, replace_spans

# What has a meaning in a link, or in a Windows path that stands for one.
_DELIMITERS = "/\\:?#@!$&*+,;="


def edit_link(decoded: str, replacements: Iterable[Replacement]) -> str:
    """The link with the replacements made, and encoded again."""
    bare = [one._replace(text=one.text.strip("[]")) for one in replacements]
    return quote(replace_spans(decoded, bare), safe=_DELIMITERS)
