"""New tables, of documents or of mentions, and reading them back as annotations."""

import csv
import io
import json
import random

import pytest
from python_calamine import CalamineWorkbook

from evertag.documents.tables import mention_rows, write_table
from evertag.errors import EvertagError, EvertagWarning
from evertag.text.documents import Document, Entity


def tagged(text, *mentions, **extra):
    entities = [Entity(text.index(word), text.index(word) + len(word), kind, word, 0.5) for word, kind in mentions]
    return Document(text, tuple(entities), extra=extra)


def cells(path):
    return CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()


def test_a_folder_as_documents_and_as_mentions(write, evertag_with_names, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("It rained. Zoë flew\nto Oslo.", "c/a.txt")
    write("id,text\n7,Ask =Bob\n8,Nobody\n", "c/b.csv")
    first, second = (str(path.relative_to(tmp_path)) for path in sorted(tmp_path.glob("c/*")))
    assert evertag_with_names("tag", "c", "--out", "d.xlsx", "--types", "PER,LOC").code == 0
    assert cells("d.xlsx") == [
        ["file", "page", "part", "id", "text", "PER", "LOC"],
        [first, "", "", "", "It rained. Zoë flew\nto Oslo.", "Zoë", "Oslo"],
        [second, "", "line 2", "7", "Ask =Bob", "=Bob", ""],
        [second, "", "line 3", "8", "Nobody", "", ""],
    ]
    assert evertag_with_names("tag", "c", "--out", "m.xlsx", "--rows", "mentions").code == 0
    assert cells("m.xlsx") == [
        ["file", "page", "part", "type", "text", "score", "sentence", "id"],
        [first, "", "", "PER", "Zoë", 0.9, "Zoë flew to Oslo.", ""],
        [first, "", "", "LOC", "Oslo", 0.9, "Zoë flew to Oslo.", ""],
        [second, "", "line 2", "PER", "=Bob", 0.9, "Ask =Bob", "7"],
    ]
    rows = evertag_with_names("tag", "c", "--rows", "mentions").out.splitlines()
    assert [json.loads(row)["text"] for row in rows] == ["Zoë", "Oslo", "=Bob"]
    assert "gives a table" in evertag_with_names("tag", "c", "--rows", "mentions", "--format", "html").err


def test_a_type_that_the_model_does_not_list_gets_its_column(write, evertag_with_names):
    result = evertag_with_names("tag", write("text\nZoë\n", "a.csv"), "--types", "EMAIL,PER", "--format", "csv")
    assert result.out.splitlines() == ["text,PER,EMAIL", "Zoë,Zoë,"]


def test_a_mention_has_its_clean_name_and_whole_words():
    text = "She took amoxi-\ncillin."
    document = Document(text, (Entity(9, 22, "DRUG", name="Amoxicillin", source="terms"),), extra={"type": "note"})
    [row] = mention_rows([document])
    assert row == {
        **{"file": None, "page": None, "part": None, "type": "DRUG", "text": "amoxicillin", "name": "Amoxicillin"},
        **{"score": None, "source": "terms", "sentence": "She took amoxicillin.", "type_2": "note"},
    }


def test_a_character_reference_does_not_part_a_mention(tmp_path, reading):
    write_table([tagged("We rang AT&amp;T today", ("AT&amp;T", "ORG"))], out := tmp_path / "a.csv")
    assert reading(out).found == [("AT&amp;T", "ORG")]


def test_no_cell_of_csv_becomes_a_formula():
    document = tagged("@SUM(A1) called", ("@SUM(A1)", "PER"), file="=cmd.txt", **{"+key": "-x"})
    with pytest.warns(EvertagWarning, match="apostrophe"):
        write_table([document], out := io.BytesIO(), rows="mentions", format="csv")
    header, row = csv.reader(io.StringIO(out.getvalue().decode()))
    assert (header[-1], row) == ("'+key", ["'=cmd.txt", "", "PER", "'@SUM(A1)", "0.5", "'@SUM(A1) called", "'-x"])


def test_a_text_too_long_for_a_cell_takes_several_rows(tmp_path):
    text = "Zoë came. " + "It rained all day. " * 4000 + "Anna Berg left."
    with pytest.warns(EvertagWarning, match="several rows"):
        write_table([tagged(text, ("Zoë", "PER"), ("Anna Berg", "PER"))], out := tmp_path / "a.xlsx")
    _, *rows = cells(out)
    assert "".join(row[0] for row in rows) == text
    assert (rows[0][1], rows[-1][1]) == ("Zoë", "Anna Berg")


@pytest.mark.parametrize(("name", "how"), [("a.pdf", {}), ("a.csv", {"rows": "words"}), ("a.csv", {"types": 3})])
def test_a_wrong_argument(tmp_path, name, how):
    with pytest.raises(EvertagError, match="Give"):
        write_table([], tmp_path / name, **how)


@pytest.mark.filterwarnings("ignore::evertag.EvertagWarning")
@pytest.mark.parametrize("rows", ["documents", "mentions"])
@pytest.mark.parametrize("form", ["csv", "tsv", "xlsx"])
def test_every_mention_of_a_table_reads_back(tmp_path, reading, rows, form):
    chance = random.Random(0)
    names = {"Anna Berg": "PER", "O’Neil": "PER", "Oslo": "LOC", "Smith, Holm": "ORG", "@bob": "Handle", "東京": "LOC"}
    fillers = ['said "no"', "and, then;", "went\nto", "=1+1", "met | saw"]
    documents = []
    for n in range(40):
        chosen = chance.sample(sorted(names), chance.randint(0, 4))
        text = " ".join(f"{name} {chance.choice(fillers)}" for name in chosen) + f" on day {n}."
        documents.append(tagged(text, *((name, names[name]) for name in chosen), file=f"{n}.txt", page=None))
    write_table(documents, out := tmp_path / f"a.{form}", rows=rows)
    plain = [(text.replace("’", "'"), kind) for text, kind in reading(out).found]
    assert plain == [(e.text.replace("’", "'"), e.type) for document in documents for e in document.entities]
