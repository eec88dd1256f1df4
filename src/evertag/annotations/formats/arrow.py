"""Hugging Face data sets: Parquet and Arrow files, and `datasets.Dataset` objects."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from evertag.annotations.drafts import Context, Draft
from evertag.annotations.fields import rows_of
from evertag.annotations.formats.json_formats import read_json_records
from evertag.errors import EvertagError, require
from evertag.files import limits
from evertag.files.json_values import Record

PARQUET_MARK = b"PAR1"
ARROW_MARKS = (b"ARROW1", b"\xff\xff\xff\xff")


def read_arrow(data: bytes, name: str, context: Context) -> list[Draft]:
    records, schema = arrow_records(data, name)
    try:
        features = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"]
    except (KeyError, TypeError, ValueError):
        features = {}
    return read_json_records(records, name, context, _tag_names(features))


def arrow_records(data: bytes, name: str) -> tuple[list[Record], Any]:
    """The rows of a Parquet or Arrow file, and its schema."""
    pyarrow = require("pyarrow", extra="parquet", purpose=f"Reading {name}")
    rows: list[Any] = []
    n_bytes = 0
    try:
        if data.startswith(ARROW_MARKS):
            ipc = require("pyarrow.ipc", extra="parquet", purpose=f"Reading {name}")
            table = (ipc.open_file if data.startswith(ARROW_MARKS[0]) else ipc.open_stream)(data).read_all()
            schema, batches = table.schema, table.to_batches(1000)
        else:
            parquet = require("pyarrow.parquet", extra="parquet", purpose=f"Reading {name}")
            file = parquet.ParquetFile(pyarrow.BufferReader(data))
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            limits.check_unpacked_size(sum(group.total_byte_size for group in groups), name)
            schema, batches = file.schema_arrow, file.iter_batches(1000, use_threads=False)
        for batch in batches:
            batch.validate(full=True)
            n_bytes += batch.nbytes  # Repeated values are stored once, so the stated size can be far too low.
            limits.check_unpacked_size(n_bytes, name)
            rows += batch.to_pylist()
            limits.check(len(rows), limits.MAX_RECORDS, "records", name)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise EvertagError(f"{name}: is not a valid Parquet or Arrow file ({error}). Export it again.") from None
    return list(_numbered(rows, name)), schema


def is_dataset(source: object) -> bool:
    return any(kind.__module__.partition(".")[0] == "datasets" for kind in type(source).__mro__)


def read_dataset(dataset: Any, context: Context) -> tuple[str, list[Draft]]:
    if isinstance(dataset, Mapping):
        splits = ", ".join(map(str, dataset))
        raise EvertagError(f"The data set has the splits {splits}. Pass one, as in dataset['train'].")
    name = "data set" if dataset.split is None else f"data set ({dataset.split})"
    features = dataset.features.to_dict() if dataset.features else {}
    return name, read_json_records(_numbered(dataset.with_format(None), name), name, context, _tag_names(features))


def _numbered(rows: Iterable[Any], name: str) -> Iterator[Record]:
    for i, row in enumerate(rows, 1):
        yield {key: rows_of(value) for key, value in row.items()}, f"{name}, row {i}"


def _tag_names(features: Any) -> dict[str, list[str]]:
    """The names of each column that is a list of `ClassLabel`, in every spelling that `datasets` has had."""
    names = {}
    for key, feature in features.items() if isinstance(features, dict) else ():
        inner = feature.get("feature") if isinstance(feature, dict) else None
        if isinstance(feature, list) and feature:
            inner = feature[0]
        if isinstance(inner, dict) and isinstance(inner.get("names"), list):
            names[key] = list(map(str, inner["names"]))
    return names
