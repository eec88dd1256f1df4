"""Grade annotations before training. These functions return findings; the command line only displays them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

from evertag.annotations.reading import Data, read_with_findings
from evertag.annotations.repairs import note_misaligned
from evertag.errors import EvertagError
from evertag.text.documents import Document, Entity, annotated_types, distinct_scopes
from evertag.text.findings import Finding, Findings, count, quote, raise_errors, warn_about
from evertag.text.overlaps import longest, show
from evertag.text.type_names import alike_pairs, are_alike
from evertag.text.words import covering_words, words_of

MIN_EXAMPLES = 20
"""A type with fewer entities than this gets a warning."""
CARVED_SHARE = 0.3
"""A new type gets a warning if the model gives this share of its entities one old type."""
_MAX_COMPARED = 100
"""Earlier copies of a text, each annotated for other types, that a document is compared with."""


@dataclass(frozen=True, slots=True)
class TypeCount:
    """One type's entities, how many different texts they have, the documents holding them, and its dev entities."""

    entities: int
    distinct: int
    documents: int
    dev_entities: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """What a check found.

    Attributes:
        n_dev_documents: None without dev documents.
        new_types: The types that the model does not know. None without a model.
        overlaps: For each new type, how many of its entities the model tags as each of its own types.
    """

    n_documents: int
    n_dev_documents: int | None
    types: Mapping[str, TypeCount]
    findings: tuple[Finding, ...]
    new_types: tuple[str, ...] | None = None
    overlaps: Mapping[str, Mapping[str, int]] = field(default_factory=dict)

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "error")

    @property
    def warnings(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "warning")

    def enforce(self) -> None:
        """Raise an `EvertagError` if there are errors. Otherwise give the warnings, a few lines for each kind."""
        raise_errors(self.findings)
        warn_about(self.findings)

    def to_dict(self) -> dict[str, Any]:
        return {
            "ok": not self.errors,
            "documents": self.n_documents,
            "dev_documents": self.n_dev_documents,
            "types": {name: asdict(counts) for name, counts in self.types.items()},
            "new_types": None if self.new_types is None else list(self.new_types),
            "overlaps": {name: dict(old) for name, old in self.overlaps.items()},
            "findings": [finding.to_dict() for finding in self.findings],
        }


class Checked(NamedTuple):
    """Annotations as they were read, with the report on them."""

    documents: list[Document]
    dev: list[Document] | None
    report: Report


def check(
    documents: Sequence[Document],
    *,
    dev: Sequence[Document] | None = None,
    known_types: Iterable[str] | None = None,
    predictions: Iterable[Sequence[Entity]] | None = None,
) -> Report:
    """Check documents from anywhere. `known_types` and `predictions` (a list for each document) are a model's."""
    findings = Findings()
    for group, noun in ((documents, "document"), (dev or (), "dev document")):
        for i, document in enumerate(group, 1):
            _check_spans(document, document.place or f"{noun} {i}", findings)
    report = _report(documents, dev, findings)
    if known_types is None and predictions is not None:
        raise EvertagError("Predictions were given without known_types. Give the model's types too.")
    return report if known_types is None else add_model(report, documents, known_types, predictions)


def read_checked(sources: Data, *, dev: "Data | None" = None, **options: Any) -> Checked:
    """Read and check in one pass, with the options of `read`. Nothing is warned of or refused until `enforce`."""
    if isinstance(options.get("types"), Iterator):  # It is read twice.
        options["types"] = list(options["types"])
    documents, findings = read_with_findings(sources, **options)
    dev_documents = None
    if dev is not None:
        dev_documents, dev_findings = read_with_findings(dev, **options)
        findings.extend(finding for finding in dev_findings if finding.kind != "unused-rename")
    return Checked(documents, dev_documents, _report(documents, dev_documents, findings))


