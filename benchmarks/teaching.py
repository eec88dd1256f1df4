"""How fast `evertag.Project` learns a type, with Few-NERD's labels standing in for the person who answers."""

import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from statistics import mean, median
from typing import Any

import torch
from common import Results, parser

import evertag
from evertag.encoder.states import States
from evertag.encoder.windows import Sentence
from evertag.learning.sampler import head_words
from evertag.model.model import Model
from evertag.rescoring.decoding import Words
from evertag.tagging.finder import Wanted
from evertag.tagging.predictor import entities_of
from evertag.teaching.check import Check
from evertag.teaching.intervals import Outcome
from evertag.teaching.project_file.marks import marks_of

ENCODER = "google-bert/bert-base-cased"
TYPES = ("product-food", "other-disease", "other-currency", "art-film", "other-chemicalthing", "product-software")
COMMON_TYPES = ("location-GPE", "person-other")  # for the check alone, which shows no recall for a rare type
POOL, ROUND, SCORED_AT, RANDOM_SIZES = 4000, 10, (10, 30, 50, 100), (100, 1000)
CHECKED_AT, DRAWS, CHUNK = (30, 100), 100, 250

Encoded = list[tuple[Sequence[evertag.Document], list[Sentence], Words]]


def only(document: evertag.Document, name: str) -> evertag.Document:
    return replace(document, entities=tuple(e for e in document.entities if e.type == name), types=(name,))


def seconds(work: Callable[[], Any]) -> dict[str, float]:
    cpu, wall = time.process_time(), time.perf_counter()
    work()
    return {"cpu": time.process_time() - cpu, "wall": time.perf_counter() - wall}


def scores(model: Model, name: str, text: Encoded) -> dict[str, float]:
    """As the saved model tags."""
    outcomes, finder, wanted = [], model.finder, Wanted(decoding=model.manifest.decoding)
    for documents, sentences, words in text:
        found: list[list[evertag.Entity]] = [[] for _ in documents]
        for owner, e in entities_of(finder.find(words, wanted), sentences, finder.types):
            found[owner].append(e)
        for document, own in zip(documents, found, strict=True):
            guess = finder.finish(evertag.Document(document.text, tuple(own)), wanted)
            outcomes.append(Outcome.of(marks_of(guess.entities, name), marks_of(document.entities, name)))
    n_found, right, missed = map(sum, zip(*outcomes, strict=True))
    wholes = {"precision": n_found, "recall": right + missed, "f1": (n_found + right + missed) / 2}
    return {figure: round(100 * right / max(whole, 1), 1) for figure, whole in wholes.items()}


