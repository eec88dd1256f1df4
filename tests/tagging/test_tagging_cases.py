"""Inputs that break other taggers."""

import json
import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import tiny

import evertag
from evertag import Document, Entity, EvertagError
from evertag.encoder.windows import Packed
from evertag.rescoring.decoding import DECODINGS
from evertag.tagging.finder import Wanted


def found(entities):
    return [(entity.start, entity.end, entity.type) for entity in entities]


@pytest.fixture(scope="module", params=tiny.FAMILIES)
def tagger(request, tmp_path_factory):
    folder = tiny.encoder(tmp_path_factory.mktemp("encoder"), request.param)
    return evertag.load(folder).learn(
        tiny.corpus(["CITY", "PERSON"], n=48), method="span-rescoring", train_layers="all", **tiny.QUICK
    )


def test_nothing_past_the_encoders_limit_is_lost(tagger):
    assert found(tagger.tag("so " * 700 + "Oslo")) == [(2100, 2104, "CITY")]


def test_an_entity_across_a_windows_edge_is_found_once(tagger):
    for n in range(44, 62):
        assert found(tagger.tag("so " * n + "New York " + "so " * 70)) == [(3 * n, 3 * n + 8, "CITY")]


def test_raw_text_is_split_like_the_training_words(tagger):
    assert found(tagger.tag("(Oslo)")) == [(1, 5, "CITY")]
    assert found(tagger.tag("Oslo waits")) == [(0, 4, "CITY")]
    assert found(tagger.tag_words(["in", "Oslo"])) == [(3, 7, "CITY")]


def test_a_word_of_several_pieces_is_one_whole_entity(tagger):
    assert [entity.text for entity in tagger.tag("in Cairo")] == ["Cairo"]


def test_offsets_are_into_the_callers_string(tagger):
    assert (9, 13, "CITY") in found(tagger.tag("Cafe\u0301 in Oslo"))
    text = "💊 \ud83d so\r\n\u200b in Oslo"
    assert tagger.tag(text)[-1].text == text[-4:] == "Oslo"


def test_empty_texts_keep_their_place(tagger):
    results = list(tagger.tag_documents(["", "  ", "Oslo", ""]))
    assert [found(result.entities) for result in results] == [[], [], [(0, 4, "CITY")], []]


def test_results_are_plain_json(tagger):
    (record,) = json.loads(json.dumps([entity.to_dict() for entity in tagger.tag("in Oslo")]))
    assert 0 < record["score"] <= 1


def test_a_combining_mark_stays_with_its_word(first_model):
    (sentence,) = evertag.load(first_model)._model.splitter.sentences(Document("Cafe\u0301 in Oslo"))
    assert sentence.words == ((0, 5), (6, 8), (9, 13))


def test_b_on_every_piece_gives_one_entity_a_word(first_model):
    def always_b(windows, hidden_layers):
        packed = Packed.of(windows)
        return np.tile(np.float32([0, 9, 0, 0, 0]), (len(packed.firsts), 1)), packed.word_means()

    predictor = replace(
        evertag.load(first_model)._predictor, backend=SimpleNamespace(run=always_b, budget=100, pads=True, n_at_once=1)
    )
    (result,) = predictor.tag([Document("insulin Cairo")], Wanted(decoding="boundary"))
    assert [entity.text for entity in result.entities] == ["insulin", "Cairo"]


def test_entities_inside_unspaced_text(bare_encoder):
    document = Document("我从北京到上海", (Entity(2, 4, "CITY"), Entity(5, 7, "CITY")))
    tagger = evertag.load(bare_encoder).learn([document] * 8, method="span-rescoring", epochs=40, head_rate=0.03)
    assert found(tagger.tag(document.text)) == [(2, 4, "CITY"), (5, 7, "CITY")]


def test_training_sees_past_the_encoders_limit(bare_encoder):
    document = Document("so " * 100 + "Oslo", (Entity(300, 304, "CITY"),))
    tagger = evertag.load(bare_encoder).learn([document] * 8, method="span-rescoring", epochs=15, head_rate=0.03)
    assert found(tagger.tag(document.text)) == [(300, 304, "CITY")]


def test_unnamed_labels_are_asked_for(tmp_path):
    folder = tiny.encoder(tmp_path, labels=["LABEL_0", "LABEL_1", "LABEL_2"])
    with pytest.raises(EvertagError, match="--labels"):
        evertag.load(folder)
    with pytest.raises(EvertagError, match="3 labels, and 2 names"):
        evertag.load(folder, labels=["O", "B-X"])
    assert evertag.load(folder, labels=["O", "B-X", "I-X"]).types == ("X",)