def add_model(
    report: Report,
    documents: Sequence[Document],
    known_types: Iterable[str],
    predictions: Iterable[Sequence[Entity]] | None = None,
) -> Report:
    """The report with what a model adds: which types are new, and which of its own types they resemble or overlap."""
    known = list(known_types)
    new = tuple(name for name in report.types if name not in known)
    findings = Findings([*report.findings, *name_clashes(new, known)])
    for name in new:
        if not report.types[name].entities:
            findings.error("no-examples", "", f"the new type {name} has no examples. Add some, or correct --types.")
    overlaps = {} if predictions is None else _overlaps(documents, predictions, new)
    for name, counts in overlaps.items():
        for old, n in counts.items():
            if n >= CARVED_SHARE * report.types[name].entities:
                message = (
                    f"the model tags {n:,} of the {report.types[name].entities:,} {name} entities as {old}. "
                    f"{name} will take such entities over from {old}; if they are one type, use {_rename(name, old)}."
                )
                findings.warning("model-overlap", "", message)
    return replace(report, findings=tuple(findings), new_types=new, overlaps=overlaps)


def add_nesting(report: Report, documents: Iterable[Document]) -> Report:
    """The report with a warning for each entity that is lost wherever entities cannot overlap."""
    findings = Findings(report.findings)
    for document in documents:
        for inner, outer in longest(document.entities)[1]:
            message = (
                f"{show(document.text, inner)} overlaps {show(document.text, outer)}. Packs learn both; "
                "in fine-tuning and in CoNLL it is left out, since the longest span wins."
            )
            findings.warning("overlap", document.place, message)
    return replace(report, findings=tuple(findings))


def name_clashes(new_types: Iterable[str], known_types: Iterable[str]) -> list[Finding]:
    """Warnings for types that a model does not know but has under a like name, such as PERSON and PER."""
    known = list(known_types)
    return [
        Finding(
            "warning",
            "similar-names",
            "",
            f"{name} would be a new type beside the model's {old}. If they are the same, use {_rename(name, old)}.",
        )
        for name in new_types
        if name not in known
        for old in known
        if are_alike(name, old)
    ]


def _rename(old: str, new: str) -> str:
    pair = f"{old}={new}"
    return f"--rename {pair}" if re.fullmatch(r"[\w=/.-]+", pair) else f'--rename "{pair}"'


def _check_spans(document: Document, place: str, findings: Findings) -> None:
    text, start = document.text, 0
    ends: dict[str, int] = {}
    words = words_of(document) if document.entities else ()
    for entity in document.entities:
        what = f"the {entity.type} span {entity.start}-{entity.end}"
        if not 0 <= entity.start < entity.end <= len(text):
            message = f"{what} is empty or out of range: the text has {count(len(text), 'character')}. Correct it."
            findings.error("out-of-range", place, message)
            continue
        if entity.start < max(start, ends.get(entity.type, 0)):
            findings.error("overlap", place, f"{what} starts before the last one ends. Sort them, or remove one.")
        elif entity.text and entity.text != text[entity.start : entity.end]:
            message = f"{what} covers {quote(text[entity.start : entity.end])}, not {quote(entity.text)}. Correct it."
            findings.error("text-mismatch", place, message)
        else:
            note_misaligned(text, words, entity, place, findings)
        start, ends[entity.type] = entity.start, max(ends.get(entity.type, 0), entity.end)


def _report(documents: Sequence[Document], dev: Sequence[Document] | None, findings: Findings) -> Report:
    texts: dict[str, list[str]] = {name: [] for name in annotated_types(documents)}
    places: dict[str, str] = {}
    n_documents: Counter[str] = Counter()
    for document in documents:
        n_documents.update({entity.type for entity in document.entities})
        for entity in document.entities:
            texts.setdefault(entity.type, []).append(document.text[entity.start : entity.end])
            places.setdefault(entity.type, document.place)
    in_dev = Counter(entity.type for document in dev or () for entity in document.entities)
    types = {name: TypeCount(len(t), len(set(t)), n_documents[name], in_dev[name]) for name, t in sorted(texts.items())}

    if not types:
        message = "there are no entities to learn from. Check that this is the annotated file."
        findings.error("no-examples", documents[0].place if documents else "", message)
    for name, counts in types.items():
        if counts.entities < MIN_EXAMPLES:
            message = f"{name} has {count(counts.entities, 'example')}. Expect poor results below {MIN_EXAMPLES}."
            findings.warning("few-examples", places.get(name, ""), message)
    for first, second in alike_pairs(sorted({*types, *in_dev})):
        rare, common = sorted((first, second), key=lambda name: len(texts.get(name, ())))
        message = f"{rare} and {common} are separate types. If they are the same, use {_rename(rare, common)}."
        findings.warning("similar-names", places.get(rare, ""), message)
    _check_repeats(documents, findings)
    _check_mentions(documents, findings)
    if dev is not None:
        _check_dev(documents, dev, types, findings)
    n_dev = None if dev is None else len(dev)
    return Report(n_documents=len(documents), n_dev_documents=n_dev, types=types, findings=tuple(findings))


