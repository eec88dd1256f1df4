import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
import tiny
import torch
import transformers
from tiny import QUICK

import evertag
from evertag import Document, Entity, EvertagError, EvertagWarning
from evertag.finetuning.loop import shuffled_batches
from evertag.finetuning.settings import Settings
from evertag.methods import Method
from evertag.methods.span_rescoring import SpanRescoring

OLD = ["CITY", "PERSON"]
WITH_AND_WITHOUT_SCORERS = ("spans", "boundary")


def f1(tagger, types, *, cued=False, **options):
    return tagger.evaluate(tiny.corpus(types, n=48, seed=9, cued=cued), **options).macro_f1


def same_weights(one, other):
    pairs = zip(one._model.network.parameters(), other._model.network.parameters(), strict=True)
    return all(torch.equal(a, b) for a, b in pairs)


@pytest.mark.parametrize(
    ("method", "decoding", "low", "high"),
    [("pof", None, 90, 100), ("span-rescoring", None, 90, 100), ("finetune", "boundary", 0, 10)],
)
def test_old_types_over_several_steps_with_saving_between(method, decoding, low, high, first_model, tmp_path):
    """The model keeps its span scorers under any method, so plain fine-tuning forgets wholly only in the head."""
    folder = first_model
    cued = method == "span-rescoring"
    for seed, name in enumerate(["DRUG", "FOOD", "SPORT"]):
        tagger = evertag.load(folder).learn(tiny.corpus([name], n=64, seed=seed, cued=cued), method=method, **QUICK)
        tagger.save(folder := tmp_path / name)
    reloaded = evertag.load(folder)
    assert reloaded.types == (*OLD, "DRUG", "FOOD", "SPORT") and len(reloaded.steps) == 4
    assert reloaded.tag("Mira took zinc and judo") == tagger.tag("Mira took zinc and judo")
    assert low <= f1(reloaded, OLD, decoding=decoding) <= high
    assert low <= f1(reloaded, OLD, decoding="boundary") <= high
    assert low <= f1(reloaded, ["DRUG"], cued=cued, decoding=decoding) <= high
    assert f1(reloaded, ["SPORT"], cued=cued) > 90
    assert reloaded._model.memory.words.count[::2].all() and reloaded._model.memory.spans.count.all()


def test_span_rescoring_tells_entities_by_their_neighbours_and_keeps_earlier_types(first_model, tmp_path):
    folder = first_model
    for seed, name in enumerate(["DRUG", "FOOD"]):
        tagger = evertag.load(folder).learn(tiny.corpus([name], seed=seed, cued=True), method="span-rescoring")
        folder = tmp_path / name
        tagger.save(folder)
    tagger = evertag.load(folder)
    assert min(f1(tagger, OLD), f1(tagger, ["DRUG"], cued=True), f1(tagger, ["FOOD"], cued=True)) > 90


def test_learning_leaves_the_old_tagger_and_the_callers_random_state_alone(first_model):
    old = evertag.load(first_model)
    state = torch.get_rng_state()
    old.learn(tiny.corpus(["DRUG"], n=16), method="span-rescoring", epochs=1, train_layers="all")
    assert torch.equal(state, torch.get_rng_state())
    assert old.types == tuple(OLD) and same_weights(old, evertag.load(first_model))


def test_the_seed_decides_the_model_and_spilling_does_not(first_model):
    old, data = evertag.load(first_model, device="cpu"), tiny.corpus(["DRUG"], n=24)
    first = old.learn(data, method="span-rescoring", epochs=1, seed=1)
    assert same_weights(first, old.learn(data, method="span-rescoring", epochs=1, seed=1, cache_mb=0))
    assert not same_weights(first, old.learn(data, method="span-rescoring", epochs=1, seed=2))


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_every_family_as_trunk_and_top_and_in_the_pipeline(family, tmp_path):
    tagger = evertag.load(tiny.encoder(tmp_path / "bare", family)).learn(
        tiny.corpus(OLD, n=48), method="span-rescoring", **QUICK
    )
    data = tiny.corpus(["DRUG"], n=48, seed=1) + tiny.corpus(["FOOD"], seed=2, cued=True)
    tagger.learn(data, method="span-rescoring", **QUICK).save(tmp_path / "model")
    assert f1(evertag.load(tmp_path / "model"), ["FOOD"], cued=True) > 85
    pipeline = transformers.pipeline(
        "token-classification", model=str(tmp_path / "model"), aggregation_strategy="simple"
    )
    assert [group["entity_group"] for group in pipeline("so Mira took zinc in Oslo")] == ["PERSON", "DRUG", "CITY"]


