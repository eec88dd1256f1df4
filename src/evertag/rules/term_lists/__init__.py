"""Read a list of terms from a file: one a line, a column of a sheet, or spaCy's patterns."""

from pathlib import Path

from evertag.documents.sheets import open_csv, open_workbook
from evertag.errors import EvertagError
from evertag.files.characters import decode, lines_of
from evertag.files.json_values import json_records, looks_like_json
from evertag.files.sources import file_source, gather, is_archive
from evertag.rules.rule_set import ARROW, split_name
from evertag.rules.term_lists.columns import read_columns
from evertag.rules.term_lists.spacy_patterns import read_records
from evertag.text.findings import Findings, Tally, quote


def read_terms(path: Path, type_name: str, *, encoding: str | None = None) -> list[str]:
    """Each entry is a term, or `term=>name`. `type_name` picks a sheet's column, or a label of spaCy's."""
    file = file_source(path)
    findings = Tally()
    data = gather(file.chunks(), file.name)
    if is_archive(data):
        entries = read_columns(open_workbook(data, file.name, "1", findings), type_name, findings)
    else:
        text = "".join(decode([data], file.name, encoding, findings))
        if file.suffix in (".json", ".jsonl") or looks_like_json(text):
            entries = read_records(json_records(text, file.name, findings), type_name, file.name)
        elif file.suffix in (".csv", ".tsv"):
            entries = read_columns(open_csv([text], file.name, "1"), type_name, findings)
        else:
            entries = _read_lines(text, file.name, findings)
    findings.tell()
    if not (entries := [entry for entry in entries if entry]):
        raise EvertagError(f"{file.name}: there is no term in it. Give one a line, or in the first column of a sheet.")
    return entries


def _read_lines(text: str, name: str, findings: Findings) -> list[str]:
    entries = []
    for number, line in lines_of(text, name):
        entry = line.strip()
        if entry.startswith("# "):  # with no space, it may be a hashtag
            findings.warning("comment", f"{name}, line {number}", f"{quote(entry)} was taken for a comment.")
        elif ARROW not in entry:
            entries.append(entry.partition("\t")[0].strip())
        else:
            entries.append(entry)
            # Search engines list several terms before the arrow, but "Marlow, Inc." is one.
            if "," in (term := split_name(entry)[0]):
                message = f"{quote(term)} was taken for one term. If it is several, give each a line of its own."
                findings.warning("comma", f"{name}, line {number}", message)
    return entries
