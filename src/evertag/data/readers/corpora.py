"""What counts as one corpus."""

from evertag.data.readers.detection import read_file
from evertag.data.readers.drafts import Context, Draft
from evertag.data.readers.offsets import resolve_offsets
from evertag.data.sources import as_path, file_source


def read_corpora(source: object, context: Context) -> list[tuple[str, list[Draft]]]:
    file = file_source(as_path(source))
    drafts = read_file(file.load(), file.name, file.suffix, context)
    resolve_offsets(drafts, context)
    return [(file.name, drafts)]
