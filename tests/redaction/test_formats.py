"""No format keeps a name, in any part, and a copy that would is refused."""

import json
import random
import re
from pathlib import Path

import planted_documents
import planted_workbook
import pytest

from evertag.redaction.file_redactor import FileRedactor

TESTS = Path(__file__).parents[1]
SAMPLES = (TESTS / "redaction" / "cases", TESTS / "documents" / "letters", TESTS / "documents" / "workbooks")
CASES = json.loads((SAMPLES[0] / "cases.json").read_text(encoding="utf-8"))
FIRST_NAMES = ["Tova", "Ubul", "Siiri", "Åsa", "Kenji", "Ingeborg", "Søren", "Faina"]
SURNAMES = ["Lindqvist", "Szabo", "Varvio", "Nyström", "Okafor", "Fanucci", "Müller", "Desrosiers"]
KINDS = (*planted_documents.KINDS, "xlsx", "csv", "jsonl", "txt")


def plant(kind, names):
    first, second, third = names
    if kind == "xlsx":
        return planted_workbook.plant_workbook(names)
    if kind in planted_documents.KINDS:
        return planted_documents.plant(kind, names)
    said = f"{first} called about the bill"
    joined = second.replace(" ", "_").lower()
    surname = third.split()[1].upper()
    plain = {
        "csv": f"Calls of {second}\nid,note,who,{third}\n1,{said},{joined},x\n2,Nothing new came up,{surname},y\n",
        "jsonl": json.dumps({"text": said, "thread": [{"by": second, "file": joined}], third: {"to": surname}}),
        "txt": f"{said}.\n{second} and {third}\nsee {joined}\nRe: {surname}\n",
    }
    return plain[kind].encode()


def everything_in(path):
    if path.suffix == ".xlsx":
        return planted_workbook.everything_in_workbook(path.read_bytes())
    if path.suffix == ".jsonl":
        return "\n".join(repr(json.loads(line)) for line in path.read_text(encoding="utf-8").splitlines())
    return planted_documents.everything_in(path.name, path.read_bytes())


def read_word_parts(path):
    """docx2python cannot open a file with no namespace for links."""
    parts = b"\n".join(planted_documents.unpack(path.read_bytes()).values()).decode()
    return parts + re.sub("<[^>]*>", "", parts)


def choose_names(seed):
    rng = random.Random(seed)
    return [" ".join(pair) for pair in zip(rng.sample(FIRST_NAMES, 3), rng.sample(SURNAMES, 3), strict=True)]


def find_words(names, path):
    return set(re.findall("|".join(word for name in names for word in name.split()), everything_in(path), re.I))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_files_that_once_kept_a_name(redact, tmp_path, case):
    path = next(folder / case["file"] for folder in SAMPLES if (folder / case["file"]).exists())
    out = tmp_path / path.name
    result = redact(path, "--out", out, *case["options"])
    assert result.code == 0, result.err
    found = everything_in(out) if out.suffix != ".docx" else read_word_parts(out)
    assert [text for text in case["lacks"] if text in found] == []
    assert [text for text in case["contains"] if text not in found] == []


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_no_planted_name_is_left(ruled, save, tmp_path, kind, seed):
    names = choose_names(seed)
    path = save(f"planted.{kind}", plant(kind, names))
    assert len(find_words(names, path)) >= 6
    out = tmp_path / f"out.{kind}"
    counts = ruled.learn(terms={"PER": names}).redact_files(path, out, numbered=seed == 1, keep_pictures=True)
    assert find_words(names, out) == set()
    assert re.search("about (the|her) bill", everything_in(out))
    assert counts["PER"] >= 3


@pytest.mark.parametrize("kind", KINDS)
def test_with_the_removal_switched_off_for_one_part_the_file_is_refused(ruled, redact, save, monkeypatch, kind):
    names = choose_names(0)
    tagger = ruled.learn(terms={"PER": names})
    path = save(f"planted.{kind}", plant(kind, names))
    out = path.with_stem("out")
    find_replacements = FileRedactor.find_replacements
    changed = {}
    spared = None

    def replace_elsewhere(self, passage, counts):
        replacements = find_replacements(self, passage, counts)
        if replacements:
            changed[passage.place] = None
        return [] if passage.place == spared else replacements

    monkeypatch.setattr(FileRedactor, "find_replacements", replace_elsewhere)
    assert redact(path, "--out", out, "--keep-pictures", tagger=tagger).code == 0
    n_refused = 0
    for spared in random.Random(0).sample(list(changed), min(len(changed), 5)):
        out.unlink(missing_ok=True)
        result = redact(path, "--out", out, "--keep-pictures", tagger=tagger)
        if result.code == 0:  # A writer may clear one part along with another.
            assert find_words(names, out) == set(), spared
            continue
        assert (result.code, out.exists()) == (2, False)
        assert re.search(rf"planted\.{kind}.*: still holds a ", result.err)
        n_refused += 1
    assert n_refused
