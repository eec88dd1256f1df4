"""The accuracy of packs.

Parts on dslim/bert-base-NER: extend, amount-N, halves, corrections, domains, tune, pipeline, terms.
Parts on bare encoders: music, science, wnut17, fewnerd66, litbank, stockmark-ja, encoder-NAME, thousands-METHOD.
"""

import random
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any

import transformers
from cached import Encoder, marked_up, only
from common import NER, SMALL, Results, parser

import evertag
from evertag import Document, Entity, Tagger
from evertag.bench.corpus import load_corpus
from evertag.bench.protocol import Protocol, make_task
from evertag.data.documents import annotated_types
from evertag.scoring import Scores, score

BARE = "google-bert/bert-base-cased"
FAMILIES = {
    "minilm": SMALL,
    "distilbert": "distilbert/distilbert-base-uncased",
    "bert": BARE,
    "roberta": "FacebookAI/roberta-base",
    "modernbert": "answerdotai/ModernBERT-base",
}
PROTOCOLS = {"music": ("crossner/music", 7, 3), "science": ("crossner/science", 8, 3)}
PROTOCOLS |= {"wnut17": ("wnut17", 2, 2), "fewnerd66": ("fewnerd66", 6, 6)}

options = parser(__doc__).parse_args()


@lru_cache(maxsize=1)
def encoder(name: str = NER) -> Encoder:
    return Encoder(name, options.work)


@cache
def read(path: str) -> list[Document]:
    return evertag.read(options.data / path)


def steps() -> list[list[Document]]:
    return [read(f"extend/step{n}.conll") for n in (1, 2, 3)]


def taught(files: Sequence[Sequence[Document]], name: str = NER) -> list[Tagger]:
    """The untaught checkpoint, and the model after each file."""
    models = [encoder(name).start]
    for documents in files:
        models.append(encoder(name).learn(models[-1], documents))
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


def extend() -> dict[str, Any]:
    models, test = extended(), read("extend/test.conll")
    dev = scored(models[-1], read("extend/dev.conll"))
    return {
        "test": [f1(scored(model, test)) for model in models[1:]],
        "wikigold": [wikigold(model) for model in models],
        "test_overlaps": f1(scored(models[-1], test, overlaps=True)),
        "dev": f1(dev) | {"calibration": dev.to_dict()["calibration"]},
    }


def amount(n: int) -> dict[str, Any]:
    """All three steps, from `n` random sentences that mention each type. Three samples, scored on dev."""

    def some(documents: list[Document], rng: random.Random) -> list[Document]:
        having = ([d for d in documents if any(e.type == k for e in d.entities)] for k in annotated_types(documents))
        return list(dict.fromkeys(d for own in having for d in rng.sample(own, n)))

    models = (taught([some(step, random.Random(seed)) for step in steps()])[-1] for seed in range(3))
    samples = [round(scored(model, read("extend/dev.conll")).macro_f1, 1) for model in models]
    return {"dev_macro_f1": round(fmean(samples), 1), "samples": samples}


