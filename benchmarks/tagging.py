"""Tagging speed against `transformers.pipeline`, from strings to entities, and what int8 costs in F1.

Parts: speed, int8, extend (which needs the model that benchmarks/extend.py leaves in --work), and speed-cuda.
"""

from functools import partial
from statistics import median
from typing import Any

import torch
import transformers
from common import NER, Results, parser, rates

import evertag
from evertag import Document, Entity
from evertag.scoring import score

arguments = parser(__doc__)
arguments.add_argument("--model", default=NER, help="the checkpoint to time")
options = arguments.parse_args()
WIKIGOLD = evertag.read(options.data / "wikigold" / "all.conll")


def pipeline_of(model: object, strategy: str, device: str = "cpu") -> Any:
    return transformers.pipeline("token-classification", model=str(model), aggregation_strategy=strategy, device=device)


def speed(device: str, every: int, sizes: tuple[int, ...], backends: tuple[str, ...]) -> dict[str, Any]:
    """Sentences a second, on raw strings. One pass finds the pipeline's best batch sizes; then all race in turns."""
    texts, warm_up = ([document.text for document in part] for part in (WIKIGOLD[::every], WIKIGOLD[1::100]))
    pipeline, by_length = pipeline_of(options.model, "simple", device), sorted(texts, key=len)
    warm_up = warm_up if device == "cpu" else texts  # a GPU prepares each shape when it first meets it
    pipeline(warm_up, batch_size=sizes[-1])
    plain = rates({n: partial(pipeline, texts, batch_size=n) for n in sizes}, len(texts), rounds=1)
    ordered = rates({n: partial(pipeline, by_length, batch_size=n) for n in sizes[-2:]}, len(texts), rounds=1)
    runners = {
        "pipeline": partial(pipeline, texts, batch_size=max(plain, key=plain.get)),
        "pipeline_sorted": partial(pipeline, by_length, batch_size=max(ordered, key=ordered.get)),
    }
    for backend in backends:
        tagger = evertag.load(options.model, backend=backend, device=device)
        list(tagger.tag_documents(warm_up))
        runners[backend] = lambda tagger=tagger: list(tagger.tag_documents(texts))
    race = rates(runners, len(texts), rounds=3)
    ratios = {name: round(median(own) / median(race["pipeline"]), 2) for name, own in race.items()}
    sweep = {"pipeline": plain, "pipeline_sorted": ordered}
    return {"sentences": len(texts), "by_batch_size": sweep, "per_second": race, "ratio_of_medians": ratios}


def int8() -> dict[str, Any]:
    """Micro-F1 on all of WikiGold."""
    taggers = {backend: evertag.load(options.model, backend=backend) for backend in ("torch", "onnx-int8")}
    return {backend: round(tagger.evaluate(WIKIGOLD).micro_f1, 2) for backend, tagger in taggers.items()}


def extend() -> dict[str, Any]:
    """Macro-F1 of the six new types on the test set, under int8 and through the plain pipeline."""
    model, gold = options.work / "extend" / "default-3", evertag.read(options.data / "extend" / "test.conll")
    result = {"onnx-int8": round(evertag.load(model, backend="onnx-int8").evaluate(gold).macro_f1, 1)}
    gold.sort(key=lambda document: len(document.text))
    found = pipeline_of(model, "first")([document.text for document in gold], batch_size=16)
    tagged = [Document("", tuple(Entity(e["start"], e["end"], e["entity_group"]) for e in own)) for own in found]
    types = sorted({entity.type for document in tagged for entity in document.entities})
    return {**result, "pipeline": round(score(gold, tagged).macro_f1, 1), "pipeline_types": types}


results = Results("tagging", options.only)
results.part("speed", partial(speed, "cpu", 6, (1, 2, 4, 8, 16), ("torch", "onnx", "onnx-int8")))
results.part("int8", int8)
results.part("extend", extend)
if torch.cuda.is_available():
    results.part("speed-cuda", partial(speed, "cuda", 1, (16, 64, 256), ("torch",)))
