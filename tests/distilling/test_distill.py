import json
import random
import shutil

import numpy as np
import pytest
import tiny
import torch
import transformers
from shell import run

import evertag
from evertag import Document, EvertagError, EvertagWarning
from evertag.distilling import teacher_labels
from evertag.distilling.augmentation import Augmenter
from evertag.distilling.casing import add_case, fold_case
from evertag.distilling.text_sample import TextSample
from evertag.evaluation.scoring import score
from evertag.text.spans import Spans

TYPES = ["CITY", "PERSON", "DRUG", "FOOD"]
TEXTS = [document.text for document in tiny.corpus(TYPES, present=TYPES, n=400, seed=5)]
TEST = tiny.corpus(TYPES, present=TYPES, n=60, seed=6)
pytestmark = pytest.mark.filterwarnings("ignore:The text has too few mentions")


@pytest.fixture(scope="module")
def teacher(packed_model):
    """It has types in its head, packs, a type that is only a rule, and a rule on a learned type."""
    return evertag.load(packed_model).learn(patterns={"ORDER": r"ORD-\d+"}, never={"CITY": ["Lima"]})


@pytest.fixture(scope="module")
def student(teacher, bare_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("student") / "model"
    teacher.distill(TEXTS, student=bare_encoder, epochs=10).save(folder)
    return folder


def found(tagger, text):
    return [(entity.text, entity.type) for entity in tagger.tag(text)]


def test_a_student_has_every_type_and_rule_of_its_teacher(teacher, student):
    small = evertag.load(student)
    assert small.types == teacher.types and small.steps[:-1] == teacher.steps
    scores = score(list(teacher.tag_documents(TEST)), small.tag_documents(TEST))
    assert set(scores.types) == set(TYPES) and min(own.f1 for own in scores.types.values()) > 85
    assert found(small, "we liked Oslo and Lima with ORD-12") == [("Oslo", "CITY"), ("ORD-12", "ORDER")]


def test_its_history_has_its_agreement_on_text_that_it_did_not_train_on(student):
    step = evertag.load(student).steps[-1]
    assert (step["given"], step["held_out"] + step["sentences"]) == (400, len(set(TEXTS)))
    assert all(step["agreement"]["types"][name]["f1"] > 80 and step["mentions"][name] > 200 for name in TYPES)
    assert "Distilled" in run("info", student).out
    with pytest.raises(EvertagError, match="Go back to its teacher"):
        evertag.load(student).undo()


def test_the_plain_pipeline_gives_the_types_of_packs_and_words_of_several_pieces(student):
    pipeline = transformers.pipeline("token-classification", model=str(student), aggregation_strategy="first")
    text = "we took insulin with rice in Cairo"
    given = [(text[e["start"] : e["end"]], e["entity_group"]) for e in pipeline(text)]
    assert given == [("insulin", "DRUG"), ("rice", "FOOD"), ("Cairo", "CITY")]


def test_the_later_pieces_of_a_name_are_trained_too(first_model, bare_encoder, tmp_path):
    rng = random.Random(0)
    texts = [" ".join(rng.choices(["in", "we", "so", "Cairo"], k=6)) for _ in range(200)]
    evertag.load(first_model).distill(texts, student=bare_encoder, epochs=20).save(tmp_path / "student")
    pipeline = transformers.pipeline("token-classification", model=str(tmp_path / "student"))
    assert {piece["entity"] for piece in pipeline("so in Cairo we")} == {"B-CITY", "I-CITY"}


@pytest.mark.parametrize("method", ["span-rescoring", "packs"])
def test_a_student_can_be_taught_again(student, method):
    taught = evertag.load(student).learn(tiny.corpus(["SPORT"], seed=3), method=method)
    assert found(taught, "we took zinc and liked judo") == [("zinc", "DRUG"), ("judo", "SPORT")]


def test_a_student_can_be_exported(student, tmp_path):
    evertag.load(student).export(tmp_path / "out", int8=True)
    exported = evertag.load(tmp_path / "out")
    assert found(exported, "took zinc with ORD-1") == [("zinc", "DRUG"), ("ORD-1", "ORDER")]
    assert not exported._predictor.finder.mends and not evertag.load(student)._predictor.finder.mends


@pytest.mark.parametrize(("stage", "after"), [("The teacher", 2), ("The student", 9)])
def test_an_interrupted_run_continues_to_the_same_student(teacher, bare_encoder, tmp_path, monkeypatch, stage, after):
    monkeypatch.setattr(teacher_labels, "_PART", 30)
    monkeypatch.setenv("EVERTAG_CHECKPOINT_SECONDS", "0")
    how, calls, read = {"student": bare_encoder, "epochs": 2}, [], []
    whole = teacher.distill(TEXTS[:100], **how)

    def stop(name, total):
        def advance(n):
            calls.extend([n] * name.startswith(stage))
            if len(calls) == after:
                raise KeyboardInterrupt

        return advance

    with pytest.raises(KeyboardInterrupt):
        teacher.distill(TEXTS[:100], checkpoints=tmp_path, progress=stop, **how)
    label_part = teacher_labels._label_part
    monkeypatch.setattr(teacher_labels, "_label_part", lambda *given: read.append(1) or label_part(*given))
    stages = []
    resumed = teacher.distill(
        TEXTS[:100], checkpoints=tmp_path, progress=lambda name, total: stages.append(name) or int, **how
    )
    assert len(read) == (1 if stage == "The teacher" else 0)
    assert any("resumed at update 8" in name for name in stages) == (stage == "The student")
    assert resumed._model.network.fingerprint() == whole._model.network.fingerprint()


def test_the_command_reports_and_names_a_type_with_too_few_mentions(packed_model, bare_encoder, tmp_path):
    lines = [document.text for document in tiny.corpus(["CITY"], present=["CITY", "PERSON", "DRUG"], n=300)]
    (tmp_path / "a.txt").write_text("\n".join(lines[:150]))
    (tmp_path / "b.jsonl").write_text("\n".join(json.dumps({"text": line}) for line in lines[150:]))
    files = tmp_path / "a.txt", tmp_path / "b.jsonl"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evertag.tagger.STUDENT", str(bare_encoder))
        result = run("distill", packed_model, *files, "--out", tmp_path / "out", "--epochs", 1)
    assert result.code == 0, result.err
    assert "too few mentions of FOOD (0)" in result.err and "CITY (" not in result.err
    assert "300 sentences" in result.out and "too few to say" in result.out and "times the teacher's" in result.out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.txt", "b.jsonl", "out"]


def test_what_cannot_be_distilled_is_refused_with_its_cause(teacher, bare_encoder, tmp_path):
    with pytest.raises(EvertagError, match="2 distinct sentences"):
        teacher.distill(["took zinc", "", "in Oslo", "took  zinc"] * 50, student=bare_encoder)
    with pytest.raises(EvertagError, match="none of its types"):
        teacher.distill(["so " * n for n in range(1, 30)], student=bare_encoder)
    with pytest.raises(EvertagError, match="only rules"):
        evertag.load(bare_encoder).learn(terms={"DRUG": ["zinc"]}).distill(TEXTS, student=bare_encoder)
    with pytest.raises(EvertagError, match="epochs is 0"):
        teacher.distill(TEXTS, student=bare_encoder, epochs=0)
    assert "no such file" in run("distill", "absent", tmp_path / "none.txt", "--out", tmp_path / "out").err.lower()


def uncased(folder, source, words):
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("tokenizer*"))
    size = transformers.AutoConfig.from_pretrained(folder).vocab_size
    pieces = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *words]
    pieces += [f"[unused{i}]" for i in range(size - len(pieces))]
    vocabulary = {piece: i for i, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocabulary, do_lower_case=True).save_pretrained(folder)
    return folder


