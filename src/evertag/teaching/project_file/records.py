"""All that a project's file holds, and how documents go into it and come out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from evertag import arguments
from evertag.errors import EvertagError, warn
from evertag.model.lesson import annotated_sentences
from evertag.teaching.project_file.answers import Answer, Answers, checked_marks, marked
from evertag.teaching.project_file.database import Database
from evertag.teaching.project_file.sentence_table import HALF_CHARACTER, Sentences
from evertag.teaching.project_file.topics import Topic, Topics
from evertag.text.documents import Document
from evertag.text.findings import count
from evertag.text.sentences import into_sentences
from evertag.text.words import words_of

_DOCUMENTS_AT_ONCE = 2000  # in one write, for which an answer may have to wait


class Records:
    def __init__(self, database: Database, known_types: Sequence[str]) -> None:
        self.database, self.sentences, self.topics = database, Sentences(database), Topics(database, known_types)
        self.answers = Answers(database, self.topics)

    @property
    def path(self) -> Path:
        return self.database.path

    def number_of(self, document: Document | str) -> int:
        text = next(arguments.documents("document", [document])).text
        if (number := self.sentences.find(text)) is None:
            raise EvertagError(f"{text[:60]!r} is not one of the project's sentences. Give one that `next` gave.")
        return number

    def add_texts(self, documents: Iterable[Document]) -> int:
        documents, n_new, n_broken = iter(documents), 0, 0
        while some := list(islice(documents, _DOCUMENTS_AT_ONCE)):
            n_broken += sum(bool(HALF_CHARACTER.search(document.text)) for document in some)
            plain = (replace(document, entities=(), unknown=()) for document in some)
            cut = [[one for one in into_sentences([document]) if words_of(one)] for document in plain]
            with self.database.writing():
                before = len(self.sentences)
                for sentences in cut:
                    self.sentences.add(sentences)
                n_new += len(self.sentences) - before
        if n_broken:
            warn(f"Half of a character (a lone surrogate) was replaced by \ufffd in {count(n_broken, 'text')}.")
        return n_new

    def add_answers(self, documents: Sequence[Document], *, replacing: bool = False) -> int:
        """All of them, or none if one is faulty."""
        for document in documents:
            for name in {entity.type for entity in document.entities}:
                checked_marks(document.text, name, (entity for entity in document.entities if entity.type == name))
        sentences, sources = annotated_sentences(documents)
        n_new = n_differing = 0
        with self.database.writing():
            topics = {name: self.topics.ensure(name) for name in sorted({n for s in sentences for n in s.types or ()})}
            by_source: dict[int, list[Document]] = {}
            for sentence in sentences:
                by_source.setdefault(sources[sentence.text], []).append(sentence)
            for own in by_source.values():
                for sentence, number in zip(own, self.sentences.add(own), strict=True):
                    for name in () if sentence.unknown else sentence.types or ():
                        marks = checked_marks(sentence.text, name, (e for e in sentence.entities if e.type == name))
                        if (earlier := self.answers.get(topics[name], number)) is None or replacing:
                            self.answers.put(topics[name], Answer(number, marks))
                        n_new, n_differing = n_new + (earlier is None), n_differing + (earlier not in (None, marks))
        if n_partial := sum(bool(sentence.unknown) for sentence in sentences):
            warn(f"{count(n_partial, 'sentence')} had words that nobody judged, and became text but no answer.")
        if n_differing and not replacing:
            warn(f"{count(n_differing, 'answer')} differed from the project's own, which were kept.")
        return n_new

    def answered(self, topic: Topic) -> list[Document]:
        answers = self.answers.of(topic)
        sentences = self.sentences.get([answer.sentence for answer in answers])
        return [marked(one, topic.name, answer.marks) for one, answer in zip(sentences, answers, strict=True)]

    def merged(self, topics: Iterable[Topic]) -> list[Document]:
        """Each answered sentence once, annotated for the types that it was answered for."""
        by_text: dict[str, Document] = {}
        for one in (document for topic in topics for document in self.answered(topic)):
            if earlier := by_text.get(one.text):
                entities = sorted((*earlier.entities, *one.entities), key=lambda e: (e.start, -e.end, e.type))
                one = replace(one, entities=tuple(entities), types=(*(earlier.types or ()), *(one.types or ())))
            by_text[one.text] = one
        return list(by_text.values())
