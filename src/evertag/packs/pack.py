"""A pack: all that one taught type needs."""

from dataclasses import dataclass, field
from typing import Any

from evertag.encoder.companion import CompanionName
from evertag.packs.calibration import shift_odds
from evertag.packs.layout import Layout, layers_for
from evertag.packs.scorer import Scorer
from evertag.rules.rule_set import Rules


@dataclass(frozen=True)
class EncoderName:
    """The checkpoint's encoder, whose states a pack reads. `hash` decides; `base` is for messages."""

    hash: str
    base: str
    n_layers: int
    width: int

    def layout(self, companion: CompanionName | None) -> Layout:
        return Layout(len(layers_for(self.n_layers)), self.width, companion.n_dimensions if companion else 0)


@dataclass(frozen=True, kw_only=True, eq=False)
class Pack:
    """One type's scorer, threshold and rules.

    Attributes:
        companion: The second encoder that its scorer reads, if any.
        corrects_head: The type is one of the checkpoint's own, and the pack only changes what the head finds of it.
        threshold: The least score of an entity, in place of the scorer's own.
        crosses_items: Some example ran over several items or cells, as a postal address does, so its entities may too.
        expects_case: Its scorer was fitted on text in ordinary case alone, so it reads other text with case restored.
    """

    type: str
    encoder: EncoderName
    companion: CompanionName | None = None
    corrects_head: bool = False
    scorer: Scorer | None = None
    threshold: float | None = None
    crosses_items: bool = False
    expects_case: bool = False
    rules: Rules = field(default_factory=Rules)

    def describe(self) -> dict[str, Any]:
        """What `evertag info` says of it."""
        threshold = self.threshold
        if threshold is None and self.scorer:
            threshold = round(float(shift_odds(self.scorer.threshold, self.scorer.prior_shift)), 4)
        return {
            "amends": self.corrects_head,
            "companion": self.companion and self.companion.name,
            "examples": self.scorer.n_mentions if self.scorer else 0,
            "threshold": threshold,
            **self.rules.counts(),
        }
