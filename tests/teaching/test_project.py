"""A project through its Python API."""

import threading
import time

import pytest
import shell
import tiny
import torch

import evertag
from evertag import Document, Entity, EvertagError, EvertagWarning
from evertag.teaching import device_lock, engine


def strings(documents):
    return {entity.text for document in documents for entity in document.entities}


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_one_term_leads_to_the_rest_and_the_saved_model_tags_as_the_project_did(project, review, gold, tmp_path):
    first = review(project, "DRUG", 5)
    assert {d.extra["why"] for d in first} == {"term"}
    assert all("zinc" in strings([d]) for d in first)
    later = [d for _ in range(5) for d in review(project, "DRUG", 5)]
    assert {d.extra["why"] for d in later} >= {"doubt", "random"}
    assert len({d.text for d in first + later}) == 30
    assert strings(project.answers()) == set(tiny.NAMES["DRUG"])

    project.tagger().save(tmp_path / "model")
    saved = evertag.load(tmp_path / "model")
    assert saved.types == ("CITY", "PERSON", "DRUG")
    scores = saved.evaluate(tiny.corpus(["CITY", "PERSON", "DRUG"], seed=9))
    assert min(row["f1"] for row in scores.to_dict()["types"].values()) > 85

    def spans(documents):
        return {(d.text, e.start, e.end) for d in documents for e in d.entities}

    assert spans(project.found("DRUG")) == spans(saved.tag_documents(gold.values(), types=["DRUG"]))
    assert spans(shown := project.next("DRUG", 40)) == spans(saved.tag_documents(shown, types=["DRUG"]))
    assert "DRUG" in shell.run("info", tmp_path / "model").out
    assert saved.undo().types == ("CITY", "PERSON")


def test_texts_become_distinct_sentences_in_context_and_their_annotations_are_not_taken(opened):
    project = opened()
    texts = ["Mira took zinc. Kenji waits. So 💊 rice.", "Kenji waits.", "", Document("zinc", (Entity(0, 4, "DRUG"),))]
    assert (project.add_texts(texts), project.add_texts(texts), project.answers()) == (4, 0, [])
    project.add_type("DRUG")
    extra = project.show("Kenji waits.", "DRUG").extra
    assert (extra["before"], extra["after"]) == ("Mira took zinc.", "So 💊 rice.")
    assert project.show("zinc", "DRUG").extra["before"] == ""
    with pytest.warns(EvertagWarning, match="Half of a character"):
        project.add_texts(["so \ud83d zinc\0"])
    project.answer("so \ud83d zinc\0", "DRUG", [Entity(5, 9, "DRUG")])
    assert strings(project.answers()) == {"zinc"}


def test_an_answer_is_for_one_type_and_a_skip_is_none(opened):
    project = opened()
    project.add_texts(["zinc and rice", "so mango", "then Oslo"])
    project.add_type("DRUG", terms=["zinc"])
    project.answer("zinc and rice", "DRUG", [Entity(0, 4, "DRUG")])
    project.add_type("FOOD", terms="rice")
    first, *rest = project.next("FOOD", 9)
    assert (first.text, len(rest), strings([first])) == ("zinc and rice", 2, {"rice"})
    assert [e["text"] for e in first.extra["others"]] == ["zinc"]
    project.skip(first, "FOOD")
    assert [d.text for d in project.next("FOOD", 9)][2:] == [first.text]
    assert [d.types for d in project.answers()] == [("DRUG",)]
    project.remove_answer(first, "DRUG")
    assert (project.answers(), len(project.next("DRUG", 9))) == ([], 3)


def test_terms_take_turns(project):
    project.add_type("FOOD", terms=["rice", "Mango", "bread"])
    first = project.next("FOOD", 3)
    assert all(any(term in d.text for d in first) for term in ("rice", "mango", "bread"))


def test_a_term_that_the_text_lacks_still_leads_to_its_like(opened, gold):
    project = opened()
    project.add_texts(d for d in gold.values() if "zinc" not in d.text and "aspirin" not in d.text)
    project.add_type("DRUG", terms=["zinc", "aspirin"])
    asked = project.next("DRUG", 6)
    assert {d.extra["why"] for d in asked} == {"doubt"}
    assert sum("DRUG" in {e.type for e in gold[d.text].entities} for d in asked) >= 2  # of all, one in eight has one


