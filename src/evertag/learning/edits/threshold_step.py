"""A step that chooses each type's threshold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from evertag.encoder.states import States
from evertag.evaluation.scoring import score
from evertag.evaluation.thresholds import choose_thresholds
from evertag.finetuning.settings import Settings
from evertag.learning.edits.editing import undoable
from evertag.model.model import Model
from evertag.storage.history import history_entry
from evertag.tagging.finder import Wanted
from evertag.text.documents import Document, annotated_types

_LOWEST = 0.005


def tune(model: Model, gold: Sequence[Document], recall: Mapping[str, float], precision: Mapping[str, float]) -> Model:
    """The text is encoded once, and tagged three times: as now, with all that could be found, and as tuned."""
    states = States(
        model.network, model.finder.hidden_layers(), companion=model.companion, budget=Settings.cache_mb * 2**20
    )

    def at(thresholds: Mapping[str, float]) -> Model:
        return model.with_packs([replace(model.pack_of(name), threshold=value) for name, value in thresholds.items()])

    def tagged(tagger: Model) -> Iterator[Document]:
        return tagger.predictor(states).tag(gold, Wanted(decoding=model.manifest.decoding))

    types = model.manifest.types
    everything = at(dict.fromkeys(set(types).intersection(annotated_types(gold)), _LOWEST))
    tuning = choose_thresholds(
        gold, current=tagged(model), candidates=tagged(everything), types=types, recall=recall, precision=precision
    )
    tuned = at(tuning.thresholds)
    result = tuning.measured(score(gold, tagged(tuned)).types)
    return undoable(model, tuned, history_entry("tune", tuning=result.to_dict()))
