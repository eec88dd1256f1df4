"""Steps that train nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from evertag.data.tags import split_tag
from evertag.errors import EvertagError
from evertag.storage.history import history_entry

if TYPE_CHECKING:
    from evertag.storage.model import Model


def rename(model: "Model", names: Mapping[str, str]) -> "Model":
    if same := [name for name in names if names[name] == name]:
        raise EvertagError(f"The type {same[0]!r} would keep its name. Give another, or leave it out.")
    renamed = [names.get(name, name) for name in model.manifest.types]
    if bad := [name for name in renamed if name.strip() in ("", "O") or renamed.count(name) > 1]:
        raise EvertagError(f"The name {bad[0]!r} is empty, reserved or taken. Give each type a name of its own.")
    new = _edited(model, names, history_entry("rename", names=dict(names)))
    # A checkpoint with bare labels would read "B-side" as a tag, and a column file cannot hold a tab or line end.
    if bad := [name for name in renamed if name not in new.manifest.types or name != " ".join(name.split())]:
        raise EvertagError(f"The name {bad[0]!r} looks like a tag, or has stray white space. Choose another.")
    return new


def remove(model: "Model", types: Sequence[str]) -> "Model":
    if set(types) >= set(model.manifest.types):
        raise EvertagError("That would remove every type. Keep at least one, or start from a bare encoder.")
    return _edited(model, dict.fromkeys(types), history_entry("remove", removed=list(types)))


def _edited(model: "Model", names: Mapping[str, str | None], step: dict[str, Any]) -> "Model":
    """With types renamed, or removed where the new name is `None`, and `step` added to the history."""
    old = model.manifest
    if not names:
        raise EvertagError(f"No type was named. The model's types are: {', '.join(old.types)}.")
    if unknown := [name for name in names if name not in old.types]:
        raise EvertagError(f"The model has no type {unknown[0]!r}. Its types are: {', '.join(old.types)}.")

    def label(given: str) -> str | None:
        name = split_tag(given)[1]
        new = names.get(name, name)
        return None if new is None else given.removesuffix(name) + new

    network = model.network.relabelled([label(given) for given in model.network.labels])
    kept = [i for i, name in enumerate(old.types) if names.get(name, name)]
    adopted = tuple(new for name in old.adopted if (new := names.get(name, name)))
    manifest = replace(old, types=network.types, adopted=adopted, steps=(*old.steps, step))
    return replace(model, network=network, manifest=manifest, memory=model.memory.select(kept))
