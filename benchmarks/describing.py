"""`evertag learn --describe`, with descriptions and no terms, against a stand-in that replays a large model's marks.

Parts: each of six Few-NERD types, ncbi-disease and crossner-music. The stand-in listens on loopback, and reads
DATA/model-labelled. The real command runs in a process of its own, and its model is scored on the corpus's own labels.
"""

import json
import resource
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from cached import only
from common import BARE, NER, Results, evertag_process, parser
from projects import POOL, Judge, rates, share_cache

import evertag
from evertag import Document

Marks = dict[str, list[dict[str, str]]]
"""By a sentence's text, its entities as a reply lists them."""


@dataclass(frozen=True, kw_only=True)
class Corpus:
    """A corpus of which one file has been model-labelled. `folder` is also its key among the descriptions."""

    folder: str
    labelled: str
    test: str
    checkpoint: str
    n_questions: int


FEW_NERD = Corpus(folder="fewnerd66", labelled="train.txt", test="test.txt", checkpoint=BARE, n_questions=200)
NCBI = Corpus(folder="ncbi-disease", labelled="dev.tsv", test="test.tsv", checkpoint=NER, n_questions=300)
MUSIC = Corpus(folder="crossner/music", labelled="dev.txt", test="test.txt", checkpoint=BARE, n_questions=300)


def read_marks(path: Path, sentences: Sequence[Document]) -> Marks:
    marks: Marks = {sentence.text: [] for sentence in sentences}
    for line in path.read_text(encoding="utf-8").splitlines():
        number, type_name, mentions = line.split("\t")
        marks[sentences[int(number)].text] += [{"text": text, "type": type_name} for text in mentions.split("|")]
    return marks


@contextmanager
def standing_in(marks: Marks, asked: list[str]) -> Iterator[str]:
    """Yield the address of a server that keeps to the schema's types, and adds each sentence to `asked`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            sentence = request["messages"][-1]["content"].partition("\n")[2]
            schema = request["response_format"]["json_schema"]["schema"]
            types = schema["properties"]["entities"]["items"]["properties"]["type"]["enum"]
            asked.append(sentence)
            content = json.dumps({"entities": [entity for entity in marks[sentence] if entity["type"] in types]})
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def write_words(path: Path, sentences: Sequence[Document]) -> Path:
    """The corpus's own words, so that the model's marks fit them, and none of its labels."""
    blocks = ("".join(f"{one.text[start:end]}\tO\n" for start, end in one.words or ()) for one in sentences)
    path.write_text("\n".join(blocks), encoding="utf-8")
    return path


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Bench:
    """Runs the command. A run that was stopped resumes, as it would for a user."""

    def __init__(self, data: Path, work: Path) -> None:
        self._data = data
        self._work = work
        self._judge = cache(partial(Judge, work=work))
        self.descriptions = json.loads((data / "model-labelled" / "descriptions.json").read_text(encoding="utf-8"))

    def measure(self, name: str, corpus: Corpus, descriptions: Mapping[str, str]) -> dict[str, Any]:
        out = self._work / "described" / name
        share_cache(out.with_name(f"{name}.evertag"), corpus.checkpoint, self._work)
        sentences = evertag.read(self._data / corpus.folder / corpus.labelled)[:POOL]
        text = write_words(out.with_name(f"{name}.conll"), sentences)
        marks = read_marks(self._data / "model-labelled" / f"{corpus.folder.replace('/', '-')}.tsv", sentences)

        asked: list[str] = []
        started = children_seconds()
        with standing_in(marks, asked) as url:
            evertag_process(
                "learn",
                *(f"--describe={type_name}={description}" for type_name, description in descriptions.items()),
                *("--unlabelled", text, "--ask", url, "--ask-model", "stand-in"),
                *("--max-questions", corpus.n_questions, "--from", corpus.checkpoint, "--out", out, "--overwrite"),
            )
        seconds = children_seconds() - started

        tagger = evertag.load(out)
        step = tagger.steps[-1]
        test = only(evertag.read(self._data / corpus.folder / corpus.test), list(descriptions))
        return {
            "test": rates(self._judge(corpus.checkpoint).score(tagger, test)),
            "requests": len(asked),
            "answers": step["sentences"],
            "mentions": sum(step["examples"].values()),
            "reported_agreement": round(step["report"]["scores"]["micro_f1"], 1),
            "cpu_seconds": round(seconds),
        }


if __name__ == "__main__":
    arguments = parser(__doc__).parse_args()
    results = Results("describing", arguments.only)
    bench = Bench(arguments.data, arguments.work)
    for rare_type, its_description in bench.descriptions[FEW_NERD.folder].items():
        results.part(rare_type, partial(bench.measure, rare_type, FEW_NERD, {rare_type: its_description}))
    for part, whole in (("ncbi-disease", NCBI), ("crossner-music", MUSIC)):
        results.part(part, partial(bench.measure, part, whole, bench.descriptions[whole.folder]))
