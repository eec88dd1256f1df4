"""Arrays that are read from a safetensors file only as they are used, and never copied."""

import json
import math
import mmap
from pathlib import Path

import numpy as np

_LENGTH_BYTES = 8  # The file starts with the length of its header.
_TYPES = {"F32": "<f4", "F16": "<f2", "F64": "<f8", "I64": "<i8", "I32": "<i4", "I8": "i1", "U8": "u1", "BOOL": "?"}


class MappedArrays:
    """A safetensors file of the cache. It stays readable after it is deleted. The library's own reader would copy."""

    def __init__(self, content: bytes | mmap.mmap) -> None:
        self._content = content
        start = _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES], "little")
        header = json.loads(content[_LENGTH_BYTES:start])
        header.pop("__metadata__", None)
        self.arrays: dict[str, np.ndarray] = {}
        for name, entry in header.items():
            offset = start + entry["data_offsets"][0]
            flat = np.frombuffer(content, _TYPES[entry["dtype"]], count=math.prod(entry["shape"]), offset=offset)
            self.arrays[name] = flat.reshape(entry["shape"])

    @classmethod
    def open(cls, path: Path) -> "MappedArrays":
        with path.open("rb") as file:
            return cls(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        """For other processes, which may be on other machines."""
        return MappedArrays, (bytes(self._content),)

    @property
    def content(self) -> memoryview:
        return memoryview(self._content)

    def release(self) -> None:
        """Give back the memory of what was read. It is read again if it is needed."""
        if isinstance(self._content, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            self._content.madvise(mmap.MADV_DONTNEED)
