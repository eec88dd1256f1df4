"""Do ten times the rows of CSV take ten times as long, in the same memory?

Parts: sheet (`tag` gives the sheet back), passages (the reading, writing and reading back that `redact` does), baseline
(the csv module copies the rows).

No model runs: a regular expression finds the names, so that evertag's own costs show. The data is generated. Each size
is run once in a process of its own, and timed in CPU seconds, without its imports.
"""

import argparse
import csv
import json
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from common import Results

from evertag.cli.main import app
from evertag.documents.formats import registry
from evertag.documents.passages import Edits, File, Replacement
from evertag.text.documents import Document, Entity

SIZES = (100_000, 1_000_000)
_NAME = re.compile(r"[A-Z][a-z]+ [A-Z][a-z]+")


class NameFinder:
    """A stand-in for a `Tagger`."""

    types = ("PER",)

    def tag_documents(self, documents: Iterable[Document], **_: Any) -> Iterator[Document]:
        for document in documents:
            entities = tuple(Entity(*name.span(), "PER", name[0], 1.0) for name in _NAME.finditer(document.text))
            yield replace(document, entities=entities)


def generate(path: Path, n_rows: int) -> None:
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnop", k=rng.randint(3, 8))) for _ in range(5000)]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "status", "body"])
        for n in range(n_rows):
            name = " ".join(rng.choices(words, k=2)).title()
            writer.writerow([n, "open", f"{name} wrote, {' '.join(rng.choices(words, k=8))}."])


def tag(path: Path, out: Path) -> None:
    with mock.patch("evertag.cli.options.open_tagger", return_value=NameFinder()):
        app(["tag", "none", str(path), "--out", str(out)], standalone_mode=False)


def rewrite(path: Path, out: Path) -> None:
    for _ in registry.read(File.from_path(path)):
        pass
    edits = Edits(lambda passage: [Replacement(*name.span(), "[PER]") for name in _NAME.finditer(passage.text)])
    with out.open("wb") as stream:
        registry.write(File.from_path(path), edits, stream)
    for _ in registry.read_back(File.from_path(out)):
        pass


def copy(path: Path, out: Path) -> None:
    with path.open(encoding="utf-8", newline="") as given, out.open("w", encoding="utf-8", newline="") as made:
        csv.writer(made).writerows(csv.reader(given))


WORK = {"sheet": tag, "passages": rewrite, "baseline": copy}


def run_once(part: str, n_rows: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "in.csv")
        out = Path(folder, "out.csv")
        generate(path, n_rows)
        started = time.process_time()
        WORK[part](path, out)
        seconds = time.process_time() - started
        with out.open("rb") as written:
            if (n_written := sum(1 for _ in written) - 1) != n_rows:
                raise SystemExit(f"Wrote {n_written} rows of {n_rows}.")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"seconds": round(seconds, 2), "peak_mb": round(peak / 1e6)}


def measure(part: str) -> dict[str, Any]:
    commands = ([sys.executable, __file__, "--only", part, "--rows", str(size)] for size in SIZES)
    small, large = (json.loads(subprocess.check_output(command)) for command in commands)
    figures = {key: [small[key], large[key]] for key in small}
    return {"rows": SIZES, **figures, "ratio": round(large["seconds"] / small["seconds"], 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", default=[], choices=WORK, metavar="PART", help="run just these parts")
    parser.add_argument("--rows", type=int, help="run one part at this size, and only print its figures")
    given = parser.parse_args()
    if given.rows:
        print(json.dumps(run_once(given.only[0], given.rows)))
        return
    results = Results("tables", given.only)
    for part in WORK:
        results.part(part, partial(measure, part))


if __name__ == "__main__":
    main()
