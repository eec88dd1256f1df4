"""No step costs an old type its entities unasked, whichever method takes it."""

from dataclasses import replace

import pytest
import tiny
from shell import run, write

import evertag
from evertag import Document, Entity, EvertagError, ForgettingError

TEXTS = [Document(document.text) for document in tiny.corpus(list(tiny.NAMES), n=90, seed=7)]


@pytest.fixture(autouse=True)
def ordinary_text(monkeypatch):
    """In the tiny models' own language."""
    monkeypatch.setattr("evertag.learning.report.ordinary_text", lambda: TEXTS)


@pytest.fixture(scope="module")
def start(foreign_model):
    return evertag.load(foreign_model)


def recall(tagger, name):
    return tagger.evaluate(tiny.corpus([name], n=48, seed=9)).types[name].recall


def with_a_stray(name):
    """Sentences that mention every type, marked for SPORT, and one marked for `name` too."""
    documents = [replace(document, types=None) for document in tiny.corpus(["SPORT"], n=60)]
    mention = tiny.NAMES[name][0]
    documents.insert(1, Document(f"{mention} waits", (Entity(0, len(mention), name),)))
    return documents


@pytest.mark.parametrize("name", ["PERSON", "DRUG"], ids=["of the checkpoint", "a pack"])
@pytest.mark.parametrize("flags", [[], ["--method", "pof"]], ids=["default", "pof"])
def test_a_stray_mark_is_refused_with_its_place_and_both_remedies(packed_model, tmp_path, name, flags):
    data = write(tmp_path / "sport.jsonl", with_a_stray(name))
    result = run("learn", data, "--from", packed_model, "--out", tmp_path / "model", *flags)
    assert result.code == 2 and not (tmp_path / "model").exists()
    assert f"sport.jsonl, line 2: '{tiny.NAMES[name][0]}' is marked {name} (1 such mark in all)" in result.err
    assert "pass --types SPORT." in result.err and f"say so with --types {name},SPORT" in result.err


def test_both_remedies_work(foreign_model, tmp_path):
    data = write(tmp_path / "sport.jsonl", with_a_stray("PERSON"))
    for types in ("SPORT", "PERSON,SPORT"):
        assert run("learn", data, "--from", foreign_model, "--out", tmp_path / types, "--types", types).code == 0
    assert recall(evertag.load(tmp_path / "SPORT"), "PERSON") > 90
    assert recall(evertag.load(tmp_path / "PERSON,SPORT"), "PERSON") < 30


def test_python_and_projects_refuse_a_stray_mark_too(start, foreign_model, tmp_path):
    with pytest.raises(EvertagError, match="would unlearn PERSON"):
        start.learn(with_a_stray("PERSON"))
    with evertag.Project(tmp_path / "p.evertag", foreign_model) as project:
        with pytest.raises(EvertagError, match="would unlearn PERSON"):
            project.add_answers(with_a_stray("PERSON"))
        assert project.types == ()


def test_an_old_type_that_is_marked_throughout_is_no_stray(start):
    documents = [replace(document, types=None) for document in tiny.corpus(["SPORT", "PERSON"], n=60)]
    assert recall(start.learn(documents), "PERSON") > 90


def test_a_step_that_ruins_an_old_type_is_not_saved(foreign_model, tmp_path):
    data = write(tmp_path / "sport.jsonl", tiny.corpus(["SPORT"], n=120))
    learn = ["learn", data, "--from", foreign_model, "--method", "finetune", "--epochs", 4, "--set", "head_rate=0.03"]
    result = run(*learn, "--out", tmp_path / "model")
    assert result.code == 1 and "This step ruins old types" in result.err and not (tmp_path / "model").exists()
    assert recall(evertag.load(tmp_path / "model.rejected"), "PERSON") < 50
    assert run(*learn, "--out", tmp_path / "model", "--max-drop", 100).code == 0


