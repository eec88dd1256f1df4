"""Move packs between models."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evertag.encoder.checkpoint_files import COMPANION_WEIGHTS
from evertag.encoder.companion import Companion
from evertag.errors import EvertagError, warn
from evertag.files.atomic import write_file
from evertag.learning.companions import fetch_companion
from evertag.learning.edits.undoing import undoable
from evertag.model.manifest import Manifest
from evertag.model.model import Model
from evertag.model.snapshots import read_parts
from evertag.packs.pack import Pack
from evertag.packs.pack_file import read_packs, to_bytes
from evertag.storage import store
from evertag.storage.encoders import read_companion
from evertag.storage.history import history_entry


def write_packs(
    manifest: Manifest, packs: Sequence[Pack], types: Sequence[str], path: Path, *, overwrite: bool
) -> None:
    manifest.check_types(types)
    by_type = {pack.type: pack for pack in packs}
    if others := [name for name in types if name not in by_type]:
        raise EvertagError(
            f"{others[0]} is in the checkpoint's own weights, so it has no pack. "
            + (f"The types that have one are: {', '.join(by_type)}." if packs else "Teach it with `evertag learn`.")
        )
    if path.is_dir():
        raise EvertagError(f"{path} exists already. Name a new file.")
    if path.exists() and not overwrite:
        raise EvertagError(f"{path} exists already. Name a new file, or pass --overwrite.")
    if path.exists():
        try:
            read_packs(path)
        except EvertagError as error:
            raise EvertagError(f"{path} is no pack file, so it is not overwritten. Name a new file.") from error
    write_file(path, to_bytes([by_type[name] for name in dict.fromkeys(types)]))


def add(model: Model, sources: Sequence[Path], companion: str | None = None) -> Model:
    """Each source is a pack file, or a model's folder. `companion` says where to find one that the model lacks."""
    if not sources:
        raise EvertagError("There is nothing to add. Give a pack file, or another model's folder.")
    new = model
    added = []
    for source in sources:
        packs = _read_new_packs(new, source) if source.is_dir() else read_packs(source)
        for pack in packs:
            _check_fit(new, pack, source)
            added.append(pack)
            new = new.with_packs([replace(pack, encoder=model.encoder)], _find_companion(new, pack, source, companion))
    types = [pack.type for pack in added if not pack.corrects_head]
    amended = [pack.type for pack in added if pack.corrects_head]
    return undoable(model, new, history_entry("add", types=types, amended=amended))


def _find_companion(model: Model, pack: Pack, source: Path, wanted: str | None) -> Companion | None:
    if pack.companion is None:
        return None
    engine = model.checkpoint.encoder.engine
    if model.companion is None and (source / COMPANION_WEIGHTS).is_file():
        return store.read_whole(source, lambda saved: read_companion(source, saved, engine) if saved else None)
    if model.companion is None:
        return fetch_companion(pack.companion, wanted, engine, place=f"{source}: {pack.type}")
    ours = model.companion.spec.name
    if not ours.matches(pack.companion):
        raise EvertagError(
            f"{source}: {pack.type} reads the companion {pack.companion.name} ({pack.companion.hash:.12}), where this "
            f"model's packs read {ours.name} ({ours.hash:.12}). A model has one companion, so teach the type to this "
            "one with `evertag learn`."
        )
    return model.companion


def _read_new_packs(model: Model, folder: Path) -> list[Pack]:
    """Two models that were taught from one share its packs, and those are no clash."""

    def read(manifest: Manifest | None) -> tuple[tuple[str, ...], tuple[Pack, ...]]:
        return (manifest.types, read_parts(folder, manifest)[0]) if manifest else ((), ())

    types, packs = store.read_whole(folder, read)
    if not packs:
        raise EvertagError(f"{folder}: it has no packs. Types that were fine-tuned cannot be added.")
    ours = {pack.type: pack for pack in model.packs}
    new = [pack for pack in packs if pack.type not in ours or to_bytes([pack]) != to_bytes([ours[pack.type]])]
    if not new:
        raise EvertagError(
            f"{folder}: the model has all its packs already ({', '.join(p.type for p in packs)}). Leave it out."
        )
    if left := [name for name in types if name not in model.manifest.types and all(p.type != name for p in packs)]:
        warn(f"{folder}: these types are in its checkpoint, not in packs, so they are not added: {', '.join(left)}.")
    return new


def _check_fit(model: Model, pack: Pack, source: Path) -> None:
    theirs = pack.encoder
    ours = model.encoder
    if replace(theirs, base=ours.base) != ours:
        raise EvertagError(
            f"{source}: {pack.type} was taught on another encoder: {theirs.base} with weights {theirs.hash!s:.12}, "
            f"where this model has {ours.base} with {ours.hash[:12]}. Add it to a model that has the same weights "
            "(fine-tuning changes them), or teach it to this one with `evertag learn`."
        )
    if pack.corrects_head and pack.type not in model.checkpoint.types:
        raise EvertagError(
            f"{source}: it amends the checkpoint's type {pack.type}, which this model's checkpoint does not have. "
            "If the type has another name here, give it that one with `evertag rename`."
        )
    taken = [other.type for other in model.packs] if pack.corrects_head else model.manifest.types
    if pack.type in taken:
        raise EvertagError(
            f"{source}: the model has {'amended' if pack.corrects_head else 'a type called'} {pack.type} already. "
            "Give one of the two another name with `evertag rename`, or take the model's out with `evertag "
            f"{'undo' if pack.corrects_head else 'remove'}`."
        )
