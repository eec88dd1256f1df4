"""All that a project's file holds, and how documents go into it and come out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from evertag import arguments
from evertag.errors import EvertagError, warn
from evertag.files.project.reading import add_marks
from evertag.files.project.schema import LONE_SURROGATE
from evertag.model.lesson import annotated_sentences
from evertag.teaching.project_file.answer_table import Answer, AnswerTable
from evertag.teaching.project_file.database import Database
from evertag.teaching.project_file.list_items import split_list
from evertag.teaching.project_file.marks import Marks, annotate, check_marks, move_marks
from evertag.teaching.project_file.sentence_table import SentenceTable, Unmatched
from evertag.teaching.project_file.type_table import TaughtType, TypeTable
from evertag.text.documents import Document
from evertag.text.findings import count
from evertag.text.sentences import into_sentences
from evertag.text.words import words_of

_DOCUMENTS_AT_ONCE = 2000  # they are added in one write, for which an answer may have to wait


class Records:
    """A project's sentences, types and answers. `known_types` are those of the starting model."""

    def __init__(self, database: Database, known_types: Sequence[str]) -> None:
        self.database = database
        self.sentences = SentenceTable(database)
        self.types = TypeTable(database, known_types)
        self.answers = AnswerTable(database, self.types)

    @property
    def path(self) -> Path:
        return self.database.path

    def number_of(self, document: Document | str) -> int:
        [sentence] = arguments.documents("document", [document])
        number = self.sentences.find(sentence.text)
        if number is None:
            raise EvertagError(
                f"{sentence.text[:60]!r} is not one of the project's sentences. Give one that `next` gave."
            )
        return number

    def add_texts(self, documents: Iterable[Document]) -> int:
        """Add the documents without their annotations, and return how many sentences were new."""
        unread = iter(documents)
        n_new = 0
        n_broken = 0
        unmatched: Unmatched = {}
        while batch := list(islice(unread, _DOCUMENTS_AT_ONCE)):
            n_broken += sum(1 for document in batch if LONE_SURROGATE.search(document.text))
            sentences_by_document = [self._split_without_annotations(document) for document in batch]
            with self.database.writing():
                for sentences in sentences_by_document:
                    n_new += self.sentences.add(sentences, unmatched)
        if n_broken:
            warn(f"Half of a character (a lone surrogate) was replaced by \ufffd in {count(n_broken, 'text')}.")
        return n_new

    def add_answers(self, documents: Sequence[Document], change: str, *, replacing: bool) -> int:
        """Add all the documents' answers as one change, or none if one is faulty. Return how many it wrote."""
        for document in documents:
            for name in {entity.type for entity in document.entities}:
                _check_marks_of(document, name)
        sentences, sources = annotated_sentences([self._keep_whole_if_known(document) for document in documents])
        by_document: dict[int, list[Document]] = {}
        for sentence in sentences:
            by_document.setdefault(sources[sentence.text], []).extend(self._split_list(sentence))

        n_written = 0
        n_kept = 0
        with self.database.writing():
            names = {name for sentence in sentences for name in sentence.types or ()}
            types = {name: self.types.get_or_add(name) for name in sorted(names)}
            for of_one_document in by_document.values():
                for name, answer in self._add_annotated(of_one_document):
                    earlier = self.answers.get(types[name], answer.sentence)
                    if earlier is not None and earlier.marks == answer.marks:
                        continue  # so that a language model's answer does not become a person's by an export
                    if earlier is None or earlier.by is not None or replacing:
                        n_written += self.answers.put(types[name], answer, change)
                    else:
                        n_kept += 1
        n_partial = sum(1 for sentence in sentences if sentence.unknown)
        if n_partial:
            warn(f"{count(n_partial, 'sentence')} had words that nobody judged, and became text but no answer.")
        if n_kept:
            warn(f"{count(n_kept, 'answer')} differed from the project's own, which were kept.")
        return n_written

    def answered_sentences(self, taught: TaughtType) -> list[Document]:
        """The type's answers, as annotated sentences."""
        answers = self.answers.of(taught)
        sentences = self.sentences.get([answer.sentence for answer in answers])
        return [
            annotate(sentence, taught.name, answer.marks) for sentence, answer in zip(sentences, answers, strict=True)
        ]

    def merge_answers(self, types: Iterable[TaughtType]) -> list[Document]:
        """Return each answered sentence once, annotated for the types that it was answered for."""
        by_sentence = self.answers.by_sentence(types)
        merged = []
        for answers, sentence in zip(by_sentence.values(), self.sentences.get(list(by_sentence)), strict=True):
            for name, answer in answers.items():
                sentence = add_marks(sentence, name, answer.marks)
            merged.append(sentence)
        return merged

    def _add_annotated(self, sentences: Sequence[Document]) -> Iterator[tuple[str, Answer]]:
        """Add those of one document's sentences that are new, and yield each type's name with its answer."""
        new = [sentence for sentence in sentences if self.sentences.find_however_spaced(sentence.text) is None]
        self.sentences.add(new, unmatched={})
        for sentence in sentences:
            if sentence.unknown:  # an answer says where all the mentions are, which a partial annotation cannot
                continue
            number = self.sentences.find_however_spaced(sentence.text)
            assert number is not None
            [stored] = self.sentences.get([number])
            for name in sentence.types or ():
                marks = move_marks(_check_marks_of(sentence, name), sentence.text, stored.text)
                yield name, Answer(sentence=number, marks=marks)

    def _keep_whole_if_known(self, document: Document) -> Document:
        """A document with given words is not cut into sentences again."""
        is_known = self.sentences.find_however_spaced(document.text) is not None
        return replace(document, words=words_of(document)) if is_known else document

    def _split_without_annotations(self, document: Document) -> list[Document]:
        plain = replace(document, entities=(), unknown=())
        return [item for sentence in into_sentences([plain]) for item in self._split_list(sentence) if words_of(item)]

    def _split_list(self, sentence: Document) -> list[Document]:
        """A list that the project has whole may have answers, and stays so."""
        items = split_list(sentence)
        return [sentence] if len(items) > 1 and self.sentences.find_however_spaced(sentence.text) else items


def _check_marks_of(document: Document, type_name: str) -> Marks:
    entities = [entity for entity in document.entities if entity.type == type_name]
    return check_marks(document.text, entities)
