"""Steps that train nothing: renaming, removing and undoing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from evertag.errors import EvertagError
from evertag.model.memory import Memory
from evertag.model.snapshots import MAX_UNDO, Snapshot
from evertag.storage.history import history_entry
from evertag.text.tags import split_tag

if TYPE_CHECKING:
    from evertag.model.model import Model


def rename(model: "Model", names: Mapping[str, str]) -> "Model":
    if same := [name for name in names if names[name] == name]:
        raise EvertagError(f"The type {same[0]!r} would keep its name. Give another, or leave it out.")
    renamed = [names.get(name, name) for name in model.manifest.types]
    if bad := [name for name in renamed if name.strip() in ("", "O") or renamed.count(name) > 1]:
        raise EvertagError(f"The name {bad[0]!r} is empty, reserved or taken. Give each type a name of its own.")
    new = _edited(model, names, history_entry("rename", names=dict(names)))
    # A checkpoint with bare labels would read "B-side" as a tag, and a column file cannot hold a tab or line end.
    if bad := [name for name in renamed if name not in new.finder.types or name != " ".join(name.split())]:
        raise EvertagError(f"The name {bad[0]!r} looks like a tag, or has stray white space. Choose another.")
    return new


def remove(model: "Model", types: Sequence[str]) -> "Model":
    if set(types) >= set(model.manifest.types):
        raise EvertagError("That would remove every type. Keep at least one, or start from a bare encoder.")
    new = _edited(model, dict.fromkeys(types), history_entry("remove", removed=list(types)))
    # Terms may be people's names. The way back would keep them readable in the folder.
    has_strings = any(pack.rules for pack in model.packs if pack.type in types)
    return replace(new, earlier=()) if has_strings else new


def _edited(model: "Model", names: Mapping[str, str | None], step: dict[str, Any]) -> "Model":
    """With types renamed, or removed where the new name is `None`, and `step` added to the history."""
    old = model.manifest
    old.check_types(names)

    def renamed(types: Iterable[str]) -> tuple[str, ...]:
        return tuple(new for name in types if (new := names.get(name, name)))

    packs = [pack for pack in model.packs if names.get(pack.type, pack.type)]
    packs = [replace(pack, type=new) if (new := names.get(pack.type)) else pack for pack in packs]
    manifest = replace(old, types=renamed(old.types), adopted=renamed(old.adopted))
    edited = replace(model, manifest=manifest, packs=tuple(packs))
    return undoable(model, _with_head_edited(edited, names) if {*names} & {*model.network.types} else edited, step)


def _with_head_edited(model: "Model", names: Mapping[str, str | None]) -> "Model":
    network, labels = model.network, {}
    for row, label in enumerate(network.labels):
        name = split_tag(label)[1]
        if (new := names.get(name, name)) is not None:
            labels[row] = label.removesuffix(name) + new
    kept = [i for i, name in enumerate(network.types) if names.get(name, name)]
    network = network.with_head(list(labels.values()), network.rows[list(labels)])
    return replace(model, network=network, memory=model.memory.select(kept))


def undoable(old: "Model", new: "Model", step: dict[str, Any]) -> "Model":
    """`new`, which has the encoder of `old`, with `step` in its history and a way back."""
    state = Snapshot(old.manifest.types, old.manifest.adopted, old.packs)
    if new.network is not old.network:
        groups = old.memory.groups()
        del groups["spans"]["scatter"], groups["extra"]  # these are large, and no edit changes them
        state = replace(state, labels=tuple(old.network.labels), head={**groups, "head": {"rows": old.network.rows}})
    earlier = (*old.earlier, state)[-MAX_UNDO:]
    return replace(new, earlier=earlier, companion=new.companion or old.companion).with_step(step)


def _why_final(step: Mapping[str, Any]) -> str:
    if step.get("method", "packs") != "packs":
        return "it fine-tuned the weights, and the earlier ones are not kept"
    if step["action"] == "remove":
        return "it removed a type's terms or other rules for good, or it is too long ago"
    return "it is too long ago"


def undo(model: "Model") -> "Model":
    steps = model.manifest.steps
    if not steps:
        raise EvertagError(f"{model.manifest.base} has had no step, so there is nothing to undo. Give a taught model.")
    if steps[-1]["action"] == "distill":
        raise EvertagError(f"Step {len(steps)} made this student, and cannot be undone. Go back to its teacher.")
    if not model.earlier:
        why = _why_final(steps[-1])
        raise EvertagError(f"Step {len(steps)} cannot be undone: {why}. Go back to the model that it started from.")
    *earlier, state = model.earlier
    if not state.types:
        raise EvertagError(f"Undoing step {len(steps)} would leave no types. Start again from {model.manifest.base}.")
    if state.head:
        spans = {**state.head["spans"], "scatter": model.memory.spans.scatter}
        memory = Memory.of({**state.head, "spans": spans, "extra": model.memory.extra})
        model = replace(model, network=model.network.with_head(state.labels, state.head["head"]["rows"]), memory=memory)
    manifest = replace(model.manifest, types=state.types, adopted=state.adopted, steps=steps[:-1])
    return replace(model, manifest=manifest, packs=state.packs, earlier=tuple(earlier))