def test_a_student_of_another_language_is_refused_unless_it_was_asked_for(teacher, bare_encoder, tmp_path, monkeypatch):
    foreign = uncased(tmp_path / "foreign", bare_encoder, ["und"])
    monkeypatch.setattr("evertag.tagger.STUDENT", str(foreign))
    with pytest.raises(EvertagError, match=r"does not fit this text.*--student"):
        teacher.distill(TEXTS)
    with pytest.warns(EvertagWarning, match="does not fit this text"):
        teacher.distill(TEXTS[:30], student=foreign, epochs=1)


def test_an_uncased_student_learns_what_only_capitals_tell(first_model, bare_encoder, tmp_path):
    teacher, rng = evertag.load(first_model), random.Random(0)
    assert found(teacher, "in Oslo") != found(teacher, "in oslo") == []
    texts = [" ".join(rng.choices(["in", "we", "so", "Oslo", "oslo"], k=6)) for _ in range(400)]
    encoder = uncased(tmp_path / "uncased", bare_encoder, ["in", "we", "so", "oslo"])
    teacher.distill(texts, student=encoder, epochs=15).save(tmp_path / "student")
    assert [e.start for e in evertag.load(tmp_path / "student").tag("so oslo in Oslo we")] == [11]
    pipeline = transformers.pipeline("token-classification", model=str(tmp_path / "student"))
    assert [e["start"] for e in pipeline("so oslo in Oslo we")] == [11]


def test_case_changes_no_cut_and_at_first_no_embedding(bare_encoder, tmp_path):
    folder = uncased(tmp_path / "uncased", bare_encoder, ["phd", "cafe", "os", "##lo"])
    model, old = transformers.AutoModel.from_pretrained(folder), transformers.AutoTokenizer.from_pretrained(folder)
    text = "PhD Café OSLO Oslo oslo [SEP]"
    before = model.get_input_embeddings()(torch.tensor(old.encode(text)))
    new = add_case(model, old, ["PhD", "Other"])
    fold_case(model)
    assert new.tokenize(text) == ["PhD", "Cafe", "OS", "##LO", "Os", "##lo", "os", "##lo", "[SEP]"]
    assert torch.equal(model.get_input_embeddings()(torch.tensor(new.encode(text))), before)
    assert model.config.vocab_size == len(new)


def test_a_long_text_is_sampled_whatever_its_order():
    texts = [Document(f"Line {i} is here. Every line repeats this.") for i in range(5000)]
    first, second = (TextSample.of(order, most=50, seed=0) for order in (texts, texts[::-1]))
    assert first.training == second.training != TextSample.of(texts, most=50, seed=1).training
    assert (len(first.training), first.n_given) == (50, 10_000)
    assert first.held_out and not {*first.held_out} & {*first.training}


def test_a_rare_type_is_drawn_more_often_and_its_mentions_swap():
    """A hundred sentences of three words. The middle word is of type 1 in two of them, and otherwise of type 0."""
    firsts = np.arange(1, 300, 3)
    spans = Spans(firsts, firsts + 1, (firsts < 6).astype(int), np.ones(100))
    augmenter = Augmenter.of(teacher_labels.TeacherLabels(["w"] * 300, np.arange(0, 301, 3), spans, np.zeros((300, 1))))
    drawn = np.concatenate([augmenter.draw_epoch(np.random.default_rng(seed), first=False) for seed in range(10)])
    assert (drawn[:, 0] < 6).sum() > 2 * 20
    assert 0.2 < (drawn[:, 1] != drawn[:, 0] + 1).mean() < 0.8
    assert (augmenter.tags[drawn[:, 1]] == augmenter.tags[drawn[:, 0] + 1]).all()