def test_rules_and_a_term_that_an_answer_refutes(project):
    def tagged(text):
        return [e.text for e in project.tagger().tag(text, types=["DRUG"])]

    project.add_type("DRUG", terms=["hammer"], patterns=[r"RX-\d+"])
    project.rule("DRUG", "judo", "always")
    assert tagged("hammer , judo , zinc , RX-12") == ["hammer", "judo", "zinc", "RX-12"]
    project.answer("so Hammer and judo", "DRUG", [])
    project.rule("DRUG", "zinc", "never")
    assert tagged("hammer , judo , zinc , RX-12") == ["judo", "RX-12"]
    project.rule("DRUG", "zinc", None)
    project.rule("DRUG", "judo", "never")
    assert strings(found := project.found("DRUG")) == {"zinc"}
    assert project.counts("DRUG") == {"zinc": sum(len(document.entities) for document in found)}
    assert (project.found("DRUG", "zinc"), project.found("DRUG", "zin")) == (found, [])


def test_the_size_of_the_cache_is_foretold(opened, gold):
    project = opened()
    project.add_texts(gold.values())
    project.add_type("DRUG")
    project.found("DRUG")
    [file] = project.path.with_name("p.evertag-cache").iterdir()
    assert 0.6 < project.status()["cache_bytes"] / file.stat().st_size <= 1


def test_a_renamed_type_keeps_its_answers_and_a_removed_one_leaves_none(project, review):
    review(project, "DRUG", 5)
    project.edit_type("DRUG", name="PILL")
    assert (project.types, project.tagger().types[-1]) == (("PILL",), "PILL")
    assert [d.types for d in project.answers()] == [("PILL",)] * 5
    project.remove_type("PILL")
    project.add_type("PILL")
    with pytest.warns(EvertagWarning, match="without PILL"):
        assert (project.answers(), project.tagger().types) == ([], ("CITY", "PERSON"))


