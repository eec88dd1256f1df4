"""A source to corpora: groups of records that are annotated for the same types.

Each file is a corpus. In a folder or archive, the files that hold one document each make one corpus together.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from evertag.data import sources
from evertag.data.readers.arrow import is_dataset, read_dataset
from evertag.data.readers.brat import read_brat
from evertag.data.readers.detection import CONLL_SUFFIXES, JSON_SUFFIXES, as_text, read_file
from evertag.data.readers.doccano import are_member_files, merge_members
from evertag.data.readers.drafts import Context, Draft
from evertag.data.readers.offsets import resolve_offsets
from evertag.data.sources import Source
from evertag.errors import EvertagError

Corpus = tuple[str, list[Draft]]
"""A name for messages, and the records."""

DATA_SUFFIXES = (
    *(*JSON_SUFFIXES, *CONLL_SUFFIXES, ".txt", ".csv", ".tsv", ".spacy", ".parquet", ".arrow"),
    *(".train", ".dev", ".test", ".testa", ".testb", ""),
)


def read_corpora(source: object, context: Context) -> list[Corpus]:
    n_earlier = len(context.findings)
    if is_dataset(source):
        name, drafts = read_dataset(source, context)
        corpora = [(name, drafts)]
    else:
        path = sources.as_path(source)
        name = sources.file_source(path).name
        corpora = _read_path(path, context)
    if not (corpora := [corpus for corpus in corpora if corpus[1]]):
        reasons = [str(f) for f in context.findings[n_earlier:] if f.kind in ("unannotated", "skipped-file")]
        raise EvertagError(
            f"{name}: holds no annotated records. Export it again once it is annotated, or name the key of the spans "
            "with --tag-column." + "".join(f"\n{reason}" for reason in reasons[:1])
        )
    for _, drafts in corpora:
        resolve_offsets(drafts, context)
    return corpora


def _read_path(path: Path, context: Context) -> list[Corpus]:
    if sources.is_folder(path):
        return _read_files(sources.folder_sources(path), str(path), context, archived=False)
    file = sources.file_source(path)
    data = file.load()
    if sources.is_archive(data):
        return _read_files(sources.archive_sources(data, file.name), file.name, context, archived=True)
    pair = [sources.file_source(Path(file.stem + suffix)) for suffix in (".txt", ".ann")]
    if file.suffix == ".ann" or context.format == "brat" or (file.suffix == ".txt" and Path(pair[1].name).is_file()):
        return [(file.name, [_read_pair(pair[0], pair[1], context)])]
    if not data:
        raise EvertagError(f"{file.name}: is empty, so it holds no annotated records. Export or copy it again.")
    return [(file.name, read_file(data, file.name, file.suffix, context))]


def _read_pair(text: Source, annotations: Source, context: Context) -> Draft:
    try:
        content = text.load()
    except EvertagError as error:
        raise EvertagError(f"{annotations.name}: brat annotations need their text beside them. {error}") from None
    stated = as_text(annotations.load(), annotations.name, context)
    return read_brat(as_text(content, text.name, context), stated, annotations.name, context)


def _read_files(files: Sequence[Source], name: str, context: Context, *, archived: bool) -> list[Corpus]:
    texts = {file.stem: file for file in files if file.suffix == ".txt"}
    standoff = {file.stem for file in files if file.suffix == ".ann"}
    singles: list[Draft] = []
    corpora: list[Corpus] = []
    used = []
    for file in files:
        if file.suffix == ".ann":
            if file.stem not in texts:
                raise EvertagError(f"{file.name}: brat annotations need their text beside them. Add {file.stem}.txt.")
            singles.append(_read_pair(texts[file.stem], file, context))
        elif file.suffix == ".txt" and standoff:
            if file.stem not in standoff:
                context.findings.warning("unannotated", file.name, "has no .ann file, and was left out.")
            continue
        elif standoff or (file.suffix not in DATA_SUFFIXES and context.format is None):
            context.findings.warning("skipped-file", file.name, "was left out. To read it, name it on its own.")
            continue
        elif drafts := read_file(file.load(), file.name, file.suffix, context):
            corpora.append((file.name, drafts))
        elif not context.findings or not context.findings[-1].place.startswith(file.name):
            context.findings.warning("skipped-file", file.name, "is empty, and was left out.")
        used.append(file.name[len(name) :])
    _note_mixed_splits(used, name, context)
    if archived and are_member_files([drafts for _, drafts in corpora]):
        return [(name, merge_members([drafts for _, drafts in corpora], context.findings))]
    # A file of one record among longer ones is a corpus like them.
    if 2 * sum(len(drafts) == 1 for _, drafts in corpora) > len(corpora):
        singles += [drafts[0] for _, drafts in corpora if len(drafts) == 1]
        corpora = [corpus for corpus in corpora if len(corpus[1]) > 1]
    return [(name, singles), *corpora]


def _note_mixed_splits(paths: Sequence[str], name: str, context: Context) -> None:
    words = {word for path in paths for word in re.findall("[a-z]+", path.lower())}
    if len(paths) > 1 and "train" in words and words & {"dev", "test", "testa", "testb", "valid", "validation"}:
        message = "holds both training and held-out files, and all were read. To keep them apart, name the files."
        context.findings.warning("mixed-splits", name, message)