def test_an_unknown_architecture_trains_without_the_cache_and_says_so(tmp_path):
    with pytest.warns(EvertagWarning, match="without the trunk cache"):
        tagger = evertag.load(tiny.encoder(tmp_path, "electra")).learn(
            tiny.corpus(OLD, cued=True), method="span-rescoring", **QUICK
        )
    assert f1(tagger, OLD, cued=True) > 85


def test_an_adopted_checkpoint_gets_statistics_from_its_own_predictions(foreign_model):
    data = tiny.corpus(["DRUG"], present=["CITY"])
    with pytest.warns(EvertagWarning, match=r"weakly protected: PERSON \(\d\)\. .*--unlabelled"):
        tagger = evertag.load(foreign_model).learn(data, epochs=1, method="pof")
    assert tagger._model.memory.spans.count[0] == pytest.approx(2 * 96, rel=0.15)


@pytest.mark.filterwarnings("ignore:.*weakly protected")
def test_unlabelled_text_protects_an_adopted_type_that_the_data_never_mentions(foreign_model):
    old, data = evertag.load(foreign_model), tiny.corpus(["DRUG"], present=["CITY"])
    no_phrases = SpanRescoring(old_mentions=0)  # made-up phrases would protect it too
    rehearsed = old.learn(data, unlabelled=[d.text for d in tiny.corpus(["PERSON"], n=60)], method=no_phrases, **QUICK)
    assert rehearsed._model.memory.spans.count[1] > 40
    assert f1(rehearsed, ["PERSON"]) > 90 > f1(old.learn(data, method=no_phrases, **QUICK), ["PERSON"])


@pytest.mark.filterwarnings("ignore:.*weakly protected")
@pytest.mark.parametrize("labels", [["O", "I-CITY"], ["CITY", "O"], ["O", "S-CITY", "B-CITY", "I-CITY", "E-CITY"]])
def test_other_label_schemes_can_learn(labels, tmp_path):
    old = evertag.load(tiny.encoder(tmp_path, labels=labels))
    data = tiny.corpus(["CITY"], n=48) + tiny.corpus(["DRUG"], seed=1, cued=True)
    # The untrained head finds CITY anywhere, and losing that is no harm.
    new = old.learn(data, method="span-rescoring", max_drop=100, **QUICK)
    assert new._model.network.labels == ["O", "B-CITY", "I-CITY", "B-DRUG", "I-DRUG"]
    assert f1(new, ["CITY"]) > 70 and f1(new, ["DRUG"], cued=True) > 85


@pytest.mark.parametrize(("cued", "decoding"), [(True, "spans"), (False, "boundary")], ids=["scorers", "head"])
def test_each_file_speaks_only_for_its_own_types(cued, decoding, first_model):
    data = tiny.corpus(["DRUG"], present=["FOOD"], cued=cued) + tiny.corpus(["FOOD"], present=["DRUG"], cued=cued)
    old, both = evertag.load(first_model), ("DRUG", "FOOD")
    judged = {"cued": cued, "decoding": decoding, "threshold": 0.7}
    assert f1(old.learn(data, method="span-rescoring", holdout=0, **QUICK), both, **judged) > 85
    # Read as one file, most of each type's mentions say O, and the model is left unsure.
    assert (
        f1(
            old.learn([replace(d, types=both) for d in data], method="span-rescoring", holdout=0, **QUICK),
            both,
            **judged,
        )
        < 50
    )


@pytest.mark.parametrize(("cued", "decoding"), [(True, "spans"), (False, "boundary")], ids=["scorers", "head"])
def test_unlabelled_and_unjudged_text_may_hold_the_new_type(cued, decoding, first_model):
    mentions = tiny.corpus(["DRUG"], present=["DRUG", "CITY"], n=150, seed=3, cued=cued)
    unjudged = [replace(d, entities=(), unknown=((0, len(d.text)),)) for d in mentions]
    old, data = evertag.load(first_model), tiny.corpus(["DRUG"], cued=cued)
    for new in (
        old.learn(data, method="span-rescoring", unlabelled=mentions, **QUICK),
        old.learn(data + unjudged, method="span-rescoring", holdout=0, **QUICK),
    ):
        assert f1(new, ["DRUG"], cued=cued, decoding=decoding, threshold=0.7) > 85


