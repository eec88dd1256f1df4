"""Rules in a model: given in a step, stored, shared and learned from."""

import json

import pytest
import tiny
from shell import run

import evertag
from evertag import EvertagError, EvertagWarning


def test_rules_need_no_data_and_go_wherever_packs_do(packed_model, foreign_model, tmp_path, monkeypatch):
    monkeypatch.setenv("EVERTAG_CACHE", str(tmp_path / "cache"))
    (tmp_path / "things.txt").write_text("Nova Buds\n\nzinc\n")
    (tmp_path / "not.txt").write_text("oslo\n")
    rules = [
        "--terms",
        f"THING={tmp_path}/things.txt",
        "--pattern",
        r"ORDER=o=\d+",
        "--never",
        f"CITY={tmp_path}/not.txt",
    ]
    assert run("learn", "--from", packed_model, "--out", tmp_path / "model", *rules).code == 0
    text, wanted = "Mira took zinc o=12 in Oslo", [("Mira", "model"), ("zinc", "terms"), ("o=12", "pattern")]
    for backend in ("torch", "onnx"):
        record = json.loads(run("tag", tmp_path / "model", "--text", text, "--backend", backend).out)
        assert [(e["text"], e["source"]) for e in record["entities"]] == wanted
    info = run("info", tmp_path / "model").out
    assert "THING: a pack; 2 terms" in info and "stored as text" in info and "pipeline does not see" in info

    tagger = evertag.load(tmp_path / "model")
    assert tagger.undo().tag(text) == evertag.load(packed_model).tag(text)
    tagger.pack(["THING", "ORDER", "CITY"], tmp_path / "rules.pack")
    assert [(e.text, e.source) for e in evertag.load(foreign_model).add(tmp_path / "rules.pack").tag(text)] == wanted
    more = tagger.learn(terms={"THING": ["took", "zinc"]})
    assert more.info()["packs"]["THING"]["terms"] == 3 and more.tag(text)[1].text == "took"


@pytest.mark.parametrize("method", ["packs", "span-rescoring"])
def test_rules_and_annotations_of_one_type_in_one_step(first_model, method, tmp_path):
    evertag.load(first_model).learn(tiny.corpus(["DRUG"]), terms={"DRUG": ["waits"]}, method=method).save(
        tmp_path / "m"
    )
    entities = evertag.load(tmp_path / "m").tag("so zinc and waits")
    assert [(e.text, e.type, e.source) for e in entities] == [("zinc", "DRUG", "model"), ("waits", "DRUG", "terms")]


def test_with_plain_text_terms_teach_names_that_are_not_listed(foreign_model):
    start, terms = evertag.load(foreign_model), {"SPORT": ["tennis", "judo", "ice hockey", "water polo"]}
    plain = [document.text for document in tiny.corpus(list(tiny.NAMES), n=150)]
    assert start.learn(terms=terms).tag("so rowing and", types="SPORT") == []
    (entity,) = start.learn(terms=terms, unlabelled=plain).tag("so rowing and", types="SPORT")
    assert (entity.text, entity.source) == ("rowing", "model")
    with pytest.warns(EvertagWarning, match="No term of SPORT occurs"):
        start.learn(terms=terms, unlabelled=["so we waits"])


def test_terms_that_the_plain_text_lacks_are_learned_in_the_place_of_others(foreign_model):
    taught = evertag.load(foreign_model).learn(terms={"SPORT": tiny.NAMES["SPORT"]}, unlabelled=["so we liked judo"])
    assert taught.info()["packs"]["SPORT"]["examples"] == len(tiny.NAMES["SPORT"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--pattern", "X=(a"], '--pattern X: the pattern "(a" cannot be run (missing )'),
        (["--pattern", r"X=(a)\1"], "backreferences"),
        (["--pattern", r"X=\d*"], "matches empty text"),
        (["--pattern", "X"], "TYPE=REGEX"),
        (["--pattern", "O=a"], "reserved"),
        (["--terms", "X={tmp}/empty.txt"], "empty.txt: there is no term"),
        (["--terms", "X={tmp}/none.txt"], "none.txt"),
        (["--terms", "X={tmp}/long.txt"], "one term a line"),
        (["--never", "TOWN={tmp}/one.txt"], "--never TOWN: the model has no such type. Its types are: CITY"),
        (["--terms", "X={tmp}/one.txt", "--epochs", "2"], "Rules need no training"),
        ([], "nothing to learn from"),
    ],
)
def test_bad_rules(foreign_model, tmp_path, arguments, message):
    for name, text in (("empty", " \n\n"), ("long", "word " * 99), ("one", "Oslo")):
        (tmp_path / f"{name}.txt").write_text(text)
    given = [part.replace("{tmp}", str(tmp_path)) for part in arguments]
    result = run("learn", "--from", foreign_model, "--out", tmp_path / "model", *given)
    assert result.code == 2 and message.replace('"', "") in result.err.replace('"', "").replace("'", "")


def test_an_entity_carries_its_terms_clean_name_wherever_the_pack_goes(foreign_model, tmp_path):
    (tmp_path / "firms.txt").write_text("ibm=>IBM\nbig blue => IBM\nacme\n")
    learned = run("learn", "--from", foreign_model, "--out", tmp_path / "m", "--terms", f"FIRM={tmp_path}/firms.txt")
    assert learned.code == 0
    text = "Big Blue and Acme"
    record = json.loads(run("tag", tmp_path / "m", "--text", text, "--types", "FIRM").out)
    assert [entity.get("name") for entity in record["entities"]] == ["IBM", None]

    renamed = evertag.load(tmp_path / "m").learn(terms={"FIRM": {"big blue": "I.B.M.", "acme": "Acme Ltd"}})
    renamed.pack(["FIRM"], tmp_path / "firms.pack")
    shared = evertag.load(foreign_model).add(tmp_path / "firms.pack")
    assert [entity.name for entity in shared.tag(text, types="FIRM")] == ["I.B.M.", "Acme Ltd"]
    assert [entity.name for entity in renamed.undo().tag(text, types="FIRM")] == ["IBM", None]


def test_a_list_is_stored_once_however_many_steps_add_to_it(foreign_model, tmp_path):
    tagger = evertag.load(foreign_model).learn(terms={"PART": [f"part{i}" for i in range(1000)]})
    for term in ("bolt", "nut=>Nut", "washer"):
        tagger = tagger.learn(terms={"PART": [term]})
    tagger.rename_types({"PART": "ITEM"}).save(tmp_path / "m")
    assert sum(b"part999" in path.read_bytes() for path in (tmp_path / "m").iterdir()) == 1

    tagger = evertag.load(tmp_path / "m").undo()
    for n_found in (4, 3, 2, 1):
        found = tagger.tag("part7 bolt nut washer", types="PART")
        assert [entity.text for entity in found] == ["part7", "bolt", "nut", "washer"][:n_found]
        tagger = tagger.undo()

    manifest = tmp_path / "m" / "evertag.json"
    manifest.write_text(manifest.read_text().replace('"terms": 1001', '"terms": 2000'))
    with pytest.raises(EvertagError, match="damaged"):
        evertag.load(tmp_path / "m")
