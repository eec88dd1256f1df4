import pickle
import shutil
import subprocess
import sys

import pytest
import spacy

import evertag
import tiny

TEXT = "💊 Mira took folic acid in Oslo"


def pipeline(model, **config):
    nlp = spacy.blank("xx")
    nlp.add_pipe("evertag", config={"model": str(model), **config})
    return nlp


def ents(doc):
    return [(span.start_char, span.end_char, span.label_) for span in doc.ents]


def test_pipe_gives_what_tag_gives_in_batches(second_model, monkeypatch):
    texts = ["", TEXT, *(document.text for document in tiny.corpus(["DRUG"], n=18))]
    nlp = pipeline(second_model)
    tagger, sizes = nlp.get_pipe("evertag").tagger, []
    expected, original = list(tagger.tag_documents(texts)), tagger.tag_documents
    monkeypatch.setattr(tagger, "tag_documents", lambda batch, **kw: sizes.append(len(batch)) or original(batch, **kw))
    for doc, document in zip(nlp.pipe(texts, batch_size=8), expected, strict=True):
        assert ents(doc) == [(e.start, e.end, e.type) for e in document.entities]
        assert doc.spans["evertag"].attrs["scores"] == pytest.approx([e.score for e in document.entities], abs=1e-3)
    assert sizes == [8, 8, 4]
    assert nlp.pipe_labels["evertag"] == list(tagger.types)


@pytest.mark.parametrize(("overwrite", "label"), [(False, "ACID"), (True, "DRUG")])
def test_earlier_entities_stay_unless_overwritten(second_model, overwrite, label):
    nlp = pipeline(second_model, overwrite_ents=overwrite)
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "ACID", "pattern": "acid"}])
    doc = nlp(TEXT)
    assert (doc[4].ent_type_, doc[-1].ent_type_) == (label, "CITY")
    assert "folic acid" in [span.text for span in doc.spans["evertag"]]


def test_entities_inside_one_token(second_model):
    nlp = pipeline(second_model)
    doc = nlp(spacy.tokens.Doc(nlp.vocab, words=[TEXT], spaces=[False]))
    found = evertag.load(second_model).tag(TEXT)
    assert len(found) == len(doc.spans["evertag"]) > 1
    assert ents(doc) == [(0, len(TEXT), max(found, key=lambda entity: entity.score).type)]


@pytest.mark.parametrize("exported", [False, True])
def test_a_saved_pipeline_needs_no_other_folder(second_model, tmp_path, exported):
    source, saved = tmp_path / "source", tmp_path / "pipeline"
    if exported:
        evertag.load(second_model).export(source)
    else:
        shutil.copytree(second_model, source)
    nlp = pipeline(source)
    expected = ents(nlp(TEXT))
    assert (12, 22, "DRUG") in expected
    assert ents(pickle.loads(pickle.dumps(nlp))(TEXT)) == expected
    nlp.to_disk(saved)
    nlp.to_disk(saved)
    shutil.rmtree(source)
    spacy.load(saved).to_disk(saved)
    assert ents(spacy.load(saved.rename(tmp_path / "moved"))(TEXT)) == expected


def test_the_entry_point_registers_it_without_loading_a_model_library():
    code = "import sys, spacy; print(spacy.blank('xx').has_factory('evertag'), 'transformers' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["True", "False"]
