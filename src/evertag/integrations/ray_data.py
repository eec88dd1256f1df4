"""Bulk tagging with Ray Data."""

import math
import sys
from typing import Any

from evertag.errors import EvertagError, require
from evertag.tagger import Folder, load


class TagBatch:
    """A callable class for `Dataset.map_batches`, which adds the column `entities`. Each actor opens the model once.

    Args:
        model: A Hugging Face name, or a folder that every node can read at this path.
        text_column: The column of strings to tag. A missing value has no entities.
        device: By default the CPU, unless the actor was given a GPU with `num_gpus`.
    """

    def __init__(
        self,
        model: Folder,
        *,
        text_column: str = "text",
        threshold: float = 0.0,
        backend: str | None = None,
        device: str | None = None,
        allow_pickle: bool = False,
    ) -> None:
        arrow = require("pyarrow", extra="ray", purpose="Tagging with Ray Data")
        self._arrow = arrow
        self._column = text_column
        self._threshold = threshold
        self._tagger = load(model, backend=backend, device=device or _granted_device(), allow_pickle=allow_pickle)
        # The type is stated, because Arrow would infer another for a batch in which nothing was found.
        fields = [
            ("start", arrow.int64()),
            ("end", arrow.int64()),
            ("type", arrow.string()),
            ("text", arrow.string()),
            ("score", arrow.float64()),
        ]
        packs = self._tagger.info()["packs"].values()
        if any(pack["terms"] or pack["patterns"] or pack["never"] for pack in packs):
            fields.append(("source", arrow.string()))
        self._entities_type = arrow.list_(arrow.struct(fields))

    def __call__(self, batch: Any) -> Any:
        """Takes Ray's "numpy", "pandas" and "pyarrow" batches. The last two come back as an Arrow table."""
        if not isinstance(batch, dict | self._arrow.Table):
            batch = self._arrow.Table.from_pandas(batch, preserve_index=False).replace_schema_metadata()
        columns = batch if isinstance(batch, dict) else dict(zip(batch.column_names, batch.columns, strict=True))
        if self._column not in columns:
            raise EvertagError(f"There is no column {self._column!r}. Set text_column to one of: {', '.join(columns)}.")
        documents = self._tagger.tag_documents(self._texts(columns[self._column]), threshold=self._threshold)
        found = [[entity.to_dict() for entity in document.entities] for document in documents]
        columns = {**columns, "entities": self._arrow.array(found, type=self._entities_type)}
        return columns if isinstance(batch, dict) else self._arrow.table(columns)

    def _texts(self, column: Any) -> list[str]:
        texts = []
        values = column.to_pylist() if hasattr(column, "to_pylist") else column
        for value in values:
            is_missing = value is None or (isinstance(value, float) and math.isnan(value))
            if not is_missing and not isinstance(value, str):
                raise EvertagError(f"The column {self._column!r} holds {type(value).__name__}. Give one of strings.")
            texts.append("" if is_missing else str(value))
        return texts


def _granted_device() -> str | None:
    """Ray lets an actor that asked for no GPU see them all, so every such actor would load onto the first."""
    ray = sys.modules.get("ray")
    return "cpu" if ray and ray.is_initialized() and not ray.get_gpu_ids() else None
