"""`evertag.json`: the format version, what tagging needs to know, the history, and the files' checksums."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

from evertag.encoder.engine import BACKENDS
from evertag.errors import EvertagError
from evertag.files.checksums import checksum, short_digest
from evertag.rescoring.decoding import DECODINGS

FORMAT_VERSION = 3
MANIFEST = "evertag.json"
MEMORY = "memory.safetensors"
ONNX_GRAPH = "model.onnx"
DECODER = "decoder.safetensors"
_RESTORE = "Restore the folder from a copy, or copy it again if the transfer was cut short."


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """Each field is described in docs/reference/model-format.md, apart from these two.

    Attributes:
        source: The `NAME@COMMIT` of a model just opened from the hub. It is stored only with the next step.
        edited: The file that it was read from does not match its own digest.
    """

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    base: str
    types: tuple[str, ...]
    adopted: tuple[str, ...]
    decoding: str
    span_layer: int | None
    max_pieces: int
    unknown_id: int
    backend: str = "torch"
    check: dict[str, int | float] | None = None
    steps: tuple[dict[str, Any], ...] = ()
    packs: tuple[str, ...] = ()
    earlier: tuple[dict[str, Any], ...] = ()
    card: tuple[str, ...] = ()
    files: Mapping[str, str] = field(default_factory=dict)
    source: str | None = field(default=None, compare=False)
    edited: bool = field(default=False, compare=False)

    @property
    def distilled(self) -> bool:
        return any(step["action"] == "distill" for step in self.steps)

    def require_types(self) -> None:
        if not self.types:
            raise EvertagError(f"{self.base} is a bare encoder and knows no types. Teach it some with learn.")

    def check_types(self, names: Iterable[str]) -> None:
        if not (names := list(names)):
            raise EvertagError(f"No type was named. The model's types are: {', '.join(self.types)}.")
        if unknown := [name for name in names if name not in self.types]:
            raise EvertagError(f"The model has no type {unknown[0]!r}. Its types are: {', '.join(self.types)}.")

    def with_step(self, entry: dict[str, Any]) -> "Manifest":
        origin = {"source": self.source} if self.source else {}
        return replace(self, steps=(*self.steps, entry | origin), source=None)

    def noting(self, **facts: Any) -> "Manifest":
        """With more facts in its last step."""
        return replace(self, steps=(*self.steps[:-1], {**self.steps[-1], **facts}))

    def to_json(self) -> str:
        stored = {name: value for name, value in asdict(self).items() if name not in ("source", "edited")}
        record = json.loads(json.dumps({"format_version": FORMAT_VERSION, **stored}))
        return json.dumps({**record, "digest": _digest(record)}, indent=2) + "\n"

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        from pydantic import TypeAdapter, ValidationError

        path = folder / MANIFEST
        try:
            record = json.loads(path.read_bytes())
            digest = record.pop("digest", None)
            edited = digest not in (None, _digest(record))
            version = record.pop("format_version")
            if version > FORMAT_VERSION:
                raise EvertagError(
                    f"{path}: the model has format version {version}, and this evertag reads up to {FORMAT_VERSION}. "
                    "Upgrade evertag."
                )
            manifest = TypeAdapter(cls).validate_python({**record, "edited": edited})
            if any(Path(name).name != name for name in (*manifest.files, *manifest.card[:1])):
                raise ValueError("it lists a file outside its folder")
            if manifest.decoding not in DECODINGS or manifest.backend not in BACKENDS:
                raise ValueError("its decoding or back end is unknown")
            if manifest.max_pieces < 8 or min(manifest.unknown_id, manifest.span_layer or 0) < 0:
                raise ValueError("max_pieces, unknown_id or span_layer is too small")
        except ValidationError as error:
            fault = error.errors()[0]
            raise damaged(folder, f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from error
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise damaged(folder, error) from error
        return manifest

    def verify(self, folder: Path) -> None:
        if not self.files:
            raise damaged(folder, "it lists no checksums")
        for name, expected in self.files.items():
            if not (folder / name).is_file():
                raise EvertagError(f"{folder / name}: this file of the model is missing. {_RESTORE}")
            if not has_checksum(folder / name, expected):
                raise EvertagError(
                    f"{folder / name}: the checksum is not the one in {MANIFEST}, so the file was cut short, edited "
                    f"or swapped. {_RESTORE}"
                )


def _digest(record: Mapping[str, Any]) -> str:
    """Of the values alone, so that a tool may lay the file out in another way."""
    return short_digest([json.dumps(record, sort_keys=True)])


def damaged(folder: Path, fault: object) -> EvertagError:
    return EvertagError(f"{folder / MANIFEST}: the file is damaged ({fault}). {_RESTORE}")


def has_checksum(path: Path, expected: str) -> bool:
    """Git may have changed a text file's line ends, which changes no meaning."""
    if checksum(path) == expected:
        return True
    if path.suffix not in (".json", ".md"):
        return False
    unix = path.read_bytes().replace(b"\r\n", b"\n")
    return any(hashlib.sha256(form).hexdigest() == expected for form in (unix, unix.replace(b"\n", b"\r\n")))
