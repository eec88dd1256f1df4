"""The packs learner, through the public API."""

import json
from dataclasses import replace

import pytest
import tiny
import transformers
from shell import run, write

import evertag
from evertag import Document, Entity, EvertagError, EvertagWarning

TEXT = "Mira took zinc and rice in Oslo"
FOUND = [("Mira", "PERSON"), ("zinc", "DRUG"), ("rice", "FOOD"), ("Oslo", "CITY")]
TEXTS = [document.text for document in tiny.corpus(list(tiny.NAMES), n=30, seed=7)]


def named(entities):
    return [(entity.text, entity.type) for entity in entities]


def answers(tagger, **options):
    return [document.entities for document in tagger.tag_documents(TEXTS, **options)]


def f1(tagger, types, **options):
    return tagger.evaluate(tiny.corpus(types, n=48, seed=9, **options)).macro_f1


def without(documents, text):
    return [replace(d, entities=tuple(e for e in d.entities if e.text != text)) for d in documents]


@pytest.fixture(scope="module")
def packed(packed_model):
    return evertag.load(packed_model)


def test_packs_lead_to_more_packs_and_leave_the_checkpoint_alone(packed, foreign_model):
    assert [step["method"] for step in packed.steps] == ["packs", "packs"] and named(packed.tag(TEXT)) == FOUND
    assert answers(packed, types=["CITY", "PERSON"], overlaps=True) == answers(evertag.load(foreign_model))


@pytest.mark.parametrize(
    ("start", "options", "method"),
    [
        ("first_model", {}, "packs"),
        ("first_model", {"terms": {"SPORT": ["judo"]}}, "packs"),
        ("packed_model", {"seed": 3}, "packs"),
        ("packed_model", {"epochs": 1}, "span-rescoring"),
        ("packed_model", {"replay_weight": 0}, "span-rescoring"),
    ],
)
def test_the_method_that_is_chosen_when_none_is_named(request, start, options, method, recwarn):
    taught = evertag.load(request.getfixturevalue(start)).learn(tiny.corpus(["SPORT"], n=4), **options)
    assert taught.steps[-1]["method"] == method
    assert any("this step fine-tunes the encoder" in str(one.message) for one in recwarn) == (method != "packs")


def test_fine_tuning_too_is_reported_on_ordinary_text(first_model, monkeypatch):
    monkeypatch.setattr("evertag.learning.report.ordinary_text", lambda: [Document(text) for text in TEXTS])
    with pytest.warns(EvertagWarning) as caught:
        evertag.load(first_model).learn(tiny.corpus(["SPORT"], n=48), method="finetune", max_drop=100, **tiny.QUICK)
    assert any("On ordinary text, old types lost entities" in str(warning.message) for warning in caught)


def test_packs_refuse_an_option_that_they_would_ignore(packed):
    with pytest.raises(EvertagError, match=r"packs has no setting 'epochs'.*span-rescoring"):
        packed.learn(tiny.corpus(["SPORT"]), method="packs", epochs=2)


@pytest.mark.parametrize("family", [*tiny.FAMILIES, "electra"])
def test_every_family_from_a_bare_encoder_and_in_the_pipeline(family, tmp_path):
    tagger = evertag.load(tiny.encoder(tmp_path / "bare", family)).learn(
        tiny.corpus(["CITY", "PERSON"], n=48), method="packs"
    )
    tagger.learn(tiny.corpus(["DRUG"], n=48, seed=1)).save(tmp_path / "model")
    assert f1(evertag.load(tmp_path / "model"), ["CITY", "PERSON", "DRUG"]) > 85
    plain = transformers.pipeline("token-classification", model=str(tmp_path / "model"), aggregation_strategy="simple")
    assert [group["entity_group"] for group in plain("so Mira took zinc in Oslo")] == ["PERSON", "DRUG", "CITY"]


