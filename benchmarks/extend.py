"""Fine-tune dslim/bert-base-NER for six types in three `evertag learn` commands, and see what it keeps.

Parts: start, span-rescoring, finetune, pof, all-layers, separate, amount-N, hard, hard-unlabelled, no-phrases.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from common import NER, Results, evertag_process, parser, timed

import evertag
from evertag import Document
from evertag.annotations.writers import to_json, to_records
from evertag.bench.measures import DECODINGS
from evertag.encoder.pytorch.trunk import Trunk
from evertag.evaluation.agreement import compare
from evertag.evaluation.scoring import score
from evertag.tagging.finder import Wanted

options = parser(__doc__).parse_args()
work = options.work / "extend"
work.mkdir(parents=True, exist_ok=True)
RESCORING = "span-rescoring"
STEPS = [options.data / "extend" / f"step{n}.conll" for n in (1, 2, 3)]
CORPORA = {name: evertag.read(options.data / "extend" / f"{name}.conll") for name in ("dev", "test")}
CORPORA["wikigold"] = evertag.read(options.data / "wikigold" / "all.conll")


def only(documents: list[Document], types: tuple[str, ...]) -> list[Document]:
    return [replace(d, entities=tuple(e for e in d.entities if e.type in types), types=types) for d in documents]


def learn(data: Path, start: Path | str, out: Path, *flags: object) -> dict[str, Any]:
    """The precision is fixed, so that the scores do not depend on whether the hardware computes in bf16."""
    gated = (0, 1) if "--max-drop" in flags else (0,)
    arguments = [data, "--from", start, "--out", out, "--overwrite", "--precision", "fp32", *flags]
    return evertag_process("learn", *arguments, allowed=gated)


def tagging_seconds(model: Path | str) -> float:
    tagger = evertag.load(model)
    return round(timed(lambda: list(tagger.tag_documents(CORPORA["test"])))[0], 1)


def predict(model: Path | str, corpus: str, decodings: tuple[str, ...] = ()) -> list[tuple[Document, ...]]:
    """As `evertag tag` would, first under the model's own decoding, but through a trunk cache that all models share."""
    inner = evertag.load(model)._editable("be scored")
    trunk = Trunk(inner.network, inner.manifest.span_layer or 8, budget=0, folder=options.work / "trunks")
    ways = [Wanted(decoding=name) for name in (inner.manifest.decoding, *decodings)]
    tagged = inner.predictor(trunk).tag_each(CORPORA[corpus], ways)
    return list(zip(*tagged, strict=True))


def new_types(model: Path) -> dict[str, Any]:
    inner = evertag.load(model)._editable("be scored")
    types = tuple(name for name in inner.manifest.types if name in (CORPORA["test"][0].types or ()))
    others = tuple(name for name in DECODINGS if name != inner.manifest.decoding)
    own, *rest = (score(only(CORPORA["test"], types), tagged) for tagged in predict(model, "test", others))
    result = {"macro_f1": round(own.macro_f1, 1), "types": {name: round(s.f1, 1) for name, s in own.types.items()}}
    return result | {f"macro_f1_{name}": round(s.macro_f1, 1) for name, s in zip(others, rest, strict=True)}


def old_types(model: Path | str) -> dict[str, Any]:
    scores = score(CORPORA["wikigold"], predict(model, "wikigold")[0])
    types = {name: {"f1": round(s.f1, 1), "recall": round(s.recall, 1)} for name, s in scores.types.items()}
    return {"wikigold_micro_f1": round(scores.micro_f1, 1), "wikigold": types}


