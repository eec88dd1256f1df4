"""Profiles: an encoder, how it is trained and how it is decoded."""

from dataclasses import dataclass, replace

from evertag.errors import EvertagError
from evertag.finetuning.settings import Settings

_BERT, _MINILM = "google-bert/bert-base-cased", "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Profile:
    """With no `decoding`, each method is scored under its own. `early_rate` applies to the first step only."""

    encoder: str
    settings: Settings
    decoding: str | None = None


def find_profile(name: str, *, per_step: int) -> Profile:
    top = Settings(train_layers=2, min_updates=100, batch_size=16, learning_rate=1e-4, head_rate=3e-3)
    paper = Settings(
        train_layers="all",
        epochs=20 if per_step == 2 else 10,
        batch_size=8,
        optimizer="sgd",
        learning_rate=4e-4,
        head_rate=4e-4,
        early_rate=2e-3,
        early_epochs=5,
        keep_best=True,
        precision="fp32",
    )
    profiles = {
        "quick": Profile(_MINILM, replace(top, learning_rate=3e-4)),
        "cpu": Profile(_BERT, top),
        "paper": Profile(_BERT, paper, "argmax"),
    }
    if name not in profiles:
        raise EvertagError(f"There is no profile called {name!r}. Choose one of: {', '.join(profiles)}.")
    return profiles[name]
