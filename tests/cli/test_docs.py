"""The manual's commands and Python, run as written. A folder named like the real checkpoint stands in for it."""

import json
import re
import shlex
import shutil
from dataclasses import fields
from pathlib import Path

import pytest
import tiny
import typer
from mkdocs.commands.build import build
from mkdocs.config import load_config
from safetensors.numpy import load_file
from shell import run, write

import evertag
from evertag.cli.main import app
from evertag.finetuning.settings import Settings

DOCS = Path(__file__).parents[2] / "docs"


def page(name):
    return (DOCS / name).read_text(encoding="utf-8")


def blocks(name):
    return re.findall(r"```(\w+)\n(.*?)```", page(name), re.DOTALL)


def undocumented(names, page_name):
    return [name for name in names if f"`{name}`" not in page(page_name)]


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


def texts_found(record):
    return [entity["text"] for entity in json.loads(record)["entities"]]


def write_notes(path, types, n):
    Path(path).write_text("".join(document.text + "\n" for document in tiny.corpus(types, n=n, seed=7)))


def test_the_learning_page():
    write(Path("drugs.jsonl"), tiny.corpus(["DRUG"]))
    write_notes("notes.txt", ["DRUG"], n=40)
    write_notes("news.txt", ["DRUG"], n=10)
    *_, changes = follow("guides/learning.md")
    assert "DRUG" in changes
    assert evertag.load("models/from-python").types[-1] == "DRUG"
    assert list(evertag.load("models/with-drugs").steps[-1]["report"]["plain_text"]["types"]) == ["DRUG"]


def test_the_tagging_page(second_model, capsys):
    shutil.copytree(second_model, "models/with-drugs")
    Path("notes.txt").write_text("in Oslo\n")
    tagged, _ = follow("guides/tagging.md")
    assert texts_found(tagged) == ["Mira", "folic acid", "Oslo"]
    assert texts_found(Path("tagged.jsonl").read_text()) == ["Oslo"]
    assert "DRUG folic acid" in capsys.readouterr().out


def test_the_speed_page(second_model, bare_encoder):
    shutil.copytree(second_model, "models/with-drugs")
    shutil.copytree(bare_encoder, evertag.tagger.STUDENT)
    Path("notes.txt").write_text("".join(d.text + "\n" for d in tiny.corpus(["DRUG"], n=300)))
    _, by_export, report, by_student = follow("guides/speed.md")
    assert "Agreement with the teacher" in report
    assert texts_found(by_export) == texts_found(by_student) == ["Mira", "folic acid", "Oslo"]
    assert undocumented(evertag.load("models/fast").steps[-1], "reference/model-format.md") == []


def test_the_packs_page():
    write(Path("drugs.jsonl"), tiny.corpus(["DRUG"]))
    evertag.load("dslim/bert-base-NER").learn(tiny.corpus(["FOOD"])).save("models/with-foods")
    write(Path("corrections.jsonl"), tiny.corpus(["DRUG"], n=3, seed=5))
    *_, overlapping, chosen, _, _ = follow("guides/packs.md")
    assert [[e["type"] for e in json.loads(out)["entities"]] for out in (overlapping, chosen)] == [
        ["PERSON", "DRUG", "CITY"],
        ["DRUG"],
    ]
    assert evertag.load("models/corrected").version == evertag.load("models/with-drugs").version
    assert evertag.load("models/renamed").types == ("CITY", "PERSON", "MEDICINE")


def test_the_fine_tuning_page():
    write(Path("drugs.jsonl"), tiny.corpus(["DRUG"]))
    follow("research/fine-tuning.md")
    assert evertag.load("models/fine-tuned").steps[-1]["method"] == "span-rescoring"
    assert undocumented([setting.name for setting in fields(Settings)], "research/fine-tuning.md") == []


def test_the_references_show_every_public_name_and_option(tmp_path):
    build(load_config(str(DOCS.parent / "mkdocs.yml"), site_dir=str(tmp_path / "site"), strict=True))

    python = (tmp_path / "site" / "reference" / "python.html").read_text(encoding="utf-8")
    names = list(evertag.__all__)
    for kind in (evertag.Tagger, evertag.Project):
        names += [f"{kind.__name__}.{name}" for name in vars(kind) if not name.startswith("_")]
    assert [name for name in names if f'id="evertag.{name}"' not in python] == []

    commands = (tmp_path / "site" / "reference" / "commands.html").read_text(encoding="utf-8")
    sections = dict(re.findall(r'<h2 id="evertag-(\w+)">(.*?)</table>', commands, re.DOTALL))
    for name, command in typer.main.get_command(app).commands.items():
        flags = [flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")]
        assert [flag for flag in flags if flag not in sections[name]] == []


@pytest.mark.parametrize("model", ["second_model", "packed_model"])
def test_every_file_and_key_of_a_model_is_documented(model, request):
    record = json.loads((request.getfixturevalue(model) / "evertag.json").read_text())
    files = [re.sub(r"-[0-9a-f]{16}", "-HASH", name) for name in record["files"]]
    names = [*record, *record["steps"][-1], *record["steps"][-1]["report"], *files]
    assert undocumented(names, "reference/model-format.md") == []


def test_every_stored_statistic_is_documented(second_model):
    assert undocumented(load_file(second_model / "memory.safetensors"), "reference/model-format.md") == []


def test_the_rules_page():
    Path("products.txt").write_text("hammer\nhand saw\n")
    Path("not-people.txt").write_text("Mira\n")
    Path("tickets.txt").write_text("".join(d.text + "\n" for d in tiny.corpus(["TOOL"], n=20)))
    evertag.load("dslim/bert-base-NER").rename_types({"PERSON": "PER"}).save("dslim/bert-base-NER", overwrite=True)
    follow("guides/rules.md")
    assert [e.type for e in evertag.load("models/shop").tag("Mira took hammer")] == ["PRODUCT"]
    assert "ORDER" in [e.type for e in evertag.load("models/shop").tag("so ORD-12345")]
    assert evertag.load("models/wider").info()["packs"]["PRODUCT"]["examples"] > 0


def test_the_evaluating_page(packed_model):
    shutil.copytree(packed_model, "models/with-drugs")
    for name in ("test", "dev"):
        write(Path(f"drugs-{name}.jsonl"), tiny.corpus(["DRUG"], n=30, seed=len(name)))
    assert "A recall of 90 is reached" in follow("guides/evaluating.md")[-1]
