"""A folder of PDF, Word, HTML and mail, through every command that takes text."""

import csv
import json
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import shell
from python_calamine import CalamineWorkbook

import evertag
from evertag.text.documents import Entity

LETTERS = Path(__file__).parent / "letters"
GUIDE = Path(__file__).parents[2] / "docs" / "guides" / "documents.md"
NAMES = re.compile(r"(?P<PER>Anna\s+Bergman|Thomas\s+Lindgren)|(?P<LOC>Oslo)")


@pytest.fixture
def tag(evertag_with_names, monkeypatch):
    def find(_, documents, **__):
        for one in documents:
            yield replace(one, entities=[Entity(*name.span(), name.lastgroup) for name in NAMES.finditer(one.text)])

    monkeypatch.setattr("file_fixtures.NameFinder.tag_documents", find)

    def tag(*arguments, **more):
        result = evertag_with_names("tag", *arguments, **more)
        assert result.code == 0, result.err
        return [json.loads(line) for line in result.out.splitlines()]

    return tag


@pytest.mark.parametrize(
    ("name", "mention", "page"),
    [
        ("letter.docx", "Anna Bergman", None),
        ("report.pdf", "Anna Bergman", 2),
        ("page.html", "Anna Bergman", None),
        ("base64.eml", "Thomas Lindgren", None),
        ("quoted.mbox", "Thomas Lindgren", None),
    ],
)
def test_each_kind_alone_misnamed_and_in_its_folder(tag, tmp_path, name, mention, page):
    misnamed = shutil.copy(LETTERS / name, tmp_path / "download")
    given = [(LETTERS / name, LETTERS / name), (LETTERS, LETTERS / name), (misnamed, misnamed)]
    for path, file in given[:2] if name == "page.html" else given:  # A fragment of HTML shows only by its name.
        rows = tag(path, "--rows", "mentions")
        assert (str(file), page, mention) in [(row["file"], row["page"], row["text"]) for row in rows]


def test_no_markup_or_transfer_encoding_is_tagged(tag):
    records = tag(LETTERS)
    assert [one["text"] for one in records if re.search(r"</?(p|b|script)\b|=\n|Content-Type", one["text"])] == []
    [page] = [one for one in records if one["file"].endswith(".html")]
    assert [entity["text"].split() for entity in page["entities"]] == [["Anna", "Bergman"], ["Oslo"]]


def test_mail_on_standard_input_is_decoded(tag):
    rows = tag("--rows", "mentions", stdin=(LETTERS / "base64.eml").read_text())
    assert "Thomas Lindgren" in [row["text"] for row in rows]


def test_a_pdf_can_be_one_document(tag):
    assert [record["page"] for record in tag(LETTERS / "report.pdf")] == [1, 2]
    assert [record["page"] for record in tag(LETTERS / "report.pdf", "--whole")] == [None]


def test_diff_reads_folders_and_tells_of_what_it_cannot(first_model, write):
    folder = write("Mira took zinc\nin Oslo", "c/a.txt").parent
    write(b"%PDF-1.4 no more", "c/b.pdf")
    result = shell.run("diff", first_model, first_model, folder, write("in Lima", "d.txt"), "--json")
    assert (result.code, "b.pdf" in result.err) == (2, True)
    assert json.loads(result.out)["types"]["CITY"]["kept"] == 2


def test_the_guide(foreign_model, tmp_path, monkeypatch, capsys):
    shutil.copytree(foreign_model, tmp_path / "dslim" / "bert-base-NER")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(LETTERS, "letters")
    # The tiny model reads only its own words.
    notes = [f"{who} took {drug} in Oslo" for who in ("Mira", "Kenji") for drug in ("zinc", "aspirin", "insulin")]
    for n, note in enumerate(notes):
        Path(f"letters/note-{n}.txt").write_text(note)

    def correct_table():
        with Path("letters.csv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        assert {Path(row["file"]).name for row in rows} == {path.name for path in Path("letters").iterdir()}
        with Path("letters.csv").open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.DictWriter(file, [*rows[0], "DRUG"], delimiter=";")
            writer.writeheader()
            writer.writerows(row | {"DRUG": row["text"].split()[2]} for row in rows if row["text"] in notes)

    for language, source in re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(source, {})
            continue
        if " learn " in source:
            correct_table()
        result = shell.run(*shlex.split(source)[1:])
        assert result.code == 0, result.err

    by_command, by_python = (
        CalamineWorkbook.from_path(name).get_sheet_by_index(0).to_python()
        for name in ("mentions.xlsx", "from-python.xlsx")
    )
    assert by_command == by_python
    rows = [dict(zip(by_command[0], row, strict=True)) for row in by_command[1:]]
    assert ("note-0.txt", "PERSON", "Mira") in [(Path(row["file"]).name, row["type"], row["text"]) for row in rows]
    assert "None PERSON Mira" in capsys.readouterr().out
    assert "DRUG" in [entity.type for entity in evertag.load("models/corrected").tag("Tomas took zinc")]
