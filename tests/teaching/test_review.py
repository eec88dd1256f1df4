"""Reviewing all types at once, undoing, and the project's answers as the truth."""

import csv
from collections import Counter

import pytest
import shell

import evertag
from evertag import Document, Entity, EvertagError
from evertag.teaching.project_file.answer_table import Answer

ZINC = Entity(3, 7, "DRUG", "zinc")
RICE = Entity(12, 16, "FOOD", "rice")
TEXT = "so zinc and rice"


@pytest.fixture
def small(opened):
    project = opened()
    project.add_texts([TEXT, "then zinc", "we liked rice", "so Oslo"])
    project.add_type("DRUG", terms=["zinc"])
    project.add_type("FOOD", terms=["rice"])
    return project


def mentions(documents):
    return {document.text: [(entity.type, entity.text) for entity in document.entities] for document in documents}


def test_the_types_take_turns_and_each_sentence_is_read_once(project, gold):
    project.add_type("FOOD", terms=["rice"])
    asked = []
    for _ in range(3):
        for document in project.next(n=2):
            project.answer(document, None, gold[document.text].entities)
            asked.append(document)
    assert Counter(document.extra["about"] for document in asked) == {"DRUG": 3, "FOOD": 3}
    assert [document.types for document in project.answers()] == [("DRUG", "FOOD")] * 6


def test_a_type_that_is_added_later_finds_old_sentences_unread(small):
    card = small.show(TEXT)
    small.add_type("TOOL")
    small.answer(card, None, card.entities)
    assert small.answers()[0].types == ("DRUG", "FOOD")
    [again] = [document for document in small.next(n=9) if document.text == TEXT]
    assert (again.entities, again.extra["answered"]) == ((ZINC, RICE), False)


def test_changes_are_undone_and_redone_in_order_and_never_over_a_later_one(small):
    first = small.answer(TEXT, None, [ZINC, RICE])
    second = small.answer(TEXT, None, [ZINC])
    assert small.answer(TEXT, None, [ZINC]) is None
    with pytest.raises(EvertagError, match="changed elsewhere"):
        small.undo(first)
    assert [document.types for document in small.answers()] == [("DRUG", "FOOD")]  # not even in part
    for _ in range(2):
        small.undo(second)
    assert small.answers()[0].entities == (ZINC, RICE)
    small.undo(first)
    assert small.answers() == []
    with pytest.raises(EvertagError, match="changed elsewhere"):
        small.redo(second)
    small.redo(first)
    small.redo(second)
    small.undo(small.remove_answer(TEXT))
    assert small.answers()[0].entities == (ZINC,)


def test_a_persons_answer_replaces_a_language_models_and_never_the_reverse(small):
    records = small._records
    by_model = Answer(sentence=records.number_of(TEXT), marks=((0, 2),), by="oracle")
    card = small.show(TEXT, "DRUG")
    assert records.answers.put(records.types.get("DRUG"), by_model)
    assert small.add_answers(small.answers()) == 0
    assert small.show(TEXT).extra["by"] == {"DRUG": "oracle"}
    small.answer(card, "DRUG", [ZINC], if_unchanged=True)
    assert not records.answers.put(records.types.get("DRUG"), by_model)
    assert (small.answers()[0].entities, small.show(TEXT).extra["by"]) == ((ZINC,), {})


def test_an_answer_overrules_the_model_wherever_mentions_are_shown(small):
    small.rule("DRUG", "zinc", "always")
    small.answer(TEXT, "DRUG", [Entity(8, 16, "DRUG")])
    assert "zinc" in [entity.text for entity in small.tagger().tag(TEXT)]
    assert mentions(small.found())[TEXT] == [("DRUG", "and rice")]
    assert small.counts("DRUG")["zinc"] == 1
    assert [other["text"] for other in small.show(TEXT, "FOOD").extra["others"]] == ["and rice"]


