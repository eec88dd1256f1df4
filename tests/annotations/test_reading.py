"""Sources, options and limits."""

import gzip
import io
import pickle
import zipfile

import pytest

from evertag.annotations.reading import read
from evertag.errors import EvertagError
from evertag.files import limits
from evertag.text.documents import Document, Entity

DRUGS, PLACES = "take O\nzinc B-DRUG\n\nrest O\n", "in O\nOslo B-LOC\n\ngo O\n"


def scopes(result):
    return [document.types for document in result.documents]


def test_each_file_is_annotated_for_its_own_types(write, reading):
    paths = [write(DRUGS, "c/a.conll"), write(PLACES, "c/b.conll")]
    write("Not data.", "c/README.md")
    assert scopes(reading(paths)) == scopes(reading(paths[0].parent)) == [("DRUG",)] * 2 + [("LOC",)] * 2


def test_a_folder_of_single_documents_is_one_corpus(write, reading):
    write({"text": "zinc", "label": [[0, 4, "DRUG"]]}, "c/1.json")
    write(b"\x89PNG", "c/scan.png")
    result = reading(write({"text": "Oslo", "label": [[0, 4, "LOC"]]}, "c/2.json").parent)
    assert scopes(result) == [("DRUG", "LOC")] * 2
    assert "scan.png: was left out" in result.said


def test_a_folder_of_splits_is_pointed_out(write, reading):
    write(DRUGS, "c/train.txt")
    assert "held-out" in reading(write(DRUGS, "c/test.txt").parent).said


def test_types_hold_for_every_file_and_the_rest_are_counted(write, reading):
    result = reading([write(DRUGS, "a"), write(PLACES, "b")], types=["DRUG"])
    assert (result.found, set(scopes(result))) == ([("zinc", "DRUG")], {("DRUG",)})
    assert "b: 1 entity of types outside --types left out: LOC (1)" in result.said
    assert "b: has no DRUG" in result.said


def test_types_are_chosen_before_overlaps_are_settled(load):
    content = ({"text": "Oslo Bank", "label": [[0, 9, "ORG"], [0, 4, "LOC"]]},)
    assert load(content, types="LOC").found == [("Oslo", "LOC")]


def test_rename_comes_before_types_and_keeps_neighbours_apart(load):
    result = load("a I-X\nb I-Y\nc I-Z\n", rename={"X": "N", "Y": "N"}, types=["N"])
    assert result.found == [("a", "N"), ("b", "N")]


def test_mistyped_names_get_a_suggestion(load):
    assert "Did you mean 'DRUG'?" in load(DRUGS, types=["drug"]).said
    assert "Did you mean 'DRUG'?" in load(DRUGS, rename={"DRUGS": "X"}).said


def test_gzip_and_standard_input(load, monkeypatch):
    packed = gzip.compress(DRUGS[:9].encode()) + gzip.compress(DRUGS[9:].encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(packed)))
    assert read("-") == load(packed).documents == load(DRUGS).documents


@pytest.mark.parametrize(("word", "encoding"), [("Москва", "cp1251"), ("大阪府立大学", "shift_jis")])
def test_other_encodings_are_not_guessed(load, word, encoding):
    content = f"in O\n{word} B-LOC\n".encode(encoding)
    with pytest.raises(EvertagError, match=r"line 2: .*--encoding"):
        load(content)
    assert load(content, encoding=encoding).found == [(word, "LOC")]


def test_one_bad_byte_does_not_turn_utf8_into_windows_1252(load):
    with pytest.raises(EvertagError, match="line 3: is not valid UTF-8"):
        load("Zoë B-PER\nMálaga B-LOC\n".encode() + b"caf\xe9 O\n")


@pytest.mark.parametrize("word", ["CAFÉ’S", "“OLÉ”", "Gruß“"])
def test_windows_1252_in_which_two_bytes_happen_to_be_utf8(load, word):
    result = load(f"{word} B-ORG\nmenú O\n".encode("cp1252"))
    assert result.texts == [f"{word} menú"]
    assert "read as Windows-1252" in result.said


def test_bytes_that_are_all_valid_utf8_are_utf8_unless_the_encoding_is_named(load):
    content = "CAFÉ’S B-ORG\n".encode("cp1252")
    assert load(content).texts == ["CAFɒS"]
    assert load(content, encoding="cp1252").texts == ["CAFÉ’S"]


def test_a_doubled_carriage_return_is_one_line_end(load):
    assert load("in O\r\r\nOslo B-LOC\r\r\n\r\r\ngo O\r\r\n").texts == ["in Oslo", "go"]


def test_half_an_emoji_is_replaced(load):
    result = load('{"text": "zinc \\ud83d \\ud83d\\udc8a", "entities": []}')
    assert result.texts == ["zinc \ufffd 💊"]
    assert "surrogate" in result.said


def test_many_repairs_make_one_line(load):
    said = load(({"text": "take zinc", "label": [[4, 9, "DRUG"]]},) * 2000).said
    assert len(said.splitlines()) == 1
    assert "1,999 more" in said


