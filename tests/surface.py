"""Compare two listings of the public surface, written as in public_api.txt, for what would break a caller."""

import ast
from dataclasses import dataclass, field


@dataclass
class Entry:
    """A name, command, method or route.

    Attributes:
        accepts: The arguments, flags or settings that a caller may give.
        needs: Those that a caller must give.
        positions: Those that may be given by position, in order.
    """

    accepts: set[str] = field(default_factory=set)
    needs: set[str] = field(default_factory=set)
    positions: list[str] = field(default_factory=list)


def breaks(released, present):
    """A sentence for each way in which a call that worked on `released` fails on `present`."""
    now, found = _entries(present), []
    for name, old in _entries(released).items():
        if (new := now.get(name)) is None:
            found.append(f"{name} is gone")
            continue
        found += [f"{name}: {part} is gone" for part in sorted(old.accepts - new.accepts)]
        found += [f"{name}: {part} is now needed" for part in sorted(new.needs - old.needs)]
        if new.positions[: len(old.positions)] != old.positions:
            found.append(f"{name}: the positions were {old.positions}, and are {new.positions}")
    return found


def _entries(lines):
    entries = {}
    for line in lines:
        if line.startswith("evertag "):
            _, command, *spellings = line.removesuffix(" (needed)").split()
            entry = entries.setdefault(f"evertag {command}", Entry())
            entry.accepts.update(spellings)
            if line.endswith(" (needed)"):
                entry.needs.add(spellings[0])
            if not spellings[0].startswith("-"):
                entry.positions.append(spellings[0])
        elif line.startswith("settings of "):
            name, _, settings = line.partition(":")
            entries[name] = Entry(accepts=set(settings.split()))
        elif "(" in line:
            name, _, rest = line.partition("(")
            entries[f"{name}()"] = _signature(f"({rest}")
        else:
            entries[line] = Entry()
    return entries


def _signature(text):
    parts = ast.parse(f"def f{text}: pass").body[0].args
    positions = [part.arg for part in parts.posonlyargs + parts.args]
    keywords = dict(zip((part.arg for part in parts.kwonlyargs), parts.kw_defaults, strict=True))
    stars = [star for star, part in (("*", parts.vararg), ("**", parts.kwarg)) if part]
    return Entry(
        accepts={*(part.arg for part in parts.args), *keywords, *stars} - {"self"},
        needs={*positions[: len(positions) - len(parts.defaults)], *(k for k, v in keywords.items() if v is None)},
        positions=positions,
    )
