"""How a step is trained, apart from its method."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from evertag.errors import EvertagError

_MIN_EPOCHS = 3  # Even a long text is seen more than once.
_MAX_EPOCHS = 40  # A few sentences would only be memorised in more.
_MAX_DROPOUT = 0.9  # With more, the head would see almost nothing.
_LARGE_BATCH_WINDOWS = 160  # A shorter text gets smaller batches, so that an epoch still has several updates.
_BASE_WIDTH = 768  # An encoder narrower than base size takes a higher rate.
_CHOICES = {"optimizer": ("adamw", "adamw-constant", "sgd"), "precision": ("auto", "fp32", "bf16")}
BENCH_ONLY = ("cosine_head", "imprint_new_rows")
"""The settings that `learn` refuses.

A cosine head cannot be saved as a plain checkpoint. Several processes would each imprint different rows.
"""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of the trainer. A field left as `None` is chosen by `resolved` from the model and the data.

    Attributes:
        train_layers: How many of the top layers train, or "all" for these and the embeddings.
        epochs: By default the least number, from 3 to 40, that gives `min_updates`.
        optimizer: "adamw", with a short warm-up and a closing decay. The papers use "sgd" or "adamw-constant",
            which have neither.
        early_rate, early_epochs: A different rate for the first epochs, which the papers use in their first step.
        later_rate_factor: Multiplies `learning_rate` and `head_rate` if the model already has types.
        keep_best: Keep the epoch with the best micro-F1 on dev, not the last.
        freeze_old_rows: Leave the head's O row and old rows as they were.
        imprint_new_rows: Start each new row at its words' mean feature, not at random. For `bench` only.
        cosine_head: Use the head that LUCIR and PODNet always have. For `bench` only.
        head_dropout: On the head's input, in training.
        precision: "fp32", "bf16", or "auto" for bf16 wherever the hardware computes in it.
        cache_mb: Memory for cached activations. The rest goes to the system's temporary folder.
    """

    train_layers: int | Literal["all"] | None = None
    epochs: int | None = None
    min_updates: int | None = None
    batch_size: int | None = None
    optimizer: str = "adamw"
    learning_rate: float | None = None
    head_rate: float = 3e-3
    early_rate: float | None = None
    early_epochs: int = 0
    later_rate_factor: float | None = None
    keep_best: bool = False
    freeze_old_rows: bool = False
    imprint_new_rows: bool = False
    cosine_head: bool = False
    head_dropout: float = 0.1
    precision: str = "auto"
    cache_mb: int = 1024
    seed: int = 0

    def __post_init__(self) -> None:
        layers = self.train_layers
        if layers not in (None, "all") and not (isinstance(layers, int) and layers >= 0):
            raise EvertagError(f"train_layers is {layers!r}. Give a number of layers, 0 for the head alone, or all.")
        rates = ("learning_rate", "head_rate", "early_rate", "later_rate_factor")
        for name in ("epochs", "min_updates", "batch_size", *rates):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise EvertagError(f"{name} is {value}. Give a number above 0.")
        for name in ("cache_mb", "seed", "early_epochs"):
            if not 0 <= getattr(self, name) < 2**32:
                raise EvertagError(f"{name} is {getattr(self, name)}. Give a whole number from 0 to {2**32 - 1}.")
        if not 0 <= self.head_dropout <= _MAX_DROPOUT:
            raise EvertagError(f"head_dropout is {self.head_dropout}. Give a share from 0 to {_MAX_DROPOUT}.")
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise EvertagError(f"{name} is {getattr(self, name)!r}. Choose one of: {', '.join(choices)}.")

    @property
    def top(self) -> int | None:
        """The number of layers that train; `None` is everything."""
        return self.train_layers if isinstance(self.train_layers, int) else None

    def resolved(self, *, n_layers: int, width: int, n_windows: int, first_step: bool) -> "Settings":
        """These settings, with a value chosen for each of those that were left open."""
        layers = self.train_layers
        if layers is None:
            layers = max(1, min(4, n_layers // 3))
        if isinstance(layers, int) and layers > n_layers:
            raise EvertagError(f"train_layers is {layers}, and the model has {n_layers}. Give fewer, or all.")
        batch_size = self.batch_size or (16 if n_windows >= _LARGE_BATCH_WINDOWS else 8)
        min_updates = self.min_updates or (200 if first_step else 100)
        n_batches = math.ceil(n_windows / batch_size)
        enough_epochs = math.ceil(min_updates / n_batches)
        usual_rate = 5e-5 if layers == "all" else 2e-4
        if width < _BASE_WIDTH:
            usual_rate *= 1.5
        return replace(
            self,
            train_layers=layers,
            batch_size=batch_size,
            min_updates=min_updates,
            epochs=self.epochs or min(max(enough_epochs, _MIN_EPOCHS), _MAX_EPOCHS),
            learning_rate=self.learning_rate or usual_rate,
        )
