"""Compare `evertag serve` under concurrent clients with offline tagging of the same sentences.

    python benchmarks/serving.py MODEL FILE --update SECOND_MODEL

Each client sends one sentence a request, and the next as soon as it is answered. With --update, the served folder is
replaced a third of the way through, so the server loads a model within the time measured. MODEL itself is not touched.
Exits 1 if a request fails or gets another's answer, or if the update is not served before the sentences run out.
"""

import argparse
import http.client
import json
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

import evertag
from evertag.data.sentences import into_sentences
from evertag.data.texts import read_texts
from evertag.model.hub import locate

Spans = list[tuple[int, int, str]]


@dataclass(frozen=True)
class Answer:
    """`reply` is empty if the request failed."""

    index: int
    seconds: float
    reply: dict[str, Any]


def offline(folder: Path, texts: list[str], backend: str | None) -> tuple[str, float, list[Spans]]:
    """The model's version, the seconds that it takes, and what it finds."""
    tagger = evertag.load(folder, backend=backend)
    list(tagger.tag_documents(texts[:32]))
    began = time.perf_counter()
    found = [[(e.start, e.end, e.type) for e in document.entities] for document in tagger.tag_documents(texts)]
    seconds = time.perf_counter() - began
    return tagger.version, seconds, found


@contextmanager
def serving(folder: Path, backend: str | None) -> Iterator[int]:
    command = [sys.executable, "-c", "from evertag.cli.main import main; main()", "serve", str(folder), "--port", "0"]
    with subprocess.Popen(
        command + ["--backend", backend] * bool(backend), stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            for line in server.stderr:
                print(line, end="", file=sys.stderr)
                if match := re.search(r"Serving at http://127\.0\.0\.1:(\d+)", line):
                    yield int(match[1])
                    return
            sys.exit("The server did not start.")
        finally:
            server.terminate()
            sys.stderr.write(server.stderr.read())


def ask(port: int, texts: list[str], n_clients: int, update: Callable[[], None] | None = None) -> list[Answer]:
    queue, lock = enumerate(texts), threading.Lock()

    def client(_: int) -> list[Answer]:
        answers = []
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            while True:
                with lock:
                    index, text = next(queue, (None, ""))
                if index is None:
                    return answers
                if update and index == len(texts) // 3:
                    update()
                began = time.perf_counter()
                reply = post(connection, text)
                answers.append(Answer(index, time.perf_counter() - began, reply))

    with ThreadPoolExecutor(n_clients) as pool:
        return [answer for answers in pool.map(client, range(n_clients)) for answer in answers]


def post(connection: http.client.HTTPConnection, text: str) -> dict[str, Any]:
    try:
        connection.request("POST", "/tag", json.dumps({"text": text}).encode(), {"Content-Type": "application/json"})
        response = connection.getresponse()
        body = response.read()
    except (OSError, http.client.HTTPException):
        connection.close()
        return {}
    return json.loads(body) if response.status == 200 else {}


def percentiles(answers: list[Answer]) -> str:
    values = np.percentile([1000 * answer.seconds for answer in answers], (50, 90, 99, 100))
    return ", ".join(f"{name} {value:.0f} ms" for name, value in zip(("p50", "p90", "p99", "max"), values, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("file", help="text, or annotations in any format that evertag reads")
    parser.add_argument("--update", metavar="MODEL", help="a second model of the same size, to switch to")
    parser.add_argument("--requests", type=int, default=1500, help="the file's sentences are repeated if too few")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--backend")
    args = parser.parse_args()
    sentences = (sentence.text for sentence in into_sentences(read_texts(args.file)) if sentence.text.strip())
    if not (texts := list(islice(cycle(sentences), args.requests))):
        parser.error("there are no sentences to send")

    with tempfile.TemporaryDirectory() as work:
        served, waiting = Path(work, "served"), Path(work, "waiting")
        models = {served: args.model, **({waiting: args.update} if args.update else {})}
        runs = [offline(shutil.copytree(locate(name), folder), texts, args.backend) for folder, name in models.items()]

        def update() -> None:
            served.rename(Path(work, "retired"))
            waiting.rename(served)

        with serving(served, args.backend) as port:
            ask(port, texts[: args.clients], args.clients)
            alone = ask(port, texts[:50], 1)
            began = time.perf_counter()
            answers = ask(port, texts, args.clients, update if args.update else None)
            served_rate = len(texts) / (time.perf_counter() - began)

    expected = {version: found for version, _, found in runs}
    offline_rate = len(texts) * len(runs) / sum(seconds for _, seconds, _ in runs)
    good = [answer for answer in answers if answer.reply]
    swapped = sum(answer.reply["text"] != texts[answer.index] for answer in good)
    differing = sum(
        [(e["start"], e["end"], e["type"]) for e in a.reply["entities"]] != expected[a.reply["model_version"]][a.index]
        for a in good
    )
    by_model = [sum(answer.reply["model_version"] == version for answer in good) for version in expected]
    print(f"Offline: {offline_rate:.1f} sentences a second")
    print(f"Served:  {served_rate:.1f} sentences a second, {served_rate / offline_rate:.0%} of offline")
    print(f"Latency with {args.clients} clients: {percentiles(answers)}")
    print(f"Latency with one client: {percentiles(alone)}")
    print(f"Requests: {len(answers)}, answered by each model: {' and '.join(map(str, by_model))}")
    print(f"Failed: {len(answers) - len(good)}; another's answer: {swapped}; entities differ from offline: {differing}")
    if args.update and not (len(by_model) == 2 and by_model[1]):
        sys.exit("The update was never served. Give a different second model, or more --requests.")
    sys.exit(int(len(good) < len(answers) or swapped > 0))


if __name__ == "__main__":
    main()