def test_order_and_results_do_not_depend_on_chunks(second_model, monkeypatch):
    tagger = evertag.load(second_model)
    texts = [document.text for document in tiny.corpus(["DRUG"], n=30)]
    texts += ["", ". Then ".join(texts), "Oslo"]
    whole = [found(result.entities) for result in tagger.tag_documents(texts)]
    monkeypatch.setattr("evertag.tagging.predictor._CHUNK_PIECES", 25)
    assert [found(result.entities) for result in tagger.tag_documents(texts)] == whole


def test_tagging_is_lazy(first_model, monkeypatch):
    monkeypatch.setattr("evertag.tagging.predictor._CHUNK_PIECES", 25)
    source = iter(["in Oslo"] * 1000)
    next(evertag.load(first_model).tag_documents(source))
    assert len(list(source)) > 980


@pytest.mark.parametrize("large", [{"extra": {"page": {"parts": ["x" * 100_000]}}}, {"text": " " * 100_000}])
def test_few_large_records_are_held_at_once(first_model, large):
    source = iter([Document(**{"text": "in Oslo", **large})] * 1000)
    next(evertag.load(first_model).tag_documents(source))
    assert len(list(source)) > 900


@pytest.mark.parametrize("decoding", DECODINGS)
@pytest.mark.parametrize("gap", ["\n", "\t"])
def test_no_decoding_joins_items(second_model, decoding, gap):
    def always_inside(windows, hidden_layers):
        logits, means = inner.backend.run(windows, hidden_layers)
        return np.tile(np.float32([0, 0, 9, 0, 0, 0, 0]), (len(logits), 1)), means

    inner = evertag.load(second_model)._predictor
    predictor = replace(inner, backend=SimpleNamespace(run=always_inside, budget=100, pads=True, n_at_once=1))
    items = ["New York", "Oslo", "Hong Kong"]
    (result,) = predictor.tag([Document(gap.join(items))], Wanted(decoding=decoding))
    assert [entity.text for entity in result.entities] == items


def test_no_pack_joins_items(packed_model):
    tagger = evertag.load(packed_model)
    assert [entity.text for entity in tagger.tag("Mira took the folic\nacid")] == ["Mira", "folic\nacid"]
    for text in ("Mira took folic\tacid", "zinc\nfolic\nacid\nrice"):
        assert all(entity.text.isalpha() for entity in tagger.tag(text, overlaps=True))


@pytest.mark.parametrize("method", ["packs", "span-rescoring"])
def test_a_list_is_taught_as_it_is_tagged(foreign_model, method):
    def listed(seed):
        rng, text, entities = random.Random(seed), "", []
        for kind in rng.choices(["DRUG", "CITY"], k=5):
            name = rng.choice(tiny.NAMES[kind])
            entities += [Entity(len(text), len(text) + len(name), kind, name)] * (kind == "DRUG")
            text += name + "\n"
        return Document(text, tuple(entities), types=("DRUG",))

    tagger = evertag.load(foreign_model).learn([listed(seed) for seed in range(60)], method=method)
    assert tagger.evaluate([listed(seed) for seed in range(100, 120)]).types["DRUG"].f1 > 95


def test_a_pack_that_was_taught_across_lines_may_cross_them(foreign_model, tmp_path):
    def addressed(tool, city):
        text = f"Mira\n{tool}\n{city}\nzinc"
        return Document(text, (Entity(5, len(text) - 5, "ADDRESS"),))

    documents = [addressed(tool, city) for tool in tiny.NAMES["TOOL"] for city in tiny.NAMES["CITY"]]
    evertag.load(foreign_model).learn(documents[1:], method="packs").save(tmp_path / "model")
    tagger, text = evertag.load(tmp_path / "model"), documents[0].text
    assert [(entity.text, entity.type) for entity in tagger.tag(text)] == [
        ("Mira", "PERSON"),
        ("hammer\nOslo", "ADDRESS"),
    ]
    assert [entity.text for entity in tagger.tag(text, overlaps=True)] == ["Mira", "hammer\nOslo", "Oslo"]


def test_threshold_keeps_exactly_the_entities_that_reach_it(second_model):
    tagger, text = evertag.load(second_model), " ".join(d.text for d in tiny.corpus(["DRUG"], n=5))
    entities = tagger.tag(text)
    middle = sorted(entity.score for entity in entities)[len(entities) // 2]
    assert tagger.tag(text, threshold=middle) == [entity for entity in entities if entity.score >= middle] != entities