def halves() -> dict[str, Any]:
    """Each step's file alone: whole, its first half, and then its second half as a correction."""
    test, rows = read("extend/test.conll"), []
    for step, whole in zip(steps(), extended()[1:], strict=True):
        whole = whole.remove_types(later) if (later := whole.types[4:-2]) else whole
        first, both = taught([step[: len(step) // 2], step[len(step) // 2 :]])[1:]
        models = {"whole": whole, "first_half": first, "both_halves": both}
        rows.append({name: round(scored(model, test).macro_f1, 1) for name, model in models.items()})
    return {"steps": rows}


def mistaken(tagger: Tagger, documents: Sequence[Document], name: str) -> list[Document]:
    pairs = zip(only(documents, [name]), tagger.tag_documents(documents, types=[name]), strict=True)
    return [
        d for d, found in pairs if [(e.start, e.end) for e in d.entities] != [(e.start, e.end) for e in found.entities]
    ]


def corrections() -> dict[str, Any]:
    """For each type, three random sentences in which the last model gets it wrong. They are not scored."""
    model, gold, result = extended()[-1], read("wikigold/all.conll"), {}
    for pool, test in ((read("extend/dev.conll"), read("extend/test.conll")), (gold[:400], gold[400:1000])):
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


def domains() -> dict[str, Any]:
    """WikiGold after 40 model-written sentences of another domain."""
    paths = sorted((Path(__file__).parent / "domains").glob("*.txt"))
    return {path.stem: wikigold(taught([marked_up(path)])[-1]) for path in paths}


def tune() -> dict[str, Any]:
    """The recall on test, after asking for one on dev."""
    model, dev, result = extended()[-1], read("extend/dev.conll"), {}
    for wanted in (50, 65, 80):
        tuned = model.tune(dev, recall=dict.fromkeys(annotated_types(dev), wanted))
        on_dev, on_test = (scored(tuned, documents).types for documents in (dev, read("extend/test.conll")))
        result[str(wanted)] = {
            k: {"dev": round(on_dev[k].recall, 1), "test": round(on_test[k].recall, 1)} for k in on_dev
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
    """The step files' mentions as terms, alone and with 3,000 sentences of plain text."""
    listed: dict[str, set[str]] = {}
    for entity in (entity for step in steps() for document in step for entity in document.entities):
        listed.setdefault(entity.type, set()).add(entity.text)
    plain = [Document(d.text, words=d.words) for d in random.Random(0).sample(read("fewnerd36/train.txt"), 3000)]
    learn = partial(encoder().learn, encoder().start, terms={name: sorted(own) for name, own in listed.items()})
    test = read("extend/test.conll")
    return {"matching": f1(scored(learn(), test)), "with_plain_text": f1(scored(learn(unlabelled=plain), test))}


def protocol(folder: str, first: int, per_step: int) -> dict[str, Any]:
    """The steps and slices of `evertag bench`, scored after the last step only."""
    task = make_task(load_corpus(options.data / folder), Protocol(first=first, per_step=per_step))
    model = taught([task.training(step) for step in range(len(task.steps))], BARE)[-1]
    return f1(model.evaluate(task.gold(len(task.steps) - 1).values()))


def family(name: str) -> dict[str, Any]:
    """The 100 training sentences of CrossNER's music in one step, and its first 100 test sentences."""
    model = taught([read("crossner/music/train.txt")], name)[-1]
    return {"encoder": name, **f1(model.evaluate(read("crossner/music/test.txt")[:100]))}


def litbank() -> dict[str, Any]:
    """16 documents to learn from and 4 to score, with their nested annotations."""
    documents = random.Random(0).sample(evertag.read(options.data / "litbank", nested=True), 20)
    model, test = taught([documents[:16]], SMALL)[-1], documents[16:]
    result: dict[str, Any] = {"encoder": SMALL}
    for name, overlaps in (("flat", False), ("overlaps", True)):
        tagged, inner, hits = list(model.tag_documents(test, overlaps=overlaps)), 0, 0
        for gold, found in zip(test, tagged, strict=True):
            ours = {(e.start, e.end, e.type) for e in found.entities}
            nested = [
                e for e in gold.entities if any(o != e and o.start <= e.start and e.end <= o.end for o in gold.entities)
            ]
            inner, hits = inner + len(nested), hits + sum((e.start, e.end, e.type) in ours for e in nested)
        result[name] = f1(score(test, tagged)) | {"inner_entities": inner, "inner_found": hits}
    return result


def stockmark() -> dict[str, Any]:
    """150 Japanese sentences to learn from and 100 to score, each from an article of its own."""
    articles = {document.extra["curid"]: document for document in read("stockmark-ja/all.json")}
    documents, name = random.Random(0).sample(list(articles.values()), 250), "FacebookAI/xlm-roberta-base"
    return {"encoder": name, **f1(taught([documents[:150]], name)[-1].evaluate(documents[150:]))}


def thousands(**settings: Any) -> dict[str, Any]:
    """All 3,394 training sentences of WNUT-17 in one step, on MiniLM."""
    train = read("wnut17/train.conll")
    model = evertag.load(SMALL).learn(train, holdout=0, **settings) if settings else taught([train], SMALL)[-1]
    return {"settings": settings, **f1(model.evaluate(read("wnut17/test.conll")))}


results = Results("packs", options.only)
results.part("extend", extend)
for size in (10, 20):
    results.part(f"amount-{size}", partial(amount, size))
for part in (halves, corrections, domains, tune, pipeline, terms):
    results.part(part.__name__, part)
for key, shape in PROTOCOLS.items():
    results.part(key, partial(protocol, *shape))
for key, checkpoint in FAMILIES.items():
    results.part(f"encoder-{key}", partial(family, checkpoint))
results.part("stockmark-ja", stockmark)
results.part("litbank", litbank)
results.part("thousands-packs", thousands)
results.part("thousands-fine-tuned", partial(thousands, train_layers="all", epochs=2))
