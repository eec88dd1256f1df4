import gzip
import os
import tracemalloc

import pytest

from evertag.annotations.writers import to_record
from evertag.documents.texts import read_texts
from evertag.errors import EvertagError, EvertagWarning
from evertag.files.sources import in_memory
from evertag.text.documents import Document


def texts(source, **options):
    return [document.text for document in read_texts(source, **options)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_line_is_a_document(write, encoding, pack):
    path = write(pack("Zoë\r\n\r\n  \nb\u2028c\x0cd\rlast".encode(encoding)))
    assert texts(path) == ["Zoë", "", "  ", "b\u2028c\x0cd", "last"]


def test_windows_1252_that_shows_late(write):
    with pytest.warns(EvertagWarning, match="Windows-1252"):
        assert texts(write(b"plain\n" * 20_000 + b"caf\xe9"))[-1] == "café"


@pytest.mark.parametrize(
    "content",
    ["[1] See Oslo.", "{name} went", '["quoted"] he said', "I O U\nO Canada\nA B C", "word, tag\nsee, Oslo\nby, air"],
)
def test_prose_is_not_taken_for_a_format(write, content):
    assert texts(write(content)) == content.split("\n")


def test_whole_keeps_the_file_as_it_is(write):
    content = "one\r\ntwo\n" * 1_200_000
    assert texts(write(content), whole=True) == [content]


def test_jsonl_keeps_words_and_other_keys(write):
    records = ({"id": 1, "text": "Oslo", "entities": [[0, 4, "OLD"]]}, {"tokens": ["New York", "", "!"], "n": 2})
    first, second = read_texts(in_memory("a", write(records).read_bytes()))
    origin = {"file": "a", "page": None}
    assert to_record(first) == origin | {"part": "line 1", "id": 1, "text": "Oslo", "entities": []}
    assert second == Document("New York  !", words=((0, 8), (10, 11)))
    assert to_record(second) == origin | records[1] | {"part": "line 2", "text": second.text, "entities": []}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.conll", "in O\nOslo B-LOC\n\ngo O\n"),
        ("a.iob", "in|O Oslo|B-LOC\ngo|O\n"),
        ("a.csv", "Sentence #,Word,Tag\n1,in,O\n,Oslo,B-LOC\n2,go,O\n"),
        ("a", [{"data": {"note": "in Oslo"}, "annotations": []}, {"data": {"note": "go"}}]),
        ("a", [["in Oslo", {"entities": []}], ["go", {}]]),
    ],
)
def test_an_annotation_file_gives_its_texts(write, name, content):
    assert texts(write(content, name)) == ["in Oslo", "go"]


@pytest.mark.parametrize("content", ["Row O\nSeat O\nGate O", "a,O\nb,O\nc,O", "a\tO\nb\tO\nc\tO", "word,tag\nin,O"])
def test_text_is_never_taken_for_annotation(write, content):
    assert texts(write(content, "a.txt")) == content.split("\n")


def test_the_format_can_be_named(write):
    path = write("in O\nOslo B-LOC\n\ngo O\n", "train.txt")
    with pytest.warns(EvertagWarning, match="--input-format conll"):
        assert texts(path) == ["in O", "Oslo B-LOC", "", "go O"]
    assert texts(path, format="conll") == ["in Oslo", "go"]
    assert texts(write('{"a": 1}', "a.jsonl"), format="text") == ['{"a": 1}']
    with pytest.raises(EvertagError, match="Choose from: text, conll"):
        texts(path, format="xml")


@pytest.mark.parametrize("empty", ['{"id": 2, "text": null}', '{"body": NaN}', "null", '{"data": {"text": null}}'])
def test_a_null_text_gives_an_empty_document_and_is_counted(write, empty):
    with pytest.warns(EvertagWarning) as caught:
        assert texts(write(f'{{"text": "a"}}\n{empty}\n{empty}\n{{"text": "b"}}\n')) == ["a", "", "", "b"]
    assert "line 2: the text is null, so its result is empty. (1 more" in str(caught[-1].message)


def test_a_key_can_be_named_and_no_other_is_lost(write):
    [document] = read_texts(write(({"text": "short", "note": "in Oslo"},)), text_column="note")
    assert to_record(document).items() >= {"text_2": "short", "text": "in Oslo"}.items()


def test_a_records_own_file_and_page_stay(write):
    [document] = read_texts(path := write(({"text": "Oslo", "file": "mine", "page": 7},)))
    assert document.extra == {"file": "mine", "page": 7, "file_2": str(path), "part": "line 1"}


WRAPPED = """The committee met on Monday in the old town hall, where Anna
Berg read out the complaints that had come in since the spring.
Most were about the road to the harbour, which has been closed
for repairs since May and will not open before the winter.
"""


def test_wrapped_lines_are_told_of(write):
    with pytest.warns(EvertagWarning, match="look wrapped.*--whole"):
        assert len(texts(write(WRAPPED, "a.txt"))) == 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "content",
    [
        "Anna Berg flew to Oslo on Monday morning.\nShe came back by train on the next day.\n",
        "my printer has been broken since monday\nwhere is the parcel that i ordered in may\n"
        "please call me back about the bill\n",
        "Council votes to close the harbour road\nMayor opens a new school in the north\n"
        "Storm fells trees across the county\n",
    ],
)
def test_a_record_on_each_line_is_not_taken_for_wrapping(write, content):
    assert texts(write(content, "a.txt")) == content.splitlines()


def test_records_before_a_bad_one_are_given(write):
    documents = read_texts(write('{"text": "a"}\n\n{"id": 2}\n'))
    assert next(documents).text == "a"
    with pytest.raises(EvertagError, match="line 3: the record has no text"):
        next(documents)


@pytest.mark.parametrize("line", [b"Oslo\n", b'{"text": "Oslo"}\n'])
def test_a_pipe_is_answered_line_by_line(monkeypatch, line):
    reader, writer = os.pipe()
    with os.fdopen(reader) as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        with os.fdopen(writer, "wb", buffering=0) as pipe:
            pipe.write(line)
            assert next(documents := read_texts("-")).text == "Oslo"
            pipe.write(line * 2)
        assert len(list(documents)) == 2


@pytest.mark.parametrize("line", ["{}\n", '{{"text": "{}"}}\n', "1,{}\n"])
def test_memory_stays_flat(write, line):
    header = "id,text\n" if line[0] == "1" else ""
    path = write(header + line.format("word " * 1000) * 8000, "a.csv" if header else "a")
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_texts(path)) == 8000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 5
    finally:
        tracemalloc.stop()
