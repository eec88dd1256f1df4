"""Fine-tuning as `learn` does it: on any model, with its rules and packs, and with scores even for little data."""

import warnings
from collections import Counter
from dataclasses import dataclass, replace
from typing import ClassVar

from evertag.errors import EvertagError, EvertagWarning, warn
from evertag.finetuning.learner import FineTuning
from evertag.finetuning.settings import Settings
from evertag.learning.holdout import split_into_folds
from evertag.learning.keeping_packs import tune_beneath_packs
from evertag.learning.report import MIN_SUPPORT
from evertag.learning.term_supervision import add_rules
from evertag.model.lesson import Lesson
from evertag.model.model import Learned, Model
from evertag.progress import Advance, Workspace
from evertag.rescoring.decoding import ON_THE_TRUNK
from evertag.tagging.finder import Wanted
from evertag.text.documents import Document
from evertag.text.overlaps import flatten
from evertag.text.sentences import warn_of_parted_entities


@dataclass(frozen=True)
class TuningLearner:
    """With `cross_validate`, a lesson that has no dev sentences is also learned once without each of three folds."""

    usual_holdout: ClassVar[float | None] = None

    tuning: FineTuning
    cross_validate: bool

    @property
    def settings(self) -> Settings:
        return self.tuning.settings

    def learn(self, model: Model, lesson: Lesson, workspace: Workspace) -> Learned:
        if not lesson.sentences:
            raise EvertagError("Rules need no training, and there is no data to fine-tune on. Leave out those options.")
        if lesson.unlabelled and not model.manifest.types:
            warn("The model has no types to rehearse yet, so the unlabelled text is not used.")
            lesson = replace(lesson, unlabelled=())
        warn_of_parted_entities(lesson.sentences)
        lesson = replace(lesson, sentences=flatten(lesson.sentences))
        learned = self._tune(model, lesson, workspace)
        if self.cross_validate and not lesson.dev:
            return replace(learned, cross_validated=self._tag_folds(model, lesson, workspace))
        return learned

    def _tune(self, model: Model, lesson: Lesson, workspace: Workspace) -> Learned:
        start = add_rules(model, lesson.rules)
        if start.packs:
            learned = tune_beneath_packs(self.tuning, start, lesson, workspace)
        else:
            learned = self.tuning.learn(start, lesson, workspace)
        # Every method records what the decodings on the trunk need, so earlier types go on as they were decoded.
        if model.manifest.decoding in ON_THE_TRUNK and self.tuning.method.decoding not in ON_THE_TRUNK:
            manifest = replace(learned.model.manifest, decoding=model.manifest.decoding)
            return replace(learned, model=replace(learned.model, manifest=manifest))
        return learned

    def _tag_folds(self, model: Model, lesson: Lesson, workspace: Workspace) -> list[tuple[Document, Document]]:
        counts = Counter(entity.type for sentence in lesson.sentences for entity in sentence.entities)
        if counts.total() < MIN_SUPPORT:  # no score would be shown
            return []
        pairs: list[tuple[Document, Document]] = []
        for number, (train, held) in enumerate(split_into_folds(lesson, self.settings.seed), 1):

            def progress(stage: str, total: int, number: int = number) -> Advance:
                return workspace.progress(f"Cross-validating, fold {number}: {stage}", total)

            with warnings.catch_warnings(action="ignore", category=EvertagWarning):  # the whole lesson has given them
                learned = self._tune(model, replace(lesson, sentences=train), Workspace(progress=progress))
            predictor = learned.model.predictor(learned.cache)
            pairs += zip(held, predictor.tag(held, Wanted(decoding=learned.model.manifest.decoding)), strict=True)
        return pairs
