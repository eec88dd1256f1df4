"""Tell from their keys which tool wrote some JSON records."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

from evertag.annotations import fields
from evertag.annotations.drafts import Context, Draft
from evertag.annotations.exports.argilla import is_argilla, read_argilla
from evertag.annotations.exports.azure import is_azure, read_azure
from evertag.annotations.exports.dataturks import is_dataturks, read_dataturks
from evertag.annotations.exports.gliner import is_gliner, read_gliner
from evertag.annotations.exports.label_studio import is_label_studio, read_label_studio
from evertag.annotations.exports.prodigy import is_prodigy, read_prodigy
from evertag.annotations.exports.sagemaker import is_sagemaker, read_sagemaker
from evertag.annotations.exports.ubiai import is_ubiai, read_ubiai
from evertag.annotations.exports.vertex import is_vertex, read_vertex
from evertag.annotations.formats.json_records import read_records
from evertag.files import limits
from evertag.files.json_values import Record

# How each tool's records are recognised, and read. Records that fit none are read by their keys' usual names.
TOOLS = {
    "gliner": (is_gliner, read_gliner),
    "prodigy": (is_prodigy, read_prodigy),
    "argilla": (is_argilla, read_argilla),
    "azure": (is_azure, read_azure),
    "dataturks": (is_dataturks, read_dataturks),
    "sagemaker": (is_sagemaker, read_sagemaker),
    "ubiai": (is_ubiai, read_ubiai),
    "vertex": (is_vertex, read_vertex),
    "label-studio": (is_label_studio, read_label_studio),
}
_SAMPLE = 100


def read_json_records(
    records: Iterable[Record], name: str, context: Context, tag_names: Mapping[str, Sequence[str]] | None = None
) -> list[Draft]:
    records = _counted(records, name)
    head = unwrapped(list(islice(records, _SAMPLE)))
    objects = [value for value, _ in head[:_SAMPLE] if isinstance(value, dict)]
    detect = context.format in (None, "csv", "xlsx", "parquet", "python")
    for tool, (recognises, reader) in TOOLS.items():
        if context.format == tool or (detect and any(map(recognises, objects))):
            return reader(chain(head, records), name, context)
    return read_records(chain(head, records), name, context, tag_names)


def _counted(records: Iterable[Record], name: str) -> Iterator[Record]:
    for n, record in enumerate(records, 1):
        limits.check(n, limits.MAX_RECORDS, "records", name)
        yield record


def unwrapped(records: list[Record]) -> list[Record]:
    """The records inside a file that is one object, such as `{"classes": […], "annotations": […]}`."""
    if len(records) != 1 or not isinstance(whole := records[0][0], dict):
        return records
    if (
        fields.keys_named(whole, ["text"])
        or fields.text_key(whole)
        or fields.words_key(whole)
        or any(recognises(whole) for recognises, _ in TOOLS.values())
    ):
        return records
    lists = [
        value
        for value in whole.values()
        if isinstance(value, list) and any(isinstance(item, dict | list) and not fields.is_span(item) for item in value)
    ]
    if len(lists) != 1:
        return records
    # The NER Annotator tool writes null for a text that was never opened.
    return [(item, f"{records[0][1]}, record {i}") for i, item in enumerate(lists[0], 1) if item is not None]