def three_steps(method: str, *flags: str, scored: tuple[int, ...]) -> dict[str, Any]:
    """The gate does not change the training. A model that it stops is taken from where it was set aside."""
    start: Path | str = NER
    steps = []
    for number, data in enumerate(STEPS, 1):
        out = work / f"{method}-{number}"
        run = learn(data, start, out, "--method", method, "--max-drop", 15, *flags)
        start = out.with_name(f"{out.name}.rejected").rename(out) if run["exit"] else out
        last = evertag.load(start).steps[-1]
        steps.append({**run, "epochs": last["settings"]["epochs"], "agreement": last["report"]["agreement"]})
    for number in scored:
        steps[number - 1] |= old_types(work / f"{method}-{number}") | new_types(work / f"{method}-{number}")
    result = {"steps": steps, "megabytes": megabytes(Path(start)), "tagging_seconds": tagging_seconds(start)}
    if method == RESCORING:
        dev = CORPORA["dev"]
        after, before = predict(start, "dev")[0], predict(NER, "dev")[0]
        result["dev_calibration"] = score(dev, after).to_dict()["calibration"]
        agreement = compare(zip(dev, before, after, strict=True), evertag.load(NER).types, dev[0].types or ())
        result["dev_agreement_with_start"] = agreement.to_dict()
    else:  # a rival's model is saved with another decoding than span-rescoring's
        tagged = (predict(work / f"{method}-{number}", "wikigold", ("spans",))[1] for number in scored)
        result["wikigold_micro_f1_spans"] = [round(score(CORPORA["wikigold"], t).micro_f1, 1) for t in tagged]
    return result


def megabytes(folder: Path) -> int:
    return round(sum(path.stat().st_size for path in folder.iterdir()) / 1e6)


def all_layers() -> dict[str, Any]:
    """Step 1 by fine-tuning every layer. Data and defaults are the same, and so the epochs are."""
    out = work / "all-layers"
    run = learn(STEPS[0], NER, out, "--method", "finetune", "--train-layers", "all", "--max-drop", 100)
    return {**run, "epochs": evertag.load(out).steps[-1]["settings"]["epochs"]}


def separate() -> dict[str, Any]:
    """What people do today: a model of its own for each step, all layers trained, beside the untouched original."""
    runs, f1, size = [], {}, 0
    tagging = tagging_seconds(NER)
    for number, data in enumerate(STEPS, 1):
        out = work / f"separate-{number}"
        runs.append(learn(data, "google-bert/bert-base-cased", out, "--train-layers", "all", "--epochs", 6))
        tagger = evertag.load(out)
        seconds, scores = timed(partial(tagger.evaluate, only(CORPORA["test"], tagger.types)))
        f1 |= {name: round(s.f1, 1) for name, s in scores.types.items()}
        tagging, size = tagging + seconds, size + megabytes(out)
    costs = {"megabytes": size, "tagging_seconds": round(tagging, 1)}
    return {"steps": runs, "macro_f1": round(sum(f1.values()) / len(f1), 1), "types": f1, **costs}


def one_step(name: str, documents: list[Document], *flags: object) -> dict[str, Any]:
    (work / f"{name}.jsonl").write_text("".join(to_json(r) + "\n" for r in to_records(documents)), encoding="utf-8")
    learn(work / f"{name}.jsonl", NER, work / name, "--method", RESCORING, *flags)
    return {"sentences": len(documents), **new_types(work / name), **old_types(work / name)}


def amount(n: int, *flags: str) -> dict[str, Any]:
    """Step 1 from the first `n` sentences that mention each type."""
    documents = evertag.read(STEPS[0])
    having = ([d for d in documents if any(e.type == name for e in d.entities)] for name in documents[0].types or ())
    chosen = list(dict.fromkeys(d for own in having for d in own[:n]))
    return one_step(f"amount-{n}{'-ablated' if flags else ''}", chosen, *flags)


def hard(rehearse: bool) -> dict[str, Any]:
    """Step 1 from only those sentences in which the old model finds nothing; the unlabelled text is step 2's."""
    documents = evertag.read(STEPS[0])
    tagged = evertag.load(NER).tag_documents(documents)
    bare = [d for d, old in zip(documents, tagged, strict=True) if not old.entities]
    return one_step(f"hard-{rehearse}", bare, *(["--unlabelled", STEPS[1]] if rehearse else []))


results = Results("extend", options.only)
results.part("start", partial(old_types, NER))
results.part(RESCORING, partial(three_steps, RESCORING, scored=(1, 2, 3)))
results.part("finetune", partial(three_steps, "finetune", scored=(2, 3)))
# At the others' rates, so that only the loss differs. pof_defaults.py compares POF's rates.
results.part("pof", partial(three_steps, "pof", "--set", "later_rate_factor=1", scored=(2, 3)))
results.part("all-layers", all_layers)
results.part("separate", separate)
for size in (10, 20, 50, 100):
    results.part(f"amount-{size}", partial(amount, size))
results.part("hard", partial(hard, False))
results.part("hard-unlabelled", partial(hard, True))
results.part("no-phrases", partial(amount, 20, "--set", "old_mentions=0"))