def zipped(name, content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (pickle.dumps([("zinc", {"entities": []})]), {}, "is a pickle"),
        (zipped("[Content_Types].xml", ""), {}, "Save it as CSV"),
        (gzip.compress(DRUGS.encode(), mtime=0)[:-9], {}, "gzip data is damaged"),
        (b"a O\n\0\1\2", {}, "binary data"),
        (DRUGS, {"format": "xml"}, "Choose from: conll"),
        (DRUGS, {"format": "jsonl"}, "not valid JSON"),
        (DRUGS, {"encoding": "zlib"}, "no such encoding"),
        (DRUGS, {"rename": {"DRUG": "O"}}, "--types"),
    ],
    ids=range(8),
)
def test_refusals(load, content, options, message):
    with pytest.raises(EvertagError, match=message):
        load(content, **options)


def test_a_missing_file(tmp_path):
    with pytest.raises(EvertagError, match="absent: cannot be read"):
        read(tmp_path / "absent")


@pytest.mark.parametrize("depth", [limits.MAX_NESTING, 100_000])
def test_nesting_limit(load, depth):
    with pytest.raises(EvertagError, match="nested deeper than the limit of 100"):
        load('{"text": "a", "label": [], "meta": ' + "[" * depth + "]" * depth + "}")


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped("a.conll", data)])
def test_unpacked_size_limit(load, monkeypatch, pack):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100_000)
    with pytest.raises(EvertagError, match="limit of 100,000 bytes"):
        load(pack(b"a O\n" * 100_000))


@pytest.mark.parametrize("content", ["a" * 2000 + " O\n", ({"text": "a" * 2000, "label": []},)], ids=["conll", "json"])
def test_record_size_limit(load, monkeypatch, content):
    monkeypatch.setattr(limits, "MAX_RECORD_CHARACTERS", 1000)
    with pytest.raises(EvertagError, match=r"line 1: .* limit of 1,000 characters"):
        load(content)


def test_an_empty_file_is_called_empty(load):
    with pytest.raises(EvertagError, match=r"a\.jsonl: is empty"):
        load("", "a.jsonl")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("word", ["é", "20°C", "½", "“Größe”", "£5", "ação", "¿Qué?", "Þórður"])
def test_a_file_of_one_word_is_enough_to_tell_its_encoding(load, word, encoding):
    assert load(f"{word} B-X\n".encode(encoding)).found == [(word, "X")]


def test_files_named_like_a_corpus_papers_are_read_or_named(write, reading):
    for name in ("notice", "license"):
        write("take zinc", f"brat/{name}.txt")
        brat = write("T1\tDRUG 5 9\tzinc\n", f"brat/{name}.ann").parent
    assert len(reading(brat).found) == 2
    write(DRUGS, "c/notice.txt")
    write(({"text": "Oslo", "label": [[0, 4, "LOC"]]},), "c/state.json")
    write("Free to use.", "c/LICENSE")
    result = reading(write("About.", "c/README.md").parent)
    assert result.found == [("zinc", "DRUG"), ("Oslo", "LOC")]
    assert "LICENSE: was left out" in result.said
    assert "README.md: was left out" in result.said


@pytest.mark.parametrize(
    "options",
    [
        *({"types": value} for value in (5, [5], [], b"DRUG")),
        *({"rename": value} for value in ("A=B", [("A", "B")], {"DRUG": None})),
        *({"tag_names": value} for value in ("O,B-X", [0, 1], 3)),
        *({"encoding": 8}, {"format": ["conll"]}, {"offsets": 16}, {"tag_column": 1.5}, {"nested": "no"}),
    ],
    ids=str,
)
def test_a_wrong_argument_is_named(load, options):
    with pytest.raises(EvertagError, match=next(iter(options))):
        load(DRUGS, **options)


@pytest.mark.parametrize("source", [None, 5, b"a.conll", {"text": "a"}, [["a"]], "a\0b", "~no-such-user/a"], ids=repr)
def test_a_wrong_source(source):
    with pytest.raises(EvertagError, match="path"):
        read(source)


def test_a_document_takes_one_type_and_lists():
    entity = Entity(0, 4, "DRUG")
    assert Document("zinc", [entity], types="DRUG") == Document("zinc", (entity,), types=("DRUG",))


@pytest.mark.parametrize(
    "wrong",
    [
        *({"text": value} for value in (None, ["zinc"], b"zinc")),
        *({"entities": value} for value in (None, [(0, 4, "X")], Entity(0, 4, "X"), [Entity("0", 4, "X")])),
        *({"words": ["zinc"]}, {"types": [1]}, {"unknown": (0, 4)}, {"extra": "id"}),
    ],
    ids=str,
)
def test_a_document_refuses_what_it_cannot_hold(wrong):
    with pytest.raises(EvertagError, match=f"Document's {next(iter(wrong))}"):
        Document(**{"text": "zinc"} | wrong)
