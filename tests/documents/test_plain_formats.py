"""Lines, JSON and CSV through the registry: every passage is read, and what is not replaced comes back as it was."""

import csv
import gzip
import io
import json
import random
import re

import pytest

from evertag.documents.formats import registry
from evertag.documents.opening import Reading
from evertag.documents.passages import Edits, File, Hint, Replacement
from evertag.documents.texts import Texts
from evertag.errors import EvertagError

NAME = re.compile(r"Zoë|Anna\s+Berg|4111111111111111")
REMOVE_NAMES = Edits(lambda passage: [Replacement(*found.span(), "[PER]") for found in NAME.finditer(passage.text)])


def opened(path, *columns, **how):
    texts = Texts(path, Reading(**how))
    return texts.open_passages(texts.files[0], columns)


def rewritten(file):
    registry.write(file, REMOVE_NAMES, out := io.BytesIO())
    return out.getvalue()


def passages(file):
    return [passage for record in registry.read(file) for passage in record.passages]


@pytest.mark.parametrize(
    ("encoding", "mark"), [("utf-8", ""), ("utf-8", "\ufeff"), ("utf-16-be", "\ufeff"), ("cp1252", "")]
)
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Call Zoë \r\n\r\n  café\rZoë, Zoë"),
        (
            "a.jsonl",
            '{"n":1.50,"text" : "Zoë \\"\\u00e9\\/", "x":[1e3]}\r\n\r\n{"text": null}\n"Zoë"\n{"a":{"Zoë":["Zoë"]}}',
        ),
        ("a.json", '[\n  {"text": "é",\n   "by": "Zoë"},\n  ["Zoë", {"entities": []}]\n]\n'),
        ("a.json", '{\n "rows": [{"note": "\\ud83d\\ude00 é Zoë"}], "owner": "Zoë"\n}'),
        ("a.csv", 'For Zoë\r\nid;text;Zoë\r\n"007";"Zoë; ""é""\nZoë" ;1,50\r\n;;\r\nZoë;Zoë;=A1;Zoë\r\n3\r\n'),
        ("a.csv", 'id, text\n1, "Zoë, é"\n2, Zoë'),
        ("a.csv", "id,city\nZoë,Orléans\n"),
        ("a.tsv", 'id\ttext\n1\t"Zoë" said é\n'),
    ],
    ids=range(8),
)
def test_every_name_goes_and_every_other_byte_stays(write, name, content, encoding, mark):
    file = opened(write((mark + content).encode(encoding), name))
    assert sum(passage.text.count("Zoë") for passage in passages(file)) == content.count("Zoë")
    assert sum(passage.text.count("Zoë") for passage in registry.read_back(file)) == content.count("Zoë")
    assert rewritten(file) == (mark + content.replace("Zoë", "[PER]")).encode(encoding)


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"tokens": ["Anna", "Berg", "left"], "n": [1, 2, 0]}, {"tokens": ["[PER]", "[PER]", "left"], "n": [1, 2, 0]}),
        ({"text": "Zoë's", "words": ["", "Zoë's"]}, {"text": "[PER]'s", "words": ["", "[PER]'s"]}),
        (
            {"tokens": [{"text": "Anna", "id": 0}, {"text": "Berg", "id": 1}]},
            {"tokens": [{"text": "[PER]", "id": 0}, {"text": "[PER]", "id": 1}]},
        ),
        ({"card": 4111111111111111, "n": 41}, {"card": "[PER]", "n": 41}),
        ({"Zoë": 1, "Anna Berg": 2, "[PER]_2": 3}, {"[PER]": 1, "[PER]_3": 2, "[PER]_2": 3}),
    ],
    ids=["tokens", "part of a token", "tokens as objects", "a number", "keys"],
)
def test_json_keeps_its_shape(write, record, expected):
    assert json.loads(rewritten(opened(write((record,), "a.jsonl")))) == expected


