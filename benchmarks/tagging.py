"""Speed against F1 for each way to tag, beside `transformers.pipeline`, from strings to entities.

It needs the teacher that benchmarks/extend.py leaves in --work, and the student of benchmarks/distilling.py.
Parts: speed, start, speed-cuda, and one for the F1 of each way, such as student-onnx-int8.
"""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import Any

import torch
import transformers
from common import Results, evertag_process, parser, rates

import evertag
from evertag import Document, Entity
from evertag.evaluation.scoring import score

arguments = parser(__doc__)
arguments.add_argument("--spacy", help="a trained English pipeline, such as en_core_web_sm, to set beside them")
options = arguments.parse_args()
WIKIGOLD = evertag.read(options.data / "wikigold" / "all.conll")
MODELS = {"teacher": options.work / "extend" / "span-rescoring-3", "student": options.work / "student"}
BACKENDS = ("torch", "onnx", "onnx-int8")
WAYS = [f"{model}-{way}" for model in MODELS for way in ("pipeline", *BACKENDS)] + ["spacy"] * bool(options.spacy)
# OntoNotes' types, as near as they come to WikiGold's.
FROM_SPACY = {"PERSON": "PER", "ORG": "ORG", "GPE": "LOC", "LOC": "LOC", "FAC": "LOC"} | dict.fromkeys(
    ("NORP", "EVENT", "WORK_OF_ART", "LANGUAGE", "LAW", "PRODUCT"), "MISC"
)
Tag = Callable[..., list[Sequence[Entity]]]


def opened(way: str, device: str = "cpu") -> Tag:
    model, _, backend = way.partition("-")
    if model == "spacy":
        import spacy

        nlp = spacy.load(options.spacy, enable=["ner"])
        return lambda texts: [[from_spacy(e) for e in d.ents if e.label_ in FROM_SPACY] for d in nlp.pipe(texts)]
    if backend == "pipeline":
        pipeline = transformers.pipeline(
            "token-classification", model=str(MODELS[model]), aggregation_strategy="first", device=device
        )
        return lambda texts, size=4: [
            [Entity(e["start"], e["end"], e["entity_group"]) for e in own] for own in pipeline(texts, batch_size=size)
        ]
    tagger = evertag.load(MODELS[model], backend=backend, device=device)
    return lambda texts: [document.entities for document in tagger.tag_documents(texts)]


def from_spacy(span: Any) -> Entity:
    """OntoNotes puts a leading "the" and a closing "'s" inside a name, and WikiGold does not."""
    words = span[len(span) > 1 and span[0].lower_ == "the" : len(span) - (len(span) > 1 and span[-1].lower_ == "'s")]
    return Entity(words.start_char, words.end_char, FROM_SPACY[span.label_])


def accuracy(way: str) -> dict[str, Any]:
    """Macro-F1 on the six taught types, and micro-F1 on the four first. evertag keeps the corpora's own words."""
    tag, result = opened(way), {}
    corpora = {"wikigold": WIKIGOLD}
    if way != "spacy":
        corpora["extend"] = evertag.read(options.data / "extend" / "test.conll")
    for name, gold in corpora.items():
        gold = sorted(gold, key=lambda document: len(document.text))
        found = tag(gold if way.endswith(BACKENDS) else [document.text for document in gold])
        scores = score(gold, [Document(d.text, tuple(own)) for d, own in zip(gold, found, strict=True)])
        result[name] = round(scores.macro_f1 if name == "extend" else scores.micro_f1, 1)
    return result


def speed(device: str, every: int, sizes: tuple[int, ...], ways: Sequence[str]) -> dict[str, Any]:
    """Sentences a second, on raw strings. One pass finds the pipelines' best batch sizes; then all race in turns."""
    texts, warm_up = ([document.text for document in part] for part in (WIKIGOLD[::every], WIKIGOLD[1::100]))
    runners, sweeps = {}, {}
    for way in ways:
        tag = opened(way, device)
        tag(warm_up if device == "cpu" else texts)  # a GPU prepares each shape when it first meets it
        runners[way] = partial(tag, texts)
        if way.endswith("pipeline"):
            sweeps[way] = rates({n: partial(tag, texts, n) for n in sizes}, len(texts), rounds=1)
            runners[way] = partial(tag, texts, max(sweeps[way], key=sweeps[way].get))
        if way == "teacher-pipeline":
            runners["teacher-pipeline-sorted"] = partial(tag, sorted(texts, key=len), sizes[-1])
    race = rates(runners, len(texts), rounds=3)
    ratios = {name: round(median(own) / median(race["teacher-pipeline"]), 2) for name, own in race.items()}
    return {"sentences": len(texts), "by_batch_size": sweeps, "per_second": race, "ratio_of_medians": ratios}


def start() -> dict[str, Any]:
    """A whole `evertag tag` command on one sentence, the better of two. The ONNX models are exports."""
    result = {}
    for name, folder in MODELS.items():
        export = folder.with_name(f"{folder.name}-int8")
        if not export.exists():
            evertag.load(folder).export(export, int8=True)
        for way, model in ((f"{name}-torch", folder), (f"{name}-onnx-int8", export)):
            runs = [evertag_process("tag", model, "--text", WIKIGOLD[0].text) for _ in range(2)]
            megabytes = round(sum(path.stat().st_size for path in model.iterdir()) / 1e6)
            result[way] = {**min(runs, key=lambda run: run["seconds"]), "megabytes": megabytes}
    return result


results = Results("tagging", options.only)
results.part("speed", partial(speed, "cpu", 6, (1, 2, 4, 8, 16), WAYS))
results.part("start", start)
for one in WAYS:
    results.part(one, partial(accuracy, one))
if torch.cuda.is_available():
    on_gpu = [way for way in WAYS if way.endswith(("pipeline", "torch"))]
    results.part("speed-cuda", partial(speed, "cuda", 1, (16, 64, 256), on_gpu))
