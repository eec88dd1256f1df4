"""Does reading ten times the data take about ten times as long?

Parts: conll, csv, jsonl, label-studio, brat (one nested document), types (checking as many types as sentences),
memory (the peak while a CoNLL file is read and checked).

The data is generated, so no folder of corpora is needed. Times are CPU seconds, the best of three.
"""

import argparse
import json
import random
import string
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from common import Results, evertag_process

from evertag.annotations.checks import check
from evertag.annotations.reading import read
from evertag.annotations.writers import to_conll, to_label_studio, to_record
from evertag.text.documents import Document, Entity, join_words

SENTENCES = 2000
"""In the smaller file, of 20 words each."""


def generate(n_sentences: int) -> list[Document]:
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices("abcdefghijklmnop", k=rng.randint(2, 9))) for _ in range(5000)]
    documents = []
    for _ in range(n_sentences):
        text, words = join_words(rng.choices(vocabulary, k=20))
        spans = [(words[i][0], words[i + 1][1]) for i in (3, 11)]
        entities = (Entity(start, end, rng.choice(["DRUG", "DOSE"]), text[start:end]) for start, end in spans)
        documents.append(Document(text, tuple(entities), words=words))
    return documents


def as_conll(documents: list[Document]) -> dict[str, str]:
    return {"a.conll": "".join(map(to_conll, documents))}


def as_csv(documents: list[Document]) -> dict[str, str]:
    rows = (f"{n}\t{line}\n" for n, document in enumerate(documents) for line in to_conll(document).strip().split("\n"))
    return {"a.csv": "sentence,word,tag\n" + "".join(rows).replace("\t", ",")}


def as_jsonl(documents: list[Document]) -> dict[str, str]:
    return {"a.jsonl": "\n".join(json.dumps(to_record(replace(document, words=None))) for document in documents)}


def as_label_studio(documents: list[Document]) -> dict[str, str]:
    tasks = [{"data": task["data"], "annotations": task["predictions"]} for task in map(to_label_studio, documents)]
    return {"a.json": json.dumps(tasks)}


def as_one_brat_document(documents: list[Document]) -> dict[str, str]:
    """Every entity has another nested in it, which is the costly case."""
    lines: list[str] = []
    offset = 0
    for document in documents:
        for entity in document.entities:
            for text in (entity.text, entity.text.split()[0]):
                start = offset + entity.start
                lines.append(f"T{len(lines) + 1}\t{entity.type} {start} {start + len(text)}\t{text}\n")
        offset += len(document.text) + 1
    return {"a.txt": "\n".join(document.text for document in documents), "a.ann": "".join(lines)}


FORMATS: dict[str, Callable[[list[Document]], dict[str, str]]] = {
    "conll": as_conll,
    "csv": as_csv,
    "jsonl": as_jsonl,
    "label-studio": as_label_studio,
    "brat": as_one_brat_document,
}


def seconds_to_read(files: dict[str, str], n_entities: int) -> float:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for name, content in files.items():
            Path(folder, name).write_bytes(content.encode())
        times = []
        for _ in range(3):
            start = time.process_time()
            n_read = sum(len(document.entities) for document in read(folder))
            times.append(time.process_time() - start)
            if n_read != n_entities:
                raise SystemExit(f"Read {n_read} entities, and wrote {n_entities}.")
    return min(times)


def measure(name: str) -> dict[str, Any]:
    sizes = (SENTENCES, 10 * SENTENCES)
    small, large = (seconds_to_read(FORMATS[name](generate(size)), 2 * size) for size in sizes)
    return {"sentences": sizes, "seconds": [round(small, 2), round(large, 2)], "ratio": round(large / small, 1)}


def measure_types() -> dict[str, Any]:
    rng, sizes, seconds = random.Random(0), (2500, 25_000), []
    for size in sizes:
        names = ("".join(rng.choices(string.ascii_uppercase, k=9)) for _ in range(size))
        documents = [Document(f"take zinc {i}", (Entity(5, 9, name),)) for i, name in enumerate(names)]
        seconds.append(min(timeit.repeat(partial(check, documents), timer=time.process_time, repeat=3, number=1)))
    return {"types": sizes, "seconds": [round(one, 2) for one in seconds], "ratio": round(seconds[1] / seconds[0], 1)}


def measure_memory() -> dict[str, Any]:
    sizes, peaks = (2, 20), []
    with tempfile.TemporaryDirectory() as folder:
        path, part = Path(folder, "a.conll"), as_conll(generate(SENTENCES))["a.conll"]
        for megabytes in sizes:
            path.write_text(part * round(megabytes * 1e6 / len(part)), encoding="utf-8")
            peaks.append(evertag_process("check", path)["peak_gb"])
    return {"megabytes": sizes, "peak_gb": peaks}


def main() -> None:
    parts = {name: partial(measure, name) for name in FORMATS} | {"types": measure_types, "memory": measure_memory}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", default=[], choices=parts, metavar="PART", help="run just these parts")
    results = Results("reading", parser.parse_args().only)
    for name, part in parts.items():
        results.part(name, part)


if __name__ == "__main__":
    main()
