"""Text in a sheet: finding it, and `tag` writing the sheet back with a column for each type."""

import csv
import datetime
import io
import json
import random
import subprocess
import warnings

import openpyxl
import pytest
import shell
from python_calamine import CalamineWorkbook

from evertag.documents.sheets import AmbiguousColumnError
from evertag.documents.texts import read_texts
from evertag.errors import EvertagError

FIRST, SECOND = "Anna Berg flew to Oslo", "Please call Zoë today"


def texts(path, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return [document.text for document in read_texts(path, **options)], " ".join(str(w.message) for w in caught)


@pytest.mark.parametrize(
    ("layout", "said"),
    [
        ("id,text\n1,{}\n2,{}\n", ""),
        ("ID;Body;Sum\r\n1;{};1,5\r\n2;{};2,5\r\n", ""),
        ('id, text\n1, "{}"\n2, {}\n', ""),
        ("sep=|\nid|text\n1|{}\n2|{}", ""),
        (",text,title\n0,{},Three more words\n1,{},Three more words\n", ""),
        ("text\n{}\n{}\n", ""),
        ("{}\n{}\n", ""),
        ("1,{}\n2,{}\n", ""),
        ("1,note,{}\n2,message,{}\n", ""),
        ("Tickets, June\n\nid\ttext\n1\t{}\n2\t{}\n", "line 1: 'Tickets, June' stands above"),
        ("id,text\n1,{}\n,\n\n2,{}\n", "line 3: the row is empty, and is no record. (1 more"),
        ("id,text\n1,{}\nid,text\n2,{}\n", "line 3: the header is repeated"),
        ("Nr;Art;Inhalt\n1;message;{}\n2;note;{}\n", "with the text under 'Inhalt'"),
    ],
)
def test_the_text_is_found_however_the_file_was_saved(write, layout, said):
    found, warned = texts(write(layout.format(FIRST, SECOND), "a.csv"))
    assert found == [FIRST, SECOND]
    assert said in warned if said else not warned


@pytest.mark.parametrize("mark", ",;\t|")
def test_the_delimiter_is_found_in_text_full_of_punctuation(write, mark):
    noise = r"""(really!) #3? it's a/b ~x~ 50% "so" c:\tmp\ x; yes, a|b 1,5 :-) 'q' @bob [1] {z} -- e.g., $5;"""
    chance = random.Random(0)
    for _ in range(20):
        given = [f"{FIRST} {' '.join(chance.choices(noise.split(), k=chance.randint(0, 12)))}" for _ in range(20)]
        csv.writer(saved := io.StringIO(), delimiter=mark).writerows(enumerate(given))
        assert texts(write(saved.getvalue(), "a.csv"))[0] == given


def test_the_commas_of_running_text_part_no_cells(write):
    given = ["Yes, Anna came", "No, Zoë left, and so did I", "Well, well, well, who knew", "Nobody called"]
    assert texts(write("\n".join(given), "a.csv")) == (given, "")


def test_quotation_marks_and_commas_where_nothing_is_quoted(write):
    assert texts(write('id\ttext\n1\t"Hi" she said\n2\t"open\n3\tx\n', "a.tsv"))[0] == ['"Hi" she said', '"open', "x"]
    assert texts(write("text\nYes, Anna\n\nNo, Zoë\n", "a.csv"))[0] == ["Yes, Anna", "", "No, Zoë"]


@pytest.mark.parametrize(
    ("content", "column", "message"),
    [
        (f"id,subject,body\n1,{FIRST},{SECOND}\n", None, "'subject' and 'body' could each hold .*--text-column"),
        ("id,city\n1,Oslo\n", None, "no column holds .* 'id', 'city'"),
        ("id,text\n1,a\n", "bdy", "has no column 'bdy'.* one of 'id', 'text'"),
        ("id,text\n1,a\n", "3", "from 1 to 2"),
        ("id,text\n1,Yes, Anna\n", None, "line 2: has 3 cells"),
        ('id,text\n1,"open\n2,b\n', None, "line 2: a cell opens with a quotation mark"),
    ],
)
def test_refusals(write, content, column, message):
    with pytest.raises(EvertagError, match=message):
        texts(write(content, "a.csv"), text_column=column)


def test_an_ambiguous_sheet_gives_its_candidates(write):
    with pytest.raises(AmbiguousColumnError) as caught:
        texts(write(f"id,subject,body\n1,{FIRST},{SECOND}\n", "a.csv"))
    assert caught.value.columns == ["subject", "body"]


def test_a_column_by_heading_or_number_and_the_others_pass_through(workbook, evertag_with_names):
    path = workbook({"About": [["Read me"]], "Rows": [["id", "text", "Long Note", "id"], [7, "x", FIRST, 1.5]]})
    for column in ("long note", "3"):
        record = json.loads(evertag_with_names("tag", path, "--text-column", column).out)
        assert record.items() >= {"part": "row 2", "id": 7, "text_2": "x", "id_2": 1.5, "text": FIRST}.items()
    assert json.loads(evertag_with_names("tag", "--text-column", "b", stdin=f"a,b\n1,{FIRST}\n").out)["text"] == FIRST


def values(path, sheet=0):
    return CalamineWorkbook.from_path(path).get_sheet_by_index(sheet).to_python(skip_empty_area=False)


def test_a_workbook_comes_back_whole_with_a_column_for_each_type(workbook, evertag_with_names, tmp_path):
    day = datetime.date(2024, 2, 1)
    rows = [
        ["Tickets"],
        ["id", "body", "PER"],
        ["007", f"{FIRST} with Zoë", 1.5],
        [],
        ["=1+1", "=Bob", day],
        [4, None, True],
    ]
    book = openpyxl.load_workbook(path := workbook({"Rows": rows, "Other": [[1]]}))
    book["Other"]["B1"], book["Rows"]["C3"].number_format = "=A1*2", "0.00%"
    book.save(path)
    result = evertag_with_names("tag", path, "--out", out := tmp_path / "out.xlsx")
    assert (result.code, result.out) == (0, "")
    assert values(out) == [
        ["Tickets", "", "", "", "", ""],
        ["id", "body", "PER", "PER_2", "LOC", "ORG"],
        ["007", f"{FIRST} with Zoë", 1.5, "Anna Berg; Zoë", "Oslo", ""],
        [""] * 6,
        ["=1+1", "=Bob", day, "=Bob", "", ""],
        [4, "", True, "", "", ""],
    ]
    book = openpyxl.load_workbook(out)
    assert (book["Other"]["B1"].data_type, book["Rows"]["C3"].number_format) == ("f", "0.00%")


def test_csv_keeps_its_rows_and_no_text_becomes_a_formula(write, evertag_with_names):
    result = evertag_with_names("tag", write('n;text\n-5;"Zoë;\nOslo"\n\n@x;=Bob\n', "a.csv"), "--format", "csv")
    assert list(csv.reader(io.StringIO(result.out), delimiter=";")) == [
        ["n", "text", "PER", "LOC", "ORG"],
        ["-5", "Zoë;\nOslo", "Zoë", "Oslo", ""],
        [],
        ["'@x", "'=Bob", "'=Bob", "", ""],
    ]
    assert "got an apostrophe in front" in result.err


def test_from_csv_to_a_workbook_only_plain_numbers_become_numbers(write, evertag_with_names, tmp_path):
    odd = "a\x1b\r_x0041_"
    path = write(f'a;b;c;d;e;f;text\n-5;1,5;007;1.234;4111111111111111;"{odd}";12\n', "a.csv")
    evertag_with_names("tag", path, "--out", tmp_path / "out.xlsx")
    assert values(tmp_path / "out.xlsx")[1][:7] == [-5, 1.5, "007", "1.234", "4111111111111111", odd, "12"]


def test_lines_and_records_as_a_table(write, evertag_with_names):
    assert evertag_with_names("tag", "--format", "csv", stdin="Zoë\n\n").out == "text,PER,LOC,ORG\nZoë,Zoë,,\n,,,\n"
    path = write(({"id": 1, "text": "Oslo"}, {"text": "x", "tags": ["a"]}))
    table = list(csv.reader(io.StringIO(evertag_with_names("tag", path, "--format", "csv").out)))
    assert [row[3:8] for row in table] == [
        ["id", "tags", "text", "PER", "LOC"],
        ["1", "", "Oslo", "", "Oslo"],
        ["", '["a"]', "x", "", ""],
    ]


@pytest.mark.parametrize(
    ("name", "start"), [("a.jsonl", '{"text"'), ("a.conll", "Zoë\tB-PER"), ("a.TSV", "text\tPER"), ("a.html", "<!")]
)
def test_the_name_gives_the_format(evertag_with_names, tmp_path, name, start):
    assert evertag_with_names("tag", "--text", "Zoë", "--out", tmp_path / name).code == 0
    assert (tmp_path / name).read_text("utf-8").startswith(start)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--out", "a.pdf"], "its name gives no format"),
        (["--out", "a.csv", "--format", "html"], "is named as csv"),
        (["--format", "xlsx"], "--out tagged.xlsx"),
        (["--out", "a.xlsm"], "Call it a.xlsx"),
        (["--out", "absent/a.csv"], "its folder does not exist"),
    ],
)
def test_a_wrong_output(evertag_with_names, tmp_path, monkeypatch, arguments, said):
    monkeypatch.chdir(tmp_path)
    result = evertag_with_names("tag", "--text", "Zoë", *arguments)
    assert (result.code, said in result.err, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize(
    ("name", "last"),
    [("out.jsonl", "{broken"), ("out.xlsx", json.dumps({"text": "a", "note": "a" * 40_000}))],
    ids=["input", "output"],
)
def test_a_failure_leaves_the_old_output_and_nothing_else(write, evertag_with_names, name, last):
    path, out = write(f'{{"text": "Zoë"}}\n{last}\n', "in.jsonl"), write("old", name)
    assert evertag_with_names("tag", path, "--out", out, "--overwrite").code == 2
    assert (out.read_text(), sorted(out.parent.iterdir())) == ("old", [path, out])


@pytest.mark.parametrize("command", ["tag", "redact"])
def test_the_input_is_never_overwritten(write, evertag_with_names, tmp_path, command):
    path = write(({"text": "Zoë"},), "c/a.jsonl")
    (link := tmp_path / "link.jsonl").symlink_to(path)
    before = path.read_bytes()
    for source, out in ((path, path), (path, link), (path.parent, path)):
        assert "both the input and the output" in evertag_with_names(command, source, "--out", out).err
    assert path.read_bytes() == before


@pytest.mark.parametrize("named", [True, False])
def test_output_appended_to_the_input_is_refused(write, named):
    path = write(({"text": "Zoë"},), "a.jsonl")
    with path.open("rb") as stdin, path.open("ab") as stdout:
        command = shell.command("tag", path.parent / "no-model", *[path] * named)
        done = subprocess.run(command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "both the input and the output" in done.stderr) == (2, True)
