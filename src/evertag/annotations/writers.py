"""Documents to our JSONL, to CoNLL, and to Label Studio pre-annotations."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from evertag.annotations.exports.label_studio import OUR_VERSION
from evertag.annotations.tag_lists import UNKNOWN_TAG
from evertag.files.delimited import distinct
from evertag.text.cleaning import clean
from evertag.text.documents import Document, Entity, distinct_scopes
from evertag.text.findings import Findings, Tally, quote
from evertag.text.overlaps import flattened
from evertag.text.tags import TypedSpan, spans_to_tags
from evertag.text.words import covering_words, split_sentences, words_of

# Legal inside JSON strings, but terminals act on them, or line readers split at them.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_UNSAFE_IN_CONLL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def to_record(document: Document, *, with_types: bool = False) -> dict[str, Any]:
    """Our JSONL record. `tokens` and `unknown` appear only if the document has them."""
    record = own_keys(document.extra, ("text", "entities"))
    record["text"] = document.text
    if document.words is not None:
        record.setdefault("tokens", [document.text[start:end] for start, end in document.words])
    record["entities"] = [
        entity.to_dict() | {"text": document.text[entity.start : entity.end]} for entity in document.entities
    ]
    return record | _scope(document, with_types)


def _find_reserved_keys(document: Document) -> list[str]:
    """The keys that a reader of the record would take for ours. A list of tokens that came with it is still that."""
    has_tokens = isinstance(document.extra.get("tokens"), list)
    return ["text", "entities", "types", "unknown", *([] if has_tokens else ["tokens"])]


def _scope(document: Document, with_types: bool) -> dict[str, Any]:
    """What the document's annotation does not tell."""
    scope: dict[str, Any] = {"types": list(document.types)} if with_types and document.types is not None else {}
    return scope | ({"unknown": [list(span) for span in document.unknown]} if document.unknown else {})


def own_keys(extra: Mapping[str, Any], ours: Sequence[str]) -> dict[str, Any]:
    """A record's other keys. One that is named like one of `ours` becomes `text_2` or the like, and is not lost."""
    clashing = [key for key in ours if key in extra]
    renamed = dict(zip(clashing, distinct(clashing, extra), strict=True)) if clashing else {}
    return {renamed.get(key, key): value for key, value in extra.items()}


def to_records(documents: Sequence[Document]) -> Iterator[dict[str, Any]]:
    """Records for one file. A record has `types` only where reading the file would otherwise give it others."""
    for document, needed in _needing_types(documents):
        extra = own_keys(document.extra, _find_reserved_keys(document))
        yield to_record(replace(document, extra=extra), with_types=needed)


def _needing_types(documents: Sequence[Document]) -> Iterator[tuple[Document, bool]]:
    found = {entity.type for document in documents for entity in document.entities}
    differs = {key: scope != found for key, scope in distinct_scopes(documents).items()}
    return ((document, differs[id(document.types)]) for document in documents)


def to_json(value: Any) -> str:
    """One line of JSON, readable in any script. Dates and the like, as Parquet rows have them, become strings."""
    line = json.dumps(value, ensure_ascii=False, default=str)
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


def to_conll(document: Document) -> str:
    return "".join(conll_pieces([document]))


def conll_pieces(documents: Iterable[Document]) -> Iterator[str]:
    """A word and its BIO tag on each line, and an empty line after each sentence. Unknown words get the tag `-`.

    The entities that CoNLL cannot show are told of at the end, in one warning for each cause.
    """
    findings = Tally()
    for document in documents:
        yield _conll(flattened(document, findings), findings)
    findings.tell()


def _conll(document: Document, findings: Findings) -> str:
    words = words_of(document)
    spans: list[TypedSpan] = []
    for entity in document.entities:
        first, stop = covering_words(words, entity.start, entity.end)
        first = max(first, spans[-1][1]) if spans else first
        if first < stop:
            spans.append((first, stop, entity.type))
        else:
            message = f"{entity.type} {quote(entity.text)} has no word of its own, so CoNLL cannot show it."
            findings.warning("shared-word", document.place, message)
    if not words:
        findings.warning("empty", document.place, "the document has no words, so CoNLL cannot show it.")
    tags = spans_to_tags(spans, len(words))
    for start, end in document.unknown:
        for i in range(*covering_words(words, start, end)):
            if tags[i] == "O":
                tags[i] = UNKNOWN_TAG
    lines = [f"{_spell_word(document.text[start:end])}\t{tag}\n" for (start, end), tag in zip(words, tags, strict=True)]
    joined = {i for first, stop, _ in spans for i in range(first + 1, stop)}
    sentences = split_sentences(document, words, joined=joined, eager=True)
    return "".join("".join(lines[first:stop]) + "\n" for first, stop in sentences)


def _spell_word(word: str) -> str:
    """A word that a line end broke is written whole."""
    return _UNSAFE_IN_CONLL.sub(_stand_in, clean(word).text if "\n" in word else word)


def _stand_in(match: re.Match[str]) -> str:
    return " " if match[0].isspace() else "\ufffd"


def label_studio_result(entities: Iterable[Entity], from_name: str, to_name: str) -> list[dict[str, Any]]:
    """The `result` of a prediction, for `<Labels name=from_name toName=to_name>`."""
    used: Counter[str] = Counter()
    return [
        {
            "id": _region_id(f"{from_name}-{entity.start}-{entity.end}", used),
            "from_name": from_name,
            "to_name": to_name,
            "type": "labels",
            **({} if entity.score is None else {"score": entity.score}),
            "value": {"start": entity.start, "end": entity.end, "text": entity.text, "labels": [entity.type]},
        }
        for entity in entities
    ]


def _region_id(name: str, used: Counter[str]) -> str:
    """Label Studio merges results that share an id, and two types can claim the same span."""
    used[name] += 1
    return name if used[name] == 1 else f"{name}-{used[name]}"


def to_label_studio(
    document: Document,
    *,
    from_name: str = "label",
    to_name: str = "text",
    text_key: str = "text",
    model_version: str = OUR_VERSION,
) -> dict[str, Any]:
    """A task with the entities as a prediction. The defaults fit Label Studio's template for named entities."""
    prediction: dict[str, Any] = {
        "model_version": model_version,
        "result": label_studio_result(document.entities, from_name, to_name),
    }
    if scores := [entity.score for entity in document.entities if entity.score is not None]:
        prediction["score"] = sum(scores) / len(scores)
    return {"data": {**own_keys(document.extra, [text_key]), text_key: document.text}, "predictions": [prediction]}


def to_tasks(documents: Sequence[Document]) -> Iterator[dict[str, Any]]:
    """Label Studio's tasks for one file. `meta` has `types` and `unknown` where our records would."""
    for document, needed in _needing_types(documents):
        scope = _scope(document, needed)
        yield to_label_studio(document) | ({"meta": scope} if scope else {})
