"""Keep the fits, the rankings and the finds in step with the answers: on request, or a step at a time."""

import random
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from evertag.model.model import Model
from evertag.progress import Progress, silent
from evertag.teaching.asking.nearness import Meanings
from evertag.teaching.check import Population
from evertag.teaching.fits import Fit, assemble, fit_guides, fit_type
from evertag.teaching.found_mentions import FoundMentions
from evertag.teaching.intervals import Outcome
from evertag.teaching.pool import Candidate, Pool
from evertag.teaching.project_file.marks import Marks, marks_of
from evertag.teaching.project_file.records import Records
from evertag.teaching.project_file.type_table import TaughtType
from evertag.teaching.questions import Question, choose_questions
from evertag.teaching.seeds import find_refuted_terms, needs_seeds
from evertag.text.documents import Document

_MOST_RANKED = 5000  # sentences that one ranking or check reads, so that its cost does not grow with the text
_ENCODED_AT_ONCE = 32  # sentences, few enough that a new answer is soon noticed
_GROWTH = 1.5  # work is done again for this many times as much text, so that it is repeated only a few times
_LIKELY_MISS = 0.15  # a check looks harder at sentences with a span this likely, since most misses are there
_N_FOLDS = 5  # each costs a refit, for which the user waits


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """The best questions about one type.

    Attributes:
        fit: The one that chose them.
        n_encoded: How many sentences were encoded then.
        position: Where in the encoded sentences the next ranking reads on.
    """

    fit: Fit | None = None
    questions: Sequence[Question] = ()
    n_encoded: int = 0
    position: int = 0


