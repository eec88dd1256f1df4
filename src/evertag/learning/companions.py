"""Choose the companion encoder that new packs are to read, and open it."""

import os
from collections.abc import Sequence

from evertag.encoder.companion import Companion, CompanionName
from evertag.encoder.engine import Engine
from evertag.encoder.vocabulary import MULTILINGUAL, compare_vocabularies
from evertag.errors import EvertagError, warn
from evertag.model.model import Model
from evertag.storage.encoders import make_companion
from evertag.storage.hub import locate
from evertag.storage.hub_names import HUB_PREFIX
from evertag.text.documents import Document

ENGLISH = "sentence-transformers/all-mpnet-base-v2"
NONE = "none"


def choose_companion(model: Model, wanted: str | None, sentences: Sequence[Document]) -> Companion | None:
    """`wanted` is a name, a folder or "none". Without it, a model goes on as it began, and a new one is judged."""
    wanted = wanted or _earlier_refusal(model)
    if wanted is None and model.companion:
        return model.companion
    wanted = wanted or os.environ.get("EVERTAG_COMPANION")
    if not wanted:
        return _choose_for_text(model, sentences)
    if wanted.lower() == NONE:
        return None
    if model.companion is None:
        return open_companion(wanted, model.checkpoint.encoder.engine)
    ours = model.companion.spec.name
    if wanted != ours.name and not open_companion(wanted, model.checkpoint.encoder.engine).spec.name.matches(ours):
        raise EvertagError(
            f"--companion {wanted}: this model's packs read {ours.name}, and a model has one companion. "
            "Leave the option out, or start again from the checkpoint."
        )
    return model.companion


def fetch_companion(name: CompanionName, wanted: str | None, engine: Engine, *, place: str) -> Companion:
    """The one that a pack names. `wanted` is where the user says that it is; by default it is on the hub."""
    usual = os.environ.get("EVERTAG_COMPANION", NONE)
    on_the_hub = name.revision and f"{HUB_PREFIX}{name.name}@{name.revision}"
    for source in [wanted] if wanted else [usual, on_the_hub]:
        if source and source.lower() != NONE:
            companion = open_companion(source, engine)
            if companion.spec.name.matches(name):
                return companion
    raise EvertagError(
        f"{place} reads the companion {name.name} with weights {name.hash:.12}, and "
        f"{f'{wanted} has others' if wanted else 'those are not to be had from the hub'}. Give that encoder's folder "
        "with --companion, or add from the folder of a model that has the pack."
    )


def open_companion(name: str, engine: Engine) -> Companion:
    """From any encoder's folder or hub name."""
    try:
        return make_companion(locate(name), name, engine)
    except EvertagError as error:
        raise EvertagError(f"The companion {error}") from error


def _earlier_refusal(model: Model) -> str | None:
    """Gives "none" if that was the last choice made for this model, or it is a student, which is meant to be small."""
    for step in reversed(model.manifest.steps):
        if step["action"] == "distill":
            return None if model.companion else NONE
        if asked := step.get("settings", {}).get("companion"):
            return NONE if asked == NONE else None
    return None


def _choose_for_text(model: Model, sentences: Sequence[Document]) -> Companion | None:
    """The first of the default companions whose vocabulary fits the text about as well as the checkpoint's."""
    for name in (ENGLISH, MULTILINGUAL):
        try:
            companion = open_companion(name, model.checkpoint.encoder.engine)
        except EvertagError as error:
            warn(f"{error} The packs are fitted without a companion, and will be less accurate.")
            return None
        if compare_vocabularies(companion.spec.splitter, model.splitter, sentences).fits:
            return companion
    return None
