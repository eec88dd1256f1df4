"""Files written by spaCy and `datasets` themselves."""

import pytest

from evertag.documents.texts import read_texts
from evertag.errors import EvertagError

NAMES = ["O", "B-DRUG", "I-DRUG", "B-PER"]
FOUND = [("Mira", "PER"), ("folic acid", "DRUG")]


@pytest.fixture(scope="module")
def dataset():
    datasets = pytest.importorskip("datasets")
    features = datasets.Features(
        id=datasets.Value("string"),
        tokens=datasets.Sequence(datasets.Value("string")),
        pos_tags=datasets.Sequence(datasets.ClassLabel(names=["NOUN", "VERB"])),
        ner_tags=datasets.Sequence(datasets.ClassLabel(names=NAMES)),
    )
    rows = {"id": ["a"], "tokens": [["Mira", "took", "folic", "acid"]], "pos_tags": [[0, 1, 0, 0]]}
    return datasets.Dataset.from_dict(rows | {"ner_tags": [[3, -1, 1, 2]]}, features=features)


def test_a_dataset_and_its_files_carry_their_tag_names(dataset, tmp_path, reading):
    dataset.to_parquet(tmp_path / "train")
    dataset.save_to_disk(tmp_path / "saved")
    for source in (dataset, dataset.with_format("numpy"), tmp_path / "train", tmp_path / "saved"):
        result = reading(source)
        assert (result.found, result.unknown, result.documents[0].extra["id"]) == (FOUND, ["took"], "a")
    assert [document.text for document in read_texts(tmp_path / "train")] == ["Mira took folic acid"]


@pytest.mark.parametrize("method", ["to_json", "to_csv"])
def test_text_exports_lose_the_names(dataset, tmp_path, reading, method):
    getattr(dataset, method)(tmp_path / "train")
    with pytest.raises(EvertagError, match="--tag-names"):
        reading(tmp_path / "train")
    assert reading(tmp_path / "train", tag_names=NAMES).found == FOUND


def test_several_splits_are_refused(dataset, reading):
    with pytest.raises(EvertagError, match="splits train, test"):
        reading(pytest.importorskip("datasets").DatasetDict(train=dataset, test=dataset))


def test_damaged_parquet(dataset, tmp_path, load):
    dataset.to_parquet(tmp_path / "whole")
    with pytest.raises(EvertagError, match="not a valid Parquet"):
        load((tmp_path / "whole").read_bytes()[:-20])


@pytest.fixture(scope="module")
def nlp():
    spacy = pytest.importorskip("spacy")
    return spacy.tokenizer.Tokenizer(spacy.vocab.Vocab())


def docbin(*docs):
    return pytest.importorskip("spacy.tokens").DocBin(docs=docs).to_bytes()


def test_docbin(nlp, load, write):
    doc, partial = nlp("Mira  took folic acid ."), nlp("take zinc or iron")
    doc.ents = [doc.char_span(0, 4, "PERSON"), doc.char_span(11, 21, "DRUG")]
    partial.set_ents([partial.char_span(5, 9, "DRUG")], outside=[partial[:1]], default="missing")
    data = docbin(doc, partial, nlp("never annotated"))
    result = load(data)
    assert result.texts == [doc.text, partial.text]
    assert result.found == [("Mira", "PERSON"), ("folic acid", "DRUG"), ("zinc", "DRUG")]
    assert (result.unknown, len(result.documents[0].words)) == (["or iron"], 5)
    assert "document 3: has no entity annotation" in result.said
    assert len(list(read_texts(write(data)))) == 3
    with pytest.raises(EvertagError, match=r"not a valid \.spacy"):
        load(data[:-30], "cut.spacy")


def test_docbin_span_groups(nlp, load):
    doc = nlp("Oslo Bank")
    doc.spans["sc"] = [doc.char_span(0, 9, "ORG"), doc.char_span(0, 4, "LOC")]
    assert load(docbin(doc)).found == [("Oslo Bank", "ORG")]
    doc.spans["places"] = [doc.char_span(0, 4, "LOC")]
    with pytest.raises(EvertagError, match="places, sc"):
        load(docbin(doc))
    assert load(docbin(doc), tag_column="places").found == [("Oslo", "LOC")]
