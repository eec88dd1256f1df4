"""What transformers, its tokenizers and Git really do with a model."""

import io
import json
import re
import shutil
import subprocess
import sys

import pytest
import tiny
import torch
from tiny import QUICK

import evertag
from evertag import EvertagError, EvertagWarning


@pytest.mark.filterwarnings("ignore:Tokenizer does not support real words")
@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_the_cards_recipe_for_the_pipeline_finds_names_beside_punctuation(family, tmp_path):
    bare = evertag.load(tiny.encoder(tmp_path / "bare", family))
    bare.learn(tiny.corpus(["DRUG"], n=48), method="span-rescoring", **QUICK).save(tmp_path / "model")
    recipe = re.findall(r"```python\n(.*?)```", (tmp_path / "model" / "README.md").read_text(), re.DOTALL)[-1]
    recipe = recipe.replace("path/to/this/folder", (tmp_path / "model").as_posix())
    exec(recipe.replace("Some text.", "zinc and (aspirin) with folic acid, so"), names := {})
    assert names["found"] == [("zinc", "DRUG"), ("aspirin", "DRUG"), ("folic acid", "DRUG")]


@pytest.mark.filterwarnings("ignore:.*without the trunk cache")
def test_albert_trains_every_layer_and_its_statistics_follow(tmp_path):
    with pytest.warns(EvertagWarning, match="share their weights, so all of them train"):
        first = evertag.load(tiny.encoder(tmp_path, "albert")).learn(tiny.corpus(["CITY"], n=48), **QUICK)
        second = first.learn(tiny.corpus(["DRUG"], n=48), **QUICK)
    assert second.steps[-1]["settings"]["train_layers"] == "all"
    assert (second._model.memory.spans.mean[0] != first._model.memory.spans.mean[0]).any()
    head_only = first.learn(tiny.corpus(["DRUG"], n=48), train_layers=0, **QUICK)
    assert head_only._model.network.encoder_hash() == first._model.network.encoder_hash()


@pytest.fixture
def sentencepiece_only(tmp_path):
    sentencepiece, written = pytest.importorskip("sentencepiece"), io.BytesIO()
    texts = (document.text for document in tiny.corpus(["DRUG"]))
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=texts, model_writer=written, vocab_size=60, minloglevel=2
    )
    folder = tiny.encoder(tmp_path / "bare", "xlm-roberta")
    for path in folder.glob("tokenizer*"):
        path.unlink()
    (folder / "sentencepiece.bpe.model").write_bytes(written.getvalue())
    return folder


def test_a_sentencepiece_model_needs_its_extra_only_until_it_is_saved(sentencepiece_only, tmp_path, monkeypatch):
    evertag.load(sentencepiece_only).learn(terms={"DRUG": ["zinc"]}).save(tmp_path / "model")
    monkeypatch.setitem(sys.modules, "sentencepiece", None)
    assert [entity.text for entity in evertag.load(tmp_path / "model").tag("so zinc")] == ["zinc"]
    monkeypatch.setenv("EVERTAG_CACHE", str(tmp_path / "empty"))  # its conversion has its tokenizer too
    with pytest.raises(EvertagError, match=r'needs the package sentencepiece.*pip install ".\[sentencepiece\]"'):
        evertag.load(sentencepiece_only)


@pytest.mark.parametrize("words", ["mecab", "basic"])
def test_a_japanese_tokenizer_that_runs_only_in_python_is_explained(words, bare_encoder, tmp_path):
    folder = shutil.copytree(bare_encoder, tmp_path / "ja", ignore=shutil.ignore_patterns("tokenizer*"))
    (folder / "vocab.txt").write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "東京"]), "utf-8")
    settings = {"tokenizer_class": "BertJapaneseTokenizer", "word_tokenizer_type": words}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    with pytest.raises(EvertagError, match=r"runs only in Python.*xlm-roberta-base"):
        evertag.load(folder)


@pytest.mark.skipif(not shutil.which("git"), reason="needs Git")
@pytest.mark.parametrize("attributes", [True, False])
def test_a_model_survives_gits_line_ends(attributes, second_model, tmp_path):
    source, clone = shutil.copytree(second_model, tmp_path / "source"), tmp_path / "clone"
    if not attributes:
        (source / ".gitattributes").unlink()
    git = ["git", "-c", "core.autocrlf=true", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Add"], ["clone", ".", clone]):
        subprocess.run([*git, *command], cwd=source, check=True, capture_output=True)
    assert (b"\r\n" in (clone / "config.json").read_bytes()) != attributes
    tagger = evertag.load(clone)
    assert tagger.tag("Mira took zinc") == evertag.load(second_model).tag("Mira took zinc") != []
    tagger.save(clone, overwrite=True)
    assert not (clone / "EVERTAG.md").exists()


def test_the_users_own_git_attributes_stay(second_model, tmp_path):
    folder = shutil.copytree(second_model, tmp_path / "model")
    (folder / ".gitattributes").write_text("*.safetensors filter=lfs\n")
    evertag.load(folder).save(folder, overwrite=True)
    assert (folder / ".gitattributes").read_text() == "*.safetensors filter=lfs\n"


def test_training_every_layer_moves_the_embeddings_of_the_texts_pieces_and_leaves_them_dense(bare_encoder):
    bare = evertag.load(bare_encoder)
    taught = bare.learn(tiny.corpus(["DRUG"], n=16), train_layers="all", epochs=2)
    before, after = (tagger._model.network.model.get_input_embeddings() for tagger in (bare, taught))
    moved = (after.weight - before.weight).norm(dim=1)
    seen, unseen = bare._model.checkpoint.tokenizer.convert_tokens_to_ids(["zinc", "京"])
    assert moved[seen] > 10 * moved[unseen] and not after.sparse and after.weight.grad is None
    assert torch.isfinite(moved).all()
