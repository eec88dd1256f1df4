"""A source to corpora: groups of records that are annotated for the same types.

Each file is a corpus. In a folder or archive, the files that hold one document each make one corpus together.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath

from evertag.annotations.detection import CONLL_SUFFIXES, JSON_SUFFIXES, as_text, read_file
from evertag.annotations.drafts import Context, Draft
from evertag.annotations.exports.doccano import are_member_files, merge_members
from evertag.annotations.formats.arrow import is_dataset, read_dataset
from evertag.annotations.formats.brat import read_brat
from evertag.annotations.formats.project_answers import read_project
from evertag.annotations.offsets import resolve_offsets
from evertag.errors import EvertagError
from evertag.files import sources
from evertag.files.project.reading import is_database
from evertag.files.sources import Source
from evertag.files.workbooks import is_workbook

Corpus = tuple[str, list[Draft]]
"""A name for messages, and the records."""

DATA_SUFFIXES = (
    *(*JSON_SUFFIXES, *CONLL_SUFFIXES, ".txt", ".csv", ".tsv", ".spacy", ".parquet", ".arrow", ".xlsx"),
    *(".train", ".dev", ".test", ".testa", ".testb", ""),
)
_PAPERS = re.compile(r"(readme|licen[cs]e|copying|notice)([._-].*)?|dataset_(info|infos|dict)\.json|state\.json", re.I)


def read_corpora(source: object, context: Context) -> list[Corpus]:
    n_earlier = len(context.findings)
    if is_dataset(source):
        name, drafts = read_dataset(source, context)
        corpora = [(name, drafts)]
    elif isinstance(source, Source):
        name = source.name
        corpora = _read_upload(source, context)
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
        files = sources.folder_sources(path)
        for file in (projects := [file for file in files if is_database(file.name)]):
            _skip(file, context)
        files = [file for file in files if file not in projects]
        sources.check_total_size((file for file in files if file.suffix in (*DATA_SUFFIXES, ".ann")), str(path))
        return _read_files(files, str(path), context, archived=False)
    file = sources.file_source(path)
    if str(path) != "-" and is_database(path):
        return [(file.name, read_project(file.name, context))]
    data = file.load()
    if sources.is_archive(data) and not is_workbook(data, file.name):
        return _read_files(sources.archive_sources(data, file.name), file.name, context, archived=True)
    pair = [sources.file_source(Path(file.stem + suffix)) for suffix in (".txt", ".ann")]
    if file.suffix == ".ann" or context.format == "brat" or (file.suffix == ".txt" and Path(pair[1].name).is_file()):
        return [(file.name, [_read_pair(pair[0], pair[1], context)])]
    if not data:
        raise EvertagError(f"{file.name}: is empty, so it holds no annotated records. Export or copy it again.")

    def beside(reference: str) -> str | None:
        # Only by its last part, so that a file cannot have us read another folder.
        other = path.parent / PureWindowsPath(reference).name
        found = os.path.isfile(other)  # noqa: PTH113  Unlike Path.is_file, it never raises.
        return as_text(sources.file_source(other).load(), str(other), context) if found else None

    return [(file.name, read_file(data, file.name, file.suffix, replace(context, beside=beside)))]


def _read_upload(file: Source, context: Context) -> list[Corpus]:
    """A file that lies in no folder, so that nothing can be beside it."""
    data = file.load()
    if sources.is_archive(data) and not is_workbook(data, file.name):
        return _read_files(sources.archive_sources(data, file.name), file.name, context, archived=True)
    return [(file.name, read_file(data, file.name, file.suffix, context))]


def _read_pair(text: Source, annotations: Source, context: Context) -> Draft:
    try:
        content = text.load()
    except EvertagError as error:
        raise EvertagError(f"{annotations.name}: brat annotations need their text beside them. {error}") from None
    stated = as_text(annotations.load(), annotations.name, context)
    return read_brat(as_text(content, text.name, context), stated, annotations.name, context)


def _read_files(files: Sequence[Source], name: str, context: Context, *, archived: bool) -> list[Corpus]:
    if any(file.suffix == ".ann" for file in files):
        return [(name, _read_pairs(files, name, context))]
    corpora = _read_each(files, context)
    _note_mixed_splits([file[len(name) :] for file, _ in corpora], name, context)
    if archived and are_member_files([drafts for _, drafts in corpora]):
        return [(name, merge_members([drafts for _, drafts in corpora], context.findings))]
    # A file of one record among longer ones is a corpus like them.
    mostly_single = 2 * sum(len(drafts) == 1 for _, drafts in corpora) > len(corpora)
    pooled = {file for file, drafts in corpora if drafts[0].pooled or (mostly_single and len(drafts) == 1)}
    together = [draft for file, drafts in corpora if file in pooled for draft in drafts]
    return [(name, together), *(corpus for corpus in corpora if corpus[0] not in pooled)]


def _read_pairs(files: Sequence[Source], name: str, context: Context) -> list[Draft]:
    texts = {file.stem: file for file in files if file.suffix == ".txt"}
    standoff = {file.stem for file in files if file.suffix == ".ann"}
    drafts = []
    for file in files:
        if file.suffix == ".ann":
            if file.stem not in texts:
                raise EvertagError(f"{file.name}: brat annotations need their text beside them. Add {file.stem}.txt.")
            drafts.append(_read_pair(texts[file.stem], file, context))
        elif file.suffix != ".txt":
            _skip(file, context)
        elif file.stem not in standoff:
            context.leave_out(file.name, "has no .ann file")
    _note_mixed_splits([draft.place[len(name) :] for draft in drafts], name, context)
    return drafts


def _read_each(files: Sequence[Source], context: Context) -> list[Corpus]:
    """Plain text comes last, since another file may turn out to hold its annotations."""
    by_name: dict[str, list[Source]] = {}
    for file in files:
        by_name.setdefault(Path(file.name).name, []).append(file)
    claimed: set[str] = set()

    def beside(index: Source, reference: str) -> str | None:
        found = by_name.get(PureWindowsPath(reference).name, [])
        if len(found) > 1:
            found = [file for file in found if Path(file.name) == Path(index.name).parent / reference]
        claimed.update(file.name for file in found)
        return as_text(found[0].load(), found[0].name, context) if found else None

    saved_sets = {Path(file.name).parent for file in files if file.suffix == ".arrow"}
    read: dict[str, list[Draft]] = {}
    for file in sorted(files, key=lambda file: file.suffix in (".txt", "")):
        if file.name in claimed or (
            file.suffix == ".json" and _is_paper(file) and Path(file.name).parent in saved_sets
        ):
            continue
        if claimed and file.suffix == ".txt":
            context.leave_out(file.name, "is not named in the annotations")
        elif file.suffix not in DATA_SUFFIXES and context.format is None:
            _skip(file, context)
        else:
            read[file.name] = _read_one(file, replace(context, beside=partial(beside, file)))
    return [(file.name, read[file.name]) for file in files if read.get(file.name)]


def _read_one(file: Source, context: Context) -> list[Draft]:
    """A file named like the papers that go with a corpus is left out, unless it turns out to hold entities."""
    n_earlier, drafts = len(context.findings), []
    try:
        drafts = read_file(file.load(), file.name, file.suffix, context)
    except EvertagError:
        if not _is_paper(file):
            raise
    if _is_paper(file) and not any(draft.marks for draft in drafts):
        del context.findings[n_earlier:]
        _skip(file, context)
        return []
    if not drafts and len(context.findings) == n_earlier:
        context.findings.warning("skipped-file", file.name, "is empty, and was left out.")
    return drafts


def _is_paper(file: Source) -> bool:
    return file.suffix == ".md" or _PAPERS.fullmatch(Path(file.name).name) is not None


def _skip(file: Source, context: Context) -> None:
    context.findings.warning("skipped-file", file.name, "was left out. To read it, name it on its own.")


def _note_mixed_splits(paths: Sequence[str], name: str, context: Context) -> None:
    words = {word for path in paths for word in re.findall("[a-z]+", path.lower())}
    if len(paths) > 1 and "train" in words and words & {"dev", "test", "testa", "testb", "valid", "validation"}:
        message = "holds both training and held-out files, and all were read. To keep them apart, name the files."
        context.findings.warning("mixed-splits", name, message)
