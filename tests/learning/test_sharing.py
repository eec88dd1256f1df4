"""`undo`, `pack`, `add`, `remove` and `rename` on packs, and what no later step may change."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
import tiny
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from shell import run

import evertag
from evertag import EvertagError

TEXTS = [document.text for document in tiny.corpus(list(tiny.NAMES), n=30, seed=7)]
pytestmark = pytest.mark.filterwarnings("ignore:.*old types lost")


def output(tagger, **options):
    return [document.entities for document in tagger.tag_documents(TEXTS, **options)]


def both_outputs(tagger):
    return output(tagger), output(tagger, overlaps=True)


def lesson(rng, name, kind):
    """A few sentences that call the names of `kind`, or some of them, `name`. Types may so claim the same words."""
    data = tiny.corpus([kind], n=rng.randint(3, 20), seed=rng.randrange(99))
    spared = rng.choice([None, *tiny.NAMES[kind]])
    marked = [tuple(replace(e, type=name) for e in d.entities if e.text != spared or not i) for i, d in enumerate(data)]
    return [replace(d, entities=own, types=(name,)) for d, own in zip(data, marked, strict=True)]


def random_step(rng, tagger, number):
    """The next tagger, and the types that the step is about."""
    action, old = rng.choice(["teach", "teach", "correct", "rename", "remove"]), rng.choice(tagger.types)
    if action == "rename":
        return tagger.rename_types({old: f"R{number}"}), {old}
    if action == "remove" and len(tagger.types) > 2:
        packs = {name for name, pack in tagger.info()["packs"].items() if not pack["amends"]}
        return tagger.remove_types([old]), {old} if old in packs else set(tagger.types) - packs  # the head is one model
    name = old if action == "correct" else f"T{number}"
    return tagger.learn(lesson(rng, name, rng.choice(list(tiny.NAMES))), method="packs"), {name}


@pytest.mark.parametrize("seed", range(4))
def test_steps_leave_other_types_alone_and_are_undone_exactly(seed, first_model, packed_model, tmp_path):
    rng, taggers = random.Random(seed), [evertag.load([first_model, packed_model][seed % 2])]
    for number in range(5):
        new, about = random_step(rng, old := taggers[-1], number)
        if others := set(old.types) - about:
            assert output(new, overlaps=True, types=others) == output(old, overlaps=True, types=others)
            assert output(new, overlaps=True, types=others) == [
                tuple(e for e in own if e.type in others) for own in output(new, overlaps=True)
            ]
        taggers.append(new)
    tagger = taggers.pop()
    for earlier in reversed(taggers):
        tagger.save(tmp_path / "model", overwrite=True)
        tagger = evertag.load(tmp_path / "model").undo()
        assert both_outputs(tagger) == both_outputs(earlier) and tagger.info() == earlier.info()


@pytest.mark.parametrize("seed", range(4))
def test_packing_removing_and_adding_change_nothing(seed, packed_model, tmp_path):
    rng, tagger = random.Random(seed), evertag.load(packed_model)
    for name in "XY":
        tagger = tagger.learn(lesson(rng, name, rng.choice(list(tiny.NAMES))))
    moved = rng.sample(["DRUG", "FOOD", "X", "Y"], rng.randint(1, 4))
    tagger.pack(moved, tmp_path / "types.pack")
    assert output(smaller := tagger.remove_types(moved), overlaps=True) != output(tagger, overlaps=True)
    assert both_outputs(smaller.add(tmp_path / "types.pack")) == both_outputs(tagger)


def test_the_commands_join_two_colleagues_types(packed_model, foreign_model, tmp_path):
    start = evertag.load(packed_model)
    start.learn(tiny.corpus(["SPORT"])).save(tmp_path / "ours")
    start.learn(tiny.corpus(["TOOL"])).learn(tiny.corpus(["CITY"], n=5)).save(tmp_path / "theirs")
    assert run("add", tmp_path / "ours", tmp_path / "theirs", "--out", tmp_path / "both").code == 0
    both = evertag.load(tmp_path / "both")
    assert both.evaluate(tiny.corpus(list(tiny.NAMES), seed=9)).macro_f1 > 90
    assert (both.steps[-1]["types"], both.steps[-1]["amended"]) == (["TOOL"], ["CITY"])
    assert "TOOL: a pack" in run("info", tmp_path / "both").out

    assert run("pack", tmp_path / "both", "SPORT,TOOL", "--out", tmp_path / "two.pack").code == 0
    assert run("add", foreign_model, tmp_path / "two.pack", "--out", tmp_path / "two").out.endswith("SPORT, TOOL.\n")
    assert run("undo", tmp_path / "both", "--out", tmp_path / "both", "--overwrite").code == 0
    assert {p.name for p in (tmp_path / "both").iterdir()} == {p.name for p in (tmp_path / "ours").iterdir()}
    assert evertag.load(tmp_path / "both").version == evertag.load(tmp_path / "ours").version


@pytest.fixture
def drug(packed_model, tmp_path):
    evertag.load(packed_model).pack("DRUG", tmp_path / "drug.pack")
    return tmp_path / "drug.pack"


def test_a_clash_of_names_is_refused_until_one_is_renamed(packed_model, drug):
    tagger = evertag.load(packed_model)
    with pytest.raises(EvertagError, match=r"drug\.pack: the model has a type called DRUG already.*evertag rename"):
        tagger.add(drug)
    assert tagger.rename_types({"DRUG": "MEDICINE"}).add(drug).types[-3:] == ("MEDICINE", "FOOD", "DRUG")
    with pytest.raises(EvertagError, match="all its packs already"):
        tagger.add(packed_model)


def test_a_pack_for_another_encoder_is_refused_though_one_weight_differs(foreign_model, drug, tmp_path):
    evertag.load(foreign_model).save(tmp_path / "other")
    for name in ("evertag.json", "memory.safetensors"):
        (tmp_path / "other" / name).unlink()
    assert "DRUG" in evertag.load(tmp_path / "other").add(drug).types
    weights = load_file(tmp_path / "other" / "model-00001-of-00002.safetensors")
    weights["bert.embeddings.word_embeddings.weight"][7, 3] += 1
    save_file(weights, tmp_path / "other" / "model-00001-of-00002.safetensors", {"format": "pt"})
    with pytest.raises(EvertagError, match=r"another encoder.*evertag learn"):
        evertag.load(tmp_path / "other").add(drug)


def rewritten(path, change):
    with safe_open(path, "np") as file:
        ((key, header),) = file.metadata().items()
    header, arrays = json.loads(header), load_file(path)
    change(header, arrays)
    save_file(arrays, path, {key: json.dumps(header)})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1] + b"\x13"), "checksum"),
        (lambda path: path.write_text("aspirin\n"), "not a pack file"),
        (lambda path: path.write_bytes(b""), "not a pack file"),
        (lambda path: path.unlink(), "no such file"),
        (lambda path: save_file({"a": np.zeros(1)}, path), "no pack"),
        (lambda path: rewritten(path, lambda header, _: header["packs"][0].update(type="DRUGS")), "checksum"),
        (lambda path: rewritten(path, lambda header, _: header.update(format_version=99)), "Upgrade evertag"),
    ],
)
def test_a_damaged_pack_is_refused(foreign_model, drug, tmp_path, damage, message):
    damage(drug)
    result = run("add", foreign_model, drug, "--out", tmp_path / "model")
    assert result.code == 2 and "drug.pack" in result.err and message in result.err
    assert not (tmp_path / "model").exists()


def test_what_cannot_be_packed_or_undone(packed_model, foreign_model, bare_encoder, drug, tmp_path):
    tagger = evertag.load(packed_model)
    (tmp_path / "notes.txt").write_text("mine")
    for attempt, message in [
        (lambda: tagger.pack("CITY", tmp_path / "x"), "checkpoint's own weights.*DRUG, FOOD"),
        (lambda: tagger.pack("FOOD", drug), "--overwrite"),
        (lambda: tagger.pack("FOOD", tmp_path / "notes.txt", overwrite=True), "is no pack file"),
        (lambda: tagger.add(foreign_model), "no packs"),
        (lambda: tagger.undo().undo().undo(), "nothing to undo"),
        (lambda: evertag.load(bare_encoder).learn(tiny.corpus(["CITY"], n=4), method="packs").undo(), "no types"),
    ]:
        with pytest.raises(EvertagError, match=message):
            attempt()