@pytest.mark.parametrize("backend", ["onnx", "onnx-int8"])
def test_every_back_end(packed, packed_model, backend, tmp_path, monkeypatch):
    monkeypatch.setenv("EVERTAG_CACHE", str(tmp_path))
    other = evertag.load(packed_model, backend=backend)
    assert named(other.tag(TEXT)) == named(other.tag(TEXT, overlaps=True)) == FOUND
    assert [e.score for e in other.tag(TEXT)] == pytest.approx([e.score for e in packed.tag(TEXT)], abs=0.02)


@pytest.mark.parametrize(("kind", "name"), [("DRUG", "zinc"), ("CITY", "Lima")])
def test_a_correction_needs_no_old_data(packed, kind, name):
    wrong = [d for d in tiny.corpus([kind], seed=4) if any(e.text == name for e in d.entities)][:12]
    corrected = packed.learn(without(wrong, name))
    assert corrected.types == packed.types
    assert not [e for d in corrected.tag_documents(wrong, types=[kind]) for e in d.entities if e.text == name]
    others = without(tiny.corpus([kind], seed=9), name)
    assert corrected.evaluate(others).types[kind].recall > 90
    assert corrected.steps[-1]["report"]["agreement"]["types"][kind]["lost"] <= 2  # what was corrected is no drop


def test_nested_annotations_are_learned_whole(packed, packed_model, tmp_path):
    def nest(document):
        heads = [Entity(e.end - 4, e.end, "KIND", "acid") for e in document.entities if e.text == "folic acid"]
        dosed = [replace(e, type="DOSE") for e in document.entities]
        return replace(document, entities=tuple(sorted([*dosed, *heads], key=lambda e: e.start)), types=None)

    data = write(tmp_path / "nested.jsonl", [nest(d) for d in tiny.corpus(["DRUG"])])
    assert run("learn", data, "--from", packed_model, "--out", tmp_path / "model").code == 0
    tagged = run("tag", tmp_path / "model", "--text", "so folic acid and", "--overlaps", "--types", "DOSE,KIND")
    assert [(e["text"], e["type"]) for e in json.loads(tagged.out)["entities"]] == [
        ("folic acid", "DOSE"),
        ("acid", "KIND"),
    ]
    assert len(evertag.load(tmp_path / "model").tag("so folic acid and")) == 1
    assert json.loads(run("evaluate", tmp_path / "model", data, "--overlaps", "--json").out)["macro_f1"] > 90
    page = run("tag", tmp_path / "model", "--text", "so folic acid and", "--overlaps", "--format", "html").out
    assert page.count("acid") == 3 and "KIND" in page


def test_types_leave_the_other_entities_out(packed):
    assert answers(packed, types="FOOD") == [tuple(e for e in own if e.type == "FOOD") for own in answers(packed)]
    with pytest.raises(EvertagError, match=r"no type 'food'.*FOOD"):
        packed.tag(TEXT, types=["food"])


def test_the_report_is_cross_validated_with_intervals(packed):
    step = packed.steps[-1]
    report, row = step["report"], step["report"]["scores"]["types"]["FOOD"]
    assert report["judged_on"] == "cross-validated sentences" and report["sentences"] == step["sentences"] == 96
    assert row["support"] == step["examples"]["FOOD"] and not row["too_few"]
    assert 80 < row["f1_interval"][0] < row["f1"] <= row["f1_interval"][1] <= 100
    assert report["agreement"]["types"]["DRUG"]["kept"] > 10 and report["ordinary"]["sentences"] == 80


def test_the_report_does_not_flatter_what_cannot_be_learned(packed):
    """Every other sentence's names are marked, so a fit can only learn them by heart."""
    data = [replace(d, entities=d.entities[: i % 2 * 9]) for i, d in enumerate(tiny.corpus(["SPORT"], n=60))]
    assert packed.learn(data).steps[-1]["report"]["scores"]["macro_f1"] < 75


@pytest.mark.parametrize("n", [1, 4])
def test_too_few_examples_get_no_score(packed_model, tmp_path, n):
    data = write(tmp_path / "few.jsonl", tiny.corpus(["SPORT"], n=n))
    result = run("learn", data, "--from", packed_model, "--out", tmp_path / "model")
    assert result.code == 0 and "too few" in result.out and "100.0 " not in result.out.split("Agreement")[0]
    assert "100.0" not in run("info", tmp_path / "model").out.split("Step 3")[1].split("Drop")[0]


