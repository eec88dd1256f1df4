"""The second encoder that packs read. conftest.py makes a tiny one the default."""

import pickle
import shutil
from pathlib import Path

import pytest
import tiny
from shell import run, write

import evertag
from evertag import Document, EvertagError, EvertagWarning
from evertag.encoder.companion import CompanionReader
from evertag.learning import companions

TEXTS = [document.text for document in tiny.corpus(list(tiny.NAMES), n=30, seed=7)]
SPORT = tiny.corpus(["SPORT"], n=40)
STORED = Path(__file__).parents[1] / "stored"


def answers(tagger, **options):
    return [document.entities for document in tagger.tag_documents(TEXTS, **options)]


def readers(tagger):
    return {name: pack["companion"] for name, pack in tagger.info()["packs"].items()}


def f1(tagger, name):
    return tagger.evaluate(tiny.corpus([name], n=48, seed=9)).macro_f1


@pytest.fixture(scope="module")
def packed(packed_model):
    return evertag.load(packed_model)


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    return tiny.encoder(tmp_path_factory.mktemp("other") / "other", "roberta")


@pytest.fixture(scope="module")
def blind(tmp_path_factory):
    """A checkpoint to which every word looks the same, so that only a companion can teach it anything."""
    import transformers

    folder = tiny.encoder(tmp_path_factory.mktemp("blind"))
    model = transformers.AutoModel.from_pretrained(folder)
    model.get_input_embeddings().weight.data.fill_(0)
    model.save_pretrained(folder)
    return folder


@pytest.fixture
def no_default(monkeypatch):
    monkeypatch.delenv("EVERTAG_COMPANION")


@pytest.mark.parametrize("family", ["mpnet", "bert", "xlm-roberta", "modernbert", "electra"])
def test_packs_learn_from_it_and_a_saved_model_needs_nothing_else(blind, family, tmp_path):
    folder = tiny.encoder(tmp_path / "companion", family)
    taught = evertag.load(blind).learn(SPORT, companion=folder)
    taught.save(tmp_path / "model")
    shutil.rmtree(folder)
    assert f1(taught, "SPORT") > 85
    assert answers(evertag.load(tmp_path / "model")) == answers(taught)
    assert not [path for path in (tmp_path / "model").iterdir() if str(tmp_path).encode() in path.read_bytes()]


def test_none_is_kept_to_until_another_is_named(blind, companion, tmp_path):
    data = write(tmp_path / "sport.jsonl", SPORT)
    assert run("learn", data, "--from", blind, "--out", tmp_path / "model", "--companion", "none").code == 0
    without = evertag.load(tmp_path / "model")
    assert f1(without, "SPORT") < 50 and not list((tmp_path / "model").glob("companion*"))
    later = without.learn(tiny.corpus(["TOOL"], n=9), max_drop=100)  # a blind type's finds are mere chance
    later = later.learn(tiny.corpus(["DRUG"], n=9), companion=companion, max_drop=100)
    assert readers(later) == {"SPORT": None, "TOOL": None, "DRUG": "tiny-mpnet"}


@pytest.mark.parametrize("int8", [False, True])
def test_an_export_has_it(blind, int8, tmp_path):
    evertag.load(blind).learn(SPORT).export(tmp_path / "export", int8=int8)
    assert f1(evertag.load(tmp_path / "export"), "SPORT") > 85


def test_a_project_and_a_student_learn_from_it(blind, bare_encoder, tmp_path):
    with evertag.Project(tmp_path / "p.evertag", blind) as project:
        project.add_answers(SPORT)
        teacher = project.tagger()
    assert f1(teacher, "SPORT") > 85
    student = teacher.distill(tiny.corpus(["SPORT"], n=300, seed=3), student=bare_encoder)
    assert f1(student, "SPORT") > 75
    assert student.learn(tiny.corpus(["TOOL"], n=9)).info()["companion"] is None


def test_a_project_remembers_its_choice(foreign_model, other, tmp_path):
    with pytest.raises(EvertagError, match=r"The companion .*absent"):
        evertag.Project(tmp_path / "p.evertag", foreign_model, companion=tmp_path / "absent")
    evertag.Project(tmp_path / "p.evertag", foreign_model, companion=other).close()
    with evertag.Project(tmp_path / "p.evertag") as project:
        project.add_answers(SPORT)
        assert readers(project.tagger()) == {"SPORT": "other"}


