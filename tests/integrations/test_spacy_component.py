import pickle
import shutil
import subprocess
import sys

import pytest
import spacy
import tiny

import evertag


def pipeline(model, **config):
    nlp = spacy.blank("xx")
    nlp.add_pipe("evertag", config={"model": str(model), **config})
    return nlp


def ents(doc):
    return [(span.start_char, span.end_char, span.label_) for span in doc.ents]


def spans(document):
    return [(entity.start, entity.end, entity.type) for entity in document.entities]


def test_pipe_gives_what_tag_gives_in_batches(second_model, sample, monkeypatch):
    texts = ["", sample.text, *(document.text for document in tiny.corpus(["DRUG"], n=18))]
    nlp = pipeline(second_model)
    tagger, sizes = nlp.get_pipe("evertag").tagger, []
    expected, original = list(tagger.tag_documents(texts)), tagger.tag_documents
    monkeypatch.setattr(tagger, "tag_documents", lambda batch, **kw: sizes.append(len(batch)) or original(batch, **kw))
    for doc, document in zip(nlp.pipe(texts, batch_size=8), expected, strict=True):
        assert ents(doc) == spans(document)
        assert doc.spans["evertag"].attrs["scores"] == pytest.approx([e.score for e in document.entities], abs=1e-3)
    assert sizes == [8, 8, 4]
    assert nlp.pipe_labels["evertag"] == list(tagger.types)


@pytest.mark.parametrize("overwrite", [False, True])
def test_earlier_entities_stay_unless_overwritten(second_model, sample, overwrite):
    nlp = pipeline(second_model, overwrite_ents=overwrite)
    doc, ((start, end, found), *others) = nlp.make_doc(sample.text), spans(sample)
    doc.ents = [doc.char_span(start, end, label="EARLIER")]
    assert ents(nlp(doc)) == [(start, end, found if overwrite else "EARLIER"), *others]
    assert [(span.start_char, span.end_char, span.label_) for span in doc.spans["evertag"]] == spans(sample)


def test_entities_inside_one_token(second_model, sample):
    nlp = pipeline(second_model)
    doc = nlp(spacy.tokens.Doc(nlp.vocab, words=[sample.text], spaces=[False]))
    found = evertag.load(second_model).tag(sample.text)
    assert len(found) == len(doc.spans["evertag"]) > 1
    assert ents(doc) == [(0, len(sample.text), max(found, key=lambda entity: entity.score).type)]


@pytest.mark.parametrize("exported", [False, True])
def test_a_saved_pipeline_needs_no_other_folder(second_model, sample, tmp_path, exported):
    source, saved = tmp_path / "source", tmp_path / "pipeline"
    if exported:
        evertag.load(second_model).export(source)
    else:
        shutil.copytree(second_model, source)
    nlp = pipeline(source)
    assert ents(nlp(sample.text)) == ents(pickle.loads(pickle.dumps(nlp))(sample.text)) == spans(sample)
    nlp.to_disk(saved)
    nlp.to_disk(saved)
    shutil.rmtree(source)
    spacy.load(saved).to_disk(saved)
    loaded = spacy.load(saved.rename(tmp_path / "moved"))
    assert loaded.pipe_labels == nlp.pipe_labels
    assert ents(loaded(sample.text)) == spans(sample)
    shutil.rmtree(tmp_path / "moved" / "evertag")
    with pytest.raises(evertag.EvertagError, match="Copy the whole pipeline"):
        spacy.load(tmp_path / "moved")


def test_the_entry_point_registers_it_without_loading_a_model_library():
    """Only ours is loaded, since other packages' entry points may import what they like."""
    code = (
        "import sys, spacy; spacy.registry._entry_point_factories.get_entry_point('evertag'); "
        "print(spacy.Language.has_factory('evertag'), 'transformers' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["True", "False"]


def test_a_pipeline_keeps_its_packs(packed_model, tmp_path):
    pipeline(packed_model).to_disk(tmp_path / "nlp")
    doc = spacy.load(tmp_path / "nlp")("Mira took zinc and rice")
    assert [span.label_ for span in doc.ents] == ["PERSON", "DRUG", "FOOD"]