def test_random_json_loses_its_names_and_nothing_else():
    chance = random.Random(0)

    def make(depth):
        text = "".join(chance.choices(["Zoë", '"', "\\", "\n", "😀", "{", "]", ":", " ", "1234567"], k=4))
        if depth == 0 or chance.random() < 0.3:
            return chance.choice([text, text, 1.5, None, True])
        items = [make(depth - 1) for _ in range(chance.randint(0, 3))]
        return items if chance.random() < 0.5 else {f"{text}{i}": item for i, item in enumerate(items)}

    for _ in range(200):
        value = {"text": make(3), "more": make(3)}
        saved = json.dumps(value, ensure_ascii=chance.random() < 0.5, indent=chance.choice([None, 1]))
        expected = saved.replace("Zoë", "[PER]").replace("Zo\\u00eb", "[PER]")
        assert json.loads(rewritten(File.from_bytes("a.json", saved.encode()))) == json.loads(expected)


def test_random_csv_loses_its_names_and_nothing_else():
    chance = random.Random(0)
    for _ in range(100):
        mark = chance.choice(",;\t|")
        cells = ["".join(chance.choices(["Zoë", '"', "\n", ",", ";", "x y", "|"], k=3)) for _ in range(12)]
        rows = [["id", "text", "note"], *(cells[i : i + 3] for i in range(0, 12, 3))]
        csv.writer(saved := io.StringIO(), delimiter=mark).writerows(rows)
        expected = saved.getvalue().replace("Zoë", "[PER]")
        assert rewritten(File.from_bytes("a.csv", saved.getvalue().encode())).decode() == expected


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("a.csv", "phone,text,reply\n555 0132,Call me,We did\n", "reply"),
        ("a.csv", "phone,text,reply\n555 0132,Call me,We did\n", "3"),
        ("a.jsonl", '{"phone": "555 0132", "text": "Call me", "thread": [{"reply": "We did"}]}', "reply"),
    ],
)
def test_labels_hints_and_the_chosen_column(write, name, content, column):
    path = write(content, name)
    labelled = {one.label: (one.text, one.hint) for one in passages(opened(path)) if one.label}
    assert labelled == {
        "phone": ("555 0132", Hint.STRING),
        "text": ("Call me", Hint.PROSE),
        "reply": ("We did", Hint.PROSE),
    }
    assert [one.text for one in passages(opened(path)) if one.main] == ["Call me"]
    assert [one.text for one in passages(opened(path, column)) if one.main] == ["We did"]
    with pytest.raises(EvertagError, match="'rply'"):
        passages(opened(path, column, "rply"))


def test_a_name_over_two_wrapped_lines_is_in_one_passage(write):
    content = "The committee met on Monday in the town hall, where Anna\nBerg read out the letters that had come in.\n"
    assert rewritten(opened(write(content, "a.txt"))).decode() == content.replace("Anna\nBerg", "[PER]")
    assert [one.text for one in passages(opened(write("Anna\nBerg\n", "a.txt")))] == ["Anna", "Berg"]


def test_a_long_text_is_read_in_blocks(write):
    content = "Zoë wrote a line.\nAnd another.\n\n" * 10_000
    file = opened(write(content, "a.txt"), whole=True)
    assert [one.place.part[:9] for one in passages(file)] == ["", "from line", "from line", "from line"]
    assert rewritten(file).decode() == content.replace("Zoë", "[PER]")


def test_gzip_and_a_pipe_can_be_read_again(write, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO('{"a": "Zo\\u00eb"}'))
    for file in (opened("-"), opened(write(gzip.compress(b'{"a": "Zo\\u00eb"}'), "a.txt.gz"))):
        assert rewritten(file) == rewritten(file) == b'{"a": "[PER]"}'


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.conll", "Zoë B-PER\n", "cannot be given back"),
        ("a.txt", "in O\nOslo B-LOC\n\ngo O\n", "cannot be given back"),
        ("a.parquet", b"PAR1\0\0", "cannot be given back"),
        ("a.jsonl", '{"text": "Zoë"}\n{Zoë}\n', "line 2: is not valid JSON"),
        ("a.csv", 'id,text\n1,"Zoë\n2,b\n', "line 2: a cell opens with a quotation mark"),
    ],
)
def test_what_cannot_be_written_back_is_refused(write, name, content, said):
    with pytest.raises(EvertagError, match=said):
        rewritten(opened(write(content, name)))
