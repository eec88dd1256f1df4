"""How fast `evertag.Project` learns a type, with Few-NERD's labels standing in for the person who answers.

Parts: bundled; for each type, TYPE and TYPE-at-random; and checks, which reads what the TYPE parts left in --work.
"""

import json
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property, partial
from importlib.resources import files
from pathlib import Path
from statistics import mean
from typing import Any

from cached import only
from common import BARE, NER, Results, parser
from projects import POOL, Judge, rates, share_cache

import evertag
from evertag.teaching.check import Check, Population
from evertag.teaching.intervals import Outcome
from evertag.teaching.project_file.marks import marks_of

ENCODER = BARE
TYPES = ("product-food", "other-disease", "other-currency", "art-film", "other-chemicalthing", "product-software")
COMMON_TYPES = ("location-GPE", "person-other")  # for the check alone, which shows no recall for a rare type
N_TERMS = 3
ROUND = 10  # answers between refits. The page refits after each, which would take ten times as long to measure.
SCORED_AT = (10, 30, 50, 100)
RANDOM_SIZES = (100, 1000)
CHECKED_AT = (30, 100)
N_CHECKS = 100
BUNDLED_TERMS = ("tofu", "goulash", "soy sauce")  # as in `teach --demo`
BUNDLED_ANSWERS = 30


def answer(project: evertag.Project, name: str, n: int, gold: dict[str, evertag.Document]) -> None:
    for document in project.next(name, n):
        project.answer(document, name, [entity for entity in gold[document.text].entities if entity.type == name])


def begin(project: evertag.Project, name: str, terms: Sequence[str] = ()) -> None:
    for other in project.types:
        project.remove_type(other)
    project.add_type(name, terms=terms)


class Bench:
    """All types use one project in turn."""

    def __init__(self, data: Path, work: Path) -> None:
        self._data = data / "fewnerd66"
        self._work = work

    @cached_property
    def gold(self) -> dict[str, evertag.Document]:
        return {document.text: document for document in evertag.read(self._data / "train.txt")[:POOL]}

    @cached_property
    def project(self) -> evertag.Project:
        project = evertag.Project(share_cache(self._work / "teaching.evertag", ENCODER, self._work), ENCODER)
        project.add_texts(self.gold.values())
        return project

    @cached_property
    def judge(self) -> Judge:
        return Judge(ENCODER, self._work)

    @cached_property
    def test(self) -> list[evertag.Document]:
        return evertag.read(self._data / "test.txt")

    def score(self, name: str) -> dict[str, Any]:
        return rates(self.judge.score(self.project.tagger(), only(self.test, [name])))

    def chosen(self, name: str, n_answers: int) -> dict[str, Any]:
        mentions = Counter(e.text for document in self.gold.values() for e in document.entities if e.type == name)
        terms = [text for text, _ in mentions.most_common(N_TERMS)]
        begin(self.project, name, terms)
        curve = {}
        for n in range(ROUND, n_answers + 1, ROUND):
            answer(self.project, name, ROUND, self.gold)
            if n in SCORED_AT:
                curve[n] = self.score(name)
            if n in CHECKED_AT:
                self._keep_population(name, n, curve[n])
        marked = self.project.status()["types"][0]["mentions"]
        return {"terms": terms, "marked": marked, "in_pool": mentions.total(), "curve": curve}

    def at_random(self, name: str) -> dict[str, Any]:
        order = random.Random(0).sample(list(self.gold.values()), len(self.gold))
        begin(self.project, name)
        curve = {}
        for n in RANDOM_SIZES:
            self.project.add_answers(only(order[:n], [name]))
            curve[n] = self.score(name)
        return {"curve": curve}

    def checks(self, name: str) -> dict[str, Any]:
        """Many checks of each model that `chosen` kept, against how it did on the test set."""
        paths = {n: self._population_path(name, n) for n in CHECKED_AT}
        return {n: _draw_checks(json.loads(path.read_text())) for n, path in paths.items() if path.exists()}

    def _keep_population(self, name: str, n_answers: int, on_test: dict[str, Any]) -> None:
        population = self.project._engine.sample_population(self.project._types.get(name))
        sentences = self.project._records.sentences.get(list(population.finds))
        truths = [marks_of(self.gold[sentence.text].entities, name) for sentence in sentences]
        kept = {**asdict(population), "doubted": sorted(population.doubted), "truths": truths, "on_test": on_test}
        self._population_path(name, n_answers).write_text(json.dumps(kept))

    def _population_path(self, name: str, n_answers: int) -> Path:
        return self._work / f"population-{name}-{n_answers}.json"


def _draw_checks(kept: dict[str, Any]) -> dict[str, Any]:
    finds = {int(number): tuple(map(tuple, marks)) for number, marks in kept["finds"].items()}
    truths = {number: tuple(map(tuple, marks)) for number, marks in zip(finds, kept["truths"], strict=True)}
    population = Population(
        finds=finds,
        doubted=set(kept["doubted"]),
        held_out=[Outcome(*counts) for counts in kept["held_out"]],
        n_fold_finds=kept["n_fold_finds"],
    )
    results = [Check.draw(population, n_answers=0, seed=seed).result(truths) for seed in range(N_CHECKS)]
    figures = {}
    for figure in ("precision", "recall"):
        true = kept["on_test"][figure]
        shown = [result[figure] for result in results if result[figure]]
        figures[figure] = {"true": true, "shown": len(shown)}
        if shown:
            figures[figure]["held"] = sum(1 for one in shown if one["low"] <= true <= one["high"])
            figures[figure] |= {part: round(mean(one[part] for one in shown), 1) for part in shown[0]}
    return figures


def bundled(work: Path) -> dict[str, Any]:
    """FOOD as in `teach --demo`, with a refit after each answer. The project's text includes the test sentences."""
    train, test = (evertag.read(files("evertag") / "demo" / f"{split}.jsonl") for split in ("train", "test"))
    gold = {document.text: document for document in only([*train, *test], ["FOOD"])}
    with evertag.Project(share_cache(work / "bundled.evertag", NER, work), NER) as project:
        project.add_texts(gold.values())
        begin(project, "FOOD", BUNDLED_TERMS)
        for _ in range(BUNDLED_ANSWERS):
            answer(project, "FOOD", 1, gold)
        answered = {document.text for document in project.answers()}
        tagger = project.tagger()
    texts = {
        "test": [gold[document.text] for document in test],
        "unanswered_test": [gold[document.text] for document in test if document.text not in answered],
        "unanswered": [document for document in gold.values() if document.text not in answered],
    }
    judge = Judge(NER, work)
    return {name: rates(judge.score(tagger, documents)) for name, documents in texts.items()}


if __name__ == "__main__":
    arguments = parser(__doc__).parse_args()
    results = Results("teaching", arguments.only)
    bench = Bench(arguments.data, arguments.work)
    results.part("bundled", partial(bundled, arguments.work))
    for type_name in TYPES:
        results.part(type_name, partial(bench.chosen, type_name, max(SCORED_AT)))
    for type_name in COMMON_TYPES:
        results.part(type_name, partial(bench.chosen, type_name, min(CHECKED_AT)))
    results.part("checks", lambda: {name: bench.checks(name) for name in (*TYPES, *COMMON_TYPES)})
    for type_name in TYPES:
        results.part(f"{type_name}-at-random", partial(bench.at_random, type_name))
