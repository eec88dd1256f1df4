"""Choose the companion encoder that new packs are to read, and open it."""

import os
from collections.abc import Sequence

import torch

from evertag.encoder.companion import CompanionName, CompanionSpec
from evertag.encoder.companion_network import Companion, trim
from evertag.encoder.pretrained import longest_input, open_checkpoint
from evertag.encoder.vocabulary import MULTILINGUAL, compare_vocabularies
from evertag.errors import EvertagError, warn
from evertag.model.model import Model
from evertag.packs.layout import layers_for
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
        return open_companion(wanted, model.network.device)
    ours = model.companion.spec.name
    if wanted != ours.name and not open_companion(wanted, model.network.device).spec.name.matches(ours):
        raise EvertagError(
            f"--companion {wanted}: this model's packs read {ours.name}, and a model has one companion. "
            "Leave the option out, or start again from the checkpoint."
        )
    return model.companion


def fetch_companion(name: CompanionName, wanted: str | None, device: torch.device, *, place: str) -> Companion:
    """The one that a pack names. `wanted` is where the user says that it is; by default it is on the hub."""
    usual = os.environ.get("EVERTAG_COMPANION", NONE)
    on_the_hub = name.revision and f"{HUB_PREFIX}{name.name}@{name.revision}"
    for source in [wanted] if wanted else [usual, on_the_hub]:
        if source and source.lower() != NONE:
            companion = open_companion(source, device)
            if companion.spec.name.matches(name):
                return companion
    raise EvertagError(
        f"{place} reads the companion {name.name} with weights {name.hash:.12}, and "
        f"{f'{wanted} has others' if wanted else 'those are not to be had from the hub'}. Give that encoder's folder "
        "with --companion, or add from the folder of a model that has the pack."
    )


def open_companion(name: str, device: torch.device) -> Companion:
    """From any encoder's folder or hub name. Neither its own code nor pickled weights are ever run."""
    try:
        found = locate(name)
        network, tokenizer = open_checkpoint(found.folder, name, labels=None, device=str(device), trust=False)
    except EvertagError as error:
        raise EvertagError(f"The companion {error}") from error
    if network.n_layers < 2:
        raise EvertagError(f"The companion {name} has only one layer. Name a deeper encoder, or none.")
    layers = layers_for(network.n_layers)
    network = trim(network, max(layers))
    config = network.model.config.to_dict()
    del config["_name_or_path"]  # a path of the user's has no place in a model that may be passed on
    spec = CompanionSpec(
        name=CompanionName(
            name=found.base,
            revision=found.source and found.source.rpartition("@")[2],
            hash=network.encoder_hash(),
            layers=layers,
            width=network.head.in_features,
        ),
        config=config,
        tokenizer=tokenizer.backend_tokenizer.to_str(),
        max_pieces=longest_input(network, tokenizer),
        unknown_id=tokenizer.unk_token_id or 0,
    )
    return Companion(spec, network)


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
            companion = open_companion(name, model.network.device)
        except EvertagError as error:
            warn(f"{error} The packs are fitted without a companion, and will be less accurate.")
            return None
        if compare_vocabularies(companion.spec.splitter, model.splitter, sentences).fits:
            return companion
    return None
