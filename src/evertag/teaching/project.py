"""`evertag.Project`, a facade. The engine is imported when a project is opened."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, Self

from evertag import arguments
from evertag.errors import EvertagError, warn
from evertag.progress import Progress, silent
from evertag.storage.loading import Opening
from evertag.storage.store import Folder
from evertag.tagger import Tagger
from evertag.teaching.check import Check
from evertag.teaching.opening import open_project
from evertag.teaching.project_file.answer_table import name_change
from evertag.teaching.project_file.type_table import TaughtType
from evertag.teaching.review import check_results, examples, sheets
from evertag.teaching.review.truth import find_mentions, string_of
from evertag.teaching.trend import describe_trend
from evertag.teaching.worker import Worker
from evertag.text.documents import Document, Entity

if TYPE_CHECKING:
    from evertag.teaching.asking.interview import Interview

Types = str | Sequence[str] | None


class Project:
    """Texts, the types being taught, and the answers so far, in one file. Each change is on disk when its call returns.

    Where a method's `type` is optional, it may also be a list of types, and by default it is all of them.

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
        from evertag.teaching.review.desk import Desk

        opening = Opening(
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
        self._engine = Engine(opened.base, self._records, companion=opened.companion)
        self._desk = Desk(self._records, self._engine, waits=not background)
        self._worker = Worker(self._desk.step) if background else None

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

    def sources(self) -> list[dict[str, Any]]:
        """Each file that text came from: its `name`, its number of `sentences`, and how many are `answered`.

        Text from no file has an empty name. `answered` counts the sentences that no other file has.
        """
        answered = self._records.sentences.count_answered()
        sizes = self._records.sentences.sources()
        return [{"name": name, "sentences": size, "answered": answered.get(name, 0)} for name, size in sizes.items()]

    def remove_texts(self, source: str) -> int:
        """Remove the sentences that only this file has, with their answers, for good. Return how many went."""
        sentences = self._records.sentences
        with self._database.writing():
            if source not in sentences.sources():
                raise EvertagError(f"The project has no text from {source!r}. Give a name that `sources` lists.")
            removed = sentences.only_in(source)
            for taught in self._types.all():
                check_results.close_check_if_it_needs(self._records, taught, removed)
                self._types.mark_changed(taught.id)
            sentences.remove(source)
        self._wake_worker()
        return len(removed)

    def add_type(
        self, name: str, *, terms: Iterable[str] = (), patterns: Iterable[str] = (), description: str | None = None
    ) -> None:
        """Add a type, or give one more terms and patterns. One of the starting model's own types is corrected.

        `description` says what a mention is, for `ask`.
        """
        terms = arguments.strings("terms", terms)
        patterns = arguments.strings("patterns", patterns)
        with self._database.writing():
            taught = self._types.get_or_add(name)
            self._types.set_lists(taught, terms=[*taught.terms, *terms], patterns=[*taught.patterns, *patterns])
            if description is not None:
                self._types.describe(taught, description)
        self._wake_worker()

    def read_examples(self, typed: str, type: str | None = None) -> dict[str, int | None]:
        """Split examples that were typed with line ends or commas, and count the sentences in which each stands.

        The present terms of `type` stay whole. Past the first thirty examples, the count is `None`.
        """
        whole = () if type is None else self._types.get(type).terms
        terms = examples.split_examples(typed, self._records.sentences, whole=whole)
        counts = examples.count_examples(terms, self._records.sentences)
        return {term: counts.get(term) for term in terms}

    def edit_type(
        self,
        type: str,
        *,
        name: str | None = None,
        terms: Iterable[str] | None = None,
        patterns: Iterable[str] | None = None,
        description: str | None = None,
    ) -> None:
        """Replace whichever of a type's name, terms, patterns and description are given. Its answers stay."""
        with self._database.writing():
            taught = self._types.get(type)
            if terms is not None:
                self._types.set_lists(taught, terms=arguments.strings("terms", terms))
            if patterns is not None:
                self._types.set_lists(taught, patterns=arguments.strings("patterns", patterns))
            if description is not None:
                self._types.describe(taught, description)
            if name is not None and name != taught.name:
                self._types.rename(taught, name)
        self._wake_worker()

    def remove_type(self, type: str) -> None:
        """Remove a type with all its answers."""
        with self._database.writing():
            self._types.remove(self._types.get(type))
        self._wake_worker()

    def rule(self, type: str, string: str, verdict: Literal["always", "never"] | None) -> list[str]:
        """Say that a string is always of this type, or never. `None` takes that back.

        It replaces any rule that it contradicts, whatever the letter case, and returns a sentence about each of those.
        """
        if verdict not in ("always", "never", None) or not isinstance(string, str) or not string.strip():
            raise EvertagError(f'Cannot say {verdict!r} to {string!r}. Give some text, and "always", "never" or None.')
        with self._database.writing():
            taken_back = self._types.rule(self._types.get(type), string, verdict)
        self._wake_worker()
        return taken_back

    def next(self, type: Types = None, n: int = 1) -> list[Document]:
        """The sentences that are most worth answering, as `show` gives them. `extra["why"]` says why."""
        if not isinstance(n, int) or n < 0:
            raise EvertagError(f"Cannot give {n!r} sentences. Ask for a whole number, 0 or more.")
        return self._desk.next(self._get_types(type), n)

    def show(self, document: Document | str, type: Types = None) -> Document:
        """One of the project's sentences. Its entities are each type's answer or, where it has none, the suggestions.

        `extra` also has `answered`, the sentences `before` and `after` it, `others` (the other types' entities) and
        `guesses` (the model's own). By type, it has the answers' `versions`, and the language model that each is `by`.
        In the background, it lists the types that are `unlearned` since the project was opened, and lack suggestions.
        """
        return self._desk.show(self._get_types(type), self._records.number_of(document))

    def answer(
        self,
        document: Document | str,
        type: Types,
        entities: Iterable[Entity],
        *,
        if_unchanged: bool = False,
        change: str | None = None,
    ) -> str | None:
        """Say that `entities` are all of the type's mentions in it. A text that the project lacks is added.

        Args:
            type: `None` stands for the types that `next` or `show` gave `document` with, or else for all.
            if_unchanged: Refuse if a person has answered otherwise since `next` or `show` gave `document`.
            change: A new name for this change, for a caller who may not get the result.

        Returns:
            The name of the change, for `undo`, or `None` if the project had that answer already.
        """
        [document] = arguments.documents("document", [document])
        entities = list(arguments.several("entities", entities, "a list"))
        change = change or name_change()
        with self._database.writing():
            types = self._get_types(self._desk.types_shown(document) if type is None else type)
            self._desk.answer(types, document, entities, change, if_unchanged=if_unchanged)
        return self._finish_change(change)

    def skip(self, document: Document | str, type: Types = None) -> None:
        """Put a sentence after all the others. That is no answer, and teaches nothing."""
        with self._database.writing():
            for taught in self._get_types(type):
                self._records.answers.skip(taught, self._records.number_of(document))

    def remove_answer(self, document: Document | str, type: Types = None, *, if_unchanged: bool = False) -> str | None:
        """Take an answer back, so that its sentence may be asked about again. The rest is as for `answer`."""
        [document] = arguments.documents("document", [document])
        change = name_change()
        with self._database.writing():
            self._desk.remove_answer(self._get_types(type), document, change, if_unchanged=if_unchanged)
        return self._finish_change(change)

    def undo(self, change: str) -> None:
        """Put back the answers that a change replaced. It is refused if any of them has been changed since."""
        self._records.answers.undo(change)
        self._wake_worker()

    def redo(self, change: str) -> None:
        """Make a change that was undone again. It is refused as `undo` is."""
        self._records.answers.redo(change)
        self._wake_worker()

    def answers(self, type: Types = None, *, detailed: bool = False) -> list[Document]:
        """The answered sentences, in the order in which they were answered.

        Each says which `types` it was answered for, so `Tagger.learn` takes them as they are. If `detailed`, its
        `extra` has `by` and `versions` as from `show`, and says whether the answer is `disputed`.
        """
        types = self._types.all() if type is None else self._get_types(type)
        if detailed:
            return self._desk.list_answers(types)
        return self._records.merge_answers(types)

    def add_answers(self, documents: Iterable[Document], *, replace: bool = False, change: str | None = None) -> int:
        """Take annotated documents as texts, types and answers, and return how many answers were written.

        A person's earlier answer is kept, unless `replace` is set. From a table of `write_table`, just the corrections
        are taken, and they do replace earlier answers. `change` names the whole import, for `undo`.
        """
        from evertag.learning.stray_marks import refuse_stray_marks

        change = change or name_change()
        parts = sheets.sort_import(self._records, arguments.documents("documents", documents))
        refuse_stray_marks(self._engine.base, parts.annotated)
        with self._database.writing():
            n_written = self._records.add_answers(parts.annotated, change, replacing=replace)
            n_written += self._records.add_answers(parts.corrections, change, replacing=True)
        self._wake_worker()
        return n_written

    def ask(
        self,
        url: str,
        model: str,
        *,
        types: Iterable[str] | None = None,
        max_questions: int = 200,
        timeout: float = 120,
        announce: Callable[[str], None] = lambda notice: None,
        progress: Progress = silent,
        stop: threading.Event | None = None,
    ) -> dict[str, Any]:
        """Let a language model answer about the types that have a description. Its answers are marked as its own.

        Args:
            url: The base address of a server of OpenAI's chat completions. `EVERTAG_ASK_KEY` is its key.
            max_questions: It includes those that earlier calls put to this model with these descriptions.
            announce: It is told how much text will go where, before any does.
            stop: Setting it ends the questions early.

        Returns:
            How many sentences were `asked` about and `answered`, and how many are `unanswered` for each reason.
        """
        interview = self.prepare_to_ask(url, model, types=types, max_questions=max_questions, timeout=timeout)
        announce(interview.notice())
        try:
            return interview.run(progress, stop)
        finally:
            self._wake_worker()

    def prepare_to_ask(
        self,
        url: str,
        model: str,
        *,
        types: Iterable[str] | None = None,
        max_questions: int = 200,
        timeout: float = 120,
    ) -> "Interview":
        """What `ask` would run, with nothing sent yet. It has `notice()`, `n_asked` and `run(progress, stop)`."""
        from evertag.teaching.asking.client import LanguageModel
        from evertag.teaching.asking.interview import Interview

        language_model = LanguageModel(url, model, timeout=timeout)
        return Interview(self._records, self._engine, language_model, types=types, max_questions=max_questions)

    def learn(
        self,
        *,
        types: Iterable[str] | None = None,
        dev: Iterable[Document] = (),
        max_drop: float | None = None,
        progress: Progress = silent,
    ) -> Tagger:
        """Learn the types' answers together, as one step with the report and the gate of `Tagger.learn`."""
        from evertag.teaching.asking.step import learn_answers

        return learn_answers(self._records, self._engine, types=types, dev=dev, max_drop=max_drop, progress=progress)

    def found(self, type: Types = None, string: str | None = None) -> list[Document]:
        """The sentences with a mention of the type, or with that string as one. In the background, those so far.

        Where a sentence has an answer, its mentions are the answer's. Elsewhere they are what the model finds.
        """
        mentions = self._find_mentions(self._get_types(type))
        numbers = [number for number in mentions if string is None or string in map(string_of, mentions[number])]
        sentences = self._records.sentences.get(numbers)
        return [replace(one, entities=tuple(mentions[number])) for number, one in zip(numbers, sentences, strict=True)]

    def counts(self, type: Types = None) -> Counter[str]:
        """How often `found` has each string."""
        mentions = self._find_mentions(self._get_types(type))
        return Counter(string_of(entity) for entities in mentions.values() for entity in entities)

    def write_table(
        self,
        out: Folder | BinaryIO,
        type: Types = None,
        *,
        rows: Literal["documents", "mentions"] = "mentions",
        format: str | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write what `found` gives, for all the text, as `evertag.write_table` does. Each document is a sentence.

        Once its cells are corrected, `add_answers(evertag.read(out))` takes the corrections.
        """
        from evertag.documents.tables import write_table

        types = self._get_types(type)
        self._engine.update_found()
        sentences = sheets.stamp_text(self._records, find_mentions(self._records, self._engine.found, types))
        names = [taught.name for taught in types]
        write_table(sentences, out, rows=rows, types=names, format=format, overwrite=overwrite)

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
            check_results.close_check(self._records, taught)
            check.save(self._database, taught)

    def status(self) -> dict[str, Any]:
        """How far the project has come, as plain JSON values. It never waits."""
        engine = self._engine
        return {
            "model": self._model_name,
            "known_types": list(engine.base.manifest.types),
            "sentences": len(self._records.sentences),
            "encoded": len(engine.pool.encoded),
            "left_out": len(engine.pool.left_out),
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

    def _get_types(self, names: Types) -> list[TaughtType]:
        if names is None:
            types = self._types.all()
        else:
            types = list(dict.fromkeys(self._types.get(name) for name in arguments.strings("type", names)))
        if not types:
            raise EvertagError("The project has no type to ask about. Add one first.")
        return types

    def _find_mentions(self, types: Sequence[TaughtType]) -> dict[int, list[Entity]]:
        if not self._worker:
            self._engine.update_found()
        return find_mentions(self._records, self._engine.found, types)

    def _describe_type(self, taught: TaughtType) -> dict[str, Any]:
        return {
            "name": taught.name,
            "description": taught.description,
            "terms": list(taught.terms),
            "patterns": list(taught.patterns),
            "always": list(taught.always),
            "never": list(taught.never),
            **describe_trend(self._records.answers.of(taught)),
            "disputed": len(self._desk.disputes.of(taught)),
            "fitted": self._engine.is_fitted(taught),
            "check": check_results.latest_result(self._records, taught),
            "earlier_checks": check_results.earlier_results(self._records, taught),
        }

    def _finish_change(self, change: str) -> str | None:
        """Wake the worker, and return the change's name if it changed anything."""
        self._wake_worker()
        return change if self._records.answers.has_change(change) else None

    def _wake_worker(self) -> None:
        if self._worker:
            self._worker.wake()
