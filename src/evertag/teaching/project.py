"""`evertag.Project`, a facade. PyTorch is imported when a project is opened."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self

from evertag import arguments
from evertag.errors import EvertagError, warn
from evertag.storage.loading import Opening
from evertag.storage.store import Folder
from evertag.tagger import Tagger
from evertag.teaching.check import Check
from evertag.teaching.opening import open_project
from evertag.teaching.project_file.answers import Answer, checked_marks, marked, marks_of, string_of
from evertag.teaching.project_file.topics import Topic
from evertag.teaching.trend import trend
from evertag.teaching.worker import Worker
from evertag.text.documents import Document, Entity
from evertag.text.words import words_of


class AnsweredElsewhere(EvertagError):
    """The answer that was to be replaced is no longer the one that was shown."""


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
        from evertag.teaching.agenda import Agenda
        from evertag.teaching.engine import Engine

        trusted = arguments.switch("trust_remote_code", trust_remote_code)
        pickled = arguments.switch("allow_pickle", allow_pickle)
        opening = Opening(
            backend="torch", device=device, labels=labels, trust_remote_code=trusted, allow_pickle=pickled
        )
        companion = arguments.model_name("companion", companion)
        opened = open_project(arguments.path("path", path), model, companion, opening)
        self._records = opened.records
        self._model_name = opened.model_name
        self._engine = Engine(opened.base, self._records, companion=opened.companion, background=background)
        self._agenda, self._topics = Agenda(self._records), self._records.topics
        self._writing = self._records.database.writing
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
        self._records.database.close()

    @property
    def path(self) -> Path:
        return self._records.path

    @property
    def types(self) -> tuple[str, ...]:
        """Those that the project teaches, in the order added."""
        return tuple(topic.name for topic in self._topics.all())

    def add_texts(self, texts: Iterable[Document | str]) -> int:
        """Returns how many sentences were new. Annotations are ignored: `add_answers` takes those."""
        return self._changed(self._records.add_texts(arguments.documents("texts", texts)))

    def add_type(self, name: str, *, terms: Iterable[str] = (), patterns: Iterable[str] = ()) -> None:
        """Add a type, or give one more terms and patterns. One of the starting model's own types is corrected."""
        terms, patterns = arguments.strings("terms", terms), arguments.strings("patterns", patterns)
        with self._writing():
            topic = self._topics.ensure(name)
            self._topics.set_lists(topic, terms=[*topic.terms, *terms], patterns=[*topic.patterns, *patterns])
        self._changed()

    def edit_type(
        self,
        type: str,
        *,
        name: str | None = None,
        terms: Iterable[str] | None = None,
        patterns: Iterable[str] | None = None,
    ) -> None:
        """Replace what is given. The answers stay with the type."""
        given = {"terms": terms, "patterns": patterns}
        with self._writing():
            topic = self._topics.named(type)
            self._topics.set_lists(topic, **{k: arguments.strings(k, v) for k, v in given.items() if v is not None})
            if name not in (None, topic.name):
                self._topics.rename(topic, name)
        self._changed()

    def remove_type(self, type: str) -> None:
        """With all its answers."""
        with self._writing():
            self._topics.remove(self._topics.named(type))
        self._changed()

    def rule(self, type: str, string: str, verdict: Literal["always", "never"] | None) -> None:
        """Say that a string is always of this type, or never. `None` takes that back."""
        if verdict not in ("always", "never", None) or not isinstance(string, str) or not string.strip():
            raise EvertagError(f'Cannot say {verdict!r} to {string!r}. Give some text, and "always", "never" or None.')
        string = " ".join(string.split())
        with self._writing():
            topic = self._topics.named(type)
            lists = {kind: [s for s in getattr(topic, kind) if s != string] for kind in ("always", "never")}
            self._topics.set_lists(topic, **{kind: own + [string] * (kind == verdict) for kind, own in lists.items()})
        self._changed()

    def next(self, type: str, n: int = 1) -> list[Document]:
        """The unanswered sentences that are most worth answering, as `show` gives them. `extra["why"]` says why."""
        if not isinstance(n, int) or n < 0:
            raise EvertagError(f"Cannot give {n!r} sentences. Ask for a whole number, 0 or more.")
        topic = self._topics.named(type)
        if not self._worker:
            first = list(islice(self._agenda.order(topic, ()), n)) if not self._records.answers.of(topic) else []
            if first and all(why == "term" for _, why in first):  # these need no ranking, so nothing is encoded yet
                self._engine.fitted_model()
                return self._shown(topic, first)
            self._engine.catch_up(topic)
        ranking = self._engine.rankings.get(topic.id)
        return self._shown(topic, list(islice(self._agenda.order(topic, ranking.leads if ranking else ()), n)))

    def show(self, document: Document | str, type: str) -> Document:
        """One of the project's sentences, with its answer as its entities or, if it has none, the suggestions.

        `extra` also has `answered`, the sentences `before` and `after` it, and `others`: the other types' entities.
        """
        if not self._worker:
            self._engine.fitted_model()
        return self._shown(self._topics.named(type), [(self._records.number_of(document), "asked")])[0]

    def answer(
        self, document: Document | str, type: str, entities: Iterable[Entity], *, if_unchanged: bool = False
    ) -> None:
        """Say that `entities` are all of that type's mentions in it. A text that the project lacks is added.

        With `if_unchanged`, refuse if someone has answered otherwise since `next` or `show` gave `document`.
        """
        [document] = arguments.documents("document", [document])
        with self._writing():
            topic = self._topics.named(type)
            marks = checked_marks(document.text, topic.name, arguments.several("entities", entities, "a list"))
            if (number := self._records.sentences.find(document.text)) is None:
                self._records.add_answers([marked(document, topic.name, marks)], replacing=True)
            else:
                shown, answered = marks_of(document.entities, topic.name), document.extra.get("answered")
                expected = (marks, shown if answered else None)
                if if_unchanged and self._records.answers.get(topic, number) not in expected:
                    raise AnsweredElsewhere("This sentence's answer was changed elsewhere, and was kept as it is.")
                self._records.answers.put(topic, Answer(number, marks, shown if answered is False else None))
        self._changed()

    def skip(self, document: Document | str, type: str) -> None:
        """Put it after all the others. That is no answer, and teaches nothing."""
        with self._writing():
            self._records.answers.skip(self._topics.named(type), self._records.number_of(document))

    def remove_answer(self, document: Document | str, type: str) -> None:
        with self._writing():
            self._records.answers.remove(self._topics.named(type), self._records.number_of(document))
        self._changed()

    def answers(self, type: str | None = None) -> list[Document]:
        """In the order given. Each says which `types` it was answered for, so `Tagger.learn` takes them as they are."""
        return self._records.merged(self._topics.all() if type is None else [self._topics.named(type)])

    def add_answers(self, documents: Iterable[Document]) -> int:
        """Take annotated documents as texts, types and answers. Returns how many answers were new; none is replaced."""
        from evertag.learning.stray_marks import refuse_stray_marks

        given = list(arguments.documents("documents", documents))
        refuse_stray_marks(self._engine.base, given)
        return self._changed(self._records.add_answers(given))

    def found(self, type: str, string: str | None = None) -> list[Document]:
        """The sentences in which the model finds the type, or that string as one. In the background, those so far."""
        topic = self._topics.named(type)
        finds = {n: own for n, own in self._finds(topic).items() if string is None or string in map(string_of, own)}
        return [
            replace(sentence, entities=tuple(replace(entity, type=topic.name) for entity in own))
            for sentence, own in zip(self._records.sentences.get(list(finds)), finds.values(), strict=True)
        ]

    def counts(self, type: str) -> Counter[str]:
        """How often `found` has each string."""
        return Counter(string_of(entity) for own in self._finds(self._topics.named(type)).values() for entity in own)

    def check(self, type: str) -> None:
        """Draw a random sample, which `next` then gives first. `status` has the result as it is answered."""
        topic = self._topics.named(type)
        if not self._worker:
            self._engine.encode_some()
        check = Check.draw(self._engine.census(topic), self._engine.fitted(topic).n_answers, seed=topic.revision)
        if check.is_empty:
            raise EvertagError(f"The model finds no {topic.name} yet, so there is nothing to check. Answer a few more.")
        with self._writing():
            check.save(self._records.database, topic)

    def status(self) -> dict[str, Any]:
        """Plain JSON values, which docs/teaching.md describes. It never waits."""
        engine = self._engine
        return {
            "model": self._model_name,
            "known_types": list(engine.base.manifest.types),
            "sentences": len(self._records.sentences),
            "encoded": len(engine.pool.encoded),
            "cache_bytes": engine.pool.expected_bytes(),
            "surveyed": engine.survey.n_done(engine.model()),
            "trouble": self._worker and self._worker.trouble,
            "types": [self._status_of(topic) for topic in self._topics.all()],
        }

    def tagger(self) -> Tagger:
        """The starting model with every type fitted on all its answers so far. It tags as `next` suggests."""
        model = self._engine.fitted_model()
        if empty := [name for name in self.types if name not in model.manifest.types]:
            warn(f"The model is without {', '.join(empty)}: no answer has a mention yet, and no term or pattern holds.")
        return Tagger(model)

    def _finds(self, topic: Topic) -> dict[int, list[Entity]]:
        if not self._worker:
            self._engine.survey_all()
        return self._engine.survey.finds(topic.id)

    def _status_of(self, topic: Topic) -> dict[str, Any]:
        answers, check = self._records.answers.of(topic), Check.latest(self._records.database, topic)
        return {
            "name": topic.name,
            **{kind: list(getattr(topic, kind)) for kind in ("terms", "patterns", "always", "never")},
            **trend(answers),
            "fitted": self._engine.is_fitted(topic),
            "check": check and check.result({answer.sentence: answer.marks for answer in answers}),
        }

    def _shown(self, topic: Topic, items: Sequence[tuple[int, str]]) -> list[Document]:
        sentences, shown = self._records.sentences.get([number for number, _ in items]), []
        for (number, why), one in zip(items, self._engine.pool.tag(self._engine.model(), sentences), strict=True):
            before, after = self._records.sentences.around(number)
            marks = self._records.answers.get(topic, number)
            own = tuple(entity for entity in one.entities if entity.type == topic.name)
            others = [entity.to_dict() for entity in one.entities if entity.type != topic.name]
            extra = {"why": why, "answered": marks is not None, "before": before, "after": after, "others": others}
            one = replace(one, entities=own, words=words_of(one), types=(topic.name,), extra={**one.extra, **extra})
            shown.append(one if marks is None else marked(one, topic.name, marks))
        return shown

    def _changed(self, result: int = 0) -> int:
        if self._worker:
            self._worker.wake()
        return result
