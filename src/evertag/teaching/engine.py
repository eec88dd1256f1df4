"""Keep the fits, the rankings and the survey in step with the answers: on request, or a step at a time."""

import random
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from evertag.model.model import Model
from evertag.teaching.check import Census, Outcome
from evertag.teaching.choosing import Lead, leads_from
from evertag.teaching.fits import Fit, assemble, fit_topic
from evertag.teaching.pool import Candidate, Pool
from evertag.teaching.project_file.answers import marks_of
from evertag.teaching.project_file.records import Records
from evertag.teaching.project_file.topics import Topic
from evertag.teaching.survey import Survey
from evertag.text.documents import Document

RANKED = 5000
"""Sentences that one ranking or check reads, so that its cost does not grow with the text."""
_FOR_THRESHOLDS = 2000  # sentences of the text, which each refit tags
_ENCODED_AT_ONCE = 32
_GROWTH = 1.5  # the text is ranked again when this many times as much of it is encoded
_LIKELY_MISS = 0.15
_FOLDS = 5


@dataclass(frozen=True)
class Ranking:
    """Made with `fit` when `n_encoded` sentences were encoded. The next one reads on from `position` in them."""

    fit: Fit | None = None
    leads: Sequence[Lead] = ()
    n_encoded: int = 0
    position: int = 0


