"""The markers that stand in the place of what is removed."""

import re
from collections import Counter
from collections.abc import Collection

from evertag.redaction import people
from evertag.redaction.pieces import MASK, key_of
from evertag.redaction.spreading import FoundStrings
from evertag.redaction.stores import DiskMap


class Markers:
    """The markers of one run. If they are `numbered`, one person or string has the same in every file."""

    def __init__(self, type_names: Collection[str], found: FoundStrings, *, numbered: bool) -> None:
        self._found = found
        self._numbered = numbered
        self._pattern = re.compile(rf"\[({'|'.join(map(re.escape, type_names))})(?:_([0-9]{{1,12}}))?\]")
        self._last_numbers: Counter[str] = Counter()
        self._given = DiskMap(tuple)

    def reserve(self, text: str) -> None:
        """Keep clear of the numbers that an earlier run left in a text."""
        for type_name, number in self._pattern.findall(text):
            self._last_numbers[type_name] = max(self._last_numbers[type_name], int(number or 0))

    def mask(self, text: str) -> str:
        """The text with its markers hidden, and every offset as it was."""
        return self._pattern.sub(lambda marker: MASK * len(marker[0]), text)

    def choose(self, mention: str, type_name: str) -> tuple[str, str]:
        """The type and the marker. With numbers, a string keeps one type, whatever the model took it for each time."""
        if not self._numbered:
            return type_name, f"[{type_name}]"
        identity, type_name = self._identify(mention, type_name)
        given = self._given.get(identity)
        if given is None:
            self._last_numbers[type_name] += 1
            given = type_name, f"[{type_name}_{self._last_numbers[type_name]}]"
            self._given.put(identity, given)
        return given[0], given[1]

    def _identify(self, mention: str, type_name: str) -> tuple[str, str]:
        """A part of a name is its person's, unless several people share it."""
        sought = self._found.look_up(mention)
        if sought and sought.person:
            return sought.person, sought.type
        if not people.means_people(type_name):
            return key_of(mention), sought.type if sought else type_name
        name = people.Name.parse(mention)
        untitled = " ".join(name.words) or mention
        sought = self._found.look_up(untitled)
        return name.person or (sought and sought.person) or key_of(untitled), type_name