def test_the_gate_sees_what_a_new_type_takes_from_an_old_one(packed, monkeypatch):
    """The new type is every city of its own text, where that counts as meant. On other text it is a drop."""
    monkeypatch.setattr("evertag.learning.report.ordinary_text", lambda: [Document(text) for text in TEXTS])
    towns = [
        replace(d, entities=tuple(replace(e, type="TOWN") for e in d.entities), types=None)
        for d in tiny.corpus(["CITY"])
    ]
    with (
        pytest.warns(EvertagWarning, match="On ordinary text, old types lost entities.*CITY"),
        pytest.raises(evertag.ForgettingError, match="on ordinary text") as caught,
    ):
        packed.learn(towns, max_drop=10)
    assert caught.value.tagger.steps[-1]["report"]["agreement"]["drop"] < 10
    assert "SPORT" in packed.learn(tiny.corpus(["SPORT"]), max_drop=10).types


def test_every_sentence_counts_however_little_memory_there_is(packed, monkeypatch):
    """Only the last sentence has judo. With no memory, all is read from disk in blocks of a few sentences."""
    data = [*without([d for d in tiny.corpus(["SPORT"], n=200) if "judo" not in d.text], "tennis")]
    data.append(Document("so judo waits", (Entity(3, 7, "SPORT"),), types=("SPORT",)))
    roomy = packed.learn(data)
    monkeypatch.setattr("evertag.learning.sampler._HELD_WORDS", 0)
    monkeypatch.setattr("evertag.packs.fitting.descent._WORDS_AT_ONCE", 300)
    cramped = packed.learn(data, cache_mb=0)
    assert cramped.steps[-1]["fitted_on"] == len(data) and named(cramped.tag("so judo waits")) == [("judo", "SPORT")]
    assert list(map(named, answers(cramped))) == list(map(named, answers(roomy)))


def test_a_step_that_was_stopped_does_not_encode_its_text_again(packed, tmp_path, monkeypatch):
    first = packed.learn(tiny.corpus(["SPORT"]), checkpoints=tmp_path)
    monkeypatch.setattr("evertag.encoder.pytorch.trunk.Trunk.run", lambda *_, **__: pytest.fail("it encoded"))
    assert packed.learn(tiny.corpus(["SPORT"]), checkpoints=tmp_path).version == first.version


def test_what_is_too_long_is_counted(packed):
    with pytest.warns(EvertagWarning, match="1 entity of more than 64 words"):
        packed.learn([Document("so " * 70, (Entity(0, 209, "SPORT"),)), *tiny.corpus(["SPORT"], n=5)])


@pytest.mark.filterwarnings("ignore:.*weakly protected")
def test_fine_tuning_leaves_packs_exact_unless_it_trains_their_layers(packed, tmp_path):
    data, own = tiny.corpus(["SPORT"]), {"types": ["DRUG", "FOOD"], "overlaps": True}
    packed.learn(data, **tiny.QUICK).save(tmp_path / "top")
    top = evertag.load(tmp_path / "top")
    assert top.types == (*packed.types, "SPORT") and f1(top, ["SPORT"]) > 80
    assert answers(top, **own) == answers(packed, **own)
    with pytest.warns(EvertagWarning, match=r"layers that the packs read \(DRUG, FOOD\)"):
        whole = packed.learn(data, train_layers="all", learning_rate=3e-3, **tiny.QUICK)
    assert f1(whole, ["DRUG", "FOOD"]) > 85
    with pytest.raises(EvertagError, match="cannot be undone: it fine-tuned"):
        top.undo()
    with pytest.raises(EvertagError, match="DRUG is a pack"):
        packed.learn(tiny.corpus(["DRUG"]), epochs=1)


def test_no_file_holds_training_text(packed_model):
    ours = [path for path in packed_model.iterdir() if "tokenizer" not in path.name]
    assert len(list(packed_model.glob("pack-*"))) == 2
    assert not [path.name for path in ours for word in (b"aspirin", b"lentil") if word in path.read_bytes()]