def _check_repeats(documents: Sequence[Document], findings: Findings) -> None:
    """The same document twice, with labels that differ on types that both are annotated for."""
    scopes = distinct_scopes(documents)
    first_seen: dict[str, dict[frozenset[str], Document]] = defaultdict(dict)
    for document in documents:
        if document.unknown:
            continue
        for other in islice(first_seen[document.text].values(), _MAX_COMPARED):
            differing = [
                entity
                for entity in _labels(document) ^ _labels(other)
                if all(one.types is None or entity[2] in scopes[id(one.types)] for one in (document, other))
            ]
            if differing:
                start, end, name = min(differing)
                message = (
                    f"the same text is labelled differently at {other.place or 'an earlier document'}: only one has "
                    f"{name} {quote(document.text[start:end])}. Make them agree, or remove one."
                )
                findings.warning("conflict", document.place, message)
                break
        first_seen[document.text].setdefault(scopes[id(document.types)], document)


def _labels(document: Document) -> set[tuple[int, int, str]]:
    return {(entity.start, entity.end, entity.type) for entity in document.entities}


def _check_mentions(documents: Sequence[Document], findings: Findings) -> None:
    seen: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for document in documents:
        for entity in document.entities:
            seen[document.text[entity.start : entity.end]][entity.type].append(document.place)
    for text, places in seen.items():
        if len(places) > 1:
            usual, *others = sorted(places, key=lambda name: -len(places[name]))
            for name in others:
                message = (
                    f"{quote(text)} is {name} here ({count(len(places[name]), 'time')} in all) and {usual} at "
                    f"{places[usual][0] or 'another place'} ({count(len(places[usual]), 'time')}). "
                    "That is right only if the context differs."
                )
                findings.warning("two-types", places[name][0], message)


def _check_dev(
    documents: Sequence[Document], dev: Sequence[Document], types: Mapping[str, TypeCount], findings: Findings
) -> None:
    # Without white space, so that a sentence is recognised whether or not it was tokenized.
    trained = {"".join(document.text.split()): document.place for document in reversed(documents)}
    for document in dev:
        if (key := "".join(document.text.split())) and key in trained:
            message = (
                f"{quote(document.text)} is also in the training data, at {trained[key] or 'some place'}. "
                "Remove it from one, or dev scores will be too high."
            )
            findings.warning("dev-overlap", document.place, message)
    if missing := [name for name, counts in types.items() if not counts.dev_entities]:
        message = f"the dev data has no {', '.join(missing)}, so it cannot show how well that is learned."
        findings.warning("not-in-dev", "", message)


def _overlaps(
    documents: Sequence[Document], predictions: Iterable[Sequence[Entity]], new: Sequence[str]
) -> dict[str, dict[str, int]]:
    counts: dict[str, Counter[str]] = {name: Counter() for name in new}
    for document, predicted in zip(documents, predictions, strict=True):
        spans = [(entity.start, entity.end) for entity in predicted]
        for entity in document.entities:
            if entity.type in counts:
                first, stop = covering_words(spans, entity.start, entity.end)
                counts[entity.type].update(sorted({other.type for other in predicted[first:stop]}))
    return {name: dict(counter.most_common()) for name, counter in counts.items()}
