"""A wrong argument is an EvertagError, before any work; and taggers pass between processes."""

import pickle

import numpy as np
import pandas as pd
import pytest
import tiny
from shell import run

import evertag
from evertag import EvertagError, arguments
from evertag.methods.pof import Pof

DATA, TEXT = tiny.corpus(["SPORT"], n=8), "Mira took zinc in Oslo"


@pytest.fixture(scope="module")
def tagger(packed_model):
    return evertag.load(packed_model)


def never(stage, total):
    raise AssertionError("work began")


WRONG = {
    "tag": [
        ((None,), {}),
        ((TEXT,), {"threshold": "high"}),
        ((TEXT,), {"threshold": None}),
        ((TEXT,), {"decoding": 3}),
    ],
    "tag_words": [
        ((None,), {}),
        (([1, 2],), {}),
        (([["so"]],), {}),
        ((["so"],), {"types": 3}),
        ((["so"],), {"overlaps": "no"}),
    ],
    "tag_documents": [(({"text": TEXT},), {}), ((pd.DataFrame({"text": [TEXT]}),), {}), ((3,), {}), ((b"so",), {})],
    "evaluate": [((None,), {})],
    "diff": [(("folder", [TEXT]), {})],
    "tune": [((DATA,), {"recall": 90}), ((None,), {})],
    "rename_types": [((["DRUG"],), {}), (({"DRUG": 3},), {}), (({"DRUG": None},), {})],
    "remove_types": [((None,), {}), (([3],), {})],
    "save": [((None,), {}), (("x",), {"overwrite": "no"})],
    "export": [((3,), {})],
    "pack": [(("DRUG", None), {})],
    "add": [((None,), {}), (([3],), {})],
}
WRONG_FOR_LEARN = [
    *({"epochs": value} for value in (1.5, "many", -1, [1], float("nan"))),
    *({name: "x"} for name in ("holdout", "max_drop", "seed", "cache_mb", "dev", "terms", "keep_best")),
    *({"method": value} for value in (None, Pof, Pof(replay_weight="much"))),
    {"n_replayed": -1},
    {"method": "extendner", "temperature": 0},
    {"epoch": 3},
    {"unlabelled": None},
    {"checkpoints": 3},
    {"patterns": {"X": 3}},
    {"terms": {3: ["so"]}},
]


@pytest.mark.parametrize(("name", "given", "named"), [(name, *call) for name, calls in WRONG.items() for call in calls])
def test_a_wrong_argument(tagger, name, given, named):
    with pytest.raises(EvertagError):
        getattr(tagger, name)(*given, **named)


@pytest.mark.parametrize("named", WRONG_FOR_LEARN)
def test_a_wrong_argument_of_learn(tagger, named):
    with pytest.raises(EvertagError):
        tagger.learn(DATA, progress=never, **named)


@pytest.mark.parametrize("named", [{"model": None}, {"labels": "O,B-X"}, {"device": 1.5}, {"trust_remote_code": "no"}])
def test_a_wrong_argument_of_load(foreign_model, named):
    with pytest.raises(EvertagError):
        evertag.load(**{"model": foreign_model, **named})


def test_other_forms_of_a_right_argument(tagger, first_model, tmp_path):
    assert tagger.tag_words(word for word in TEXT.split()) == tagger.tag(TEXT, threshold=np.float32(0)) != []
    assert [d.text for d in tagger.tag_documents(pd.Series([TEXT]))] == [TEXT]
    start = evertag.load(first_model)
    start.learn(DATA, epochs=np.int64(1), train_layers=np.int32(1), n_replayed=0).save(tmp_path / "a")
    start.learn(DATA, method="pof", epochs=1, replay_weight=np.float32(0.5)).save(tmp_path / "b")
    assert "replay" not in evertag.load(tmp_path / "a").steps[-1]["loss"]
    assert evertag.load(tmp_path / "b").steps[-1]["method_settings"]["replay_weight"] == 0.5


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (lambda: arguments.number("x", float("nan"), 1), "x is nan. Give a number from 0 to 1."),
        (lambda: arguments.number("x", True, 1), "x is True. Give a number from 0 to 1."),
        (lambda: arguments.whole("x", 2.0, least=1), "x is 2.0. Give a whole number from 1."),
        (lambda: arguments.whole("x", 2**31, least=1), "x is 2147483648. Give a whole number from 1."),
        (lambda: arguments.switch("x", "false"), "x is 'false'. Give True or False."),
        (lambda: arguments.strings("x", ["a", 3]), "Item 2 of x is 3. Give a string."),
        (lambda: arguments.validated("x", [], str | int), "x is of type list. Give a string, or a whole number."),
    ],
)
def test_a_refusal_names_the_argument_its_value_and_what_is_wanted(check, message):
    with pytest.raises(EvertagError) as caught:
        check()
    assert str(caught.value) == message


def test_values_come_back_as_builtin_types():
    values = [
        arguments.number("x", 1, 1),
        arguments.whole("x", np.uint8(3), least=0),
        arguments.switch("x", np.True_),
        *arguments.strings("x", np.array(["a"])),
        *arguments.strings("x", ["\ud83d"]),
    ]
    assert list(map(repr, values)) == ["1.0", "3", "True", "'a'", "'\\ud83d'"]


def test_taggers_and_their_errors_pass_between_processes(tagger, tmp_path):
    ruled = tagger.learn(patterns={"X": "took"})
    ruled.export(tmp_path / "export")
    for sent in (ruled, evertag.load(tmp_path / "export")):
        wanted = sent.tag(TEXT)
        error = pickle.loads(pickle.dumps(evertag.ForgettingError("Dropped.", sent)))
        assert str(error) == "Dropped." and error.tagger.tag(TEXT) == wanted and error.tagger.version == sent.version


@pytest.mark.parametrize("flag", ["--from", "--dev", "--types"])
def test_an_option_whose_first_value_would_be_lost(flag):
    result = run("learn", "data.jsonl", "--out", "model", flag, "a", flag, "b")
    assert result.code == 2 and f"{flag} is given twice" in result.err