def test_a_type_of_the_starting_model_is_corrected(opened, gold):
    project = opened()
    project.add_texts(gold.values())
    project.add_type("CITY")
    for document in [d for d in project.found("CITY") if "Lima" in d.text][:15]:
        project.answer(document, "CITY", [e for e in document.entities if e.text != "Lima"])
    assert project.next("CITY")[0].extra["why"] == "doubt"
    assert "Lima" not in strings(project.found("CITY")[:30]) and "Cairo" in strings(project.found("CITY"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.next("drugs"), "no type called 'drugs'. Its types are DRUG"),
        (lambda p: p.add_type("drug"), "called DRUG already"),
        (lambda p: p.add_type("City"), "called CITY already"),
        (lambda p: p.add_type("B-X"), "cannot name a type"),
        (lambda p: p.add_type("CODE", patterns=["("]), "CODE"),
        (lambda p: p.add_texts("tickets.csv"), "Expected a list"),
        (lambda p: p.answer("so zinc", "DRUG", [Entity(3, 9, "DRUG")]), "outside its text"),
        (lambda p: p.answer("so zinc", "DRUG", [Entity(3, 7, "FOOD")]), "of that type only"),
        (lambda p: p.answer("so zinc", "DRUG", [Entity(3, 7, "DRUG"), Entity(0, 7, "DRUG")]), "overlap"),
        (lambda p: p.skip("so zinc", "DRUG"), "not one of the project's sentences"),
        (lambda p: p.check("DRUG"), "nothing to check"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(opened, call, message):
    project = opened()
    project.add_type("DRUG")
    with pytest.raises(EvertagError, match=message):
        call(project)
    assert (project.types, project.answers(), project.status()["sentences"]) == (("DRUG",), [], 0)


def test_answers_are_imported_and_the_file_is_data_for_learn(project, first_model, tmp_path):
    drugs, foods = tiny.corpus(["DRUG"], n=20, seed=1), tiny.corpus(["FOOD"], n=20, seed=2)
    half_read = Document("so judo and zinc", unknown=((3, 7),), types=("DRUG",))
    with pytest.warns(EvertagWarning, match="1 sentence had words that nobody judged"):
        assert project.add_answers([*drugs, *foods, half_read]) == 40
    with pytest.warns(EvertagWarning, match="1 answer differed"):
        assert project.add_answers([Document(drugs[0].text, types=("DRUG",))]) == 0
    assert evertag.read(project.path) == project.answers() == drugs + foods
    assert (
        shell.run("learn", project.path, "--method", "packs", "--from", first_model, "--out", tmp_path / "model").code
        == 0
    )
    assert evertag.load(tmp_path / "model").types == ("CITY", "PERSON", "DRUG", "FOOD")


def test_in_the_background_next_waits_for_neither_encoding_nor_a_refit(opened, gold, review, monkeypatch):
    fit, entered, allowed = engine.fit_type, threading.Event(), threading.Event()
    monkeypatch.setattr(engine, "fit_type", lambda *given: (entered.set(), allowed.wait(60), fit(*given))[-1])
    project = opened(background=True)
    project.add_type("DRUG", terms=["zinc"])
    assert entered.wait(60)
    project.add_texts(gold.values())
    for _ in range(12):
        assert "zinc" in strings(review(project, "DRUG", 1))
    assert (project.status()["encoded"], project.status()["types"][0]["fitted"]) == (0, False)
    allowed.set()
    until(lambda: project.status()["surveyed"] == len(gold) and project.status()["types"][0]["fitted"])
    assert project.next("DRUG")[0].extra["why"] == "doubt"
    assert "zinc" in strings(project.found("DRUG"))


def test_with_an_apple_gpu_the_worker_and_requests_take_turns_at_the_network(opened, gold, review, monkeypatch):
    monkeypatch.setattr("evertag.encoder.engine._finds_gpu", lambda: True)  # so that PyTorch runs the network
    monkeypatch.setattr(device_lock, "_has_apple_gpu", lambda: True)
    project = opened(background=True)
    runs = set()

    def note_run(module, inputs):
        if isinstance(module, torch.nn.Linear):
            runs.add((threading.current_thread().name, torch.overrides.has_torch_function(inputs)))

    with torch.nn.modules.module.register_module_forward_pre_hook(note_run):
        project.add_texts(gold.values())
        project.add_type("DRUG", terms=["zinc"])
        review(project, "DRUG", 5)
        until(lambda: project.status()["surveyed"] == len(gold) and project.status()["types"][0]["fitted"])
    assert runs == {("evertag-project", True), (threading.current_thread().name, True)}

    def multiply():
        with device_lock.taking_turns():
            torch.ones(2) * 2

    other = threading.Thread(target=multiply)
    with device_lock._LOCK:
        other.start()
        other.join(0.2)
        assert other.is_alive()
    other.join()


def test_a_ranking_reads_a_bounded_part_of_the_text_and_moves_on(project, review, gold, monkeypatch):
    project.found("DRUG")
    read = []
    find = engine.Pool.candidates_of_each
    monkeypatch.setattr(engine, "_MOST_RANKED", 120)
    monkeypatch.setattr("evertag.teaching.questions.MOST_QUESTIONS", 20)
    monkeypatch.setattr(engine.Pool, "candidates_of_each", lambda *given: read.append(given[-1]) or find(*given))
    for _ in range(4):
        review(project, "DRUG", 2)
    assert max(map(len, read)) <= 120
    assert len({number for numbers in read for number in numbers}) >= len(gold) - 6


def test_progress_counts_accepted_suggestions_and_says_when_little_is_left_to_learn(project, review):
    shown = project.next("DRUG", 3)
    for document, entities in zip(shown, ([], shown[1].entities, shown[2].entities), strict=True):
        project.answer(document, "DRUG", entities)
    [status] = project.status()["types"]
    assert [status[key] for key in ("answers", "recent", "accepted", "settled")] == [3, 3, 2, False]
    assert status["curve"] == [[1, 0], [2, 50], [3, 67]]
    project.remove_answer(shown[0], "DRUG")
    for _ in range(4):
        review(project, "DRUG", 20)
    assert project.status()["types"][0]["settled"]
