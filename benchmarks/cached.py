"""Teach packs and tag through one cache of states on disk, so that no sentence is encoded twice."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import evertag
from evertag import Document, Entity
from evertag.data.documents import annotated_types
from evertag.data.lesson import Lesson, annotated_sentences, unlabelled_sentences
from evertag.encoder.states import States
from evertag.finetuning.settings import Settings
from evertag.learning.pack_learner import PackLearner, pack_taps
from evertag.learning.rules import gather_rules
from evertag.progress import silent
from evertag.storage.model import Model


class Encoder:
    """`start` is the untaught checkpoint. Its taggers, and all made from them, read the cache."""

    def __init__(self, name: str, work: Path) -> None:
        model = evertag.load(name)._editable("learn")
        self.states = states = States(model.network, pack_taps(model), budget=0, folder=work / "states")

        class Cached(Model):
            def predictor(self, cache: Any = None) -> Any:
                return super().predictor(cache or states)

        self.start = evertag.Tagger(
            Cached(model.network, model.tokenizer, model.splitter, model.manifest, model.memory)
        )

    def learn(
        self,
        tagger: evertag.Tagger,
        documents: Sequence[Document] = (),
        *,
        terms: Mapping[str, Iterable[str]] | None = None,
        unlabelled: Sequence[Document] = (),
    ) -> evertag.Tagger:
        """`Tagger.learn` with `method="packs"`, less the report."""
        sentences, sources = annotated_sentences(documents)
        rules = gather_rules(terms=terms, patterns=None, never=None)
        new = [name for name in [*annotated_types(sentences), *rules] if name not in tagger.types]
        plain = unlabelled_sentences(unlabelled)
        lesson = Lesson(sentences=sentences, new_types=new, unlabelled=plain, sources=sources, rules=rules)
        return evertag.Tagger(PackLearner(Settings()).fit(tagger._editable("learn"), lesson, self.states, silent).model)


def only(documents: Iterable[Document], types: Sequence[str]) -> list[Document]:
    return [replace(d, entities=tuple(e for e in d.entities if e.type in types), types=tuple(types)) for d in documents]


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
