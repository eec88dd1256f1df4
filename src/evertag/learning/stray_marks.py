"""Refuse a file that marks one of the model's types only here and there.

A file is taken to be annotated for every type that it has a mark of. So one name marked PER, in a file about foods,
would say that all its other names are not people, and the step would unlearn PER.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evertag.evaluation.scoring import overlaps
from evertag.model.model import Model
from evertag.tagging.finder import Wanted
from evertag.text.documents import Document, annotated_types
from evertag.text.findings import Finding, count, quote, raise_errors
from evertag.text.sentences import into_sentences

_SENTENCES_TRIED = 250  # of a file; they are tagged only if it has a known type beside another
_LEAST_UNMARKED = 5  # fewer finds without a mark may well be the model's own mistakes


def refuse_stray_marks(model: Model, documents: Sequence[Document]) -> None:
    raise_errors(finding for file in _files_of_unstated_types(documents) for finding in _find_strays(model, file))


def _files_of_unstated_types(documents: Sequence[Document]) -> list[list[Document]]:
    files: dict[int, list[Document]] = {}
    for document in documents:
        if document.types is None or document.types_inferred:
            files.setdefault(id(document.types), []).append(document)  # a file's documents share one tuple
    return list(files.values())


def _find_strays(model: Model, documents: Sequence[Document]) -> Iterator[Finding]:
    types = annotated_types(documents)
    known = [name for name in types if name in model.manifest.types]
    if not known or len(types) == 1:  # a file of one type is about that type
        return
    sentences = list(into_sentences(replace(document, types=None) for document in documents))
    sentences = sentences[:: len(sentences) // _SENTENCES_TRIED + 1]
    tagged = model.predictor().tag(sentences, Wanted(decoding=model.manifest.decoding, types=known))
    unmarked = []
    for gold, guess in zip(sentences, tagged, strict=True):
        judged = [*((mark.start, mark.end) for mark in gold.entities), *gold.unknown]
        unmarked += [entity for entity in guess.entities if not overlaps(entity, judged)]
    for name in known:
        missed = [entity.text for entity in unmarked if entity.type == name]
        n_marked = sum(mark.type == name for sentence in sentences for mark in sentence.entities)
        if len(missed) >= _LEAST_UNMARKED and len(missed) > n_marked:
            yield _describe(name, documents, types, missed)


def _describe(name: str, documents: Sequence[Document], types: Sequence[str], missed: Sequence[str]) -> Finding:
    marks = [(document, mark) for document in documents for mark in document.entities if mark.type == name]
    document, mark = marks[0]
    others = ",".join(other for other in types if other != name)
    message = (
        f"{quote(document.text[mark.start : mark.end])} is marked {name} ({count(len(marks), 'such mark')} in all), "
        f"but the model finds {len(missed)} or more others that are not, such as {quote(missed[0])}. Learning this "
        f"would unlearn {name}. If the mark is a stray, remove it, or pass --types {others}. If the unmarked ones "
        f"really are not {name}, say so with --types {','.join(types)}; otherwise mark them too."
    )
    return Finding("error", "stray-mark", document.place, message)
