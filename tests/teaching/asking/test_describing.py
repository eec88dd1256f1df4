"""A type from its description, by the command and by `Project`."""

import os
import signal
import threading

import pytest
import shell
import tiny
from mock_chat import completion, from_annotations, listing, serving

import evertag
from evertag.errors import EvertagError, EvertagWarning

pytest.importorskip("openai")

KEY = "sk-made-up-0123456789"
DESCRIPTION = "aspirin, insulin"  # the tiny encoders know few other words


@pytest.fixture
def chat(gold):
    with serving(from_annotations(gold.values())) as chat:
        yield chat


@pytest.fixture
def command(first_model, gold, chat, tmp_path):
    text = tmp_path / "notes.txt"
    text.write_text("\n".join(gold), encoding="utf-8")
    where = ["--from", first_model, "--out", tmp_path / "drugs", "--unlabelled", text]
    return ["learn", *where, "--describe", f"DRUG={DESCRIPTION}", "--ask", chat.url, "--ask-model", "doc"]


@pytest.fixture
def described(opened, gold):
    project = opened()
    project.add_texts(gold.values())
    project.add_type("DRUG", description=DESCRIPTION)
    return project


def has_drug(document):
    return any(entity.type == "DRUG" for entity in document.entities)


def test_the_command_learns_a_type_asks_nothing_twice_and_keeps_no_key(command, chat, gold, tmp_path, monkeypatch):
    monkeypatch.setenv("EVERTAG_ASK_KEY", KEY)
    first = shell.run(*command, "--max-questions", 40)
    assert first.code == 0, first.err
    assert first.err.index(f"will be sent to doc at {chat.url}") < first.err.index("Asking doc")
    assert "agreement with doc, not accuracy" in first.out
    assert "Accuracy on" not in first.out
    assert len(chat.requests) == 40

    tagger = evertag.load(tmp_path / "drugs")
    assert tagger.evaluate(tiny.corpus(["DRUG"], seed=9)).micro_f1 > 85
    assert tagger.steps[-1]["report"]["answered_by"] == ["doc"]
    assert "agreement, not accuracy" in tagger.steps[-1]["report"]["judged_on"]

    dev = shell.write(tmp_path / "dev.jsonl", tiny.corpus(["DRUG"], n=20, seed=8))
    second = shell.run(
        *command, "--max-questions", 45, "--overwrite", "--dev", dev, "--terms", f"DRUG={terms(tmp_path)}"
    )
    assert "Accuracy on dev" in second.out, second.err
    assert len(chat.sentences) == len(set(chat.sentences)) == 45
    [hammer] = evertag.load(tmp_path / "drugs").tag("the hammer")
    assert (hammer.type, hammer.name) == ("DRUG", "Hammer")

    assert KEY not in first.out + first.err
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
    with evertag.Project(tmp_path / "drugs.evertag") as project:
        for answer in project.answers():
            assert answer.entities == tuple(one for one in gold[answer.text].entities if one.type == "DRUG")


def terms(folder):
    """A term that the language model's answers contradict."""
    path = folder / "terms.txt"
    path.write_text("hammer=>Hammer\n", encoding="utf-8")
    return path


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_a_run_that_is_stopped_midway_resumes_without_asking_again(command, chat, tmp_path, how):
    reply = chat.reply
    n_answered = 16
    is_stuck = threading.Event()

    def hang_midway(asked):
        position = next(i for i, other in enumerate(chat.requests) if other is asked)
        if position < n_answered:
            return reply(asked)
        if position == n_answered + 3:  # the fourth that hangs is sent only once every reply is stored
            is_stuck.set()
        return chat.hang()

    chat.reply = hang_midway
    process = shell.start(*command, "--max-questions", 30, log=tmp_path / "log")
    assert is_stuck.wait(120), (tmp_path / "log").read_text()
    os.kill(process.pid, how)
    process.join(60)
    assert process.exitcode == (130 if how == signal.SIGINT else -how)

    answered = set(chat.sentences[:n_answered])
    chat.reply = reply
    chat.requests.clear()
    assert shell.run(*command, "--max-questions", 30).code == 0
    assert len(chat.requests) == 30 - n_answered
    assert answered.isdisjoint(chat.sentences)


@pytest.mark.parametrize(
    ("dropped", "added", "message"),
    [
        ("--ask", [], "goes nowhere unless you name one"),
        ("--describe", [], "nothing to ask about"),
        ("--unlabelled", [], "needs text"),
        (None, ["--method", "pof"], "fine-tuning"),
        (None, ["--max-questions", 0], "from 1"),
        (None, ["--max-drop", 200], "--max-drop"),
        (None, ["--describe", "DRUG=a pill"], "given twice"),
    ],
)
def test_bad_options_are_refused_before_anything_is_sent_or_made(command, chat, tmp_path, dropped, added, message):
    if dropped:
        del command[command.index(dropped) : command.index(dropped) + 2]
    result = shell.run(*command, *added)
    assert (result.code, chat.requests) == (2, [])
    assert message in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_with_no_terms_the_first_sentences_are_near_the_description(described, gold):
    first = described.next("DRUG", 6)
    assert {document.extra["why"] for document in first} == {"description"}
    assert sum(has_drug(gold[document.text]) for document in first) >= 5  # against one in four at random


def test_each_question_carries_a_persons_nearest_answers(described, chat, gold):
    sports = [f"{word} tennis judo rowing" for word in ("we", "so", "the", "then")]
    for text in ["aspirin zinc insulin", *sports]:
        described.answer(text, "DRUG", [])
    chat.reply = lambda asked: completion(listing())
    described.ask(chat.url, "doc", max_questions=19)
    nearest = {asked.sentence: asked.body["messages"][-3]["content"] for asked in chat.requests}
    about_drugs = [text for text in nearest if "aspirin" in text and not {"tennis", "judo", "rowing"} & {*text.split()}]
    assert about_drugs
    assert all(nearest[text].endswith("aspirin zinc insulin") for text in about_drugs)
    assert {len(asked.body["messages"]) for asked in chat.requests} == {1 + 2 * 4 + 1}


def test_types_are_asked_about_together_and_one_without_a_mention_is_named(described, chat):
    described.add_type("FOOD", description="rice, bread")
    described.add_type("SHIP", description="the drill")
    assert described.ask(chat.url, "doc", max_questions=24)["answered"] == len(chat.requests) == 24
    with pytest.warns(EvertagWarning, match="No answer has a mention of SHIP"):
        tagger = described.learn()
    assert tagger.steps[-1]["types"] == ["DRUG", "FOOD"]
    with pytest.raises(EvertagError, match="None of 24 answers has a mention"):
        described.learn(types=["SHIP"])


def test_the_check_counts_only_a_persons_answers(described, chat, gold):
    """The model takes every drill for a drug, and the pack agrees with it."""

    def mistaken(asked):
        names = [name for name in (*tiny.NAMES["DRUG"], "drill") if name in asked.sentence]
        return completion(listing(*((name, "DRUG") for name in names)))

    chat.reply = mistaken
    described.ask(chat.url, "doc", max_questions=60)
    described.check("DRUG")
    result = described.status()["types"][0]["check"]
    assert (result["answered"], result["finds"], result["precision"]) == (0, 0, None)

    for document in described.next("DRUG", result["size"]):
        described.answer(document, "DRUG", [one for one in gold[document.text].entities if one.type == "DRUG"])
    result = described.status()["types"][0]["check"]
    assert result["answered"] == result["size"]
    assert result["precision"]["estimate"] < 90