def test_a_model_has_one(packed, other, companion, foreign_model, tmp_path):
    with pytest.raises(EvertagError, match="read tiny-mpnet, and a model has one companion"):
        packed.learn(SPORT, companion=other)
    same = shutil.copytree(companion, tmp_path / "renamed")
    assert readers(packed.learn(SPORT, companion=same))["SPORT"] == "tiny-mpnet"
    evertag.load(foreign_model).learn(SPORT, companion=other).pack(["SPORT"], tmp_path / "sport.pack")
    with pytest.raises(EvertagError, match="SPORT reads the companion other"):
        packed.add(tmp_path / "sport.pack")
    with pytest.raises(EvertagError, match="Only packs read a companion"):
        packed.learn(SPORT, companion=other, epochs=1)


def test_add_finds_it_in_the_source_or_where_the_user_says(
    packed, packed_model, foreign_model, companion, other, no_default, tmp_path
):
    start = evertag.load(foreign_model)
    assert answers(start.add(packed_model)) == answers(packed)
    packed.pack(["DRUG", "FOOD"], file := tmp_path / "both.pack")
    with pytest.raises(EvertagError, match=r"reads the companion tiny-mpnet.*--companion"):
        start.add(file)
    with pytest.raises(EvertagError, match="has others"):
        start.add(file, companion=other)
    assert run("add", foreign_model, file, "--companion", companion, "--out", tmp_path / "model").code == 0
    assert answers(evertag.load(tmp_path / "model")) == answers(packed)


def test_it_stays_for_undo_and_goes_with_the_last_step_that_read_it(packed, tmp_path):
    packed.remove_types(["DRUG", "FOOD"]).save(tmp_path / "model")
    restored = evertag.load(tmp_path / "model").undo()
    assert answers(restored) == answers(packed)
    restored.undo().undo().save(tmp_path / "model", overwrite=True)
    assert not list((tmp_path / "model").glob("companion*"))


def test_it_runs_only_for_a_type_that_reads_it(packed, monkeypatch):
    monkeypatch.setattr(CompanionReader, "vectors", lambda *_: pytest.fail("it ran"))
    assert packed.tag("Mira took zinc", types=["PERSON"], overlaps=True)


def test_it_goes_to_another_process(packed):
    assert answers(pickle.loads(pickle.dumps(packed))) == answers(packed)


def test_a_stored_pack_lives_beside_a_new_one_and_is_corrected_without_it(tmp_path):
    stored = evertag.load(STORED / "v2-packs" / "model")
    grown = stored.learn(tiny.corpus(["FOOD"], seed=3))
    own = {"types": ["SPORT"], "overlaps": True}
    assert answers(grown, **own) == answers(stored, **own)
    grown.learn(tiny.corpus(["SPORT"], n=40, seed=4)).save(tmp_path / "model")
    corrected = evertag.load(tmp_path / "model")
    assert (readers(corrected)["SPORT"], readers(corrected)["FOOD"]) == (None, "tiny-mpnet")
    assert min(f1(corrected, "SPORT"), f1(corrected, "FOOD")) > 85


def test_the_default_goes_by_the_texts_vocabulary(companion, no_default, monkeypatch, tmp_path):
    """The checkpoint reads bytes, so it knows every script. The tiny WordPiece vocabulary has no Cyrillic."""
    start = evertag.load(tiny.encoder(tmp_path / "bytes", "roberta"))._model
    monkeypatch.setattr(companions, "ENGLISH", str(companion))
    monkeypatch.setattr(companions, "MULTILINGUAL", str(tmp_path / "bytes"))
    russian = [Document("Мира пьёт чай в Осло")]
    assert companions.choose_companion(start, None, SPORT).spec.name.name == "tiny-mpnet"
    assert companions.choose_companion(start, None, russian).spec.name.name == "bytes"
    monkeypatch.setattr(companions, "MULTILINGUAL", str(companion))
    assert companions.choose_companion(start, None, russian) is None


def test_without_the_default_a_step_goes_on_and_the_next_tries_again(
    foreign_model, companion, no_default, monkeypatch, tmp_path
):
    monkeypatch.setattr(companions, "ENGLISH", str(tmp_path / "out-of-reach"))
    with pytest.warns(EvertagWarning, match="fitted without a companion"):
        taught = evertag.load(foreign_model).learn(SPORT)
    monkeypatch.setattr(companions, "ENGLISH", str(companion))
    assert readers(taught.learn(tiny.corpus(["TOOL"], n=9))) == {"SPORT": None, "TOOL": "tiny-mpnet"}
