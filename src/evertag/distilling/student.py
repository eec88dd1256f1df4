"""A student: made from a small encoder, and made into a model once it is trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evertag.distilling.casing import add_case, fold_case, sees_case
from evertag.encoder.pytorch.checkpoint import TorchCheckpoint
from evertag.encoder.pytorch.network import Network
from evertag.encoder.vocabulary import MULTILINGUAL, compare_vocabularies
from evertag.encoder.windows import Splitter
from evertag.errors import EvertagError, warn
from evertag.model.manifest import Manifest
from evertag.model.memory import Memory
from evertag.model.model import Model
from evertag.packs.pack import Pack
from evertag.text.documents import Document
from evertag.text.words import words_of


@dataclass(frozen=True)
class Student:
    """A small network in training, with its tokenizer. `encoder` is the manifest of what it was made from."""

    network: Network
    tokenizer: Any
    splitter: Splitter
    encoder: Manifest

    @classmethod
    def of(
        cls, encoder: Model, types: Sequence[str], sentences: Sequence[Document], teacher: Model, *, chosen: bool
    ) -> "Student":
        _check_language(encoder, teacher, sentences, chosen=chosen)
        bare = encoder.network.with_head(["O"], np.zeros_like(encoder.network.rows[:1]))
        network = bare.grown(types, train_layers=None)
        tokenizer = encoder.checkpoint.tokenizer
        manifest = encoder.manifest
        # Most pieces come up too seldom to learn from, and updating them all would take longer than the layers do.
        network.model.get_input_embeddings().requires_grad_(False)
        if sees_case(teacher.checkpoint.tokenizer):
            words = (one.text[start:end] for one in sentences for start, end in words_of(one))
            tokenizer = add_case(network.model, tokenizer, words)
        pieces = tokenizer.backend_tokenizer.to_str()
        splitter = Splitter(pieces, max_pieces=manifest.max_pieces, unknown_id=manifest.unknown_id)
        return cls(network, tokenizer, splitter, manifest)

    def as_model(self, teacher: Model, step: dict[str, Any]) -> Model:
        """Like anyone's checkpoint, it has no statistics of its types. It has the teacher's history and rules."""
        fold_case(self.network.model)
        network = Network(self.network.model)
        manifest = Manifest(
            base=self.encoder.base,
            types=teacher.manifest.types,
            adopted=network.types,
            decoding="boundary",
            span_layer=None,
            max_pieces=self.encoder.max_pieces,
            unknown_id=self.encoder.unknown_id,
            steps=teacher.manifest.with_step(step).steps,
        )
        memory = Memory.empty(len(network.types), network.head.in_features)
        model = Model(TorchCheckpoint(network, self.tokenizer), self.splitter, manifest, memory)
        ruled = (pack for pack in teacher.packs if any(pack.rules.counts().values()))
        return model.with_packs(
            [
                Pack(type=p.type, encoder=model.encoder, corrects_head=p.type in network.types, rules=p.rules)
                for p in ruled
            ]
        )


def _check_language(encoder: Model, teacher: Model, sentences: Sequence[Document], *, chosen: bool) -> None:
    fit = compare_vocabularies(encoder.splitter, teacher.splitter, sentences)
    if not fit.fits:
        fact = (
            f"The vocabulary of {encoder.manifest.base} does not fit this text: it takes {fit.ratio:.1f} times "
            f"the teacher's pieces, and {fit.unknown:.0%} are unknown to it."
        )
        if not chosen:
            raise EvertagError(f"{fact} Name a small encoder of that language with --student, such as {MULTILINGUAL}.")
        warn(f"{fact} The student may be poor.")
