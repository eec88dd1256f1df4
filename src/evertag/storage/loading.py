"""Open a model, from a folder or the hub, on the back end asked for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from evertag.encoder.checkpoint_files import PICKLED, SAFETENSORS, has_any
from evertag.errors import EvertagError
from evertag.files.locks import lock
from evertag.model.manifest import BACKENDS, Manifest, checksum, short_digest
from evertag.storage import store
from evertag.storage.export import Export, save_export
from evertag.storage.hub import Located, locate

if TYPE_CHECKING:
    from evertag.model.model import Model

# This is raised whenever a graph is made in another way, so that those in the cache are made again.
_CONVERSION = 2


@dataclass(frozen=True, kw_only=True)
class Opening:
    """The options of `evertag.load`."""

    backend: str | None = None
    device: str | None = None
    labels: Sequence[str] | None = None
    trust_remote_code: bool = False
    allow_pickle: bool = False

    def open(self, model: store.Folder) -> "Model | Export":
        if self.backend not in (None, *BACKENDS):
            raise EvertagError(f"There is no back end called {self.backend!r}. Choose one of: {', '.join(BACKENDS)}.")
        return self._open(locate(model, with_code=self.trust_remote_code, with_pickle=self.allow_pickle), model)

    def _open(self, found: Located, name: store.Folder) -> "Model | Export":
        return store.read_whole(found.folder, partial(self._read, found, os.fspath(name)))

    def _read(self, found: Located, name: str, manifest: Manifest | None) -> "Model | Export":
        folder = found.folder
        stored = manifest.backend if manifest else "torch"
        backend = self.backend or stored
        if manifest and self.labels is not None:
            raise EvertagError(
                f"{folder}: an evertag model's labels have names. Leave out --labels; `evertag rename` changes them."
            )
        if self.device not in (None, "cpu") and backend != "torch":
            raise EvertagError(
                f"The ONNX back ends run on the CPU, not on {self.device}. Name no device, or use torch."
            )
        if manifest and stored != "torch":
            if backend != stored:
                raise EvertagError(f"{folder} was exported as {stored}. Give the original model for {backend}.")
            return Export(folder, replace(manifest, source=found.source))
        if backend == "torch":
            return self._open_in_torch(found, name, manifest)
        return self._open_converted(found, name, manifest, backend)

    def _open_converted(self, found: Located, name: str, manifest: Manifest | None, backend: str) -> "Model | Export":
        """A model is converted to ONNX once, into the cache. Other processes that want it wait for the first."""
        folder = found.folder
        contents = found.source if found.source and not manifest else _folder_checksum(folder, manifest)
        converted = _cache_home() / f"{short_digest([contents, self.labels, _CONVERSION])}-{backend}"
        lock_file = converted.with_name(f".{converted.name}.wait")
        with lock(lock_file, wait=True, remedy="Set EVERTAG_CACHE to another folder."):
            if not converted.exists():
                model = self._open_in_torch(found, name, manifest)
                if manifest and Manifest.read(folder) != manifest:
                    raise EvertagError(f"{folder}: the model changed while it was converted. Try again.")
                save_export(model, converted, int8=backend == "onnx-int8")
        return Opening()._open(replace(found, folder=converted), name)

    def _open_in_torch(self, found: Located, name: str, manifest: Manifest | None) -> "Model":
        if not find_spec("torch"):
            raise EvertagError(
                f"{name} needs PyTorch, which is not installed. Install it, or give the output of `evertag export`."
            )
        from evertag.model.model import open_model

        model = open_model(
            found.folder,
            name,
            manifest,
            labels=self.labels,
            device=self.device,
            trust=self.trust_remote_code,
            allow_pickle=self.allow_pickle,
        )
        base = manifest.base if manifest else found.base
        return replace(model, manifest=replace(model.manifest, base=base, source=found.source))


def _cache_home() -> Path:
    home = os.environ.get("EVERTAG_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "evertag"
    return Path(home).expanduser()


def _folder_checksum(folder: Path, manifest: Manifest | None) -> str:
    """Identifies a model by its contents."""
    if manifest:
        return short_digest([manifest.to_json()])
    weights = SAFETENSORS if has_any(folder, SAFETENSORS) else PICKLED
    paths = (
        path for path in sorted(folder.iterdir()) if path.suffix in (".json", ".safetensors") or path.match(weights)
    )
    return short_digest(map(checksum, paths))
