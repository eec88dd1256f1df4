"""`evertag serve` under 32 concurrent clients, against offline tagging of the same sentences.

The sentences are every second one of WikiGold. Each client sends one a request, and the next as soon as it is answered.
A third of the way through, the served folder is replaced by the same model with a type renamed, so the server loads a
model within the time measured. The script fails if a request does, or gets another's answer. The part is named after
--model.
"""

import http.client
import json
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from common import NER, Results, parser, timed

import evertag

arguments = parser(__doc__)
arguments.add_argument("--model", default=NER, help="a folder or a Hugging Face name")
options = arguments.parse_args()
CLIENTS = 32
Spans = list[tuple[int, int, str]]


class Answer(NamedTuple):
    """`reply` is empty if the request failed."""

    number: int
    seconds: float
    reply: dict[str, Any]


def offline(texts: list[str], served: Path, waiting: Path) -> tuple[float, dict[str, list[Spans]]]:
    """Saves both models. Gives the sentences tagged a second, and what each model's version should find."""
    source = evertag.load(options.model, device="cpu")
    names = {source.types[0]: f"{source.types[0]}_RENAMED"}
    source.save(served)
    source.rename_types(names).save(waiting)
    old, new = (evertag.load(folder, device="cpu") for folder in (served, waiting))
    list(old.tag_documents(texts[:CLIENTS]))
    seconds, tagged = timed(lambda: list(old.tag_documents(texts)))
    return len(texts) / seconds, {
        version: [[(e.start, e.end, renamed.get(e.type, e.type)) for e in document.entities] for document in tagged]
        for version, renamed in ((old.version, {}), (new.version, names))
    }


@contextmanager
def serving(folder: Path) -> Iterator[int]:
    command = [sys.executable, "-m", "evertag", "serve", str(folder), "--port", "0", "--device", "cpu"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr:
                sys.stderr.write(line)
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
                    number, text = next(queue, (None, ""))
                if number is None:
                    return answers
                if update and number == len(texts) // 3:
                    update()
                began = time.perf_counter()
                reply = post(connection, text)
                answers.append(Answer(number, time.perf_counter() - began, reply))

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


def latencies(answers: list[Answer]) -> dict[str, int]:
    values = np.percentile([1000 * answer.seconds for answer in answers], (50, 90, 99, 100))
    return dict(zip(("p50", "p90", "p99", "max"), map(round, values), strict=True))


def measure(served: Path, waiting: Path) -> dict[str, Any]:
    texts = [document.text for document in evertag.read(options.data / "wikigold" / "all.conll")[::2]]
    offline_rate, expected = offline(texts, served, waiting)
    _, new_version = expected

    def update() -> None:
        served.rename(served.with_name("retired"))
        waiting.rename(served)

    with serving(served) as port:
        ask(port, texts[:CLIENTS], CLIENTS)
        alone = ask(port, texts[:50], 1)
        began = time.perf_counter()
        answers = ask(port, texts, CLIENTS, update)
        while all(answer.reply.get("model_version") != new_version for answer in answers):  # a fast model is done first
            if time.perf_counter() - began > 120:
                sys.exit("The update was never served.")
            answers += ask(port, texts, CLIENTS)
        served_rate = len(answers) / (time.perf_counter() - began)

    if wrong := sum(answer.reply.get("text") != texts[answer.number] for answer in (*alone, *answers)):
        sys.exit(f"{wrong} requests failed or got another's answer.")
    differing = sum(
        [(e["start"], e["end"], e["type"]) for e in reply["entities"]] != expected[reply["model_version"]][number]
        for number, _, reply in answers
    )
    return {
        "requests": len(answers),
        "answered_by_new_model": sum(answer.reply["model_version"] == new_version for answer in answers),
        "entities_differ_from_offline": differing,
        "offline_per_second": round(offline_rate, 1),
        "served_per_second": round(served_rate, 1),
        "ratio": round(served_rate / offline_rate, 2),
        "latency_ms": {"1": latencies(alone), str(CLIENTS): latencies(answers)},
    }


options.work.mkdir(parents=True, exist_ok=True)
with tempfile.TemporaryDirectory(dir=options.work) as work:
    results = Results("serving", options.only)
    results.part(Path(options.model).name, lambda: measure(Path(work, "served"), Path(work, "waiting")))