def test_annotations_of_a_known_type_beat_the_teacher_and_merge_its_statistics(first_model):
    old = evertag.load(first_model)
    data = [
        replace(d, entities=tuple(e for e in d.entities if e.text != "Lima")) for d in tiny.corpus(["CITY"], seed=4)
    ]
    new = old.learn(data, method="span-rescoring", head_rate=0.03)
    for decoding in WITH_AND_WITHOUT_SCORERS:
        found = [[e.text for e in tagger.tag("in Lima and Oslo", decoding=decoding)] for tagger in (old, new)]
        assert found == [["Lima", "Oslo"], ["Oslo"]]
    added = new._model.memory.spans.count - old._model.memory.spans.count
    assert new.types == old.types and added.tolist() == [sum(len(d.entities) for d in data), 0]


def test_more_examples_teach_a_known_type_to_heed_its_neighbours(second_model):
    old = evertag.load(second_model)
    new = old.learn(tiny.corpus(["DRUG"], n=192, seed=4, cued=True), method="span-rescoring", **QUICK)
    assert f1(new, ["DRUG"], cued=True) > 85 > f1(old, ["DRUG"], cued=True)


def test_a_new_type_can_be_carved_out_of_an_old_one(first_model):
    data = [
        replace(
            d, types=("CAPITAL",), entities=tuple(replace(e, type="CAPITAL") for e in d.entities if e.text == "Oslo")
        )
        for d in tiny.corpus(["CITY"], seed=4)
    ]
    tagger = evertag.load(first_model).learn(data, method="span-rescoring", head_rate=0.03)
    for decoding in WITH_AND_WITHOUT_SCORERS:
        assert [entity.type for entity in tagger.tag("in Lima and Oslo", decoding=decoding)] == ["CITY", "CAPITAL"]


def test_a_loss_that_is_not_finite_stops_training(first_model):
    @dataclass(frozen=True, kw_only=True)
    class Broken(Method):
        name = "broken"

        def loss(self, batch, prepared):
            return {"bad": batch.logits.sum() * float("nan")}

    with pytest.raises(EvertagError, match=r"Epoch 1, batch 1: the loss \(bad\) is not finite"):
        evertag.load(first_model).learn(tiny.corpus(["DRUG"]), method=Broken())


def test_running_out_of_memory_is_explained(first_model, monkeypatch):
    monkeypatch.setattr("evertag.finetuning.loop.Loop.run", lambda self: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(EvertagError, match=r"ran out of memory.*--batch-size"):
        evertag.load(first_model).learn(tiny.corpus(["DRUG"]), method="span-rescoring")


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([Document("so")], {}, "no entities"),
        ([Document("so", (Entity(0, 9, "X"),))], {}, "Document 1: the entity 0-9"),
        ([Document("so", (Entity(0, 2, "X"),), types=("X", "Y"))], {}, "no example of the new type Y"),
        ("drugs.jsonl", {}, r"evertag\.read"),
        (tiny.corpus(["DRUG"]), {"method": "span-rescoring", "train_layers": 9}, "the model has 3"),
        (tiny.corpus(["DRUG"]), {"method": "span-rescoring", "epochs": 0}, "above 0"),
        (tiny.corpus(["DRUG"]), {"method": "nope"}, "no method called 'nope'"),
        (tiny.corpus(["DRUG"]), {"method": "lucir"}, "bench` only"),
        (tiny.corpus(["DRUG"]), {"method": "span-rescoring", "max_drop": 5}, "the drop is unknown"),
    ],
)
def test_bad_requests(first_model, data, options, message):
    with pytest.raises(EvertagError, match=message):
        evertag.load(first_model).learn(data, **options)


def test_less_data_gets_more_epochs():
    epochs = [
        Settings().resolved(n_layers=12, width=768, n_windows=n, first_step=False).epochs for n in (5, 50, 300, 5000)
    ]
    assert epochs == [40, 15, 6, 3]


def test_batches_hold_every_sentence_once_with_little_padding():
    lengths = np.random.default_rng(0).integers(5, 80, 300)
    batches = shuffled_batches(lengths, 19, np.random.default_rng(1))
    assert sorted(np.concatenate(batches)) == list(range(300))
    assert sum(lengths[batch].max() * len(batch) for batch in batches) < 1.25 * lengths.sum()