class Bench:
    """All types use one project in turn, so each sentence is encoded once."""

    def __init__(self, data: Path, work: Path) -> None:
        self._data, self._work = data / "fewnerd66", work

    @cached_property
    def train(self) -> list[evertag.Document]:
        return evertag.read(self._data / "train.txt")

    @cached_property
    def gold(self) -> dict[str, evertag.Document]:
        return {document.text: document for document in self.train[:POOL]}

    @cached_property
    def project(self) -> evertag.Project:
        project = evertag.Project(self._work / "teaching.evertag", ENCODER)
        project.add_texts(self.gold.values())
        return project

    @cached_property
    def test(self) -> Encoded:
        return self.encoded(evertag.read(self._data / "test.txt"))

    @cached_property
    def new_text(self) -> Encoded:
        """The test set alone has too few mentions of a rare type to stand for the truth."""
        return self.test + self.encoded(self.train[POOL : 2 * POOL])

    def encoded(self, documents: Sequence[evertag.Document]) -> Encoded:
        engine = self.project._engine
        base, states = engine.base, engine.pool.encoders().states
        chunks = [documents[start : start + CHUNK] for start in range(0, len(documents), CHUNK)]
        split = [[base.splitter.annotated(document) for document in chunk] for chunk in chunks]
        words = []
        for sentences in split:
            states.fill(sentences)
            words.append(replace(head_words(base, states, sentences), states=states.pack_vectors(sentences)))
        return list(zip(chunks, split, words, strict=True))

    def begin(self, name: str, terms: Sequence[str] = ()) -> None:
        for other in self.project.types:
            self.project.remove_type(other)
        self.project.add_type(name, terms=terms)

    def answer(self, name: str, n: int) -> None:
        for document in self.project.next(name, n):
            self.project.answer(document, name, only(self.gold[document.text], name).entities)

    def f1(self, name: str) -> float:
        return scores(self.project._engine.update_model(), name, self.test)["f1"]

    def chosen(self, name: str, n_answers: int) -> dict[str, Any]:
        mentions = Counter(e.text for document in self.gold.values() for e in only(document, name).entities)
        self.begin(name, terms := [text for text, _ in mentions.most_common(3)])
        f1, checks = {}, {}
        for n in range(ROUND, n_answers + 1, ROUND):
            self.answer(name, ROUND)
            if n in SCORED_AT and name in TYPES:
                f1[n] = self.f1(name)
            if n in CHECKED_AT:
                checks[n] = self.checks(name)
        marked = self.project.status()["types"][0]["mentions"]
        return {"terms": terms, "marked": marked, "in_pool": mentions.total(), "f1": f1, "checks": checks}

    def at_random(self, name: str) -> dict[int, float]:
        order, f1 = random.Random(0).sample(list(self.gold.values()), len(self.gold)), {}
        self.begin(name)
        for n in RANDOM_SIZES:
            self.project.add_answers(only(document, name) for document in order[:n])
            f1[n] = self.f1(name)
        return f1

    def checks(self, name: str) -> dict[str, Any]:
        """Many checks of the model as it stands, against how it does on new text."""
        engine = self.project._engine
        population = engine.sample_population(self.project._types.get(name))
        true = scores(engine.model(), name, self.new_text)
        sentences = zip(population.finds, self.project._records.sentences.get(list(population.finds)), strict=True)
        answers = {number: marks_of(self.gold[one.text].entities, name) for number, one in sentences}
        results = [Check.draw(population, n_answers=0, seed=seed).result(answers) for seed in range(DRAWS)]
        held = {}
        for figure in ("precision", "recall"):
            shown = [result[figure] for result in results if result[figure]]
            held[figure] = {"true": true[figure], "shown": len(shown)}
            if shown:
                held[figure]["held"] = sum(one["low"] <= true[figure] <= one["high"] for one in shown)
                held[figure] |= {part: round(mean(one[part] for one in shown), 1) for part in shown[0]}
        return held

    def one_type(self, name: str) -> dict[str, Any]:
        return {**self.chosen(name, max(SCORED_AT)), "f1_at_random": self.at_random(name)}

    def speed(self) -> dict[str, Any]:
        """Seconds to refit on 100 answers and rank the pool, taking turns with encoding 100 sentences."""
        self.begin(name := TYPES[0])
        by_mentions = sorted(self.gold.values(), key=lambda document: -len(only(document, name).entities))
        self.project.add_answers(only(document, name) for document in by_mentions[:100])
        self.answer(name, 1)
        base, some = self.project._engine.base, list(self.gold.values())[:: POOL // 100]
        states = self.project._engine.pool.encoders().states
        empty = partial(States, base.network, states.hidden_layers, companion=states.companion, budget=2**30)
        sentences, refits, encodings = [base.splitter.annotated(one) for one in some], [], []
        for _ in range(3):
            refits.append(seconds(partial(self.answer, name, 1)))
            encodings.append(seconds(partial(empty().fill, sentences)))
        clocks = {"refit_and_rank": refits, "encode_100": encodings}
        medians = {key: {c: round(median(one[c] for one in own), 2) for c in own[0]} for key, own in clocks.items()}
        return {**medians, "threads": torch.get_num_threads()}


if __name__ == "__main__":
    arguments = parser(__doc__).parse_args()
    results, bench = Results("teaching", arguments.only), Bench(arguments.data, arguments.work)
    for type_name in TYPES:
        results.part(type_name, partial(bench.one_type, type_name))
    for type_name in COMMON_TYPES:
        results.part(type_name, partial(bench.chosen, type_name, min(CHECKED_AT)))
    results.part("speed", bench.speed)
