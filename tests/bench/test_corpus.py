import json
import shutil

import pytest

from evertag.bench.corpus import load_corpus
from evertag.bench.presets import FEW_NERD
from evertag.bench.protocol import Protocol, make_task
from evertag.errors import EvertagError


@pytest.fixture
def few_nerd(tmp_path):
    """The layout of DFKI-SLT/few-nerd: Parquet shards, with numbered IO tags that the schema names."""
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    names = {"ner_tags": ["O", *sorted({name.split("-")[0] for name in FEW_NERD})]}
    names["fine_ner_tags"] = ["O", *sorted(FEW_NERD)]
    features = {key: {"feature": {"names": n, "_type": "ClassLabel"}, "_type": "Sequence"} for key, n in names.items()}
    rows = [
        {"id": str(i), "tokens": ["we", "saw", "Ada", "Byron"], "ner_tags": [0, 0, 1, 1], "fine_ner_tags": [0, 0, i, i]}
        for i in range(1, 67)
    ]
    table = arrow.Table.from_pylist(rows, metadata={"huggingface": json.dumps({"info": {"features": features}})})
    (tmp_path / "supervised").mkdir()
    for name in ("train-00000-of-00002", "train-00001-of-00002", "validation-00000-of-00001", "test-00000-of-00001"):
        parquet.write_table(table, tmp_path / "supervised" / f"{name}.parquet")
    return tmp_path


def test_few_nerd_is_downloaded_and_read_by_its_fine_types(few_nerd, monkeypatch):
    asked = []
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *a, **k: asked.append((a, k)) or str(few_nerd))
    corpus = load_corpus("few-nerd")
    assert asked == [(("DFKI-SLT/few-nerd",), {"repo_type": "dataset", "allow_patterns": ["supervised/*.parquet"]})]
    assert (corpus.name, len(corpus.train), len(corpus.dev), len(corpus.test)) == ("few-nerd", 132, 66, 66)
    assert [(e.text, e.type) for e in corpus.test[0].entities] == [("Ada Byron", "art-broadcastprogram")]
    assert make_task(corpus, Protocol(first=6, per_step=6)).types == FEW_NERD
    assert load_corpus(few_nerd).describe()["fingerprint"] == corpus.describe()["fingerprint"]


def test_a_failed_download_names_the_way_round(monkeypatch):
    def offline(*arguments, **options):
        raise OSError("no network")

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    with pytest.raises(EvertagError, match=r"no network.*give its folder"):
        load_corpus("few-nerd")


def test_missing_and_ambiguous_files_are_named(toy_corpus, tmp_path):
    with pytest.raises(EvertagError, match="no such folder"):
        load_corpus(tmp_path / "absent")
    shutil.copy(toy_corpus / "train.conll", tmp_path)
    with pytest.raises(EvertagError, match="no test file"):
        load_corpus(tmp_path)
    shutil.copy(toy_corpus / "test.conll", tmp_path)
    assert load_corpus(tmp_path).dev == []
    shutil.copy(toy_corpus / "train.conll", tmp_path / "train.txt")
    with pytest.raises(EvertagError, match=r"train\.conll, train\.txt"):
        load_corpus(tmp_path)