class Engine:
    """All that a project computes from its file: each type's fit and ranking, the model, and what that finds."""

    def __init__(self, base: Model, records: Records, *, companion: str | None) -> None:
        cache_folder = records.path.with_name(f"{records.path.name}-cache")
        self.base = base
        self.pool = Pool(base, records.sentences, cache_folder, companion)
        self.found = FoundMentions(self.pool)
        self._records = records
        self._fits: dict[int, Fit] = {}
        self._rankings: dict[int, Ranking] = {}
        self._meanings: Meanings | None = None
        self._model = base
        self._assembled_from: object = None
        self._seconds_owed_to_encoding = 0.0
        self._fitting = threading.Lock()
        self._assembling = threading.Lock()

    def model(self) -> Model:
        """The model with the fits that there are. It never waits for one."""
        with self._assembling:
            types = self._records.types.all()
            fits = self._fits.copy()
            if (types, fits) != self._assembled_from:
                self._model = assemble(self.base, types, fits)
                self._assembled_from = (types, fits)
            return self._model

    def questions(self, taught: TaughtType) -> Sequence[Question]:
        """Those of the type's latest ranking. It never waits for one."""
        return self._ranking_of(taught).questions

    def has_fit(self, taught: TaughtType) -> bool:
        """Whether there is a fit under the type's present name, however old."""
        fit = self._fits.get(taught.id)
        return fit is not None and fit.taught.name == taught.name

    def is_fitted(self, taught: TaughtType) -> bool:
        """Whether the type's fit has all its answers."""
        fit = self._fits.get(taught.id)
        return fit is not None and fit.taught.revision >= taught.revision

    def update_fit(self, taught: TaughtType) -> Fit:
        with self._fitting:
            if not self.is_fitted(taught):
                self._fits[taught.id] = self._fit(taught, self._records.answered_sentences(taught))
            return self._fits[taught.id]

    def update_model(self) -> Model:
        for taught in self._records.types.all():
            self.update_fit(taught)
        return self.model()

    def update_ranking(self, taught: TaughtType) -> None:
        """Do now what `step` would do for one type in time, for a caller who would rather wait."""
        self.encode_enough_to_rank()
        for other in self._records.types.all():
            self.update_fit(other)
        if not self._has_current_ranking(taught):
            self._rank([self.update_fit(taught)])

    def rank_together(self, types: Sequence[TaughtType]) -> None:
        """Rank for several types by one quick fit, for a caller who needs no suggestions."""
        self._rank(fit_guides(self.base, types, self._records, self.pool))

    def update_found(self) -> None:
        """Encode and tag all the text."""
        self.update_model()
        while self.pool.encode(_ENCODED_AT_ONCE) or self._find_more():
            pass

    def encode_enough_to_rank(self, progress: Progress = silent, stop: threading.Event | None = None) -> None:
        """Each call encodes at least a little more, if there is more."""
        n_wanted = min(_MOST_RANKED, len(self._records.sentences))
        n_done = len(self.pool.encoded)
        advance = progress("Encoding the text", n_wanted - n_done) if n_done < n_wanted else silent("", 0)
        while self.pool.encode(_ENCODED_AT_ONCE):
            n_now = min(len(self.pool.encoded), n_wanted)
            advance(max(n_now - n_done, 0))
            n_done = n_now
            if n_done >= _MOST_RANKED or (stop and stop.is_set()):
                break

    def read_plain_text(self) -> list[Document]:
        """The sentences that a ranking reads."""
        return self.pool.first(_MOST_RANKED)

    def meanings(self) -> Meanings:
        if self._meanings is None:
            self._meanings = Meanings(self.base, self._records.sentences, self.pool)
        return self._meanings

    def find_refuted_terms(self, taught: TaughtType) -> frozenset[str]:
        return find_refuted_terms(taught, self._keep_persons(taught, self._records.answered_sentences(taught)))

    def step(self) -> bool:
        """Do a little of what is due, and return False if nothing was.

        Encoding gets as much time as the last refits took before the next ones start, so that neither starves.
        """
        started = time.monotonic()
        stale = [taught for taught in self._records.types.all() if not self._has_current_ranking(taught)]
        if stale and self._seconds_owed_to_encoding <= 0:
            self._rank([self.update_fit(taught) for taught in stale])
            self._seconds_owed_to_encoding = time.monotonic() - started
            return True

        did_encode = self.pool.encode(_ENCODED_AT_ONCE)
        if did_encode:
            self._seconds_owed_to_encoding -= time.monotonic() - started
        else:
            self._seconds_owed_to_encoding = 0
        if stale:
            return True
        did_find = self._find_more()
        return did_encode or did_find

    def sample_population(self, taught: TaughtType) -> Population:
        """Tag a random part of the encoded text, from which a check can be drawn."""
        model = self.update_model()
        fit = self.update_fit(taught)
        encoded = self.pool.encoded.copy()
        sample = set(random.Random(0).sample(encoded, min(len(encoded), _MOST_RANKED)))
        unanswered = sorted(sample - self._records.answers.answered(taught))

        finds = {}
        for number, tagged in zip(unanswered, self.pool.tag_encoded(model, unanswered), strict=True):
            finds[number] = marks_of(tagged.entities, taught.name)
        doubted = set()
        [by_sentence] = self._find_candidates([fit], unanswered)
        for number, candidates in by_sentence.items():
            if any(candidate.probability >= _LIKELY_MISS for candidate in candidates):
                doubted.add(number)

        answers = {answer.sentence: answer for answer in self._records.answers.of(taught)}
        held_out = []
        n_fold_finds = 0
        for number, guess in self._cross_validate(taught, sample):
            n_fold_finds += len(guess)
            answer = answers.get(number)
            if answer and answer.by is None:
                held_out.append(Outcome.of(guess, answer.marks))
            else:  # a language model's answer is no truth, so the sentence may be drawn like an unanswered one
                finds[number] = guess
                if answer and answer.marks:
                    doubted.add(number)
        return Population(finds=finds, doubted=doubted, held_out=held_out, n_fold_finds=n_fold_finds)

    def _fit(self, taught: TaughtType, answered: Sequence[Document]) -> Fit:
        fit = fit_type(self.base, taught, answered, self.pool)
        return replace(fit, refuted=find_refuted_terms(taught, self._keep_persons(taught, answered)))

    def _keep_persons(self, taught: TaughtType, answered: Sequence[Document]) -> list[Document]:
        """A person gave the terms, so a language model's answer refutes none."""
        by_person = self._records.answers.answered_by_person(taught)
        return [sentence for sentence in answered if self._records.sentences.find(sentence.text) in by_person]

    def _ranking_of(self, taught: TaughtType) -> Ranking:
        return self._rankings.get(taught.id, Ranking())

    def _has_current_ranking(self, taught: TaughtType) -> bool:
        ranking = self._ranking_of(taught)
        if not self.is_fitted(taught) or ranking.fit is not self._fits[taught.id]:
            return False
        most = len(self._records.sentences) - len(self.pool.left_out)
        return not _has_grown(before=ranking.n_encoded, now=len(self.pool.encoded), most=most)

    def _rank(self, fits: Sequence[Fit]) -> None:
        """Read the best sentences of the last rankings again, with as many others as there is room for."""
        last = [self._ranking_of(fit.taught) for fit in fits]
        encoded = self.pool.encoded.copy()

        carried_over: set[int] = set()
        if len(encoded) > _MOST_RANKED:
            carried_over = {question.sentence for one in last for question in one.questions}.intersection(encoded)
        n_others = max(_MOST_RANKED - len(carried_over), _MOST_RANKED // 2)
        start = last[0].position % len(encoded) if encoded else 0
        rotated = encoded[start:] + encoded[:start]
        answered = [self._records.answers.answered(fit.taught) for fit in fits]
        numbers = carried_over.union(rotated[:n_others]) - set.intersection(*answered)

        for fit, taken, candidates in zip(fits, answered, self._find_candidates(fits, sorted(numbers)), strict=True):
            untaken = {number: spans for number, spans in candidates.items() if number not in taken}
            questions = choose_questions(untaken, self._records.sentences, rough=fit.pack is None)
            questions += self._find_described(fit.taught, encoded[:_MOST_RANKED])
            self._rankings[fit.taught.id] = Ranking(
                fit=fit, questions=questions, n_encoded=len(encoded), position=start + n_others
            )

    def _find_candidates(self, fits: Sequence[Fit], numbers: Sequence[int]) -> list[dict[int, list[Candidate]]]:
        packs = [replace(self.base.pack_of(fit.taught.name), scorer=fit.guide) for fit in fits]
        return self.pool.candidates_of_each(packs, numbers)

    def _find_described(self, taught: TaughtType, numbers: Sequence[int]) -> Sequence[Question]:
        if not taught.description or not numbers or not needs_seeds(self._records.answers.of(taught)):
            return ()
        return self.meanings().find_questions(taught.description, numbers)

    def _find_more(self) -> bool:
        type_ids = {taught.name: taught.id for taught in self._records.types.all()}
        if not type_ids:
            return False
        return self.found.advance(self.model(), type_ids)

    def _cross_validate(self, taught: TaughtType, wanted: Collection[int]) -> Iterator[tuple[int, Marks]]:
        """Tag each answered sentence that is in `wanted` by a model that was fitted without it."""
        answered = self._records.answered_sentences(taught)
        types = self._records.types.all()
        judged = [sentence for sentence in answered if self._records.sentences.find(sentence.text) in wanted]
        judged.sort(key=lambda sentence: len(sentence.entities))  # so that the folds share the mentions evenly
        for first in range(min(_N_FOLDS, len(judged))):
            fold = judged[first::_N_FOLDS]
            held_out = {sentence.text for sentence in fold}
            fit = self._fit(taught, [sentence for sentence in answered if sentence.text not in held_out])
            model = assemble(self.base, types, {**self._fits, taught.id: fit})
            for guess in self.pool.tag(model, fold):
                if number := self._records.sentences.find(guess.text):
                    yield number, marks_of(guess.entities, taught.name)


def _has_grown(*, before: int, now: int, most: int) -> bool:
    """Whether work that was done on `before` sentences is worth doing again."""
    return now > before and (now >= _GROWTH * before or now == most)
