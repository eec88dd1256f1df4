"""`evertag.Project`, a facade. PyTorch is imported when a project is opened."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from evertag import arguments
from evertag.errors import EvertagError, warn
from evertag.storage.loading import Opening
from evertag.storage.store import Folder
from evertag.tagger import Tagger
from evertag.teaching.check import Check
from evertag.teaching.opening import open_project
from evertag.teaching.project_file.answer_table import Answer, AnsweredElsewhere
from evertag.teaching.project_file.marks import Marks, annotate, check_marks, marks_of
from evertag.teaching.project_file.type_table import TaughtType
from evertag.teaching.trend import describe_trend
from evertag.teaching.worker import Worker
from evertag.text.documents import Document, Entity
from evertag.text.words import words_of

if TYPE_CHECKING:
    from evertag.teaching.question_order import Choice


class Project:
    """Texts, the types being taught, and the answers so far, in one file. Each change is on disk when its call returns.

    Args:
        model: The model to start from, as for `evertag.load`. By default, the one that the project last had.
        companion: The second encoder that its packs read, as for `Tagger.learn`. The project remembers it.
        background: Encode and refit in a thread, so that `next` never waits. Otherwise `next` first catches up with
            the answers, and the same answers always lead to the same sentences.
    """

    def __init__(
        self,
        path: Folder,
        model: Folder | None = None,
        *,
        companion: Folder | None = None,
        background: bool = False,
        device: str | None = None,
        labels: Sequence[str] | None = None,
        trust_remote_code: bool = False,
        allow_pickle: bool = False,
    ) -> None:
        from evertag.teaching.engine import Engine
        from evertag.teaching.question_order import QuestionOrder

        opening = Opening(
            backend="torch",
            device=device,
            labels=labels,
            trust_remote_code=arguments.switch("trust_remote_code", trust_remote_code),
            allow_pickle=arguments.switch("allow_pickle", allow_pickle),
        )
        companion = arguments.model_name("companion", companion)
        opened = open_project(arguments.path("path", path), model, companion, opening)
        self._model_name = opened.model_name
        self._records = opened.records
        self._database = opened.records.database
        self._types = opened.records.types
        self._engine = Engine(opened.base, self._records, companion=opened.companion, background=background)
        self._order = QuestionOrder(self._records)
        self._worker = Worker(self._engine.step) if background else None

    def __repr__(self) -> str:
        return f"Project({os.fspath(self.path)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the background work, and let go of the files. Nothing is lost without it."""
        if self._worker:
            self._worker.stop()
        self._engine.pool.cache.close()
        self._database.close()

    @property
    def path(self) -> Path:
        return self._records.path

    @property
    def types(self) -> tuple[str, ...]:
        """The types that the project teaches, in the order in which they were added."""
        return tuple(taught.name for taught in self._types.all())

    def add_texts(self, texts: Iterable[Document | str]) -> int:
        """Add text, and return how many sentences were new. Annotations are ignored: `add_answers` takes those."""
        n_new = self._records.add_texts(arguments.documents("texts", texts))
        self._wake_worker()
        return n_new

    def add_type(
        self, name: str, *, terms: Iterable[str] = (), patterns: Iterable[str] = (), description: str | None = None
    ) -> None:
        """Add a type, or give one more terms and patterns. One of the starting model's own types is corrected."""
        terms = arguments.strings("terms", terms)
        patterns = arguments.strings("patterns", patterns)
        with self._database.writing():
            taught = self._types.get_or_add(name)
            self._types.set_lists(taught, terms=[*taught.terms, *terms], patterns=[*taught.patterns, *patterns])
            if description is not None:
                self._types.describe(taught, description)
        self._wake_worker()

    def edit_type(
        self,
        type: str,
        *,
        name: str | None = None,
        terms: Iterable[str] | None = None,
        patterns: Iterable[str] | None = None,
    ) -> None:
        """Replace a type's name, terms or patterns, whichever are given. The answers stay with the type."""
        with self._database.writing():
            taught = self._types.get(type)
            if terms is not None:
                self._types.set_lists(taught, terms=arguments.strings("terms", terms))
            if patterns is not None:
                self._types.set_lists(taught, patterns=arguments.strings("patterns", patterns))
            if name is not None and name != taught.name:
                self._types.rename(taught, name)
        self._wake_worker()

    def remove_type(self, type: str) -> None:
        """Remove a type with all its answers."""
        with self._database.writing():
            self._types.remove(self._types.get(type))
        self._wake_worker()

    def rule(self, type: str, string: str, verdict: Literal["always", "never"] | None) -> None:
        """Say that a string is always of this type, or never. `None` takes that back."""
        if verdict not in ("always", "never", None) or not isinstance(string, str) or not string.strip():
            raise EvertagError(f'Cannot say {verdict!r} to {string!r}. Give some text, and "always", "never" or None.')
        string = _collapse_spaces(string)
        with self._database.writing():
            taught = self._types.get(type)
            always = [other for other in taught.always if other != string]
            never = [other for other in taught.never if other != string]
            if verdict == "always":
                always.append(string)
            elif verdict == "never":
                never.append(string)
            self._types.set_lists(taught, always=always, never=never)
        self._wake_worker()

    def next(self, type: str, n: int = 1) -> list[Document]:
        """The unanswered sentences that are most worth answering, as `show` gives them. `extra["why"]` says why."""
        if not isinstance(n, int) or n < 0:
            raise EvertagError(f"Cannot give {n!r} sentences. Ask for a whole number, 0 or more.")
        taught = self._types.get(type)
        choices = self._choose_by_ranking(taught, n) if self._worker else self._catch_up_and_choose(taught, n)
        return self._present(taught, dict(choices))

    def show(self, document: Document | str, type: str) -> Document:
        """One of the project's sentences, with its answer as its entities or, if it has none, the suggestions.

        `extra` also has `answered`, the sentences `before` and `after` it, and `others`: the other types' entities.
        """
        if not self._worker:
            self._engine.update_model()
        taught = self._types.get(type)
        number = self._records.number_of(document)
        [shown] = self._present(taught, {number: "asked"})
        return shown

    def answer(
        self, document: Document | str, type: str, entities: Iterable[Entity], *, if_unchanged: bool = False
    ) -> None:
        """Say that `entities` are all of that type's mentions in it. A text that the project lacks is added.

        With `if_unchanged`, refuse if someone has answered otherwise since `next` or `show` gave `document`.
        """
        [document] = arguments.documents("document", [document])
        with self._database.writing():
            taught = self._types.get(type)
            marks = check_marks(document.text, taught.name, arguments.several("entities", entities, "a list"))
            number = self._records.sentences.find(document.text)
            if number is None:
                self._records.add_answers([annotate(document, taught.name, marks)], replacing=True)
            else:
                self._store_answer(taught, number, marks, shown=document, if_unchanged=if_unchanged)
        self._wake_worker()

    def skip(self, document: Document | str, type: str) -> None:
        """Put a sentence after all the others. That is no answer, and teaches nothing."""
        with self._database.writing():
            self._records.answers.skip(self._types.get(type), self._records.number_of(document))

    def remove_answer(self, document: Document | str, type: str) -> None:
        """Take an answer back, so that its sentence may be asked about again."""
        with self._database.writing():
            self._records.answers.remove(self._types.get(type), self._records.number_of(document))
        self._wake_worker()

    def answers(self, type: str | None = None) -> list[Document]:
        """The answered sentences, in the order in which they were answered.

        Each says which `types` it was answered for, so `Tagger.learn` takes them as they are.
        """
        types = self._types.all() if type is None else [self._types.get(type)]
        return self._records.merge_answers(types)

    def add_answers(self, documents: Iterable[Document]) -> int:
        """Take annotated documents as texts, types and answers. Return how many answers were new; none is replaced."""
        from evertag.learning.stray_marks import refuse_stray_marks

        given = list(arguments.documents("documents", documents))
        refuse_stray_marks(self._engine.base, given)
        n_new = self._records.add_answers(given)
        self._wake_worker()
        return n_new

    def found(self, type: str, string: str | None = None) -> list[Document]:
        """The sentences in which the model finds the type, or that string as one. In the background, those so far."""
        taught = self._types.get(type)
        mentions = self._find_mentions(taught)
        numbers = list(mentions)
        if string is not None:
            numbers = [number for number in numbers if string in _strings_of(mentions[number])]
        found = []
        for number, sentence in zip(numbers, self._records.sentences.get(numbers), strict=True):
            # The type may have been renamed since the sentence was tagged.
            entities = tuple(replace(entity, type=taught.name) for entity in mentions[number])
            found.append(replace(sentence, entities=entities))
        return found

    def counts(self, type: str) -> Counter[str]:
        """How often `found` has each string."""
        mentions = self._find_mentions(self._types.get(type))
        return Counter(string for entities in mentions.values() for string in _strings_of(entities))

    def check(self, type: str) -> None:
        """Draw a random sample, which `next` then gives first. `status` has the result as it is answered."""
        taught = self._types.get(type)
        if not self._worker:
            self._engine.encode_enough_to_rank()
        population = self._engine.sample_population(taught)
        fit = self._engine.update_fit(taught)
        check = Check.draw(population, n_answers=fit.n_answers, seed=taught.revision)
        if check.is_empty:
            raise EvertagError(
                f"The model finds no {taught.name} yet, so there is nothing to check. Answer a few more."
            )
        with self._database.writing():
            check.save(self._database, taught)

    def status(self) -> dict[str, Any]:
        """How far the project has come, as plain JSON values. It never waits."""
        engine = self._engine
        return {
            "model": self._model_name,
            "known_types": list(engine.base.manifest.types),
            "sentences": len(self._records.sentences),
            "encoded": len(engine.pool.encoded),
            "cache_bytes": engine.pool.expected_bytes(),
            "surveyed": engine.found.n_done(engine.model()),
            "trouble": self._worker.trouble if self._worker else None,
            "types": [self._describe_type(taught) for taught in self._types.all()],
        }

    def tagger(self) -> Tagger:
        """The starting model with every type fitted on all its answers so far. It tags as `next` suggests."""
        model = self._engine.update_model()
        empty = [name for name in self.types if name not in model.manifest.types]
        if empty:
            warn(f"The model is without {', '.join(empty)}: no answer has a mention yet, and no term or pattern holds.")
        return Tagger(model)

    def _choose_by_ranking(self, taught: TaughtType, n: int) -> list["Choice"]:
        return list(islice(self._order.choose(taught, self._engine.questions(taught)), n))

    def _catch_up_and_choose(self, taught: TaughtType, n: int) -> list["Choice"]:
        if not self._records.answers.answered(taught):
            # The terms' matches need no ranking, so the first questions need not wait for the text to be encoded.
            choices = list(islice(self._order.choose(taught, doubts=()), n))
            if choices and all(choice.why == "term" for choice in choices):
                self._engine.update_model()
                return choices
        self._engine.update_ranking(taught)
        return self._choose_by_ranking(taught, n)

    def _present(self, taught: TaughtType, reasons: Mapping[int, str]) -> list[Document]:
        """Make the documents that `show` describes. `reasons` says, by a sentence's number, why it is shown."""
        sentences = self._records.sentences.get(list(reasons))
        tagged = self._engine.pool.tag(self._engine.model(), sentences)
        documents = []
        for number, sentence in zip(reasons, tagged, strict=True):
            before, after = self._records.sentences.neighbours(number)
            answer = self._records.answers.get(taught, number)
            marks = answer.marks if answer else None
            suggestions = tuple(entity for entity in sentence.entities if entity.type == taught.name)
            extra = {
                **sentence.extra,
                "why": reasons[number],
                "answered": marks is not None,
                "before": before,
                "after": after,
                "others": [entity.to_dict() for entity in sentence.entities if entity.type != taught.name],
            }
            shown = replace(sentence, entities=suggestions, words=words_of(sentence), types=(taught.name,), extra=extra)
            if marks is not None:
                shown = annotate(shown, taught.name, marks)
            documents.append(shown)
        return documents

    def _store_answer(
        self, taught: TaughtType, number: int, marks: Marks, *, shown: Document, if_unchanged: bool
    ) -> None:
        shown_marks = marks_of(shown.entities, taught.name)
        # This is `None` for a document that came from neither `next` nor `show`, whose entities are no suggestions.
        was_answered = shown.extra.get("answered")
        if if_unchanged:
            expected = shown_marks if was_answered else None
            stored = self._records.answers.get(taught, number)
            if (stored.marks if stored else None) not in (expected, marks):
                raise AnsweredElsewhere("This sentence's answer was changed elsewhere, and was kept as it is.")
        suggested = shown_marks if was_answered is False else None
        self._records.answers.put(taught, Answer(sentence=number, marks=marks, suggested=suggested))

    def _find_mentions(self, taught: TaughtType) -> dict[int, list[Entity]]:
        if not self._worker:
            self._engine.update_found()
        return self._engine.found.of_type(taught.id)

    def _describe_type(self, taught: TaughtType) -> dict[str, Any]:
        answers = self._records.answers.of(taught)
        check = Check.load(self._database, taught)
        return {
            "name": taught.name,
            "terms": list(taught.terms),
            "patterns": list(taught.patterns),
            "always": list(taught.always),
            "never": list(taught.never),
            **describe_trend(answers),
            "fitted": self._engine.is_fitted(taught),
            "check": check.result({answer.sentence: answer.marks for answer in answers}) if check else None,
        }

    def _wake_worker(self) -> None:
        if self._worker:
            self._worker.wake()


def _strings_of(entities: Iterable[Entity]) -> list[str]:
    """The entities' texts as a rule would have them."""
    return [_collapse_spaces(entity.text) for entity in entities]


def _collapse_spaces(text: str) -> str:
    return " ".join(text.split())
