"""Programs read the JSON fields that the last release's manual shows, which public_json.txt lists."""

import json
from pathlib import Path

import pytest
import tiny
from fastapi.testclient import TestClient
from shell import run, write

from evertag.serve.app import create_app
from evertag.serve.limits import Limits
from evertag.serve.live import LiveModel

RECORD = Path(__file__).with_name("public_json.txt")
TEXT = "Mira took zinc in Oslo"
LABEL_CONFIG = '<View><Labels name="l" toName="t"><Label value="DRUG"/></Labels><Text name="t" value="$text"/></View>'
REQUESTS = {
    "POST /tag": {"text": TEXT},
    "POST /tag (many)": {"texts": [TEXT]},
    "POST /tag (refused)": {},
    "POST /token-classification": {"inputs": TEXT},
    "POST /token-classification (many)": {"inputs": [TEXT]},
    "GET /health": None,
    "GET /info": None,
    "POST /setup": {"schema": LABEL_CONFIG},
    "POST /predict": {"label_config": LABEL_CONFIG, "tasks": [{"data": {"text": TEXT}}]},
    "POST /webhook": {},
}
FINE_TUNING_ONLY = (".loss", ".method_settings", ".made_up_phrases")


def paths(value, path=""):
    """Where each field lies, with `[]` for any item of a list and `TYPE` for any type's name."""
    if isinstance(value, list):
        return {found for item in value for found in paths(item, f"{path}[]")}
    if isinstance(value, dict):
        inner = [(f"{path}.{'TYPE' if key.isupper() else key}", item) for key, item in value.items()]
        return {found for at, item in inner for found in (at, *paths(item, at))}
    return set()


def succeed(*arguments):
    result = run(*arguments)
    assert result.code == 0, result.err
    return result.out


def outputs(start, flags, folder):
    """Every JSON output, for a checkpoint that is taught a type and then edited."""
    train = write(folder / "train.jsonl", tiny.corpus(["DRUG"], seed=1))
    dev = write(folder / "dev.jsonl", tiny.corpus(["DRUG"], present=["CITY", "PERSON"], n=40, seed=2))
    taught, unscored, renamed, edited = (folder / name for name in ("taught", "unscored", "renamed", "edited"))
    succeed("learn", train, "--dev", dev, "--from", start, "--out", taught, *flags)
    succeed(
        "learn", write(folder / "few.jsonl", tiny.corpus(["FOOD"], n=8)), "--from", start, "--out", unscored, *flags
    )
    succeed("rename", taught, "CITY=PLACE", "--out", renamed)
    succeed("remove", renamed, "PERSON", "--out", edited)
    faulty = folder / "faulty.jsonl"
    spans = [{"start": 18, "end": 22, "type": "CAPITAL"}], [{"start": 18, "end": 99, "type": "CAPITAL"}]
    faulty.write_text("".join(json.dumps({"text": TEXT, "entities": entities}) + "\n" for entities in spans))
    (folder / "texts.jsonl").write_text(json.dumps({"id": 7, "text": TEXT}) + "\n")
    printed = {
        "tag": succeed("tag", taught, folder / "texts.jsonl"),
        "evaluate": succeed("evaluate", taught, dev, "--json"),
        "evaluate (errors)": succeed("evaluate", taught, dev, "--json", "--errors"),
        "info": succeed("info", edited, "--json"),
        "info (unscored)": succeed("info", unscored, "--json"),
        "diff": succeed("diff", taught, unscored, dev, "--json"),
        "diff (taught)": succeed("diff", start, taught, dev, "--json"),
        "check": run("check", faulty, "--dev", dev, "--model", taught, "--json").out,
    }
    yield from ((name, json.loads(text)) for name, text in printed.items())
    with TestClient(create_app(LiveModel(edited), Limits()), base_url="http://localhost") as client:
        for name, body in REQUESTS.items():
            yield name, client.request(*name.split()[:2], json=body).json()


def fields(start, flags, folder):
    return {f"{name.split(' (')[0]} {path}" for name, value in outputs(start, flags, folder) for path in paths(value)}


@pytest.mark.parametrize("flags", [["--method", "span-rescoring"], []], ids=["fine-tuning", "default"])
def test_no_released_field_is_gone(flags, foreign_model, tmp_path):
    released = [line for line in RECORD.read_text().splitlines() if flags or not line.endswith(FINE_TUNING_ONLY)]
    present = fields(foreign_model, flags, tmp_path)
    assert released and [line for line in released if line not in present] == []
