"""Whether two type names may stand for one type."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

_SYNONYMS = {
    "per": ("pers", "person", "people", "persons", "personname"),
    "org": ("organization", "organisation", "organizations", "organisations"),
    "loc": ("location", "place", "locations", "places"),
    "misc": ("miscellaneous",),
    "fac": ("facility",),
    "prod": ("product", "products"),
    "evt": ("event", "events"),
}
_SHORT_FORM = {name: short for short, names in _SYNONYMS.items() for name in names}
_MIN_TYPO_LENGTH = 6
_MAX_TYPO_LENGTH = 100
_MAX_COMPARED = 30


def are_alike(first: str, second: str) -> bool:
    """Alike are: case and punctuation, a plural, the usual abbreviations, and one slip in a long name."""
    a, b = sorted((_plain(first), _plain(second)), key=len)
    if not a:
        return False
    if _SHORT_FORM.get(a, a) == _SHORT_FORM.get(b, b) or b in (f"{a}s", f"{a}es", f"{a[:-1]}ies"):
        return True
    # LEVEL1 and LEVEL2, or GROUP_A and GROUP_B, differ on purpose.
    numbered = re.search(r"\d", a + b) or re.search(r"[\W_].$", first)
    return len(b) >= _MIN_TYPO_LENGTH and not numbered and _one_slip_apart(a, b)


def alike_pairs(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each name that is like an earlier one, after that one. Only names that share a key are compared."""
    earlier: dict[str, list[str]] = defaultdict(list)
    for name in names:
        keys = _keys(name)
        others = (other for key in keys for other in earlier[key][:_MAX_COMPARED])
        if (match := next((other for other in others if are_alike(other, name)), None)) is not None:
            yield match, name
        for key in keys:
            earlier[key].append(name)


def _keys(name: str) -> list[str]:
    """Two names that are one slip apart are equal once each has lost at most one letter."""
    plain = _plain(name)
    keys = [plain, _SHORT_FORM.get(plain, plain), f"{plain}s", f"{plain}es", f"{plain[:-1]}ies"]
    if len(plain) <= _MAX_TYPO_LENGTH and not re.search(r"\d", plain):
        keys += [plain[:i] + plain[i + 1 :] for i in range(len(plain))]
    return list(dict.fromkeys(keys))


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def _one_slip_apart(short: str, long: str) -> bool:
    i = next((i for i, (a, b) in enumerate(zip(short, long, strict=False)) if a != b), len(short))
    if len(short) < len(long):
        return short[i:] == long[i + 1 :]
    swapped = short[i : i + 2] == long[i : i + 2][::-1] and short[i + 2 :] == long[i + 2 :]
    return swapped or short[i + 1 :] == long[i + 1 :]