def test_bf16_learns(first_model):
    old, data = evertag.load(first_model), tiny.corpus(["DRUG"], cued=True)
    short, full = (
        old.learn(data, method="span-rescoring", precision=precision, **QUICK) for precision in ("bf16", "fp32")
    )
    assert not same_weights(short, full)
    assert f1(short, OLD) > 85 and f1(short, ["DRUG"], cued=True) > 85


def test_renaming_and_removing_need_no_training(first_model, tmp_path):
    text, old = (
        "Mira took zinc in Oslo",
        evertag.load(first_model).learn(tiny.corpus(["DRUG"], cued=True), method="span-rescoring", **QUICK),
    )
    old.rename_types({"CITY": "B-side", "PERSON": "CITY"}).remove_types(["CITY"]).save(tmp_path / "m")
    new = evertag.load(tmp_path / "m")
    assert new.types == ("B-side", "DRUG") and [step["action"] for step in new.steps[2:]] == ["rename", "remove"]
    assert [(e.text, e.type) for e in new.tag(text)][-2:] == [("zinc", "DRUG"), ("Oslo", "B-side")]
    assert [e.type for e in old.tag(text)] == ["PERSON", "DRUG", "CITY"]
    assert f1(new, ["DRUG"], cued=True) > 85  # its scorer has moved up a row with it
    taught = new.learn(tiny.corpus(["FOOD"], cued=True), method="span-rescoring", **QUICK)
    assert min(f1(taught, [name], cued=True) for name in ("DRUG", "FOOD")) > 85
    with pytest.raises(EvertagError, match="taken"):
        old.rename_types({"CITY": "DRUG"})
    with pytest.raises(EvertagError, match="no type 'X'"):
        old.remove_types(["X"])


def test_a_name_that_bare_labels_would_read_as_a_tag_is_refused(tmp_path):
    with pytest.raises(EvertagError, match="looks like a tag"):
        evertag.load(tiny.encoder(tmp_path, labels=["O", "CITY"])).rename_types({"CITY": "B-side"})


def test_a_damaged_checkpoint_or_another_runs_is_not_resumed(first_model, tmp_path, monkeypatch):
    monkeypatch.setenv("EVERTAG_CHECKPOINT_SECONDS", "0")
    old, data, stages = evertag.load(first_model, device="cpu"), tiny.corpus(["DRUG"], n=16), []

    def learn(**more):
        def progress(stage, total):
            stages.append(stage)
            return lambda done: None

        return old.learn(data, method="span-rescoring", epochs=1, checkpoints=tmp_path, progress=progress, **more)

    unbroken = learn()
    (path,) = tmp_path.iterdir()
    learn(seed=1)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.warns(EvertagWarning, match="damaged.*starts over"):
        assert same_weights(learn(), unbroken)
    assert not any("resumed" in stage for stage in stages)
    assert same_weights(learn(), unbroken) and any("resumed" in stage for stage in stages)


def test_a_saved_model_holds_no_training_text(second_model):
    history = json.dumps(evertag.load(second_model).steps) + (second_model / "README.md").read_text()
    assert not any(name in history for name in ("zinc", "aspirin", "Oslo"))


def test_a_resumed_run_makes_only_the_updates_left_and_ends_like_an_unbroken_one(first_model, tmp_path, monkeypatch):
    monkeypatch.setenv("EVERTAG_CHECKPOINT_SECONDS", "0")
    old, data = evertag.load(first_model, device="cpu"), tiny.corpus(["DRUG"], n=32)

    def learn(stop_at=None, **more):
        updates = []

        def update(done):
            updates.append(done)
            if len(updates) == stop_at:
                raise KeyboardInterrupt

        def progress(stage, total):
            return update if stage.startswith("Training") else lambda done: None

        return old.learn(data, method="span-rescoring", epochs=2, batch_size=8, progress=progress, **more), len(updates)

    unbroken, n_unbroken = learn()
    with pytest.raises(KeyboardInterrupt):
        learn(stop_at=7, checkpoints=tmp_path)  # the last epoch is half saved, so its loss is a mean over both runs
    resumed, n_resumed = learn(checkpoints=tmp_path)
    assert (n_unbroken, n_resumed) == (8, 2)
    assert same_weights(resumed, unbroken) and resumed.steps[-1]["loss"] == unbroken.steps[-1]["loss"] != {}
