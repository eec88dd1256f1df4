"""What `undo` goes back to, and the files that hold it and a model's packs.

Files are named for their contents, so a pack that several states of a model share is stored once. Steps only
add to a type's rules, so an earlier state's rules are stored as the lengths that the current lists had then.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from evertag.encoder.companion import CompanionSpec
from evertag.errors import EvertagError
from evertag.model.manifest import MANIFEST, Manifest, damaged
from evertag.model.memory import pack as pack_arrays
from evertag.model.memory import unpack
from evertag.packs.pack import Pack
from evertag.packs.pack_file import read_packs, to_bytes
from evertag.rules.rule_set import Rules

MAX_UNDO = 20
"""The number of steps that can be undone."""


@dataclass(frozen=True)
class Snapshot:
    """A model before one step, as far as that step could change it.

    Attributes:
        labels, head: If the step changed the head: its rows' names, and its rows with each type's statistics.
    """

    types: tuple[str, ...]
    adopted: tuple[str, ...]
    packs: tuple[Pack, ...]
    labels: tuple[str, ...] = ()
    head: Mapping[str, Mapping[str, np.ndarray]] | None = None


def file_name(kind: str, content: bytes) -> str:
    return f"{kind}-{hashlib.sha256(content).hexdigest()[:16]}.safetensors"


def write_parts(folder: Path, packs: Sequence[Pack], earlier: Sequence[Snapshot] = ()) -> dict[str, Any]:
    """Gives the manifest's `packs` and `earlier`."""

    def write(kind: str, content: bytes) -> str:
        (folder / (name := file_name(kind, content))).write_bytes(content)
        return name

    names = {pack: write("pack", to_bytes([pack])) for pack in packs}
    borrowed: dict[Pack, dict[str, Any]] = {}
    for pack in (pack for state in earlier for pack in state.packs):
        if pack in names:
            continue
        lender = next((current for current in packs if pack.rules and current.rules.starts_with(pack.rules)), None)
        if lender:
            borrowed[pack] = {"pack": names[lender], "lengths": pack.rules.lengths()}
        names[pack] = write("pack", to_bytes([replace(pack, rules=Rules()) if lender else pack]))
    states = (
        {
            "types": list(state.types),
            "adopted": list(state.adopted),
            "packs": [names[pack] for pack in state.packs],
            "rules": {pack.type: borrowed[pack] for pack in state.packs if pack in borrowed},
            "labels": list(state.labels),
            "head": write("head", pack_arrays(state.head)) if state.head else None,
        }
        for state in earlier
    )
    return {"packs": tuple(names[pack] for pack in packs), "earlier": tuple(states)}


def check_companion(folder: Path, packs: Sequence[Pack], companion: CompanionSpec | None) -> None:
    for pack in packs:
        if pack.companion and not (companion and pack.companion.matches(companion.name)):
            raise damaged(folder, f"it does not list the companion that {pack.type} reads")


def read_parts(folder: Path, manifest: Manifest) -> tuple[tuple[Pack, ...], tuple[Snapshot, ...]]:
    """The inverse of `write_parts`. Only files that the manifest has checksums for are opened."""
    paths = {name: folder / name for name in manifest.files}
    opened: dict[str, Pack] = {}

    def packs(names: Sequence[str]) -> tuple[Pack, ...]:
        opened.update({name: read_packs(paths[name])[0] for name in names if name not in opened})
        return tuple(opened[name] for name in names)

    def with_rules(pack: Pack, borrowed: Mapping[str, Any]) -> Pack:
        if pack.type not in borrowed:
            return pack
        (lender,) = packs([borrowed[pack.type]["pack"]])
        return replace(pack, rules=lender.rules.cut_to(borrowed[pack.type]["lengths"]))

    try:
        return packs(manifest.packs), tuple(
            Snapshot(
                tuple(state["types"]),
                tuple(state["adopted"]),
                tuple(with_rules(pack, state.get("rules", {})) for pack in packs(state["packs"])),
                tuple(state["labels"]),
                unpack(paths[state["head"]]) if state["head"] else None,
            )
            for state in manifest.earlier
        )
    except (KeyError, TypeError, ValueError) as error:
        raise EvertagError(
            f"{folder / MANIFEST}: its list of packs is damaged ({error!r}). Restore the file from a copy."
        ) from error
