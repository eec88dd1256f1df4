"""All that a project's file holds, and how documents go into it and come out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from evertag import arguments
from evertag.errors import EvertagError, warn
from evertag.files.project.reading import add_marks
from evertag.files.project.schema import LONE_SURROGATE
from evertag.model.lesson import annotated_sentences
from evertag.teaching.project_file.answer_table import Answer, AnswerTable, name_change
from evertag.teaching.project_file.database import Database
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
            sentences_by_document = [_split_without_annotations(document) for document in batch]
            with self.database.writing():
                for sentences in sentences_by_document:
                    n_new += self.sentences.add(sentences, unmatched)
        if n_broken:
            warn(f"Half of a character (a lone surrogate) was replaced by \ufffd in {count(n_broken, 'text')}.")
        return n_new

    def add_answers(self, documents: Sequence[Document], *, replacing: bool = False) -> int:
        """Add all the documents' answers, or none if one is faulty. Return how many were new."""
        for document in documents:
            for name in {entity.type for entity in document.entities}:
                _check_marks_of(document, name)
        sentences, sources = annotated_sentences(documents)
        n_new = 0
        n_differing = 0
        change = name_change()
        with self.database.writing():
            for taught, answer in self._add_annotated(sentences, sources):
                earlier = self.answers.get(taught, answer.sentence)
                is_new = earlier is None or earlier.by is not None
                if is_new:
                    n_new += 1
                elif earlier.marks != answer.marks:
                    n_differing += 1
                if is_new or replacing:
                    self.answers.put(taught, answer, change)
        n_partial = sum(1 for sentence in sentences if sentence.unknown)
        if n_partial:
            warn(f"{count(n_partial, 'sentence')} had words that nobody judged, and became text but no answer.")
        if n_differing and not replacing:
            warn(f"{count(n_differing, 'answer')} differed from the project's own, which were kept.")
        return n_new

    def answered_sentences(self, taught: TaughtType) -> list[Document]:
        """The type's answers, as annotated sentences."""
        answers = self.answers.of(taught)
        sentences = self.sentences.get([answer.sentence for answer in answers])
        return [
            annotate(sentence, taught.name, answer.marks) for sentence, answer in zip(sentences, answers, strict=True)
        ]

    def merge_answers(self, types: Iterable[TaughtType]) -> list[Document]:
        """Return each answered sentence once, annotated for the types that it was answered for."""
        by_number: dict[int, Document] = {}
        for taught in types:
            answers = self.answers.of(taught)
            sentences = self.sentences.get([answer.sentence for answer in answers])
            for answer, sentence in zip(answers, sentences, strict=True):
                earlier = by_number.get(answer.sentence, sentence)
                by_number[answer.sentence] = add_marks(earlier, taught.name, answer.marks)
        return list(by_number.values())

    def _add_annotated(
        self, sentences: Sequence[Document], sources: Mapping[str, int]
    ) -> Iterator[tuple[TaughtType, Answer]]:
        """Add the sentences and their types, and yield their answers. `sources` gives each text's document."""
        names = {name for sentence in sentences for name in sentence.types or ()}
        types = {name: self.types.get_or_add(name) for name in sorted(names)}
        by_source: dict[int, list[Document]] = {}
        for sentence in sentences:
            by_source.setdefault(sources[sentence.text], []).append(sentence)
        for of_one_document in by_source.values():
            new = [one for one in of_one_document if self.sentences.find_however_spaced(one.text) is None]
            self.sentences.add(new, unmatched={})
            for sentence in of_one_document:
                if sentence.unknown:  # an answer says where all the mentions are, which a partial annotation cannot
                    continue
                number = self.sentences.find_however_spaced(sentence.text)
                assert number is not None
                [stored] = self.sentences.get([number])
                for name in sentence.types or ():
                    marks = move_marks(_check_marks_of(sentence, name), sentence.text, stored.text)
                    yield types[name], Answer(sentence=number, marks=marks)


def _split_without_annotations(document: Document) -> list[Document]:
    plain = replace(document, entities=(), unknown=())
    return [sentence for sentence in into_sentences([plain]) if words_of(sentence)]


def _check_marks_of(document: Document, type_name: str) -> Marks:
    entities = [entity for entity in document.entities if entity.type == type_name]
    return check_marks(document.text, type_name, entities)
