"""Keep arrays in memory up to a budget, and on disk past it."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Protocol

import numpy as np

from evertag.errors import EvertagError

_SIGN_AND_REST = np.int32(-0x70000001)  # It clears the three bits into which a shift spreads the sign.
_EXPONENT_GAP = np.float32(2.0**112)  # between the biases of the two types' exponents


def widen(array: np.ndarray) -> np.ndarray:
    """Finite numbers as float32, exactly. NumPy's own conversion from float16 takes four times as long."""
    if array.dtype != np.float16:
        return array.astype(np.float32, copy=False)
    bits = np.left_shift(array.view(np.int16), 13, dtype=np.int32)
    bits &= _SIGN_AND_REST
    wide = bits.view(np.float32)
    wide *= _EXPONENT_GAP
    return wide


class Arrays(Protocol):
    def __contains__(self, key: str) -> bool: ...

    def __getitem__(self, key: str) -> np.ndarray: ...

    def update(self, arrays: Mapping[str, np.ndarray]) -> None: ...


class ArrayStore:
    """Matrices by key. With `path`, all go to that file, and are found there again by a later process."""

    def __init__(self, *, budget: int, path: Path | None = None, dtype: type = np.float32) -> None:
        self._room = 0 if path else budget
        self._dtype = np.dtype(dtype)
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
                if offset + self._dtype.itemsize * n_rows * width <= path.stat().st_size:
                    self._spilled[key] = (offset, n_rows, width)

    def __contains__(self, key: str) -> bool:
        return key in self._held or key in self._spilled

    def __setitem__(self, key: str, array: np.ndarray) -> None:
        array = array.astype(self._dtype)
        if array.nbytes <= self._room:
            self._room -= array.nbytes
            self._held[key] = array
            return
        try:
            self._spill(key, array)
        except OSError as error:
            folder = self._index.parent if self._index else tempfile.gettempdir()
            remedy = "name another with --cache" if self._index else "set TMPDIR, or raise --cache-mb"
            raise EvertagError(f"{folder}: cannot write the cache ({error}). Free space there, or {remedy}.") from error

    def update(self, arrays: Mapping[str, np.ndarray]) -> None:
        for key, array in arrays.items():
            self[key] = array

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
        return np.frombuffer(self._file.read(self._dtype.itemsize * n_rows * width), self._dtype).reshape(n_rows, width)

    def close(self) -> None:
        self._held.clear()
        if self._file:
            self._file.close()

    __del__ = close
