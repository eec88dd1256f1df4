"""The manual's commands and Python, run as written. A folder named like the real checkpoint stands in for it."""

import json
import re
import shlex
import shutil
from dataclasses import fields
from pathlib import Path

import pytest
import tiny
from safetensors.numpy import load_file
from shell import run, write

import evertag
from evertag.finetuning.settings import Settings

DOCS = Path(__file__).parents[2] / "docs"


def page(name):
    return (DOCS / name).read_text(encoding="utf-8")


def blocks(name):
    return re.findall(r"```(\w+)\n(.*?)```", page(name), re.DOTALL)


def follow(name):
    """Run a page's blocks in order. Returns each command's output."""
    outputs = []
    for language, source in blocks(name):
        if language == "python":
            exec(source, {})
            continue
        for line in source.splitlines():
            typed, _, target = line.partition(" > ")
            program, *arguments = shlex.split(typed)
            assert program == "evertag"
            result = run(*arguments)
            assert result.code == 0, f"{line}\n{result.out}\n{result.err}"
            outputs.append(result.out)
            if target:
                Path(target).write_text(result.out, encoding="utf-8")
    return outputs


@pytest.fixture(autouse=True)
def workplace(foreign_model, tmp_path, monkeypatch):
    shutil.copytree(foreign_model, tmp_path / "dslim" / "bert-base-NER")
    monkeypatch.chdir(tmp_path)


def test_the_tutorial(tmp_path, monkeypatch):
    (tmp_path / "demo").mkdir()
    write(tmp_path / "demo" / "train.jsonl", tiny.corpus(["FOOD", "SPORT"], n=120))
    write(tmp_path / "demo" / "test.jsonl", tiny.corpus(["FOOD", "SPORT"], n=40, seed=1))
    monkeypatch.setattr(evertag, "__file__", str(tmp_path / "__init__.py"))  # the tiny encoder reads only its own words
    checked, first, _, _, tagged, _, _, second, _, history, _, undone, *_, errors, tuning, _ = follow("tutorial.md")
    assert "Floor Lamp" in errors and "too little" in tuning and "Desk Lamp" in Path("tagged.csv").read_text()
    assert "[PRODUCT]" in (shared := Path("shared.csv").read_text()) and "20417" not in shared
    assert re.search(r"Food .* new", checked)
    assert (
        "cross-validated sentences (120 sentences)" in first
        and undone.endswith("FOOD.\n")
        and "Agreement is not accuracy" in first
    )
    assert [entity["type"] for entity in json.loads(tagged)["entities"]] == ["PERSON", "FOOD", "CITY"]
    assert (
        "lentil soup" in Path("changes.html").read_text() and len(Path("tagged.jsonl").read_text().splitlines()) == 40
    )
    assert "Accuracy on dev" in second and "Step 2" in history
    tagger = evertag.load("models/tagger")
    assert tagger.types == ("CITY", "PERSON", "FOOD", "SPORT")
    assert tagger.evaluate(tiny.corpus(tagger.types, seed=9)).macro_f1 > 90


def test_the_tutorials_exports_of_the_real_demo_corpus_pass_the_check():
    exec(blocks("tutorial.md")[0][1], {})
    for name, kind in (("food.json", "Food"), ("sport.jsonl", "SPORT")):
        report = json.loads(run("check", name, "--json").out)
        assert report["findings"] == [] and list(report["types"]) == [kind] and report["documents"] >= 100


def test_the_tagging_page(second_model):
    shutil.copytree(second_model, "models/with-drugs")
    Path("notes.txt").write_text("in Oslo\n")
    write(Path("drugs.jsonl"), tiny.corpus(["DRUG"]))
    write(Path("drugs-test.jsonl"), tiny.corpus(["DRUG"], n=20, seed=9))
    in_torch, *_, exported = follow("tagging.md")
    for record in (in_torch, exported):
        assert [entity["text"] for entity in json.loads(record)["entities"]] == ["Mira", "folic acid", "Oslo"]
    assert evertag.load("models/from-python").types[-1] == "DRUG"


def test_the_distilling_page(second_model, bare_encoder):
    shutil.copytree(second_model, "models/with-drugs")
    shutil.copytree(bare_encoder, evertag.tagger.STUDENT)
    Path("notes.txt").write_text("".join(d.text + "\n" for d in tiny.corpus(["DRUG"], n=300)))
    report, tagged, *_ = follow("distilling.md")
    assert "Agreement with the teacher" in report
    assert [entity["text"] for entity in json.loads(tagged)["entities"]] == ["Mira", "folic acid", "Oslo"]
    assert [name for name in evertag.load("models/fast").steps[-1] if f"`{name}`" not in page("model-format.md")] == []


def test_the_packs_page():
    write(Path("drugs.jsonl"), tiny.corpus(["DRUG"]))
    evertag.load("dslim/bert-base-NER").learn(tiny.corpus(["FOOD"]), method="packs").save("models/with-foods")
    write(Path("corrections.jsonl"), tiny.corpus(["DRUG"], n=3, seed=5))
    *_, overlapping, chosen = follow("packs.md")
    assert [[e["type"] for e in json.loads(out)["entities"]] for out in (overlapping, chosen)] == [
        ["PERSON", "DRUG", "CITY"],
        ["DRUG"],
    ]
    assert evertag.load("models/corrected").version == evertag.load("models/with-drugs").version


def test_the_public_names_and_the_settings_are_documented():
    members = [name for name in vars(evertag.Tagger) if not name.startswith("_")]
    assert [
        name for name in (*evertag.__all__, *members) if not re.search(rf"[`.]{name}[`(]", page("tagging.md"))
    ] == []
    manual = page("learning.md") + page("fine-tuning.md")
    assert [part.name for part in fields(Settings) if f"`{part.name}" not in manual] == []


def test_everything_stored_is_documented(second_model):
    record = json.loads((second_model / "evertag.json").read_text())
    names = [*record, *record["steps"][-1], *record["steps"][-1]["report"], *record["files"]]
    names += load_file(second_model / "memory.safetensors")
    assert [name for name in names if f"`{name}`" not in page("model-format.md")] == []


def test_the_rules_page():
    Path("products.txt").write_text("hammer\nhand saw\n")
    Path("not-people.txt").write_text("Mira\n")
    Path("tickets.txt").write_text("".join(d.text + "\n" for d in tiny.corpus(["TOOL"], n=20)))
    evertag.load("dslim/bert-base-NER").rename_types({"PERSON": "PER"}).save("dslim/bert-base-NER", overwrite=True)
    follow("rules.md")
    assert [e.type for e in evertag.load("models/shop").tag("Mira took hammer")] == ["PRODUCT"]
    assert "ORDER" in [e.type for e in evertag.load("models/shop").tag("so ORD-12345")]
    assert evertag.load("models/wider").info()["packs"]["PRODUCT"]["examples"] > 0


def test_the_evaluating_page(packed_model):
    shutil.copytree(packed_model, "models/with-drugs")
    for name in ("test", "dev"):
        write(Path(f"drugs-{name}.jsonl"), tiny.corpus(["DRUG"], n=30, seed=len(name)))
    assert "A recall of 90 is reached" in follow("evaluating.md")[-1]
