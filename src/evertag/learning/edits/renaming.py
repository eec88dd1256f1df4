"""Rename and remove types."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from evertag.errors import EvertagError
from evertag.learning.edits.undoing import undoable
from evertag.model.model import Model
from evertag.storage.history import history_entry
from evertag.text.tags import split_tag

Changes = Mapping[str, str | None]
"""Each changed type's new name, or `None` to remove it."""


def rename(model: Model, names: Mapping[str, str]) -> Model:
    for old, new in names.items():
        if old == new:
            raise EvertagError(f"The type {old!r} would keep its name. Give another, or leave it out.")
    types = _change_names(model.manifest.types, names)
    for name in (names.get(name, name) for name in model.manifest.types):
        if name.strip() in ("", "O") or types.count(name) > 1:
            raise EvertagError(f"The name {name!r} is empty, reserved or taken. Give each type a name of its own.")
    renamed = _change_types(model, names, history_entry("rename", names=dict(names)))
    # A checkpoint with bare labels would read "B-side" as a tag, and a column file cannot hold a tab or line end.
    for name in types:
        if name not in renamed.finder.types or name != " ".join(name.split()):
            raise EvertagError(f"The name {name!r} looks like a tag, or has stray white space. Choose another.")
    return renamed


def remove(model: Model, types: Sequence[str]) -> Model:
    if set(types) >= set(model.manifest.types):
        raise EvertagError("That would remove every type. Keep at least one, or start from a bare encoder.")
    smaller = _change_types(model, dict.fromkeys(types), history_entry("remove", removed=list(types)))
    # Terms may be people's names. The way back would keep them readable in the folder.
    has_strings = any(pack.rules for pack in model.packs if pack.type in types)
    return replace(smaller, earlier=()) if has_strings else smaller


def _change_types(model: Model, changes: Changes, step: dict[str, Any]) -> Model:
    model.manifest.check_types(changes)
    packs = []
    for pack in model.packs:
        if pack.type not in changes:
            packs.append(pack)  # the same object, so that it is saved once for all the states that have it
        elif name := changes[pack.type]:
            packs.append(replace(pack, type=name))
    manifest = replace(
        model.manifest,
        types=_change_names(model.manifest.types, changes),
        adopted=_change_names(model.manifest.adopted, changes),
    )
    changed = replace(model, manifest=manifest, packs=tuple(packs))
    if any(name in changes for name in model.checkpoint.types):
        changed = _change_head(changed, changes)
    return undoable(model, changed, step)


def _change_names(types: Iterable[str], changes: Changes) -> tuple[str, ...]:
    names = (changes.get(name, name) for name in types)
    return tuple(name for name in names if name is not None)


def _change_head(model: Model, changes: Changes) -> Model:
    checkpoint = model.checkpoint
    labels = {}
    for row, label in enumerate(checkpoint.labels):
        old = split_tag(label)[1]
        new = changes.get(old, old)
        if new is not None:
            labels[row] = label.removesuffix(old) + new
    kept = [i for i, name in enumerate(checkpoint.types) if changes.get(name, name) is not None]
    checkpoint = checkpoint.with_head(list(labels.values()), checkpoint.rows[list(labels)])
    return replace(model, checkpoint=checkpoint, memory=model.memory.select(kept))
