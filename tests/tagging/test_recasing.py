"""Types that were learned in ordinary case are found in restored case, and others in the text as it was written."""

from dataclasses import replace
from pathlib import Path

import pytest
import tiny

import evertag
from evertag import Document, Entity
from evertag.encoder.windows import Splitter, windows_of
from evertag.text.sentences import into_sentences

ORDINARY = "we took zinc with Omar Said in Hong Kong"


def found(tagger, text, **options):
    return [(entity.text.lower(), entity.type) for entity in tagger.tag(text, **options)]


@pytest.fixture
def as_written(monkeypatch):
    return lambda: monkeypatch.setattr(Splitter, "restore_case", lambda self, sentence: sentence)


@pytest.mark.parametrize("backend", ["torch", "onnx"])
@pytest.mark.parametrize("flatten", [str.lower, str.upper])
def test_a_checkpoint_finds_its_names_in_text_with_no_case(foreign_model, backend, flatten):
    tagger = evertag.load(foreign_model, backend=backend)
    assert found(tagger, flatten(ORDINARY)) == [("omar said", "PERSON"), ("hong kong", "CITY")]


def test_ordinary_text_is_read_once_and_as_it_is(packed_model):
    splitter = evertag.load(packed_model)._predictor.splitter
    (sentence,) = splitter.sentences(Document(ORDINARY))
    assert splitter.restore_case(sentence) is sentence


@pytest.mark.parametrize("overlaps", [False, True])
def test_packs_taught_in_lower_case_find_exactly_what_they_did(foreign_model, as_written, overlaps):
    lower = [replace(one, text=one.text.lower()) for one in tiny.corpus(["DRUG", "FOOD"], seed=1)]
    tagger = evertag.load(foreign_model).learn(lower)
    texts = [document.text.lower() for document in tiny.corpus(["DRUG"], n=30)] + [ORDINARY, ORDINARY.lower()]

    def taught():
        tagged = tagger.tag_documents(texts, overlaps=overlaps)
        return [[entity for entity in one.entities if entity.type in ("DRUG", "FOOD")] for one in tagged]

    wanted = [("zinc", "DRUG"), ("omar said", "PERSON"), ("hong kong", "CITY")]
    assert found(tagger, ORDINARY.lower(), overlaps=overlaps) == wanted
    restored = taught()
    as_written()
    assert restored == taught() and any(restored)
    assert ("hong kong", "CITY") not in found(tagger, ORDINARY.lower())


@pytest.mark.parametrize("with_a_correction", [False, True])
def test_a_pack_taught_in_ordinary_case_reads_restored_text(foreign_model, tmp_path, with_a_correction):
    ordinary = [one for one in tiny.corpus(["DRUG"], seed=1, n=200) if not one.text.islower()]
    tagger = evertag.load(foreign_model).learn(ordinary)
    if with_a_correction:
        tagger = tagger.learn([Document("we liked Lima", types=("CITY",))])
    tagger.save(tmp_path / "model")
    wanted = [("zinc", "DRUG"), ("omar said", "PERSON"), ("hong kong", "CITY")]
    assert found(evertag.load(tmp_path / "model"), ORDINARY.upper()) == wanted


def test_a_pack_of_the_last_release_reads_text_as_it_was_written(as_written):
    tagger = evertag.load(Path(__file__).parents[1] / "stored" / "v2-packs" / "model")
    texts = [change(one.text) for one in tiny.corpus(["TOOL"], n=10) for change in (str.lower, str.upper)]
    restored = [tagger.tag(text, types=["SPORT", "TOOL"]) for text in texts]
    as_written()
    assert restored == [tagger.tag(text, types=["SPORT", "TOOL"]) for text in texts] and any(restored)


def test_a_type_that_was_taught_on_lower_case_text_keeps_its_words(foreign_model):
    texts = [f"{before} hong kong {after}" for before in ("we liked", "so in", "then") for after in ("and", "so", ",")]
    taught = [Document(text, (Entity(text.index("hong"), text.index("kong") + 4, "TEAM"),)) for text in texts]
    tagger = evertag.load(foreign_model).learn(taught)
    assert found(tagger, "we took hong kong and") == [("hong kong", "TEAM")]


def test_a_correction_takes_on_a_name_that_only_the_restored_case_shows(foreign_model):
    tagger = evertag.load(foreign_model)
    texts = ["we took zinc in hong kong", "so we liked hong kong", "then near hong kong"]
    assert all(("hong kong", "CITY") in found(tagger, text) for text in texts)
    corrected = tagger.learn([Document(text, types=("CITY",)) for text in texts])
    assert not any(found(corrected, text, types="CITY") for text in texts)


def test_fine_tuning_keeps_the_restored_case_for_the_checkpoints_types_alone(foreign_model, first_model):
    tuned = evertag.load(foreign_model).learn(tiny.corpus(["DRUG"], seed=1), method="span-rescoring")
    assert found(tuned, ORDINARY.lower()) == [("zinc", "DRUG"), ("omar said", "PERSON"), ("hong kong", "CITY")]
    assert ("hong kong", "CITY") not in found(evertag.load(first_model), ORDINARY.lower())


def test_the_model_reads_the_cleaned_words(foreign_model):
    text = "> we took zinc with O&#109;ar\n> Said in Os-\nlo and Li\u200bma"
    assert [entity.text for entity in evertag.load(foreign_model).tag(text)] == [
        "O&#109;ar\n> Said",
        "Os-\nlo",
        "Li\u200bma",
    ]


def test_learning_and_tagging_see_the_same_words(foreign_model):
    splitter = evertag.load(foreign_model)._predictor.splitter
    document = Document("Mira liked Os-\nlo. &quot;Then&quot; we took as\u00adpirin¹\n> and ﬁsh")
    learned = [splitter.annotated(sentence) for sentence in into_sentences([document])]
    tagged = list(splitter.sentences(document))
    assert len(tagged) == 2
    assert [w.ids.tolist() for w in windows_of(learned)] == [w.ids.tolist() for w in windows_of(tagged)]
