"""Keep the way back from a step that leaves the encoder alone, and take it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from evertag.errors import EvertagError
from evertag.model.memory import Memory
from evertag.model.model import Model
from evertag.model.snapshots import MAX_UNDO, Snapshot


def undoable(old: Model, new: Model, step: dict[str, Any]) -> Model:
    """`new`, which has the encoder of `old`, with `step` in its history and a way back."""
    snapshot = Snapshot(types=old.manifest.types, adopted=old.manifest.adopted, packs=old.packs)
    if new.checkpoint is not old.checkpoint:
        head = old.memory.groups() | {"head": {"rows": old.checkpoint.rows}}
        del head["spans"]["scatter"], head["extra"]  # these are large, and no edit changes them
        snapshot = replace(snapshot, labels=tuple(old.checkpoint.labels), head=head)
    earlier = (*old.earlier, snapshot)[-MAX_UNDO:]
    return replace(new, earlier=earlier, companion=new.companion or old.companion).with_step(step)


def undo(model: Model) -> Model:
    steps = model.manifest.steps
    if not steps:
        raise EvertagError(f"{model.manifest.base} has had no step, so there is nothing to undo. Give a taught model.")
    if steps[-1]["action"] == "distill":
        raise EvertagError(f"Step {len(steps)} made this student, and cannot be undone. Go back to its teacher.")
    if not model.earlier:
        why = _explain_no_way_back(steps[-1])
        raise EvertagError(f"Step {len(steps)} cannot be undone: {why}. Go back to the model that it started from.")
    *earlier, snapshot = model.earlier
    if not snapshot.types:
        raise EvertagError(f"Undoing step {len(steps)} would leave no types. Start again from {model.manifest.base}.")
    if snapshot.head:
        spans = {**snapshot.head["spans"], "scatter": model.memory.spans.scatter}
        memory = Memory.of({**snapshot.head, "spans": spans, "extra": model.memory.extra})
        checkpoint = model.checkpoint.with_head(snapshot.labels, snapshot.head["head"]["rows"])
        model = replace(model, checkpoint=checkpoint, memory=memory)
    manifest = replace(model.manifest, types=snapshot.types, adopted=snapshot.adopted, steps=steps[:-1])
    return replace(model, manifest=manifest, packs=snapshot.packs, earlier=tuple(earlier))


def _explain_no_way_back(step: Mapping[str, Any]) -> str:
    if step["action"] == "remove":
        return "it removed a type's terms or other rules for good, or it is too long ago"
    if step["action"] == "learn" and step["method"] != "packs":
        return "it fine-tuned the weights, and the earlier ones are not kept"
    return "it is too long ago"
