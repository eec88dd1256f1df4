import pytest
import tiny

import evertag
from evertag import Document, Entity
from evertag.learning.holdout import hold_out


def sentences(n):
    return [Document(f"s{i}", (Entity(0, 1, "A"),)) for i in range(n)]


@pytest.mark.parametrize(
    ("n", "share", "held"), [(99, None, 0), (100, None, 10), (9000, None, 500), (50, 0.2, 10), (300, 0, 0)]
)
def test_how_much_is_held_out(n, share, held):
    train, rest = hold_out(sentences(n), share, 0)
    assert (len(train), len(rest)) == (n - held, held)


@pytest.mark.parametrize("seed", range(5))
def test_repeats_stay_together_and_a_lone_example_is_trained_on(seed):
    rare = Document("rare", (Entity(0, 4, "B"),))
    train, held = hold_out([*sentences(20) * 2, rare], 0.5, seed)
    assert rare in train and len(held) == 20 and not {s.text for s in train} & {s.text for s in held}


@pytest.mark.parametrize("settings", [{}, {"method": "span-rescoring", **tiny.QUICK}], ids=["packs", "fine-tuning"])
def test_a_small_file_is_cross_validated(first_model, fine_tuned_folds, settings):
    step = evertag.load(first_model).learn(tiny.corpus(["DRUG"], n=40), **settings).steps[-1]
    report = step["report"]
    assert report["judged_on"] == "cross-validated sentences" and report["sentences"] == step["sentences"] == 40
    assert report["scores"]["types"]["DRUG"]["support"] == step["examples"]["DRUG"]
    assert report["scores"]["macro_f1"] > 70
    assert all(row["verified"] for row in report["agreement"]["types"].values())


def test_with_nothing_set_aside_the_report_says_so(first_model, fine_tuned_folds):
    taught = evertag.load(first_model).learn(tiny.corpus(["DRUG"]), method="span-rescoring", epochs=1, holdout=0)
    report = taught.steps[-1]["report"]
    assert report["scores"] is None and report["note"].startswith("No sentence was set aside")


def test_the_report_on_dev_matches_evaluate_and_diff(first_model):
    old, dev = evertag.load(first_model), tiny.corpus(["DRUG"], present=["CITY"], n=40, seed=7)
    data = tiny.corpus(["DRUG"], present=["PERSON"], n=120)
    new = old.learn(data, method="span-rescoring", dev=dev, **tiny.QUICK)
    step = new.steps[-1]
    assert step["sentences"] == 120 and step["report"]["judged_on"] == "dev"
    assert step["report"]["scores"]["macro_f1"] == pytest.approx(new.evaluate(dev).macro_f1, abs=0.01)
    assert step["report"]["agreement"]["types"] == old.diff(new, dev).to_dict()["types"]
    assert [row["verified"] for row in step["report"]["agreement"]["types"].values()] == [True, False]


def test_the_gate_stops_forgetting_and_what_it_cannot_verify(first_model):
    old, data = evertag.load(first_model), tiny.corpus(["DRUG"], n=300)
    assert old.learn(data, method="span-rescoring", max_drop=15, **tiny.QUICK).steps[-1]["report"]["sentences"] == 30
    with pytest.raises(evertag.ForgettingError, match="more than the 15% allowed") as raised:
        old.learn(data, method="finetune", max_drop=15, **tiny.QUICK)
    assert raised.value.tagger.types[-1] == "DRUG"
    with pytest.raises(evertag.ForgettingError, match="the drop is unknown"):
        old.learn(data, method="span-rescoring", dev=tiny.corpus(["DRUG"], n=1, seed=5), max_drop=15, epochs=1)
