"""Profiles: an encoder, how it is trained and how it is decoded."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from evertag.errors import EvertagError
from evertag.finetuning.settings import Settings

_BERT = "google-bert/bert-base-cased"
_MINILM = "sentence-transformers/all-MiniLM-L6-v2"

_LINEAR = {"head_dropout": 0.0}
# The RDP and CPFD code descends from CFNER's, which also holds the usual versions of the older baselines.
_CFNER_CODE = {"head_dropout": 0.0, "cosine_head": True, "freeze_old_rows": True, "imprint_new_rows": True}
# The defaults of zzz47zzz/codebase-for-incremental-learning-with-llm, with the epochs of its commands for IS3.
_IS3_CODE = {
    **_LINEAR,
    "optimizer": "adamw-constant",
    "learning_rate": 1e-5,
    "head_rate": 1e-3,
    "early_rate": None,
    "early_epochs": 0,
    "epochs": 5,
    "batch_size": 4,
    "keep_best": False,
}
# POF has no known code, and its paper gives only the rate of 4e-4. Its authors' "Federated Incremental Named Entity
# Recognition" (COLING 2025) has that rate of SGD in later steps, and 2e-3 in step 1.
_POF_SCHEDULE = {
    **_LINEAR,
    "learning_rate": 2e-3,
    "head_rate": 2e-3,
    "later_rate_factor": 0.2,
    "early_rate": None,
    "early_epochs": 0,
}
_AS_PUBLISHED: dict[str, Mapping[str, Any]] = {
    **dict.fromkeys(("pof", "pof-no-replay", "pof-no-ofkd"), _POF_SCHEDULE),
    "is3": _IS3_CODE,
    **dict.fromkeys(("dld", "learn-and-review"), _LINEAR),  # No code is known for these.
    **dict.fromkeys(("cfner", "rdp", "cpfd", "finetune"), _CFNER_CODE),
    "extendner": {**_CFNER_CODE, "distillation_weight": 1.0, "temperature": 2.0},
    "self-training": {**_CFNER_CODE, "separate_means": True, "temperature": 2.0},
    "lucir": {**_CFNER_CODE, "rank_o_logit": True},
    "podnet": {**_CFNER_CODE, "margin": 0.0, "layer_weight": 0.0},
}


@dataclass(frozen=True)
class Profile:
    """An encoder and its training settings, as `--profile` names them.

    Attributes:
        settings: Their `early_rate` applies to the first step only.
        decoding: With none, each method is scored under its own.
        by_method: Further settings, of training or of the method, by the method's name.
        searches: Each method's later rates and main weight are chosen on dev.
        version: Raise it with any change to what the profile runs, so that old results are not added to.
    """

    encoder: str
    settings: Settings
    decoding: str | None = None
    by_method: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    searches: bool = True
    version: int = 1


def find_profile(name: str, *, per_step: int) -> Profile:
    top = Settings(train_layers=2, min_updates=100, batch_size=16, learning_rate=1e-4, head_rate=3e-3)
    cfner_schedule = Settings(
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
        "paper": Profile(_BERT, cfner_schedule, "argmax", _AS_PUBLISHED, searches=False, version=2),
    }
    if name not in profiles:
        raise EvertagError(f"There is no profile called {name!r}. Choose one of: {', '.join(profiles)}.")
    return profiles[name]
