"""A model opens whole and alone, and stays as it was opened."""

import json
import shutil
from dataclasses import replace

import pytest

import evertag
from evertag import EvertagError

TEXT = "Mira took zinc in Oslo"


def test_another_checkpoints_files_are_neither_kept_nor_read(packed_model, foreign_model, tmp_path):
    folder, tagger = shutil.copytree(foreign_model, tmp_path / "model"), evertag.load(packed_model)
    stale = json.dumps({"Mira took": 900, " Oslo": 901})
    (folder / "added_tokens.json").write_text(stale)
    (folder / "notes.txt").write_text("mine")
    tagger.save(folder, overwrite=True)
    assert not (folder / "added_tokens.json").exists() and (folder / "notes.txt").exists()
    (folder / "added_tokens.json").write_text(stale)
    (folder / "special_tokens_map.json").write_text(json.dumps({"additional_special_tokens": ["[NEW]"]}))
    opened = evertag.load(folder)
    assert opened.tag(TEXT) == tagger.tag(TEXT) and len(opened._model.checkpoint.tokenizer) == len(
        tagger._model.checkpoint.tokenizer
    )


def test_files_written_over_a_loaded_model_do_not_change_it(packed_model, tmp_path):
    tagger = evertag.load(folder := shutil.copytree(packed_model, tmp_path / "model"))
    before = tagger.tag(TEXT)
    for path in folder.glob("*.safetensors"):
        with path.open("r+b") as file:
            file.write(bytes(path.stat().st_size))
    assert tagger.tag(TEXT) == before != []


def test_the_version_follows_the_scorers(second_model):
    model = evertag.load(second_model)._model
    moved = replace(model.memory, scorers=replace(model.memory.scorers, bias=model.memory.scorers.bias + 1))
    assert evertag.Tagger(replace(model, memory=moved)).version != evertag.Tagger(model).version


@pytest.mark.parametrize(
    "change",
    [
        *({"span_layer": value} for value in (None, 99, "two", -1)),
        *({"max_pieces": value} for value in (0, 9999, None)),
        *({"steps": value} for value in ([{}], [3], "none")),
        *({name: "other"} for name in ("decoding", "backend", "types", "files", "surprise")),
        {"unknown_id": 10**6},
        {"packs": ["../model.safetensors"]},
        {"earlier": [{}]},
    ],
    ids=str,
)
def test_an_edited_manifest_is_refused(second_model, tmp_path, change):
    path = shutil.copytree(second_model, tmp_path / "model") / "evertag.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(EvertagError, match=r"evertag\.json: .*damaged"):
        evertag.load(tmp_path / "model")
