"""`evertag teach` with 100,000 sentences: what review waits for, its memory, and its cache.

The real command runs with the real encoders, and is driven through the page's routes. The cache is
filled to its limit beforehand: each word gets the states that it had in some real sentence. Needs Linux, and 6 GB of
disk while it runs.
"""

import random
import re
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import numpy as np
from common import Results, parser
from teaching import ENCODER, Bench

import evertag
from evertag.teaching.pool import MOST_CACHE_BYTES
from evertag.text.words import words_of

SENTENCES = 100_000
ANSWERS = 40
READING_SECONDS = 1  # a quick reviewer, who leaves the refit little time
TYPE = "location-GPE"  # the commonest type has the most finds to hold
EXAMPLES = "London, California, Canada"
REAL_SENTENCES = 500  # whose words' states are copied
AT_ONCE = 100  # sentences to a transaction
SPARE = 1.02  # The server encodes a batch at a time, so it goes a little past the limit.


def strings(document: evertag.Document) -> list[str]:
    return [document.text[start:end] for start, end in words_of(document)]


class Server:
    """A running `evertag teach`, and a reviewer who marks every word that is among `names`."""

    def __init__(self, client: httpx.Client, pid: int, names: set[str]) -> None:
        self._client = client
        self._pid = pid
        self._names = names

    def post(self, route: str, **body: Any) -> Any:
        return self._client.post(f"/api/{route}", json={"type": TYPE, **body}).raise_for_status().json()

    def status(self) -> dict[str, Any]:
        return self._client.get("/api/status").json()

    def review(self) -> dict[str, Any]:
        """Each wait is from confirming a sentence to having the next."""
        card = self.post("next")
        waits = []
        n_unfitted = 0
        for _ in range(ANSWERS):
            time.sleep(READING_SECONDS)
            marks = [[*word, TYPE] for word in card["words"] if card["text"][slice(*word)] in self._names]
            started = time.perf_counter()
            self.post("answer", card=card, marks=marks, change=uuid.uuid4().hex)
            card = self.post("next")
            waits.append(time.perf_counter() - started)
            n_unfitted += not self.status()["types"][0]["fitted"]
        waited = {"median_wait": round(median(waits), 2), "longest_wait": round(max(waits), 2)}
        return {"answers": ANSWERS, "came_before_the_refit": n_unfitted, **waited}

    def peak_gb(self) -> float:
        [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self._pid}/status").read_text())
        return round(int(kilobytes) * 1024 / 1e9, 2)


class Scale:
    def __init__(self, bench: Bench, work: Path) -> None:
        self._bench = bench
        self._work = work

    def lines(self) -> list[str]:
        """Each is the first half of one real sentence, and the second half of another."""
        real = list(map(strings, self._bench.gold.values()))
        rng = random.Random(0)
        lines: dict[str, None] = {}
        while len(lines) < SENTENCES:
            first, second = rng.sample(real, 2)
            lines[" ".join(first[: len(first) // 2] + second[len(second) // 2 :])] = None
        return list(lines)

    @contextmanager
    def teaching(self, folder: str) -> Iterator[Server]:
        (text := Path(folder, "text.txt")).write_text("\n".join(self.lines()), encoding="utf-8")
        names = {e.text for document in self._bench.gold.values() for e in document.entities if e.type == TYPE}
        options = ["--from", ENCODER, "--project", Path(folder, "p.evertag"), "--port", "0", "--no-browser"]
        with subprocess.Popen(
            [sys.executable, "-m", "evertag", "teach", text, *options], stderr=subprocess.PIPE, text=True
        ) as process:
            try:
                address = next(m[0] for line in process.stderr or () if (m := re.search(r"http://[\d.:]+", line)))
                with httpx.Client(base_url=address, trust_env=False, timeout=None) as client:
                    server = Server(client, process.pid, names)
                    server.post("add-type", examples=EXAMPLES)
                    yield server
            finally:
                process.terminate()

    def full(self) -> dict[str, Any]:
        with tempfile.TemporaryDirectory(dir=self._work) as folder:
            self.fill(Path(folder, "p.evertag"))
            with self.teaching(folder) as server:
                while not (status := server.status())["left_out"]:
                    time.sleep(2)
                result = {key: status[key] for key in ("sentences", "encoded", "left_out")} | server.review()
                result["peak_gb"] = server.peak_gb()
            cache = sum(file.stat().st_size for file in Path(folder, "p.evertag-cache").iterdir())
            project = Path(folder, "p.evertag").stat().st_size
            return {**result, "cache_gb": round(cache / 1e9, 1), "project_mb": round(project / 1e6)}

    def fill(self, path: Path) -> None:
        """Store made-up states for the sentences that the project will encode, in its own order."""
        splitter = self._bench.project._engine.base.splitter
        states = self._bench.project._engine.pool.encoders().states
        rows: list[dict[str, np.ndarray]] = [{}, {}]  # each word's row in the checkpoint, and in the companion
        for document in list(self._bench.gold.values())[:REAL_SENTENCES]:
            states.fill([sentence := splitter.annotated(document)])
            for known, (cache, windows) in zip(rows, states._windows([sentence]), strict=True):
                known |= zip(sentence.word_texts, cache.read(windows), strict=True)

        n_bytes = 0
        with evertag.Project(path, ENCODER) as project:
            project.add_texts(self.lines())
            pool = project._engine.pool
            documents = iter(pool.first(SENTENCES))
            while n_bytes < SPARE * MOST_CACHE_BYTES:
                made = {}
                for sentence in map(splitter.annotated, islice(documents, AT_ONCE)):
                    for known, (cache, windows) in zip(rows, states._windows([sentence]), strict=True):
                        words = (known.get(word, known["the"]) for word in sentence.word_texts)
                        made |= {cache._key(w): np.stack([next(words) for _ in range(w.n_words)]) for w in windows}
                pool.cache.update(made)
                n_bytes += sum(array.nbytes for array in made.values())


if __name__ == "__main__":
    arguments = parser(__doc__).parse_args()
    arguments.work.mkdir(exist_ok=True)
    results = Results("teaching_scale", arguments.only)
    scale = Scale(Bench(arguments.data, arguments.work), arguments.work)
    results.part("full", scale.full)