class Engine:
    def __init__(self, base: Model, records: Records, *, companion: str | None, background: bool) -> None:
        """In the `background`, a fit does not wait for the sentences that its threshold comes from to be encoded."""
        self.base = base
        self._records = records
        self._background = background
        self.pool = Pool(base, records.sentences, records.path.with_name(f"{records.path.name}-cache"), companion)
        self.survey = Survey(self.pool)
        self.fits: dict[int, Fit] = {}
        self.rankings: dict[int, Ranking] = {}
        self._fitting, self._assembling = threading.Lock(), threading.Lock()
        self._assembled: tuple[object, Model] = (None, base)
        self._owed = 0.0

    def model(self) -> Model:
        """With the fits that there are. It never waits for one."""
        with self._assembling:
            state = (self._records.topics.all(), self.fits.copy())
            if state != self._assembled[0]:
                self._assembled = (state, assemble(self.base, *state))
            return self._assembled[1]

    def is_fitted(self, topic: Topic) -> bool:
        return topic.id in self.fits and self.fits[topic.id].topic.revision >= topic.revision

    def _is_current(self, topic: Topic) -> bool:
        """Whether the fit has all the answers, and nearly all the text that it could set its threshold by."""
        n_most = min(_FOR_THRESHOLDS, len(self._records.sentences))
        return self.is_fitted(topic) and not _has_grown(self.fits[topic.id].n_plain, self._count_plain(), n_most)

    def _count_plain(self) -> int:
        return min(_FOR_THRESHOLDS, len(self.pool.encoded if self._background else self._records.sentences))

    def _fit(self, topic: Topic, answered: Sequence[Document]) -> Fit:
        return fit_topic(self.base, topic, answered, self.pool.first(self._count_plain()), self.pool)

    def fitted(self, topic: Topic) -> Fit:
        with self._fitting:
            if not self._is_current(topic):
                self.fits[topic.id] = self._fit(topic, self._records.answered(topic))
            return self.fits[topic.id]

    def fitted_model(self) -> Model:
        for topic in self._records.topics.all():
            self.fitted(topic)
        return self.model()

    def catch_up(self, topic: Topic) -> None:
        """What `step` would do for one type in time, for a caller who would rather wait."""
        self.encode_some()
        for other in self._records.topics.all():
            self.fitted(other)
        if not self._is_ranked(topic):
            self._rank(topic)

    def encode_some(self) -> None:
        while self.pool.encode(_ENCODED_AT_ONCE) and len(self.pool.encoded) < RANKED:
            pass

    def step(self) -> bool:
        """False if there was nothing to do. Refits and encoding share the time, so that neither starves."""
        started = time.monotonic()
        stale = [topic for topic in self._records.topics.all() if not self._is_ranked(topic)]
        if stale and self._owed <= 0:
            for topic in stale:
                self._rank(topic)
            self._owed = time.monotonic() - started
            return True
        encoded = self.pool.encode(_ENCODED_AT_ONCE)
        self._owed = self._owed - (time.monotonic() - started) if encoded else 0
        return bool(stale) or self.advance_survey() or encoded

    def advance_survey(self) -> bool:
        topics = {topic.name: topic.id for topic in self._records.topics.all()}
        return bool(topics) and self.survey.advance(self.model(), topics)

    def survey_all(self) -> None:
        self.fitted_model()
        while self.pool.encode(_ENCODED_AT_ONCE) or self.advance_survey():
            pass

    def census(self, topic: Topic) -> Census:
        model, fit, encoded = self.fitted_model(), self.fitted(topic), self.pool.encoded[:]
        sample = set(random.Random(0).sample(encoded, min(len(encoded), RANKED)))
        numbers = sorted(sample - {answer.sentence for answer in self._records.answers.of(topic)})
        tagged = self.pool.tag_encoded(model, numbers)
        finds = {number: marks_of(one.entities, topic.name) for number, one in zip(numbers, tagged, strict=True)}
        doubted = {n for n, own in self._candidates(fit, numbers).items() if max(p for *_, p in own) >= _LIKELY_MISS}
        return Census(finds, doubted, list(self._held_out(topic, sample)))

    def _held_out(self, topic: Topic, wanted: Collection[int]) -> Iterator[Outcome]:
        """Cross-validation, for those of the answered sentences that are wanted."""
        answered, topics = self._records.answered(topic), self._records.topics.all()
        judged = [one for one in answered if self._records.sentences.find(one.text) in wanted]
        judged.sort(key=lambda one: len(one.entities))  # so that the folds share the mentions evenly
        for fold in filter(None, (judged[i::_FOLDS] for i in range(_FOLDS))):
            out = {one.text for one in fold}
            fit = self._fit(topic, [one for one in answered if one.text not in out])
            tagged = self.pool.tag(assemble(self.base, topics, {**self.fits, topic.id: fit}), fold)
            for guess, one in zip(tagged, fold, strict=True):
                yield Outcome.of(marks_of(guess.entities, topic.name), marks_of(one.entities, topic.name))

    def _is_ranked(self, topic: Topic) -> bool:
        ranking = self.rankings.get(topic.id, Ranking())
        grown = _has_grown(ranking.n_encoded, len(self.pool.encoded), len(self._records.sentences))
        return self._is_current(topic) and ranking.fit is self.fits[topic.id] and not grown

    def _rank(self, topic: Topic) -> None:
        """The best sentences of the last ranking are read again, with as many others as there is room for."""
        fit, last, encoded = self.fitted(topic), self.rankings.get(topic.id, Ranking()), self.pool.encoded[:]
        known = set(encoded)
        best = [lead.sentence for lead in last.leads if lead.sentence in known] if len(encoded) > RANKED else []
        start, n = last.position % max(len(encoded), 1), RANKED - len(best)
        numbers = {*best, *[*encoded[start:], *encoded[:start]][:n]}
        numbers -= {answer.sentence for answer in self._records.answers.of(topic)}
        leads = leads_from(self._candidates(fit, sorted(numbers)), self._records.sentences, rough=not fit.pack)
        self.rankings[topic.id] = Ranking(fit, leads, len(encoded), start + n)

    def _candidates(self, fit: Fit, numbers: Sequence[int]) -> dict[int, list[Candidate]]:
        return self.pool.candidates(replace(self.base.pack_of(fit.topic.name), scorer=fit.guide), numbers)


def _has_grown(before: int, now: int, most: int) -> bool:
    """Whether work that was done on `before` sentences is worth doing again."""
    return now > before and (now >= _GROWTH * before or now == most)
