"""A run of redaction over paths: read every file, write each copy aside, read it back, and only then hand it out."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from evertag.documents.folders import TextFile
from evertag.documents.formats.registry import SUFFIXES
from evertag.documents.passages import File, Passage, replace_spans
from evertag.documents.texts import Texts
from evertag.errors import EvertagError, warn
from evertag.files import outputs
from evertag.progress import Progress, silent
from evertag.redaction import destinations
from evertag.redaction.file_redactor import Counts, FileRedactor
from evertag.redaction.redactor import Redactor
from evertag.redaction.report import open_report
from evertag.text.findings import count

_MAX_FAULTS_TOLD = 5  # of one file
_QUICK_BYTES = 20_000  # Less is done in seconds, and needs no report of progress.


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What the user asked for, as `Tagger.redact_files` describes it. With no `out`, the copy is printed."""

    out: Path | None = None
    report: Path | None = None
    text_columns: Sequence[str] = ()
    drop_unreadable: bool = False
    keep_pictures: bool = False
    overwrite: bool = False


class Job:
    """The files of one run. What can be refused without a model is refused as it is made."""

    def __init__(self, texts: Texts, choices: Choices) -> None:
        self._texts = texts
        self._choices = choices
        self._refused: list[tuple[str, str]] = []  # each file that got no copy, and why
        self._is_to_folder = not texts.is_one_file or (choices.out is not None and choices.out.is_dir())
        self._originals = {file.path.resolve() for file in texts.files if file.path}
        self._check_destinations()
        self._opened: list[tuple[TextFile, File]] = []
        for file in texts.files:
            with self._trying(file):
                self._opened.append((file, texts.open_passages(file, self._find_columns(file))))
        if not self._is_to_folder:
            self.raise_refusals()
            destinations.check_form(self._opened[0][1], choices.out)

    def _find_columns(self, file: TextFile) -> Sequence[str]:
        """Among several files, columns are meant for those that have some."""
        is_plain_text = file.source.suffix in SUFFIXES["lines"] and not self._texts.is_one_file
        return () if is_plain_text else self._choices.text_columns

    def _check_destinations(self) -> None:
        out = self._choices.out
        report = self._choices.report
        destinations.check_destinations(self._texts.files, out, report)
        if report:
            outputs.check_output(report, command="redact --report", overwrite=self._choices.overwrite)
        if not self._is_to_folder:
            if out:
                outputs.check_output(out, command="redact", overwrite=self._choices.overwrite)
        elif out is None:
            raise EvertagError("Each file gets a copy of its own. Name a folder for them, as in --out shared.")
        elif out.is_file():
            raise EvertagError(f"--out {out}: is a file, and each file gets a copy of its own. Name a folder.")

    def run(self, redactor: Redactor, progress: Progress = silent) -> Counts:
        """Gives the counts of the copies that were handed out."""
        choices = self._choices
        if sum(file.size for file in self._texts.files) < _QUICK_BYTES:
            progress = silent
        with open_report(choices.report, overwrite=choices.overwrite) as report:
            files = FileRedactor(
                redactor, report, drop_unreadable=choices.drop_unreadable, keep_pictures=choices.keep_pictures
            )
            counts = self._write_all(self._gather_all(files, progress), files, progress)
            if report:
                for name, reason in self._refused:
                    report.enter_refusal(name, reason)
        return counts

    @property
    def n_copies(self) -> int:
        return len(self._texts.files) - len(self._refused)

    def raise_refusals(self) -> None:
        if self._refused and self._texts.is_one_file:
            raise EvertagError(f"Nothing was written. {self._refused[0][1]}")
        if self._refused:
            raise EvertagError(
                f"{count(len(self._refused), 'file')} of {len(self._texts.files):,} got no copy, "
                f"as the warnings say. The first: {self._refused[0][1]}"
            )

    def _gather_all(self, files: FileRedactor, progress: Progress) -> list[tuple[TextFile, File]]:
        """Gives the files that could be read."""
        advance = progress("Finding what to remove", sum(given.size for given, _ in self._opened))
        gathered = []
        for given, file in self._opened:
            left = given.size
            with self._trying(given):
                for n_characters in files.gather(file):
                    done = min(n_characters, left)
                    advance(done)
                    left -= done
                for name in destinations.name_passages(given) if self._is_to_folder else ():
                    files.gather_name(name)
                gathered.append((given, file))
            advance(left)
        return gathered

    def _write_all(self, gathered: list[tuple[TextFile, File]], files: FileRedactor, progress: Progress) -> Counts:
        advance = progress("Writing and reading back", sum(given.size for given, _ in gathered))
        total = Counts()

        def redact_name(name: Passage) -> str:
            return replace_spans(name.text, files.find_replacements(name, total))

        out = self._choices.out
        folder = destinations.Folder(out, redact_name) if out and self._is_to_folder else None
        with tempfile.TemporaryDirectory(prefix="evertag-") as aside:
            copy = Path(aside, "copy")
            for given, file in gathered:
                with self._trying(given):
                    counts = _write_checked(file, copy, files)
                    self._hand_out(copy, folder.place(given) if folder else out)
                    total.add(counts)
                advance(given.size)
        return total

    def _hand_out(self, copy: Path, target: Path | None) -> None:
        if target and self._is_to_folder:
            if target.resolve() in self._originals:
                raise outputs.own_input(str(target))
            target.parent.mkdir(parents=True, exist_ok=True)
        overwrite = self._choices.overwrite
        with copy.open("rb") as content, outputs.open_output(target, command="redact", overwrite=overwrite) as stream:
            shutil.copyfileobj(content, stream)

    @contextmanager
    def _trying(self, file: TextFile) -> Iterator[None]:
        """One file's fault does not stop the others."""
        try:
            yield
        except EvertagError as error:
            self._refused.append((file.name, str(error)))
            if not self._texts.is_one_file:
                warn(str(error))


def _write_checked(file: File, copy: Path, files: FileRedactor) -> Counts:
    counts = Counts()
    with copy.open("wb") as stream:
        files.write(file, stream, counts)
    told = []
    n_faults = 0
    for n_faults, fault in enumerate(files.read_back(replace(file, open=File.from_path(copy).open)), 1):
        if n_faults <= _MAX_FAULTS_TOLD:
            told.append(fault)
    if n_faults > len(told):
        told.append(f"There are {n_faults - len(told):,} more such places.")
    if told:
        raise EvertagError(" ".join(told))
    return counts
