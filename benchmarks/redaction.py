"""How much of what identifies people does `evertag redact` remove, how much else, and at what cost?

Parts:
  pii-synth     The second half of the corpus, a text a document. The rules were developed on the first half.
  presidio-*    The same with Presidio, whose spaCy pipeline must be installed.
  wikigold      An article a document, as written and in lower case.
  packs         Street addresses and dates, taught on the first half of pii-synth.
  scale         A sheet of 100,000 rows and of a million, with a model of terms.

A mention counts as removed only if none of its letters or digits is left, under whatever marker. An ordinary word is
one that lies in no mention of any type, and counts as left only if all of it is.
"""

import csv
import json
import random
import re
import resource
import string
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

from common import NER, Results, evertag_process, parser

import evertag
from evertag import Document, Entity
from evertag.rules import identifiers
from evertag.tagger import make_redactor

Span = tuple[int, int]
IDENTIFYING = ("PERSON", "EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "IP_ADDRESS", "US_SSN")
TAUGHT = {"STREET_ADDRESS": "ADDRESS", "DATE_TIME": "DATE"}
N_TAUGHT_TEXTS = 300


def read_pii_synth(data: Path) -> tuple[list[Document], list[Document]]:
    """Its two halves."""
    documents = []
    for record in json.loads((data / "pii-synth" / "all.json").read_text(encoding="utf-8")):
        spans = sorted((span["start_position"], span["end_position"], span["entity_type"]) for span in record["spans"])
        entities = tuple(Entity(*span) for span in spans)
        documents.append(Document(record["full_text"], entities, extra={"template": record["template_id"]}))
    return documents[: len(documents) // 2], documents[len(documents) // 2 :]


def read_articles(path: Path) -> list[Document]:
    """Each article as one text, with a sentence on each line."""
    numbers = []
    article = 0
    for filled, lines in groupby(path.read_text(encoding="utf-8").splitlines(), key=lambda line: bool(line.strip())):
        if filled and next(lines).startswith("-DOCSTART-"):
            article += 1
        elif filled:
            numbers.append(article)
    pairs = groupby(zip(numbers, evertag.read(path), strict=True), key=lambda pair: pair[0])
    return [join([sentence for _, sentence in group]) for _, group in pairs]


def join(documents: Sequence[Document]) -> Document:
    starts = accumulate((len(document.text) + 1 for document in documents), initial=0)
    entities = [
        replace(entity, start=entity.start + shift, end=entity.end + shift)
        for document, shift in zip(documents, starts, strict=False)
        for entity in document.entities
    ]
    return Document("\n".join(document.text for document in documents), tuple(entities))


def in_lower_case(document: Document) -> Document:
    return replace(document, text="".join(character.lower()[0] for character in document.text))


def redact(tagger: evertag.Tagger, gold: Sequence[Document], choices: dict[str, list[str] | None]) -> dict[str, Any]:
    """What `Tagger.redact` removes from each text alone, for each choice of types. The model reads the texts once."""
    texts = [document.text for document in gold]
    tagged = [document.entities for document in make_redactor(tagger).search.tag(texts)]
    removed: dict[str, list[list[Span]]] = {name: [] for name in choices}
    for name, types in choices.items():
        for text, entities in zip(texts, tagged, strict=True):
            [removals] = make_redactor(tagger, types=types).find_in_texts([text], [entities])
            removed[name].append([(claim.start, claim.end) for claim, _ in removals])
    return removed


def score(gold: Sequence[Document], removed: Iterable[Iterable[Span]], counted: Sequence[str]) -> dict[str, Any]:
    mentions: Counter[str] = Counter()
    gone: Counter[str] = Counter()
    words: Counter[bool] = Counter()
    documents: Counter[bool] = Counter()
    for document, spans in zip(gold, removed, strict=True):
        covered = {i for span in spans for i in range(*span)}
        left = {i for i, character in enumerate(document.text) if character.isalnum()} - covered
        outcomes = [(entity.type, left.isdisjoint(range(entity.start, entity.end))) for entity in document.entities]
        mentions.update(name for name, _ in outcomes)
        gone.update(name for name, is_gone in outcomes if is_gone)
        if of_counted := [is_gone for name, is_gone in outcomes if name in counted]:
            documents[all(of_counted)] += 1
        marked = {i for entity in document.entities for i in range(entity.start, entity.end)}
        ordinary = (range(*word.span()) for word in re.finditer(r"\w+", document.text))
        words.update(covered.isdisjoint(word) for word in ordinary if marked.isdisjoint(word))
    return {
        "removed": percent(sum(gone[name] for name in counted), sum(mentions[name] for name in counted)),
        "ordinary_words_left": percent(words[True], words.total()),
        "documents_with_none_left": [documents[True], documents.total()],
        "types": {name: [gone[name], n, percent(gone[name], n)] for name, n in sorted(mentions.items())},
    }


def percent(part: int, whole: int) -> float:
    return round(100 * part / whole, 1)


def measure_pii_synth(data: Path) -> dict[str, Any]:
    _, gold = read_pii_synth(data)
    choices = {"default": None, "people and identifiers": ["PER", *identifiers.TYPES]}
    return {name: score(gold, spans, IDENTIFYING) for name, spans in redact(evertag.load(NER), gold, choices).items()}


def measure_presidio(data: Path, pipeline: str) -> dict[str, Any]:
    """Its stock recognisers, with no threshold. Its default settings leave organisations out."""
    import tldextract
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import NlpEngineProvider

    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())  # It would fetch a newer list of domains.
    settings = NlpEngineProvider().nlp_configuration | {"models": [{"lang_code": "en", "model_name": pipeline}]}
    engine = AnalyzerEngine(nlp_engine=NlpEngineProvider(nlp_configuration=settings).create_engine())
    _, gold = read_pii_synth(data)
    found = [engine.analyze(document.text, language="en") for document in gold]
    return {"default": score(gold, ([(one.start, one.end) for one in results] for results in found), IDENTIFYING)}


def measure_wikigold(data: Path) -> dict[str, Any]:
    tagger = evertag.load(NER)
    articles = read_articles(data / "wikigold" / "all.conll")
    results = {}
    for case, gold in {"as written": articles, "lower case": list(map(in_lower_case, articles))}.items():
        removed = redact(tagger, gold, {"default": None, "PER": ["PER"]})
        results[case] = {name: score(gold, spans, ["PER"]) for name, spans in removed.items()}
    return results


def measure_packs(data: Path) -> dict[str, Any]:
    """The halves share their templates, so a text is also counted apart if none of the taught texts has its own."""
    first, gold = read_pii_synth(data)
    lesson = []
    for document in first[:N_TAUGHT_TEXTS]:
        entities = [replace(entity, type=TAUGHT[entity.type]) for entity in document.entities if entity.type in TAUGHT]
        lesson.append(Document(document.text, tuple(entities), types=tuple(TAUGHT.values())))
    tagger = evertag.load(NER).learn(lesson, holdout=0)
    removed = redact(tagger, gold, {"default": None})["default"]
    taught = {document.extra["template"] for document in first[:N_TAUGHT_TEXTS]}
    new = [i for i, document in enumerate(gold) if document.extra["template"] not in taught]
    return {
        "all": score(gold, removed, list(TAUGHT)),
        "new templates": score([gold[i] for i in new], [removed[i] for i in new], list(TAUGHT)),
    }


def write_sheet(path: Path, n_rows: int, names: Sequence[str]) -> None:
    """One row in four has an address of its own, so what is found grows with the rows."""
    rng = random.Random(0)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "note"])
        for i in range(n_rows):
            sender = "desk" if i % 4 else f"user{i}"
            writer.writerow([i, f"{rng.choice(names)} wrote from {sender}@post.example"])


