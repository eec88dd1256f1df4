import os
from pathlib import Path
from unittest import mock

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")  # tiny matrices run faster on one thread


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real corpora are not in ../shared/data")
    return folder


@pytest.fixture(scope="session", autouse=True)
def user_cache(tmp_path_factory):
    """Conversions go here, and not into the cache of whoever runs the tests."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVERTAG_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session", autouse=True)
def companion(tmp_path_factory):
    """The folder of a tiny MPNet, of another width than the checkpoints. It stands in for the default companion."""
    import tiny

    folder = tiny.encoder(tmp_path_factory.mktemp("companion") / "tiny-mpnet", "mpnet", width=64)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVERTAG_COMPANION", str(folder))
        yield folder


@pytest.fixture(scope="session")
def bare_encoder(tmp_path_factory):
    """The folder of a tiny BERT with no head."""
    import tiny

    return tiny.encoder(tmp_path_factory.mktemp("bare"))


@pytest.fixture(scope="session")
def first_model(bare_encoder, tmp_path_factory):
    """The folder of a tiny evertag model that knows CITY and PERSON. Copy it before changing it."""
    import tiny

    import evertag

    folder = tmp_path_factory.mktemp("first") / "model"
    evertag.load(bare_encoder).learn(tiny.corpus(["CITY", "PERSON"]), method="span-rescoring").save(folder)
    return folder


@pytest.fixture(scope="session")
def foreign_model(first_model, tmp_path_factory):
    """`first_model` as someone else's checkpoint, with no statistics or history."""
    import transformers

    folder = tmp_path_factory.mktemp("foreign") / "model"
    transformers.AutoModelForTokenClassification.from_pretrained(first_model).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(first_model).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def second_model(first_model, tmp_path_factory):
    """The folder of `first_model` taught DRUG."""
    import tiny

    import evertag

    folder = tmp_path_factory.mktemp("second") / "model"
    evertag.load(first_model).learn(tiny.corpus(["DRUG"], seed=1), method="span-rescoring").save(folder)
    return folder


@pytest.fixture(scope="session")
def packed_model(foreign_model, tmp_path_factory):
    """The folder of `foreign_model` with packs for DRUG and then FOOD."""
    import tiny

    import evertag

    folder, tagger = tmp_path_factory.mktemp("packed") / "model", evertag.load(foreign_model)
    tagger.learn(tiny.corpus(["DRUG"], seed=1), method="packs").learn(tiny.corpus(["FOOD"], seed=2)).save(folder)
    return folder


@pytest.fixture(scope="session", autouse=True)
def no_fine_tuned_folds():
    """Fine-tuning on under 100 sentences trains three more times for its report. Few tests read that."""
    with mock.patch("evertag.learning.tuning_learner.split_into_folds", return_value=[]):
        yield


@pytest.fixture
def fine_tuned_folds(monkeypatch):
    """For the tests that do."""
    from evertag.learning.holdout import split_into_folds

    monkeypatch.setattr("evertag.learning.tuning_learner.split_into_folds", split_into_folds)
