"""Keep the fits, the rankings and the finds in step with the answers: on request, or a step at a time."""

import random
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from evertag.model.model import Model
from evertag.teaching.check import Population
from evertag.teaching.fits import Fit, assemble, fit_type
from evertag.teaching.found_mentions import FoundMentions
from evertag.teaching.intervals import Outcome
from evertag.teaching.pool import Candidate, Pool
from evertag.teaching.project_file.marks import marks_of
from evertag.teaching.project_file.records import Records
from evertag.teaching.project_file.type_table import TaughtType
from evertag.teaching.questions import Question, choose_questions
from evertag.text.documents import Document

_MOST_RANKED = 5000  # sentences that one ranking or check reads, so that its cost does not grow with the text
_MOST_PLAIN = 2000  # sentences of the text that set a threshold. Each refit tags them all.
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
    """All that a project computes from its file: each type's fit and ranking, the model, and what that finds.

    In the `background`, a fit does not wait for the sentences that its threshold comes from to be encoded.
    """

    def __init__(self, base: Model, records: Records, *, companion: str | None, background: bool) -> None:
        cache_folder = records.path.with_name(f"{records.path.name}-cache")
        self.base = base
        self.pool = Pool(base, records.sentences, cache_folder, companion)
        self.found = FoundMentions(self.pool)
        self._records = records
        self._background = background
        self._fits: dict[int, Fit] = {}
        self._rankings: dict[int, Ranking] = {}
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

    def is_fitted(self, taught: TaughtType) -> bool:
        """Whether the type's fit has all its answers."""
        fit = self._fits.get(taught.id)
        return fit is not None and fit.taught.revision >= taught.revision

    def update_fit(self, taught: TaughtType) -> Fit:
        with self._fitting:
            if not self._has_current_fit(taught):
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
            self._rank(taught)

    def update_found(self) -> None:
        """Encode and tag all the text."""
        self.update_model()
        while self.pool.encode(_ENCODED_AT_ONCE) or self._find_more():
            pass

    def encode_enough_to_rank(self) -> None:
        while self.pool.encode(_ENCODED_AT_ONCE):
            if len(self.pool.encoded) >= _MOST_RANKED:
                break

    def step(self) -> bool:
        """Do a little of what is due, and return False if nothing was.

        Encoding gets as much time as the last refits took before the next ones start, so that neither starves.
        """
        started = time.monotonic()
        stale = [taught for taught in self._records.types.all() if not self._has_current_ranking(taught)]
        if stale and self._seconds_owed_to_encoding <= 0:
            for taught in stale:
                self._rank(taught)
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
        for number, candidates in self._find_candidates(fit, unanswered).items():
            if any(candidate.probability >= _LIKELY_MISS for candidate in candidates):
                doubted.add(number)
        return Population(finds=finds, doubted=doubted, held_out=list(self._cross_validate(taught, sample)))

    def _fit(self, taught: TaughtType, answered: Sequence[Document]) -> Fit:
        plain = self.pool.first(self._count_plain())
        return fit_type(self.base, taught, answered, plain, self.pool)

    def _count_plain(self) -> int:
        """How many sentences of the text a fit would now set its threshold by."""
        available = self.pool.encoded if self._background else self._records.sentences
        return min(_MOST_PLAIN, len(available))

    def _has_current_fit(self, taught: TaughtType) -> bool:
        """Whether the fit has all the answers, and nearly all the text that it could set its threshold by."""
        if not self.is_fitted(taught):
            return False
        most = min(_MOST_PLAIN, len(self._records.sentences))
        return not _has_grown(before=self._fits[taught.id].n_plain, now=self._count_plain(), most=most)

    def _ranking_of(self, taught: TaughtType) -> Ranking:
        return self._rankings.get(taught.id, Ranking())

    def _has_current_ranking(self, taught: TaughtType) -> bool:
        ranking = self._ranking_of(taught)
        if not self._has_current_fit(taught) or ranking.fit is not self._fits[taught.id]:
            return False
        return not _has_grown(before=ranking.n_encoded, now=len(self.pool.encoded), most=len(self._records.sentences))

    def _rank(self, taught: TaughtType) -> None:
        """Read the best sentences of the last ranking again, with as many others as there is room for."""
        fit = self.update_fit(taught)
        last = self._ranking_of(taught)
        encoded = self.pool.encoded.copy()

        carried_over: set[int] = set()
        if len(encoded) > _MOST_RANKED:
            carried_over = {question.sentence for question in last.questions}.intersection(encoded)
        n_others = _MOST_RANKED - len(carried_over)
        start = last.position % len(encoded) if encoded else 0
        rotated = encoded[start:] + encoded[:start]
        numbers = carried_over.union(rotated[:n_others]) - self._records.answers.answered(taught)

        candidates = self._find_candidates(fit, sorted(numbers))
        questions = choose_questions(candidates, self._records.sentences, rough=fit.pack is None)
        self._rankings[taught.id] = Ranking(
            fit=fit, questions=questions, n_encoded=len(encoded), position=start + n_others
        )

    def _find_candidates(self, fit: Fit, numbers: Sequence[int]) -> dict[int, list[Candidate]]:
        pack = replace(self.base.pack_of(fit.taught.name), scorer=fit.guide)
        return self.pool.candidates(pack, numbers)

    def _find_more(self) -> bool:
        type_ids = {taught.name: taught.id for taught in self._records.types.all()}
        if not type_ids:
            return False
        return self.found.advance(self.model(), type_ids)

    def _cross_validate(self, taught: TaughtType, wanted: Collection[int]) -> Iterator[Outcome]:
        """Judge each answered sentence that is in `wanted` by a model that was fitted without it."""
        answered = self._records.answered_sentences(taught)
        types = self._records.types.all()
        judged = [sentence for sentence in answered if self._records.sentences.find(sentence.text) in wanted]
        judged.sort(key=lambda sentence: len(sentence.entities))  # so that the folds share the mentions evenly
        for first in range(min(_N_FOLDS, len(judged))):
            fold = judged[first::_N_FOLDS]
            held_out = {sentence.text for sentence in fold}
            fit = self._fit(taught, [sentence for sentence in answered if sentence.text not in held_out])
            model = assemble(self.base, types, {**self._fits, taught.id: fit})
            for guess, truth in zip(self.pool.tag(model, fold), fold, strict=True):
                yield Outcome.of(marks_of(guess.entities, taught.name), marks_of(truth.entities, taught.name))


def _has_grown(*, before: int, now: int, most: int) -> bool:
    """Whether work that was done on `before` sentences is worth doing again."""
    return now > before and (now >= _GROWTH * before or now == most)