def measure_scale(work: Path) -> dict[str, Any]:
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=7)).title() for _ in range(2000)]
    names = [f"{first} {last}" for first, last in zip(words[::2], words[1::2], strict=True)]
    work.mkdir(parents=True, exist_ok=True)
    evertag.load(NER).learn(terms={"CUSTOMER": names}).save(work / "customers", overwrite=True)
    results = {}
    for n_rows in (100_000, 1_000_000):
        write_sheet(work / "sheet.csv", n_rows, names)
        options = ["--types", "CUSTOMER,EMAIL", "--numbered", "--out", work / "shared.csv", "--overwrite"]
        before = children_seconds()
        run = evertag_process("redact", work / "customers", work / "sheet.csv", *options)
        with (work / "shared.csv").open(encoding="utf-8") as file:
            n_clean = sum(bool(re.fullmatch(r"\d+,\[CUSTOMER_\d+\] wrote from \[EMAIL_\d+\]\n", row)) for row in file)
        cpu_seconds = round(children_seconds() - before, 1)
        results[str(n_rows)] = {"cpu_seconds": cpu_seconds, "peak_gb": run["peak_gb"], "rows_redacted": n_clean}
    return results


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    arguments = parser(__doc__).parse_args()
    parts: dict[str, Callable[[], dict[str, Any]]] = {
        "pii-synth": partial(measure_pii_synth, arguments.data),
        "presidio-lg": partial(measure_presidio, arguments.data, "en_core_web_lg"),
        "presidio-trf": partial(measure_presidio, arguments.data, "en_core_web_trf"),
        "wikigold": partial(measure_wikigold, arguments.data),
        "packs": partial(measure_packs, arguments.data),
        "scale": partial(measure_scale, arguments.work / "redaction"),
    }
    results = Results("redaction", arguments.only)
    for key, measure in parts.items():
        results.part(key, measure)