@pytest.mark.parametrize("rows", ["mentions", "documents"])
def test_only_the_corrections_in_a_table_become_answers(small, rows, tmp_path):
    wrapped = "Mira liked the won-\nderful zinc in Lima."
    small.add_texts([Document(wrapped, place=name, extra={"file": name, "page": 2}) for name in ("a.pdf", "b.pdf")])
    path = tmp_path / "table.csv"
    small.write_table(path, rows=rows)
    with path.open(encoding="utf-8-sig", newline="") as file:
        table = list(csv.DictReader(file))
    assert [(row["file"], row["page"]) for row in table[-2:]] == [("a.pdf", "2"), ("b.pdf", "2")]
    assert small.add_answers(evertag.read(path)) == 0

    small.answer("then zinc", "DRUG", [])  # newer than the table, whose row nobody touches
    small.answer("we liked rice", "FOOD", [Entity(9, 13, "FOOD")])
    [rice] = [row for row in table if "we liked rice" in row.values()]
    rice["text" if rows == "mentions" else "FOOD"] = ""
    table[-1]["text" if rows == "mentions" else "DRUG"] = "zinc in Lima"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, table[0], delimiter=";")
        writer.writeheader()
        writer.writerows(table)
    assert small.add_answers(evertag.read(path)) == 2
    assert mentions(small.answers()) == {"then zinc": [], "we liked rice": [], wrapped: [("DRUG", "zinc in Lima")]}
    assert small.status()["sentences"] == 5


def test_a_sentence_whose_rows_were_deleted_is_told_of(small, tmp_path):
    path = tmp_path / "table.csv"
    small.write_table(path)
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))
    with pytest.warns(evertag.EvertagWarning, match="no longer has a row for 1 sentence"):
        assert small.add_answers(evertag.read(path)) == 0


def test_a_long_list_is_asked_about_an_item_at_a_time(opened):
    project = opened()
    items = [f"- then we took the zinc with rice in Oslo {number}" for number in range(4)]
    long_list = "\n".join(items)
    assert project.add_texts([long_list, "- zinc\n- rice"]) == 5
    start = long_list.rindex("zinc")
    assert project.add_answers([Document(long_list, (Entity(start, start + 4, "DRUG"),))]) == 4
    assert mentions(project.answers()) == {**{item: [] for item in items}, items[3]: [("DRUG", "zinc")]}
    assert project.show(items[1]).extra["before"] == items[0]


@pytest.mark.parametrize(
    ("typed", "counts"),
    [
        ("zinc, Rice;judo", {"zinc": 3, "Rice": 3, "judo": 0}),
        ("zinc\trice、 oslo,\n", {"zinc": 3, "rice": 3, "oslo": 1}),
        ('1,2-dichloroethane, "Smith, Jones"', {"1,2-dichloroethane": 0, "Smith, Jones": 0}),
        ("rice, zinc", {"rice, zinc": 1}),
    ],
)
def test_examples_are_split_unless_they_stand_so_in_the_text(small, typed, counts):
    small.add_texts(["with rice, zinc"])
    assert small.read_examples(typed) == counts


def test_a_string_is_always_of_one_type(small):
    small.rule("DRUG", "Mango", "always")
    assert small.rule("FOOD", "mango", "always") == ["“Mango” is no longer always DRUG."]
    assert [one["always"] for one in small.status()["types"]] == [[], ["mango"]]


def test_removed_text_is_neither_asked_about_nor_found_nor_brought_back(small):
    small.add_texts([Document(f"Kenji took zinc {number}", place="gone.txt") for number in range(5)])
    small.answer("Kenji took zinc 0", "DRUG", [Entity(11, 15, "DRUG")])
    small.check("DRUG")
    card = small.show("Kenji took zinc 1")
    assert small.sources()[-1] == {"name": "gone.txt", "sentences": 5, "answered": 1}
    assert small.remove_texts("gone.txt") == 5
    with pytest.raises(EvertagError, match="not one of the project's sentences"):
        small.answer(card, None, [])
    assert (len(small.next(n=9)), small.counts("DRUG"), small.answers()) == (4, {"zinc": 2}, [])
    status = small.status()
    assert (status["sentences"], status["encoded"], status["surveyed"]) == (4, 4, 4)


def test_tag_takes_a_project_as_text(small, first_model):
    result = shell.run("tag", first_model, small.path)
    assert (result.code, len(result.out.splitlines())) == (0, 4)
    assert "CITY" in result.out.splitlines()[-1]


def test_text_that_the_cache_has_no_room_for_is_found_too(project, gold, monkeypatch):
    monkeypatch.setattr("evertag.teaching.pool.MOST_CACHE_BYTES", 1)
    assert project.counts("DRUG") == {"zinc": sum(text.count("zinc") for text in gold)}
    status = project.status()
    assert status["surveyed"] == len(gold) > status["left_out"] > status["encoded"]
