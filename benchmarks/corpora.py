"""`learn --method span-rescoring` and `evaluate` on Japanese text, and on long documents with nested annotations.

Parts: stockmark-ja, litbank.
"""

import json
import random
import subprocess
import sys
from functools import partial
from typing import Any

from common import Results, evertag_process, parser

import evertag
from evertag.annotations.writers import to_json, to_records

options = parser(__doc__).parse_args()


def measure(name: str, source: str, encoder: str, n_train: int, n_test: int) -> dict[str, Any]:
    """The split is by source document: Stockmark's sentences of one article (`curid`) stay together."""
    groups: dict[object, list[evertag.Document]] = {}
    for document in evertag.read(options.data / source):
        groups.setdefault(document.extra.get("curid", document.place), []).append(document)
    order = random.Random(0).sample(list(groups.values()), n_train + n_test)
    work = options.work / name
    work.mkdir(parents=True, exist_ok=True)
    sizes = {}
    for split, chosen in (("train", order[:n_train]), ("test", order[n_train:])):
        records = [to_json(record) + "\n" for record in to_records([d for group in chosen for d in group])]
        (work / f"{split}.jsonl").write_text("".join(records), encoding="utf-8")
        sizes[f"{split}_records"] = len(records)
    flags = ["--from", encoder, "--out", work / "model", "--overwrite", "--method", "span-rescoring"]
    evertag_process("learn", work / "train.jsonl", *flags)
    command = [sys.executable, "-m", "evertag", "evaluate", work / "model", work / "test.jsonl", "--json"]
    scores = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return {"encoder": encoder, **sizes, "micro_f1": scores["micro_f1"], "macro_f1": scores["macro_f1"]}


results = Results("corpora", options.only)
multilingual = "google-bert/bert-base-multilingual-cased"
results.part("stockmark-ja", partial(measure, "stockmark-ja", "stockmark-ja/all.json", multilingual, 700, 300))
results.part("litbank", partial(measure, "litbank", "litbank", "google-bert/bert-base-cased", 16, 4))