def test_fine_tuning_is_judged_on_ordinary_text_as_well(start):
    """Its own text has no old type, so all looks well there."""
    data, dev = (tiny.corpus(["SPORT"], present=["SPORT"], seed=seed) for seed in (0, 1))
    with pytest.raises(ForgettingError, match="more than the 5% allowed, on ordinary text"):
        start.learn(data, dev=dev, max_drop=5, method="finetune", train_layers="all", learning_rate=0.01, **tiny.QUICK)


def test_a_mean_drop_that_passes_does_not_hide_a_ruined_type():
    from evertag.learning.gate import objection

    ruined = [{"type": "PER", "on": "ordinary text", "lost": 25, "of": 25}]
    report = {"agreement": {"drop": 10}, "ordinary": {"drop": 10}, "ruined": ruined}
    assert "PER lost 25 of 25 on ordinary text" in objection(report, 15)


@pytest.mark.parametrize("settings", [{}, {"method": "span-rescoring", "holdout": 0}], ids=["packs", "fine-tuning"])
def test_a_type_may_be_carved_out_of_an_old_one(start, settings):
    def carve(document):
        ports = tuple(replace(e, type="PORT") for e in document.entities if e.text in ("Oslo", "Lima", "Hong Kong"))
        return replace(document, entities=ports, types=("PORT",))

    carved = start.learn(map(carve, tiny.corpus(["CITY"])), **settings)
    assert carved.steps[-1]["report"]["ordinary"]["types"]["CITY"]["drop"] > 40
    assert [entity.type for entity in carved.tag("so Oslo and Cairo")] == ["PORT", "CITY"]


def test_terms_may_take_an_old_types_entities(start):
    assert start.learn(terms={"PLACE": tiny.NAMES["CITY"]}).tag("in Oslo")[0].type == "PLACE"


def test_a_correction_takes_back_what_a_pack_had_claimed(start):
    def as_sport(document):
        judo = tuple(replace(e, type="SPORT") for e in document.entities if e.type == "SPORT" or e.text == "Kenji")
        return replace(document, entities=judo, types=("SPORT",))

    greedy = start.learn(map(as_sport, tiny.corpus(["SPORT", "PERSON"])), max_drop=100)
    assert [entity.type for entity in greedy.tag("so Kenji waits")] == ["SPORT"]
    corrected = greedy.learn([Document("so Kenji waits", (Entity(3, 8, "PERSON"),))])
    assert [entity.type for entity in corrected.tag("so Kenji waits")] == ["PERSON"]
    assert recall(corrected, "SPORT") == recall(greedy, "SPORT")


def test_another_method_keeps_the_models_decoding(second_model, bare_encoder):
    quick = {"method": "pof", "epochs": 1, "holdout": 0, "max_drop": 100}
    assert evertag.load(second_model).learn(tiny.corpus(["SPORT"], n=16), **quick).info()["decoding"] == "spans"
    assert evertag.load(bare_encoder).learn(tiny.corpus(["SPORT"], n=16), **quick).info()["decoding"] == "boundary"


@pytest.mark.parametrize("in_place", [False, True])
def test_a_removed_types_strings_are_gone(start, tmp_path, in_place):
    listed = start.learn(terms={"PATIENT": ["Quirke"]}).rename_types({"PATIENT": "CLIENT"})
    listed.learn(never={"CLIENT": ["Zebedee"]}, patterns={"CLIENT": r"Xq\d+"}).save(tmp_path / "listed")
    out = tmp_path / ("listed" if in_place else "clean")
    assert run("remove", tmp_path / "listed", "CLIENT", "--out", out, "--overwrite").code == 0
    everything = b"".join(path.read_bytes() for path in out.iterdir())
    assert not [text for text in (b"Quirke", b"Zebedee", b"Xq\\") if text in everything]
    with pytest.raises(EvertagError, match="removed a type's terms or other rules for good"):
        evertag.load(out).undo()
