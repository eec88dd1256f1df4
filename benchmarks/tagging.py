"""Tagging speed against `transformers.pipeline`, from strings to entities, and what int8 costs in F1.

Parts: speed, extend (which needs the model that benchmarks/extend.py leaves in --work).
"""

from functools import partial
from typing import Any

import transformers
from common import NER, Results, parser, timed

import evertag
from evertag import Document, Entity
from evertag.scoring import score

options = parser(__doc__).parse_args()


def pipeline_of(model: object, strategy: str) -> Any:
    return transformers.pipeline("token-classification", model=str(model), aggregation_strategy=strategy, device="cpu")


def speed() -> dict[str, Any]:
    """Speeds are on every fourth sentence of WikiGold, given as raw strings. F1 is on all of it."""
    gold = evertag.read(options.data / "wikigold" / "all.conll")
    texts = [document.text for document in gold[::4]]
    pipeline = pipeline_of(NER, "simple")
    pipeline(texts[:8])

    def rate(work: Any, inputs: list[str]) -> float:
        return round(len(inputs) / timed(partial(work, inputs))[0], 1)

    result: dict[str, Any] = {"sentences": len(texts)}
    result["pipeline"] = {size: rate(partial(pipeline, batch_size=size), texts) for size in (1, 2, 4, 8, 16)}
    result["pipeline_sorted"] = {size: rate(partial(pipeline, batch_size=size), sorted(texts, key=len)) for size in (16,)}
    for backend in ("torch", "onnx", "onnx-int8"):
        tagger = evertag.load(NER, backend=backend, device="cpu")
        list(tagger.tag_documents(texts[:8]))
        own = rate(lambda inputs, tagger=tagger: list(tagger.tag_documents(inputs)), texts)
        result[backend] = {"per_second": own, "ratio": round(own / max(result["pipeline"].values()), 2)}
        if backend != "onnx":
            result[backend]["micro_f1"] = round(tagger.evaluate(gold).micro_f1, 2)
    return result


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
results.part("speed", speed)
results.part("extend", extend)
