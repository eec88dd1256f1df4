"""Find and read a corpus's train, dev and test files."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evertag.annotations.reading import read
from evertag.errors import EvertagError, require
from evertag.files.checksums import short_digest
from evertag.storage.hub import download
from evertag.text.documents import Document

FEW_NERD_NAME = "few-nerd"
_FEW_NERD_REPOSITORY = "DFKI-SLT/few-nerd"
_FEW_NERD_FOLDER = "supervised"
_FEW_NERD_COLUMN = "fine_ner_tags"
_STEMS = {"train": "train", "dev": "dev|valid|validation", "test": "test"}
_SHARD = r"-\d+-of-\d+(?:-\w+)?"


@dataclass(frozen=True)
class Corpus:
    """A corpus's sentences, by split. `dev` is empty if there is no such file."""

    name: str
    train: Sequence[Document]
    dev: Sequence[Document]
    test: Sequence[Document]

    def describe(self) -> dict[str, Any]:
        """What tells this corpus from another, without its text or its path."""
        splits = {"train": self.train, "dev": self.dev, "test": self.test}
        digest = short_digest(
            (split, d.text, [(e.start, e.end, e.type) for e in d.entities]) for split in splits for d in splits[split]
        )
        return {"name": self.name, **{split: len(splits[split]) for split in splits}, "fingerprint": digest}


def load_corpus(source: str | os.PathLike[str], *, tag_column: str | None = None) -> Corpus:
    """`source` is a folder, or "few-nerd" for the copy on the Hugging Face hub."""
    folder = Path(source).expanduser()
    name = folder.resolve().name
    if source == FEW_NERD_NAME and not folder.is_dir():
        folder = download(_FEW_NERD_REPOSITORY, repo_type="dataset", allow_patterns=[f"{_FEW_NERD_FOLDER}/*.parquet"])
    if not folder.is_dir():
        raise EvertagError(
            f"{folder}: there is no such folder. Give one with train, dev and test files, or {FEW_NERD_NAME}."
        )
    if not _files(folder, "train") and (folder / _FEW_NERD_FOLDER).is_dir():
        folder /= _FEW_NERD_FOLDER
    files = {split: _files(folder, split) for split in _STEMS}
    for split in ("train", "test"):
        if not files[split]:
            raise EvertagError(
                f"{folder}: there is no {split} file. Name the files train, dev and test, as in {split}.conll."
            )
    column = tag_column or _fine_column(files["train"][0])
    return Corpus(name, **{split: read(paths, tag_column=column) if paths else [] for split, paths in files.items()})


def _files(folder: Path, split: str) -> list[Path]:
    """One file, or the shards of one."""
    found = sorted(p for p in folder.iterdir() if re.fullmatch(rf"(?:{_STEMS[split]})(?:{_SHARD})?(?:\..*)?", p.name))
    if len({re.sub(_SHARD, "", path.name) for path in found}) > 1:
        names = ", ".join(path.name for path in found)
        raise EvertagError(f"{folder}: more than one file could be the {split} set ({names}). Keep only one there.")
    return found


def _fine_column(path: Path) -> str | None:
    """Few-NERD's Parquet files hold 8 coarse types under the usual heading, and the 66 fine ones under another."""
    if path.suffix != ".parquet":
        return None
    parquet = require("pyarrow.parquet", extra="bench", purpose="Reading Parquet")
    try:
        return _FEW_NERD_COLUMN if _FEW_NERD_COLUMN in parquet.read_schema(path).names else None
    except (OSError, ValueError):
        return None  # the reader says what is wrong with the file
