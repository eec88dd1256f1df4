"""Keep arrays in memory up to a budget and on disk past it; run a network through a cache of its trunk."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO

import numpy as np
import torch

from evertag.encoder.layers import Inputs
from evertag.encoder.network import Network, Output, to_numpy
from evertag.encoder.windows import Packed, Window, batches_by_length
from evertag.errors import EvertagError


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


class ArrayStore:
    """Float32 matrices by key. With `path`, all go to that file, and are found there again by a later process."""

    def __init__(self, *, budget: int, path: Path | None = None) -> None:
        self._room = 0 if path else budget
        self._held: dict[str, np.ndarray] = {}
        self._spilled: dict[str, tuple[int, int, int]] = {}
        self._file: IO[bytes] | None = None
        self._index = path.with_suffix(".index") if path else None
        if path and self._index:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("a+b")
            for line in self._index.read_text().splitlines() if self._index.exists() else ():
                try:
                    key, offset, n_rows, width = json.loads(line)
                except ValueError:
                    continue  # the line being written when a process was killed
                if offset + 4 * n_rows * width <= path.stat().st_size:
                    self._spilled[key] = (offset, n_rows, width)

    def __contains__(self, key: str) -> bool:
        return key in self._held or key in self._spilled

    def __setitem__(self, key: str, array: np.ndarray) -> None:
        if array.nbytes <= self._room:
            self._room -= array.nbytes
            self._held[key] = array.copy()
            return
        try:
            self._spill(key, array)
        except OSError as error:
            folder = self._index.parent if self._index else tempfile.gettempdir()
            remedy = "name another with --cache" if self._index else "set TMPDIR, or raise --cache-mb"
            raise EvertagError(f"{folder}: cannot write the cache ({error}). Free space there, or {remedy}.") from error

    def _spill(self, key: str, array: np.ndarray) -> None:
        # Plain reads and writes, not a memory map, whose pages would count as the process's memory.
        self._file = self._file or tempfile.TemporaryFile(prefix="evertag-")  # noqa: SIM115
        self._spilled[key] = (self._file.seek(0, 2), array.shape[0], array.shape[1])
        self._file.write(array.tobytes())
        self._file.flush()
        if self._index:
            with self._index.open("a") as index:
                index.write("\n" + json.dumps([key, *self._spilled[key]]))

    def __getitem__(self, key: str) -> np.ndarray:
        if key in self._held:
            return self._held[key]
        offset, n_rows, width = self._spilled[key]
        assert self._file
        self._file.seek(offset)
        return np.frombuffer(self._file.read(4 * n_rows * width), np.float32).reshape(n_rows, width)

    def close(self) -> None:
        self._held.clear()
        if self._file:
            self._file.close()

    __del__ = close


class Trunk:
    """The frozen lower `depth` layers, run once for each distinct window. With `depth=None` nothing is cached.

    Any network that shares those layers can be run through it. With `folder` the cache outlives the process.
    `precision` holds for the trunk and for all that is run through it, so teacher and student round alike.
    """

    def __init__(
        self, network: Network, depth: int | None, *, budget: int, folder: Path | None = None, precision: str = "fp32"
    ) -> None:
        self._network, self.depth, self._bf16 = network, depth, uses_bf16(precision, network.device)
        kind = "-bf16" if self._bf16 else ""
        path = folder / f"{network.fingerprint(depth=depth)}{kind}.trunk" if folder and depth is not None else None
        self._store = ArrayStore(budget=budget, path=path)

    def _autocast(self) -> AbstractContextManager[object]:
        return torch.autocast(self._network.device.type, torch.bfloat16) if self._bf16 else nullcontext()

    def fill(self, windows: Sequence[Window], advance: Callable[[int], None] = lambda n: None) -> None:
        """Compute what is missing. `advance` is told how many pieces were done."""
        if self.depth is None:
            return
        missing = list({key: w for w in windows if (key := _key(w)) not in self._store}.values())
        advance(sum(len(w.ids) for w in windows) - sum(len(w.ids) for w in missing))
        for batch in batches_by_length(missing, budget=piece_budget(self._network.device)):
            chosen = [missing[i] for i in batch]
            with torch.no_grad(), self._autocast():
                hidden = self._network.trunk(Inputs.of(Packed.of(chosen), self._network.device), self.depth)
            for window, part in zip(chosen, hidden.float().cpu().split([len(w.ids) for w in chosen]), strict=True):
                self._store[_key(window)] = part.numpy()
            advance(len(hidden))

    def output(self, windows: Sequence[Window]) -> np.ndarray:
        """`(n_pieces, width)` for windows that `fill` has seen."""
        return np.concatenate([self._store[_key(window)] for window in windows])

    def run(
        self, network: Network, windows: Sequence[Window], *, tap: int | None = None, inspect: bool = False
    ) -> tuple[Packed, Output]:
        """Run `network` on windows that `fill` has seen."""
        packed, start = Packed.of(windows), None
        if self.depth is not None:
            start = self.depth, torch.from_numpy(self.output(windows)).to(network.device)
        with self._autocast():
            return packed, network(Inputs.of(packed, network.device), start=start, tap=tap, inspect=inspect)


class TorchBackend:
    """With `trunk`, which must be the network's and no deeper than `tap`, text is run through that."""

    def __init__(self, network: Network, tap: int | None, trunk: Trunk | None = None) -> None:
        self._network, self._tap, self.budget = network, tap, piece_budget(network.device)
        self._trunk = trunk or Trunk(network, None, budget=0)

    def run(self, windows: Sequence[Window], vectors: bool) -> tuple[Packed, np.ndarray, np.ndarray | None]:
        with torch.inference_mode():
            self._trunk.fill(windows)
            packed, output = self._trunk.run(self._network, windows, tap=self._tap if vectors else None)
        return packed, to_numpy(output.logits), None if output.tapped is None else to_numpy(output.tapped)


def _key(window: Window) -> str:
    return hashlib.blake2b(window.ids.tobytes(), digest_size=12).hexdigest()
