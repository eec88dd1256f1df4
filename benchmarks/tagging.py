"""Speed and F1 of each way to tag, beside `transformers.pipeline`, from strings to entities.

The student comes from benchmarks/distilling.py. Run the parts speed and start with nothing else running.
Parts: speed, start, products, speed-cuda, and one for the F1 of each way, such as student-int8.
"""

import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

import onnxruntime
from baseline import SENTENCE, open_pipeline, time_one_sentence
from common import Results, evertag_process, parser, rates
from extended import make_extended

import evertag
from evertag.encoder.engine import Engine
from evertag.evaluation.scoring import score

options = parser(__doc__).parse_args()
WIKIGOLD = evertag.read(options.data / "wikigold" / "all.conll")
EXTEND = evertag.read(options.data / "extend" / "test.conll")
MODELS = {"teacher": make_extended(options), "student": options.work / "student"}
BACKENDS = {"default": None, "int8": "onnx-int8", "torch": "torch"}
WAYS = ["teacher-default", "teacher-int8", "teacher-torch", "student-default", "student-int8"]
PRODUCTS = ("Gemm", "MatMulIntegerToFloat")  # the operators that multiply by weights


def open_way(way: str, device: str = "cpu") -> evertag.Tagger:
    model, backend = way.split("-")
    return evertag.load(MODELS[model], backend=BACKENDS[backend], device=device)


def tag_all(tagger: evertag.Tagger, texts: Sequence[str]) -> None:
    list(tagger.tag_documents(texts))


def find_entities(way: str) -> list[list[Any]]:
    """In both corpora, as a document's number, a start, an end and a type. They are kept in --work."""
    path = options.work / f"entities-{way}.json"
    if not path.exists():
        tagged = open_way(way).tag_documents([*EXTEND, *WIKIGOLD])
        path.write_text(json.dumps([[i, e.start, e.end, e.type] for i, one in enumerate(tagged) for e in one.entities]))
    return json.loads(path.read_text())


def measure_accuracy(way: str) -> dict[str, Any]:
    """Macro-F1 on the six taught types, micro-F1 on the first four, and the entities that are not the default's."""
    found = set(map(tuple, find_entities(way)))
    by_document: list[list[evertag.Entity]] = [[] for _ in EXTEND + WIKIGOLD]
    for number, start, end, name in sorted(found):
        by_document[number].append(evertag.Entity(start, end, name))
    tagged = [
        evertag.Document(gold.text, entities) for gold, entities in zip(EXTEND + WIKIGOLD, by_document, strict=True)
    ]
    usual = set(map(tuple, find_entities(f"{way.split('-')[0]}-default")))
    return {
        "extend": round(score(EXTEND, tagged[: len(EXTEND)]).macro_f1, 1),
        "wikigold": round(score(WIKIGOLD, tagged[len(EXTEND) :]).micro_f1, 1),
        "entities": len(found),
        "unlike_the_default": max(len(found - usual), len(usual - found)),
    }


def measure_speed(device: str, every: int, sizes: Sequence[int], ways: Sequence[str]) -> dict[str, Any]:
    """Sentences a second. One pass finds the pipeline's best batch size, and then all run in turns."""
    texts = [document.text for document in WIKIGOLD[::every]]
    pipeline = open_pipeline(device)
    pipeline(texts[:8])
    sweep = rates({size: partial(pipeline, texts, batch_size=size) for size in sizes}, len(texts), rounds=1)
    best = max(sweep, key=lambda size: sweep[size])
    runners: dict[str, Callable[[], Any]] = {"pipeline": partial(pipeline, texts, batch_size=best)}
    for way in ways:
        tagger = open_way(way, device)
        for text in texts[:16]:  # so that its sessions are past their start
            tagger.tag(text)
        runners[way] = partial(tag_all, tagger, texts)
    race = rates(runners, len(texts), rounds=3)
    ratios = {way: round(median(speeds) / median(race["pipeline"]), 2) for way, speeds in race.items()}
    return {"sentences": len(texts), "by_batch_size": sweep, "per_second": race, "ratio_of_medians": ratios}


def measure_start() -> dict[str, Any]:
    """Whole commands on one sentence: the median of three runs that follow a first."""
    commands = {name: partial(evertag_process, "tag", folder, "--text", SENTENCE) for name, folder in MODELS.items()}
    runs: dict[str, list[dict[str, Any]]] = {"pipeline": [], **{name: [] for name in commands}}
    for _ in range(4):
        for name, run in {"pipeline": time_one_sentence, **commands}.items():
            runs[name].append(run())
    return {name: sorted(some[1:], key=lambda run: run["seconds"])[1] for name, some in runs.items()}


def measure_products() -> dict[str, Any]:
    """The percentage of tagging's time on one thread that is products with weights, by ONNX Runtime's profiler."""
    texts = [document.text for document in WIKIGOLD[::16]]
    return {way: profile(way, texts) for way in WAYS if not way.endswith("torch")}


def profile(way: str, texts: Sequence[str]) -> float:
    sessions = []
    with tempfile.TemporaryDirectory() as folder:

        def start(model: Any, settings: Any, real: Any = onnxruntime.InferenceSession, **how: Any) -> Any:
            settings.enable_profiling = True
            settings.profile_file_prefix = f"{folder}/{len(sessions)}"
            sessions.append(real(model, settings, **how))
            return sessions[-1]

        with mock.patch.dict("os.environ", OMP_NUM_THREADS="1"), mock.patch("onnxruntime.InferenceSession", start):
            tagger = open_way(way)
            for text in texts[:16]:
                tagger.tag(text)
            started = time.time_ns()
            tag_all(tagger, texts)
            microseconds = (time.time_ns() - started) / 1000
        by_operator = Counter[str]()
        for session in sessions:
            since = (started - session.get_profiling_start_time_ns()) / 1000
            for event in json.loads(Path(session.end_profiling()).read_text()):
                if event["cat"] == "Node" and event["ts"] >= since:
                    by_operator[event["args"]["op_name"]] += event["dur"]
    return round(100 * sum(by_operator[name] for name in PRODUCTS) / microseconds, 1)


results = Results("tagging", options.only)
results.part("speed", partial(measure_speed, "cpu", 8, (2, 4, 8, 16), WAYS))
results.part("start", measure_start)
results.part("products", measure_products)
for one in WAYS:
    results.part(one, partial(measure_accuracy, one))
if Engine.choose(None, None).backend == "torch":
    results.part("speed-cuda", partial(measure_speed, "cuda", 1, (16, 64, 256), ["teacher-torch", "student-torch"]))
