"""`evertag check` and `evertag convert`."""

import json
import re
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from evertag.annotations.writers import to_records
from evertag.cli.annotation_options import reading_options
from evertag.cli.commands.check import check
from evertag.cli.commands.convert import convert
from evertag.errors import EvertagError, EvertagWarning

GOOD, BAD = {"text": "take zinc", "label": [[5, 9, "DRUG"]]}, {"text": "iron", "label": [[0, 9, "DRUG"]]}


def run(*args, stdin=None):
    app = typer.Typer()
    app.command()(check)
    app.command()(convert)
    return CliRunner().invoke(app, list(map(str, args)), input=stdin, catch_exceptions=False)


def test_convert_to_each_format(write):
    path = write((GOOD,))
    assert json.loads(run("convert", path).stdout) == {
        "text": "take zinc",
        "entities": [{"start": 5, "end": 9, "type": "DRUG", "text": "zinc"}],
    }
    assert run("convert", "-", "--to", "conll", "--rename", "DRUG=X", stdin=path.read_text()).stdout == (
        "take\tO\nzinc\tB-X\n\n"
    )
    [task] = json.loads(run("convert", path, "--to", "label-studio").stdout)
    assert task["predictions"][0]["result"][0]["value"]["text"] == "zinc"


def test_label_studio_tasks_read_back_with_what_they_do_not_tell(write):
    path = write((GOOD, {"text": "so 💊 rice", "entities": [], "types": ["FOOD"], "unknown": [[5, 9]]}))
    with pytest.warns(EvertagWarning, match="no export of Label Studio's"):
        back = run("convert", "-", stdin=run("convert", path, "--to", "label-studio").stdout)
    assert back.stdout == run("convert", path).stdout


def test_conll_cannot_keep_two_files_types_apart(write):
    with pytest.warns(EvertagWarning, match="CoNLL cannot record"):
        run("convert", write("a B-X\n", "a"), write("b B-Y\n", "b"), "--to", "conll")


def test_check_exits_1_only_on_errors(write):
    passed, failed = run("check", write((GOOD,))), run("check", write((GOOD,) + (BAD,) * 12))
    assert (passed.exit_code, failed.exit_code) == (0, 1)
    assert "1 document, 1 entity, 0 errors, 1 warning." in passed.stdout
    assert "data, line 2: the 'DRUG' span 0-9 is out of range" in failed.stdout
    assert "and 2 more" in failed.stdout
    assert run("check", "--all", write((GOOD,) + (BAD,) * 12)).stdout.count("is out of range") == 12


def test_check_shows_text_as_text(write):
    shown = run("check", write(({"text": "\x1b[2Jzinc", "label": [[0, 6, "[bold]X"]]},))).stdout
    assert "[bold]X" in shown
    assert "\x1b[2J" not in shown


def test_check_with_a_model_and_dev(write, first_model):
    """The model knows CITY and PERSON. Here its cities are called PORT, and its people Person."""
    import tiny

    path = write(tuple(to_records(tiny.corpus(["CITY", "PERSON", "DRUG"], n=48, seed=2))))
    args = ("check", path, "--dev", path, "--model", first_model, "--rename", "CITY=PORT")
    report = json.loads(run(*args, "--rename", "PERSON=Person", "--json").stdout)
    assert (report["ok"], report["new_types"]) == (True, ["DRUG", "PORT", "Person"])
    assert report["overlaps"]["PORT"]["CITY"] >= 0.9 * report["types"]["PORT"]["entities"]
    said = {(finding["kind"], finding["message"].rpartition(" ")[2]) for finding in report["findings"]}
    assert {pair for kind, pair in said if kind == "model-overlap"} == {"PORT=CITY.", "Person=PERSON."}
    assert ("similar-names", "Person=PERSON.") in said
    assert "dev-overlap" in dict(said)
    shown = run(*args).stdout
    assert re.search(r"PERSON .* known", shown)
    assert re.search(r"PORT .* new; now tagged CITY \d+%", shown)


def test_rename_option():
    assert reading_options(rename=["a=B,c=D", "e, f = G"])["rename"] == {"a": "B", "c": "D", "e, f": "G"}
    for values in (["A"], ["A="], ["A=B", "A=C"]):
        with pytest.raises(EvertagError, match="--rename"):
            reading_options(rename=values)


def run_alone(*args):
    """The real command in a process of its own, and the heavy modules that it imported."""
    command = [sys.executable, "-X", "importtime", "-m", "evertag", *args]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "evertag.annotations.reading" in imported
    return done, imported & {"torch", "transformers"}


def test_convert_loads_no_pytorch(write):
    done, heavy = run_alone("convert", write((GOOD,)))
    assert (done.returncode, heavy) == (0, set())


def test_learn_refuses_a_bad_file_before_pytorch_or_the_model_loads(write, tmp_path):
    done, heavy = run_alone("learn", write((GOOD, BAD)), "--from", tmp_path / "absent", "--out", tmp_path / "out")
    assert (done.returncode, heavy) == (2, set())
    assert "line 2: the 'DRUG' span 0-9 is out of range" in done.stderr
    assert not (tmp_path / "out").exists()


def test_check_shows_only_so_many_types(write):
    shown = run("check", write(tuple({"text": f"a {i}", "label": [[0, 1, f"T{i}"]]} for i in range(203)))).stdout
    assert "and 3 more types" in shown


def test_convert_keeps_nested_entities_when_asked(write):
    path = write(({"text": "Oslo Bank", "label": [[0, 9, "ORG"], [0, 4, "LOC"]]},))
    assert [entity["type"] for entity in json.loads(run("convert", path, "--nested").stdout)["entities"]] == [
        "ORG",
        "LOC",
    ]
