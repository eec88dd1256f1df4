"""A pack: all that one taught type needs."""

from dataclasses import dataclass, field
from typing import Any

from evertag.data.rules import Rules
from evertag.packs.scorer import Scorer


@dataclass(frozen=True)
class EncoderName:
    """The encoder whose states a pack reads. `hash` decides; `base` is for messages."""

    hash: str
    base: str
    n_layers: int
    width: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Pack:
    """Attributes:
    amends: The type is one of the checkpoint's own, and the pack only changes what the head finds of it.
    threshold: The least score of an entity, in place of the scorer's own.
    spreads: Some example ran over several items or cells, as a postal address does, so its entities may too.
    """

    type: str
    encoder: EncoderName
    amends: bool = False
    scorer: Scorer | None = None
    threshold: float | None = None
    spreads: bool = False
    rules: Rules = field(default_factory=Rules)

    def describe(self) -> dict[str, Any]:
        """What `evertag info` says of it."""
        own = self.scorer.threshold if self.scorer else None
        threshold = own if self.threshold is None else self.threshold
        examples = self.scorer.n_mentions if self.scorer else 0
        return {"amends": self.amends, "examples": examples, "threshold": threshold, **self.rules.counts()}
