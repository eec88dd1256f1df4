"""What packs do besides learning a type once: few examples, corrections, other domains, thresholds and terms.

Parts: corrections, three-corrections, tune, domains, amount-N, pipeline, terms. All start from dslim/bert-base-NER.
"""

import random
from collections.abc import Sequence
from functools import cache, partial
from statistics import fmean
from typing import Any

import transformers
from cached import Encoder, marked_up, only
from common import INPUTS, NER, SIX_TYPES, Results, parser

import evertag
from evertag import Document, Entity, Tagger
from evertag.evaluation.scoring import Scores, score
from evertag.text.documents import annotated_types

options = parser(__doc__).parse_args()


@cache
def encoder() -> Encoder:
    return Encoder(NER, options.work)


@cache
def read(path: str) -> list[Document]:
    return evertag.read(options.data / path)


def steps() -> list[list[Document]]:
    return [read(f"extend/step{n}.conll") for n in (1, 2, 3)]


def taught(files: Sequence[Sequence[Document]]) -> list[Tagger]:
    """The untaught checkpoint, and the model after each file."""
    models = [encoder().start]
    for documents in files:
        models.append(encoder().learn(models[-1], documents))
    return models


@cache
def extended() -> list[Tagger]:
    return taught(steps())


def scored(tagger: Tagger, documents: Sequence[Document], **how: Any) -> Scores:
    """On those of the documents' types that the tagger knows."""
    return tagger.evaluate(
        only(documents, [name for name in annotated_types(documents) if name in tagger.types]), **how
    )


def f1(scores: Scores) -> dict[str, Any]:
    types = {name: round(own.f1, 1) for name, own in scores.types.items()}
    return {"macro_f1": round(scores.macro_f1, 1), "micro_f1": round(scores.micro_f1, 1), "types": types}


def wikigold(tagger: Tagger) -> dict[str, Any]:
    scores = tagger.evaluate(read("wikigold/all.conll"))
    return {"micro_f1": round(scores.micro_f1, 1), "recall": {k: round(s.recall, 1) for k, s in scores.types.items()}}


def amount(n: int) -> dict[str, Any]:
    """All three steps, from `n` random sentences that mention each type. Three samples, scored on dev."""

    def some(documents: list[Document], rng: random.Random) -> list[Document]:
        having = ([d for d in documents if any(e.type == k for e in d.entities)] for k in annotated_types(documents))
        return list(dict.fromkeys(d for own in having for d in rng.sample(own, n)))

    models = (taught([some(step, random.Random(seed)) for step in steps()])[-1] for seed in range(3))
    samples = [round(scored(model, read("extend/dev.conll")).macro_f1, 1) for model in models]
    return {"dev_macro_f1": round(fmean(samples), 1), "samples": samples}


def mistaken(tagger: Tagger, documents: Sequence[Document], name: str) -> list[Document]:
    pairs = zip(only(documents, [name]), tagger.tag_documents(documents, types=[name]), strict=True)
    return [
        d for d, found in pairs if [(e.start, e.end) for e in d.entities] != [(e.start, e.end) for e in found.entities]
    ]


def corrections() -> dict[str, Any]:
    """For each type, three random sentences in which the last model gets it wrong. They are not scored."""
    model, gold, result = extended()[-1], read("wikigold/all.conll"), {}
    for pool, test in ((read("extend/dev.conll"), read("extend/test.conll")), (gold[:400], gold[400:700])):
        before = scored(model, test).types
        for name in annotated_types(pool):
            wrong = random.Random(0).sample(mistaken(model, pool, name), 3)
            corrected = encoder().learn(model, wrong)
            after = scored(corrected, test).types[name]
            result[name] = {
                "still_wrong": len(mistaken(corrected, wrong, name)),
                "recall_change": round(after.recall - before[name].recall, 1),
                "f1_change": round(after.f1 - before[name].f1, 1),
            }
    return result


def three_corrections() -> dict[str, Any]:
    """WikiGold before and after three sentences that say which products' names are no people."""
    documents = evertag.read(INPUTS / "three-corrections.jsonl")
    start, corrected = taught([documents])
    n_wrong = len(mistaken(corrected, documents, "PER"))
    return {"still_wrong": n_wrong, "before": wikigold(start), "after": wikigold(corrected)}


def domains() -> dict[str, Any]:
    """WikiGold after 40 model-written sentences of another domain."""
    paths = sorted(INPUTS.glob("*.txt"))
    return {path.stem: wikigold(taught([marked_up(path)])[-1]) for path in paths}


def tune() -> dict[str, Any]:
    """The recall and precision on test, after asking for a recall on dev."""
    model, dev, result = extended()[-1], read("extend/dev.conll"), {}
    for wanted in (50, 65, 80):
        tuned = model.tune(dev, recall=dict.fromkeys(annotated_types(dev), wanted))
        choices = tuned.steps[-1]["tuning"]["types"]
        result[str(wanted)] = {
            name: {key: choices[name][key] for key in ("status", "interval")} | on_test.to_dict()
            for name, on_test in scored(tuned, read("extend/test.conll")).types.items()
        }
    return result


def pipeline() -> dict[str, Any]:
    """The saved folder in `transformers.pipeline`, beside evertag, on every fourth test sentence."""
    model, test, folder = extended()[-1], read("extend/test.conll")[::4], options.work / "packs-pipeline"
    model.save(folder, overwrite=True)
    plain = transformers.pipeline("ner", model=str(folder), aggregation_strategy="first", device="cpu")
    found = [
        Document(d.text, tuple(Entity(e["start"], e["end"], e["entity_group"], e["word"]) for e in plain(d.text)))
        for d in test
    ]
    return {"sentences": len(test), "pipeline": f1(score(test, found)), "evertag": f1(scored(model, test))}


def terms() -> dict[str, Any]:
    """The step files' mentions as terms, alone and with 4,000 sentences of plain text. Scored on natural text."""
    listed: dict[str, set[str]] = {}
    for entity in (entity for step in steps() for document in step for entity in document.entities):
        listed.setdefault(entity.type, set()).add(entity.text)
    plain = read("fewnerd66/train.txt")[:4000]
    learn = partial(encoder().learn, encoder().start, terms={name: sorted(own) for name, own in listed.items()})
    test = evertag.read(options.data / "fewnerd66" / "test.txt", rename=SIX_TYPES, types=SIX_TYPES.values())
    return {"matching": f1(scored(learn(), test)), "with_plain_text": f1(scored(learn(unlabelled=plain), test))}


results = Results("packs", options.only)
for part in (corrections, three_corrections, tune, domains):
    results.part(part.__name__.replace("_", "-"), part)
for size in (10, 20):
    results.part(f"amount-{size}", partial(amount, size))
for part in (pipeline, terms):
    results.part(part.__name__, part)
