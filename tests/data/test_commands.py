"""`evertag check` and `evertag convert`."""

import json
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
import typer
from typer.testing import CliRunner

from evertag.cli.check import check
from evertag.cli.convert import convert
from evertag.cli.reading import reading_options
from evertag.data.documents import Entity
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


def test_check_with_a_model_and_dev(write, monkeypatch):
    def tag_documents(documents):
        return (replace(document, entities=(Entity(5, 9, "MISC"),)) for document in documents)

    tagger = SimpleNamespace(types=("MISC",), tag_documents=tag_documents)
    monkeypatch.setitem(vars(sys.modules["evertag"]), "load", lambda name: tagger)
    args = ("check", write((GOOD,)), "--dev", write((GOOD,), "dev"), "--model", "m")
    report = json.loads(run(*args, "--json").stdout)
    assert (report["ok"], report["new_types"], report["overlaps"]) == (True, ["DRUG"], {"DRUG": {"MISC": 1}})
    assert "dev-overlap" in {finding["kind"] for finding in report["findings"]}
    assert "new; now tagged MISC 100%" in run(*args).stdout


def test_rename_option():
    assert reading_options(rename=["a=B,c=D", "e, f = G"])["rename"] == {"a": "B", "c": "D", "e, f": "G"}
    for values in (["A"], ["A="], ["A=B", "A=C"]):
        with pytest.raises(EvertagError, match="--rename"):
            reading_options(rename=values)


def test_convert_loads_no_pytorch(write):
    code = "from evertag.cli.main import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", code, "convert", write((GOOD,))]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "evertag.data.reading" in imported
    assert not imported & {"torch", "transformers"}
