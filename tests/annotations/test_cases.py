"""Exports as the tools write them. The texts under cases/ are model-written and model-labelled."""

import io
import shutil
from pathlib import Path

import pytest

from evertag.documents.texts import read_texts
from evertag.errors import EvertagError

pytestmark = pytest.mark.filterwarnings("ignore::evertag.errors.EvertagWarning")
CASES = Path(__file__).parent / "cases"
TEXTS = ["Tomas grows sweet basil near Ghent.", "We sowed 40 rows of barley.", "Wild garlic covers the hills of Cork."]
FOUND = [("sweet basil", "PLANT"), ("Ghent", "PLACE"), ("barley", "PLANT"), ("Wild garlic", "PLANT"), ("Cork", "PLACE")]
WITH_TEXT = {
    "argilla-suggestion.jsonl": "argilla",
    "azure": "azure",
    "comprehend": "comprehend",
    "conllu-misc.conllu": "conllu",
    "dataturks.json": "dataturks",
    "python-literal.txt": "python",
    "sagemaker.manifest": "sagemaker",
    "ubiai.json": "ubiai",
    "vertex.jsonl": "vertex",
    "webanno.tsv": "webanno",
}


@pytest.mark.parametrize(("name", "tool"), WITH_TEXT.items())
def test_an_export_reads_with_no_option_and_by_name(reading, name, tool):
    result = reading(CASES / name)
    assert (result.texts, result.found) == (TEXTS, FOUND)
    assert reading(CASES / name, format=tool).documents == result.documents
    assert [document.text for document in read_texts(CASES / name, format=tool)][:3] == TEXTS


@pytest.mark.parametrize("name", [name for name in WITH_TEXT if "." in name])
def test_an_export_is_told_by_its_content(reading, monkeypatch, name):
    resaved = (CASES / name).read_text("utf-8").replace("\n", "\r\n").encode("utf-16")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(resaved)))
    assert reading("-").found == FOUND


@pytest.mark.parametrize(("folder", "index"), [("azure", "labels.json"), ("comprehend", "annotations.csv")])
def test_texts_beside_their_annotations(reading, tmp_path, folder, index):
    copy = Path(shutil.copytree(CASES / folder, tmp_path / folder))
    (copy / "a.txt").write_text("Nobody read this.")
    assert reading(copy / index).found == reading(shutil.make_archive(copy, "zip", copy)).found == FOUND
    assert "a.txt: is not named in the annotations" in reading(copy).said
    with pytest.raises(EvertagError, match=r"the text 'd\w+.txt' was not found"):
        reading(shutil.copy(copy / index, tmp_path))


def renamed(plant, place):
    return [(text, plant if name == "PLANT" else place) for text, name in FOUND]


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("iob-sentence-a-line.iob", FOUND),
        ("doccano-characters.csv", FOUND),
        ("conll-spaced-type-silent.conll", renamed("Garden plant", "Garden site")),
        ("conll-spaced-type-refused.conll", renamed("Plant name", "Place")),
        ("spacy-pairs-utf16.json", [*FOUND, ("mint", "PLANT")]),
        ("label-studio-emoji-crlf.json", FOUND[:2] + FOUND[3:]),
    ],
)
def test_other_exports(reading, name, found):
    assert reading(CASES / name).found == found


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("csv-text-column.csv", ["Anna Berg flew to New\nYork", "", "Paul Meyer joined Bosch"]),
        ("null-text.jsonl", ["Anna Berg flew to Vienna", "", "He joined Bosch"]),
        ("blood-type.txt", [f"{name} has blood type O" for name in ("Mira", "Tomas", "Kenji", "Omar")]),
        ("status-column.csv", ["Mira cannot log in from Oslo", "The printer in Bergen is down", "Please call Tomas"]),
    ],
)
def test_each_record_to_be_tagged_gives_one_document(name, texts):
    assert [document.text for document in read_texts(CASES / name)] == texts
