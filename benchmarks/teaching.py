"""How fast `evertag.Project` learns a type, with Few-NERD's labels standing in for the person who answers."""

import random
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from statistics import mean, median
from typing import Any

from common import Results, parser

import evertag
from evertag.packs.pack import Pack
from evertag.tagging.finder import Wanted
from evertag.teaching.answers import marks_of
from evertag.teaching.check import Check

ENCODER = "google-bert/bert-base-cased"
TYPES = ("product-food", "other-disease", "other-currency", "art-film", "other-chemicalthing", "product-software")
POOL, ROUND, SCORED_AT, RANDOM_SIZES, CHECKS = 4000, 10, (10, 30, 50, 100), (100, 1000), 100


def only(document: evertag.Document, name: str) -> evertag.Document:
    return replace(document, entities=tuple(e for e in document.entities if e.type == name), types=(name,))


def cpu_seconds(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


class Bench:
    """All types use one project in turn, so each sentence is encoded once."""

    def __init__(self, data: Path, work: Path, split: str = "test") -> None:
        self._data, self._work, self._split = data / "fewnerd66", work, split
        self._kept: list[Pack] = []

    @cached_property
    def gold(self) -> dict[str, evertag.Document]:
        return {document.text: document for document in evertag.read(self._data / "train.txt")[:POOL]}

    @cached_property
    def test(self) -> list[evertag.Document]:
        return evertag.read(self._data / f"{self._split}.txt")

    @cached_property
    def project(self) -> evertag.Project:
        project = evertag.Project(self._work / "teaching.evertag", ENCODER)
        project.add_texts(self.gold.values())
        return project

    def begin(self, name: str, terms: Sequence[str] = ()) -> None:
        for other in self.project.types:
            self.project.remove_type(other)
        self.project.add_type(name, terms=terms)

    def keep(self, name: str, label: str) -> None:
        """Set the type's pack aside as it stands, to be scored."""
        if name in (model := self.project._engine.fitted_model()).manifest.types:
            self._kept.append(replace(model.pack_of(name), type=label))

    def scored(self, name: str) -> dict[str, float]:
        """The test F1 of each pack that was kept. With `overlaps`, each tags as it would alone."""
        engine, (packs, self._kept) = self.project._engine, (self._kept, [])
        model = engine.base.with_packs(packs)
        wanted = Wanted(decoding=model.manifest.decoding, overlaps=True)
        tagged = list(model.predictor(engine.pool.states).tag(self.test, wanted))
        truth = {(i, *mark) for i, document in enumerate(self.test) for mark in marks_of(document.entities, name)}
        scores = {}
        for pack in packs:
            found = {(i, *mark) for i, document in enumerate(tagged) for mark in marks_of(document.entities, pack.type)}
            scores[pack.type] = round(200 * len(found & truth) / (len(found) + len(truth)), 1)
        return scores

    def chosen(self, name: str, scored_at: Sequence[int] = SCORED_AT) -> dict[str, Any]:
        mentions = Counter(e.text for document in self.gold.values() for e in only(document, name).entities)
        self.begin(name, terms := [text for text, _ in mentions.most_common(3)])
        for n in range(ROUND, max(scored_at) + 1, ROUND):
            for document in self.project.next(name, ROUND):
                self.project.answer(document, name, only(self.gold[document.text], name).entities)
            if n in scored_at:
                self.keep(name, f"{n} chosen")
        marked = self.project.status()["types"][0]["mentions"]
        return {"terms": terms, "marked": marked, "in_pool": mentions.total()}

    def at_random(self, name: str) -> None:
        order = random.Random(0).sample(list(self.gold.values()), len(self.gold))
        self.begin(name)
        for n in RANDOM_SIZES:
            self.project.add_answers(only(document, name) for document in order[:n])
            self.keep(name, f"{n} random")

    def checks(self, name: str) -> dict[str, Any]:
        """Many checks of the model as it stands, against the truth in all the unanswered text."""
        finds, doubted = self.project._engine.strata(self.project._topics.named(name))
        sentences = self.project._records.sentences.get(list(finds))
        truth = {n: marks_of(self.gold[one.text].entities, name) for n, one in zip(finds, sentences, strict=True)}
        right = sum(len(set(finds[n]) & set(truth[n])) for n in finds)
        results, held = [Check.draw(finds, doubted, 0, seed).result(truth) for seed in range(CHECKS)], {}
        for figure, whole in (("precision", finds), ("recall", truth)):
            true = 100 * right / max(sum(map(len, whole.values())), 1)
            shown = [result[figure] for result in results if result[figure]]
            held[figure] = {"true": round(true, 1), "shown": len(shown)}
            held[figure]["held"] = sum(one["low"] <= true <= one["high"] for one in shown)
            held[figure]["width"] = round(mean(one["high"] - one["low"] for one in shown), 1) if shown else None
        return held

    def one_type(self, name: str) -> dict[str, Any]:
        result = {**self.chosen(name), "checks": self.checks(name)}
        self.at_random(name)
        return {**result, "f1": self.scored(name)}

    def speed(self) -> dict[str, Any]:
        """CPU seconds to refit on 100 answers and rank the pool, taking turns with encoding 100 sentences."""
        self.begin(name := TYPES[0])
        by_mentions = sorted(self.gold.values(), key=lambda document: -len(only(document, name).entities))
        self.project.add_answers(only(document, name) for document in by_mentions[:100])
        self.project.next(name)
        tagger, some, refits, encodings = self.project.tagger(), list(self.gold.values())[:: POOL // 100], [], []
        for _ in range(3):
            self.project.answer(
                document := self.project.next(name)[0], name, only(self.gold[document.text], name).entities
            )
            refits.append(cpu_seconds(partial(self.project.next, name))[0])
            encodings.append(cpu_seconds(lambda: list(tagger.tag_documents(some)))[0])
        [cache] = (self._work / "teaching.evertag-cache").iterdir()
        with closing(sqlite3.connect(cache)) as connection:
            [(n_words,)] = connection.execute("SELECT sum(length(data) / width / 2) FROM states")
        return {
            "refit_and_rank": round(median(refits), 2),
            "encode_100": round(median(encodings), 2),
            "cache_bytes_a_word": round(cache.stat().st_size / n_words),
            "words_a_sentence": round(mean(len(document.words or ()) for document in self.gold.values()), 1),
        }


if __name__ == "__main__":
    arguments = parser(__doc__).parse_args()
    results, bench = Results("teaching", arguments.only), Bench(arguments.data, arguments.work)
    for type_name in TYPES:
        results.part(type_name, partial(bench.one_type, type_name))
    results.part("speed", bench.speed)
