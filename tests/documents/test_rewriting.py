"""`evertag redact` gives each kind of file back as it was, but for the mentions."""

import json
import zipfile

import pytest
from python_calamine import CalamineWorkbook


def redacted(evertag, path, *options):
    out = path.with_stem("out")
    result = evertag("redact", path, "--out", out, *options)
    assert result.code == 0, result.err
    return out.read_bytes()


@pytest.mark.parametrize(
    ("encoding", "mark"), [("utf-8", ""), ("utf-8", "\ufeff"), ("utf-16-be", "\ufeff"), ("cp1252", "")]
)
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Call Zoë \r\n\r\n  café\rZoë, Zoë"),
        (
            "a.jsonl",
            '{"n":1.50,"text" : "Zoë \\"é\\"", "x":[1e3]}\r\n\r\n{"text": null}\n"Zoë"\n{"data":{"text":"Zoë"}}',
        ),
        ("a.csv", 'Tickets\r\nid;text;n\r\n"007";"Zoë; ""é""\nZoë";1,50\r\n;;\r\n2;Zoë;=A1\r\n3\r\n'),
        ("a.csv", 'id, text\n1, "Zoë, é"\n2, Zoë'),
        ("a.tsv", 'id\ttext\n1\t"Zoë" said é\n'),
    ],
    ids=range(5),
)
def test_every_other_byte_stays(write, evertag_with_names, name, content, encoding, mark):
    path = write((mark + content).encode(encoding), name)
    assert redacted(evertag_with_names, path) == (mark + content.replace("Zoë", "[PER]")).encode(encoding)


def test_types_and_numbers(evertag_with_names):
    lines = "Zoë of Oslo Bank\nAnna Berg met Zoë\n"
    assert evertag_with_names("redact", "--numbered", stdin=lines).out == "[PER_1] of [ORG_1]\n[PER_2] met [PER_1]\n"
    assert evertag_with_names("redact", "--types", "LOC", stdin=lines).out == "Zoë of [LOC] Bank\nAnna Berg met Zoë\n"


def test_tokens_are_redacted_too_and_keep_their_number(write, evertag_with_names):
    records = ({"tokens": ["Anna", "Berg", "left"], "n": [1, 2, 0]}, {"text": "Hi Zoë!", "words": ["Hi", "Zoë", "!"]})
    assert list(map(json.loads, redacted(evertag_with_names, write(records, "a.jsonl")).splitlines())) == [
        {"tokens": ["[PER]", "[PER]", "left"], "n": [1, 2, 0]},
        {"text": "Hi [PER]!", "words": ["Hi", "[PER]", "!"]},
    ]


@pytest.mark.parametrize(
    ("name", "content", "key"),
    [
        ("a.csv", "customer,text\nZOË,Call Zoë\n", "customer"),
        ("a.jsonl", ({"text": "Call Zoë", "entities": [{"text": "Zoë"}]},), "entities"),
    ],
)
def test_a_name_left_in_another_column_is_warned_of(write, evertag_with_names, name, content, key):
    [said] = evertag_with_names("redact", write(content, name)).err.splitlines()
    assert f"'{key}' repeats something that was removed" in said


def test_a_workbook_keeps_no_trace_of_the_name(workbook, evertag_with_names):
    path = workbook({"Rows": [["id", "body"], [1.5, "=x Anna Berg"], [], ["007", 12]], "Other": [["kept"]]})
    redacted(evertag_with_names, path)
    book = CalamineWorkbook.from_path(out := path.with_stem("out"))
    assert book.get_sheet_by_name("Rows").to_python() == [["id", "body"], [1.5, "=x [PER]"], ["", ""], ["007", 12]]
    assert book.get_sheet_by_name("Other").to_python() == [["kept"]]
    with zipfile.ZipFile(out) as archive:
        assert not any(b"Berg" in archive.read(name) for name in archive.namelist())


def test_what_cannot_be_given_back_is_refused(write, workbook, evertag_with_names, tmp_path):
    for arguments, said in (
        ([write([{"text": "Zoë"}], "a.json")], "cannot be given back"),
        ([write('{"text": "Zoë"} {"text": "Zoë"}', "a.jsonl")], "cannot be given back"),
        ([write("Zoë B-PER\n", "a.conll")], "cannot be given back"),
        ([workbook([["text"], ["Zoë"]])], "--out new.xlsx"),
        ([write("text\nZoë\n", "a.csv"), "--out", tmp_path / "b.xlsx"], "of the same kind"),
    ):
        result = evertag_with_names("redact", *arguments)
        assert (result.code, result.out, said in result.err) == (2, "", True)
