"""Keep a run's last finished step on disk: only what differs from the encoder, and the figures so far."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from evertag.bench.measures import Record
from evertag.errors import EvertagError, warn
from evertag.learning.companions import fetch_companion
from evertag.model.manifest import MANIFEST, MEMORY, Manifest
from evertag.model.memory import Memory
from evertag.model.model import Model
from evertag.packs.pack_file import read_packs, to_bytes

_WEIGHTS = "top.safetensors"
_STEPS = "steps.json"
_PACKS = "packs.safetensors"


@dataclass(frozen=True)
class State:
    """A run's last finished step on disk.

    Attributes:
        folder: It is named for all that decides the run's result.
        top: The number of trained layers, or `None` for all.
        companion: What the run was given as that setting.
    """

    folder: Path
    top: int | None
    cosine: bool
    companion: str | None = None

    @property
    def checkpoints(self) -> Path:
        """For the trainer's own checkpoints within a step."""
        return self.folder / "checkpoints"

    @property
    def lock(self) -> Path:
        """Held by the one process that may use the folder."""
        return self.folder.with_suffix(".lock")

    def save(self, model: Model, steps: Sequence[Record]) -> None:
        partial = self.folder / "partial"
        whole = self.folder / f"step-{len(steps):04}"
        weights = model.network.top_parameters(self.top)
        try:
            partial.mkdir(parents=True, exist_ok=True)
            save_file({str(i): weight.detach().contiguous() for i, weight in enumerate(weights)}, partial / _WEIGHTS)
            (partial / MEMORY).write_bytes(model.memory.to_bytes())
            (partial / MANIFEST).write_text(model.manifest.to_json(), encoding="utf-8")
            (partial / _STEPS).write_text(json.dumps(steps), encoding="utf-8")
            if model.packs:
                (partial / _PACKS).write_bytes(to_bytes(model.packs))
            partial.rename(whole)
        except (OSError, SafetensorError) as error:
            raise EvertagError(f"{whole}: cannot save the step ({error}). Free space and run again.") from error
        for other in list(self.folder.iterdir()):
            if other != whole:
                shutil.rmtree(other, ignore_errors=True)

    def load(self, base: Model) -> tuple[Model, list[Record]] | None:
        last = max(self.folder.glob("step-*"), default=None)
        if last is None:
            return None
        try:
            manifest = Manifest.read(last)
            memory = Memory.load(last / MEMORY)
            steps = json.loads((last / _STEPS).read_bytes())
            weights = load_file(last / _WEIGHTS)
            if (last / _PACKS).exists():
                return replace(self._with_packs(base, last / _PACKS), manifest=manifest), steps
            with torch.random.fork_rng(devices=[]):
                network = base.network.grown(manifest.types, train_layers=self.top, cosine=self.cosine)
            for i, parameter in enumerate(network.eval().requires_grad_(False).top_parameters(self.top)):
                parameter.copy_(weights[str(i)])
        except (OSError, ValueError, KeyError, RuntimeError, SafetensorError, EvertagError) as error:
            warn(f"{last}: the saved step is damaged ({error}), so it is trained again.")
            self.delete()
            return None
        return base.with_network(network, manifest=manifest, memory=memory), steps

    def _with_packs(self, base: Model, path: Path) -> Model:
        packs = read_packs(path)
        name = next((pack.companion for pack in packs if pack.companion), None)
        companion = (
            fetch_companion(name, self.companion, base.checkpoint.encoder.engine, place=str(path)) if name else None
        )
        return base.with_packs(packs, companion)

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
