"""Taggers that learn and tag through one cache of states on disk, so that no sentence is encoded twice."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import evertag
from evertag import Document, Entity, Tagger
from evertag.encoder.states import States
from evertag.learning.companions import ENGLISH, open_companion
from evertag.learning.pack_learner import layers_for_packs
from evertag.model.model import Model
from evertag.text.documents import annotated_types


class Encoder:
    """`start` is the untaught checkpoint. It, and all taggers made from it, read the cache."""

    def __init__(self, name: str, work: Path) -> None:
        self._folder = folder = work / "states"
        model = evertag.load(name)._editable("learn")
        self.companion = open_companion(ENGLISH, model.checkpoint.encoder.engine)
        self.states = states = States(
            model.checkpoint, layers_for_packs(model), companion=self.companion, budget=0, folder=folder
        )

        class Cached(Model):
            def predictor(self, cache: Any = None) -> Any:
                return super().predictor(cache or states)

        self.start = Tagger(Cached(model.checkpoint, model.splitter, model.manifest, model.memory))

    def learn(self, tagger: Tagger, documents: Sequence[Document] = (), **options: Any) -> Tagger:
        return tagger.learn(documents, precision="fp32", checkpoints=self._folder, **options)


def only(documents: Iterable[Document], types: Sequence[str]) -> list[Document]:
    """The documents as if they had been annotated for those types alone."""
    return [
        replace(d, entities=tuple(e for e in d.entities if e.type in types), types=tuple(types), types_inferred=False)
        for d in documents
    ]


def marked_up(path: Path) -> list[Document]:
    """A sentence a line, with its entities as `[Nova Buds](PRODUCT)`."""
    documents = []
    for line in path.read_text(encoding="utf-8").splitlines():
        text, *rest = re.split(r"\[(.+?)\]\((\w+)\)", line)
        entities = []
        for mention, name, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            entities.append(Entity(len(text), len(text) + len(mention), name, mention))
            text += mention + after
        documents.append(Document(text, tuple(entities)))
    return only(documents, annotated_types(documents))
