"""How time and memory grow with the input, on the first three layers of all-MiniLM-L6-v2.

Parts: learn, tag, types, document, memory, large-learn.
"""

import itertools
import random
import statistics
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import transformers
from common import SMALL, Results, evertag_process, parser, timed

import evertag
from evertag import Document

METHOD = "span-rescoring"

options = parser(__doc__).parse_args()
work = options.work / "scale"
work.mkdir(parents=True, exist_ok=True)


@cache
def sentences() -> list[Document]:
    documents = evertag.read(options.data / "fewnerd66" / "train.txt")
    return random.Random(0).sample(documents, len(documents))


@cache
def encoder() -> Path:
    """A shallow encoder shows evertag's own costs more plainly. The caches' size depends on width, not on depth."""
    folder = work / "encoder"
    if not folder.exists():
        transformers.AutoModel.from_pretrained(SMALL, num_hidden_layers=3).save_pretrained(folder)
        transformers.AutoTokenizer.from_pretrained(SMALL).save_pretrained(folder)
    return folder


@cache
def model(n_types: int) -> Path:
    """The head alone is trained, since only speed matters here. Both models are taught the same entities."""
    folder, names = work / f"types-{n_types}", sentences()[0].types or ()
    if not folder.exists():
        merged = {name: names[i % n_types] for i, name in enumerate(names)}
        documents = [
            replace(d, types=None, entities=tuple(replace(e, type=merged[e.type]) for e in d.entities))
            for d in sentences()[:2000]
        ]
        evertag.load(encoder()).learn(documents, method=METHOD, train_layers=0, holdout=0).save(folder)
    return folder


def growth(run: Any, n: int) -> dict[str, Any]:
    run(sentences()[-50:])
    small, large = (timed(partial(run, sentences()[:size]))[0] for size in (n, 10 * n))
    return {"sentences": [n, 10 * n], "seconds": [round(small, 2), round(large, 2)], "ratio": round(large / small, 2)}


def tag_with(tagger: evertag.Tagger, documents: list[Document]) -> int:
    return sum(len(tagged.entities) for tagged in tagger.tag_documents(document.text for document in documents))


def learn() -> dict[str, Any]:
    base = evertag.load(encoder())
    return growth(
        lambda part: base.learn([replace(d, types=None) for d in part], method=METHOD, epochs=1, holdout=0), 200
    )


def types() -> dict[str, Any]:
    """Single timings differ by more than the two models do, so this is the median of 40 pairs, in alternating order."""
    taggers = [evertag.load(model(n)) for n in (6, 66)]
    runners = [partial(tag_with, tagger, sentences()[-1000:]) for tagger in taggers]
    entities = [run() for run in runners]
    pairs = [[timed(run)[0] for run in runners[::way]][::way] for way in (1, -1) * 20]
    low, middle, high = statistics.quantiles(many / few for few, many in pairs)
    return {
        "types": [len(tagger.types) for tagger in taggers],
        "seconds": [round(statistics.median(own), 2) for own in zip(*pairs, strict=True)],
        "entities": entities,
        "ratio": round(middle, 3),
        "ratio_quartiles": [round(low, 3), round(high, 3)],
    }


def text_file(name: str, n_bytes: int, separator: str) -> Path:
    lines, size = [], 0
    for document in itertools.cycle(sentences()):
        if size >= n_bytes:
            break
        lines.append(document.text)
        size += len(document.text.encode()) + 1
    (work / name).write_text(separator.join(lines) + "\n", encoding="utf-8")
    return work / name


def tag_file(path: Path) -> dict[str, Any]:
    evertag.load(model(66), backend="onnx-int8")  # converts it, which is not what is being measured
    return {"bytes": path.stat().st_size, **evertag_process("tag", model(66), path, "--backend", "onnx-int8")}


def large_learn() -> dict[str, Any]:
    """One epoch: later epochs allocate nothing new. The model that it starts from has types, so a teacher is cached."""
    data, out = options.data / "fewnerd36" / "train.txt", work / "large"
    old = evertag.load(encoder()).learn([replace(d, types=None) for d in sentences()[:100]], method=METHOD, epochs=1)
    old.save(work / "start", overwrite=True)
    training = ("--method", METHOD, "--epochs", 1)
    run = evertag_process("learn", data, "--from", work / "start", "--out", out, "--overwrite", *training)
    step = evertag.load(out).steps[-1]
    return {"sentences": step["sentences"] + step["report"]["sentences"], "peak_gb": run["peak_gb"]}


results = Results("scale", options.only)
results.part("learn", learn)
results.part("tag", lambda: growth(partial(tag_with, evertag.load(model(66))), 400))
results.part("types", types)
results.part("document", lambda: tag_file(text_file("one.txt", 10_000_000, " ")))
results.part("memory", lambda: {"runs": [tag_file(text_file("many.txt", n, "\n")) for n in (300_000, 3_000_000)]})
results.part("large-learn", large_learn)
