"""Open a model, from a folder or the hub, on the back end asked for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from evertag.errors import EvertagError
from evertag.storage import store
from evertag.storage.export import Export, save_export
from evertag.storage.hub import locate
from evertag.storage.manifest import BACKENDS, Manifest, short_digest

if TYPE_CHECKING:
    from evertag.storage.model import Model


@dataclass(frozen=True, kw_only=True)
class Opening:
    """The options of `evertag.load`."""

    backend: str | None = None
    device: str | None = None
    labels: Sequence[str] | None = None
    trust_remote_code: bool = False

    def open(self, model: store.Folder) -> "Model | Export":
        if self.backend not in (None, *BACKENDS):
            raise EvertagError(f"There is no back end called {self.backend!r}. Choose one of: {', '.join(BACKENDS)}.")
        folder = locate(model, with_code=self.trust_remote_code)
        return store.read_whole(folder, partial(self._read, folder, os.fspath(model)))

    def _read(self, folder: Path, name: str, manifest: Manifest | None) -> "Model | Export":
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
            return Export(folder, manifest)
        if backend == "torch":
            return self._in_torch(folder, name, manifest)
        converted = (
            store.cache_home() / f"{short_digest([store.folder_checksum(folder, manifest), self.labels])}-{backend}"
        )
        with store.one_at_a_time(converted):
            if not converted.exists():
                model = self._in_torch(folder, name, manifest)
                if manifest and Manifest.read(folder) != manifest:
                    raise EvertagError(f"{folder}: the model changed while it was converted. Try again.")
                save_export(model, converted, int8=backend == "onnx-int8")
        return Opening().open(converted)

    def _in_torch(self, folder: Path, name: str, manifest: Manifest | None) -> "Model":
        if not find_spec("torch"):
            raise EvertagError(
                f"{folder} needs PyTorch, which is not installed. Install it, or give the output of `evertag export`."
            )
        from evertag.storage.model import open_model

        return open_model(folder, name, manifest, labels=self.labels, device=self.device, trust=self.trust_remote_code)
