"""Run a network in PyTorch, whole or through a cache of its trunk."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np
import torch

from evertag.encoder.arrays import ArrayStore
from evertag.encoder.backend import Backend, HiddenLayers
from evertag.encoder.checkpoint import Checkpoint
from evertag.encoder.pytorch.layers import Inputs
from evertag.encoder.pytorch.network import Network, Output, to_numpy
from evertag.encoder.windows import Packed, Window, batches_by_length


def piece_budget(device: torch.device) -> int:
    """Pieces a batch when nothing is trained. On a CPU, larger batches fall out of its caches and run slower."""
    return 1024 if device.type == "cpu" else 16_384


def uses_bf16(precision: str, device: torch.device) -> bool:
    """Where bf16 is only emulated it is slower than fp32."""
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    probes = (getattr(torch.cpu, name, None) for name in ("_is_avx512_bf16_supported", "_is_amx_tile_supported"))
    return device.type == "cpu" and any(probe() for probe in probes if probe)


class Trunk:
    """The frozen lower `depth` layers, run once for each distinct window. With `depth=None` nothing is cached.

    Any network that shares those layers can be run through it. With `folder` the cache outlives the process.
    `precision` holds for the trunk and for all that is run through it, so teacher and student round alike.
    """

    def __init__(
        self, network: Network, depth: int | None, *, budget: int, folder: Path | None = None, precision: str = "fp32"
    ) -> None:
        self._network = network
        self.depth = depth
        self._bf16 = uses_bf16(precision, network.device)
        self.precision = "bf16" if self._bf16 else "fp32"
        kind = "-bf16" if self._bf16 else ""
        path = folder / f"{network.fingerprint(depth=depth)}{kind}.trunk" if folder and depth is not None else None
        self._store = ArrayStore(budget=budget, path=path)

    def autocast(self) -> AbstractContextManager[object]:
        return torch.autocast(self._network.device.type, torch.bfloat16) if self._bf16 else nullcontext()

    def fill(self, windows: Sequence[Window], advance: Callable[[int], None] = lambda n: None) -> None:
        """Compute what is missing. `advance` is told how many pieces were done."""
        if self.depth is None:
            return
        missing = list({key: w for w in windows if (key := _key(w)) not in self._store}.values())
        advance(sum(len(w.ids) for w in windows) - sum(len(w.ids) for w in missing))
        for batch in batches_by_length(missing, budget=piece_budget(self._network.device)):
            chosen = [missing[i] for i in batch]
            with torch.no_grad(), self.autocast():
                hidden = self._network.trunk(Inputs.of(Packed.of(chosen), self._network.device), self.depth)
            for window, part in zip(chosen, hidden.float().cpu().split([len(w.ids) for w in chosen]), strict=True):
                self._store[_key(window)] = part.numpy()
            advance(len(hidden))

    def backend(self, checkpoint: Checkpoint) -> Backend:
        return TorchBackend(checkpoint.network, self)

    def output(self, windows: Sequence[Window]) -> np.ndarray:
        """`(n_pieces, width)` for windows that `fill` has seen."""
        return np.concatenate([self._store[_key(window)] for window in windows])

    def run(
        self, network: Network, windows: Sequence[Window], *, hidden_layers: Sequence[int] = (), inspect: bool = False
    ) -> tuple[Packed, Output]:
        """Run `network` on windows that `fill` has seen."""
        packed = Packed.of(windows)
        start = None
        if self.depth is not None:
            start = self.depth, torch.from_numpy(self.output(windows)).to(network.device)
        with self.autocast():
            return packed, network(
                Inputs.of(packed, network.device), start=start, hidden_layers=hidden_layers, inspect=inspect
            )


class TorchBackend:
    """A network as a `Backend`. One that is `headless` gives the head's input in place of logits.

    Text is run through `trunk`, which must be the network's and no deeper than any wanted layer.
    """

    pads = True
    n_at_once = 1  # PyTorch has threads of its own

    def __init__(self, network: Network, trunk: Trunk, *, headless: bool = False) -> None:
        self.budget = piece_budget(network.device)
        self.precision = trunk.precision
        self._network = network
        self._trunk = trunk
        self._headless = headless

    def run(self, windows: Sequence[Window], hidden_layers: HiddenLayers) -> tuple[np.ndarray, np.ndarray]:
        with torch.inference_mode():
            if not hidden_layers.head and self._network.architecture and self._trunk.depth is None:
                packed = Packed.of(windows)
                with self._trunk.autocast():
                    states = self._network.states(Inputs.of(packed, self._network.device), hidden_layers.depths)
                return np.empty((len(packed.firsts), 0), np.float32), packed.word_means(*map(to_numpy, states))
            self._trunk.fill(windows)
            packed, output = self._trunk.run(self._network, windows, hidden_layers=hidden_layers.depths)
        top = to_numpy(output.features if self._headless else output.logits)
        return top if hidden_layers.head else top[:, :0], packed.word_means(*map(to_numpy, output.hidden_states))


def _key(window: Window) -> str:
    return hashlib.blake2b(window.ids.tobytes(), digest_size=12).hexdigest()
