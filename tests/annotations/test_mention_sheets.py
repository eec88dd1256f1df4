"""The sheet that `tag` writes, after a colleague has corrected it."""

import pytest

from evertag.errors import EvertagError

TEXT = "Anna Berg left Oslo Bank for Oslo"
FOUND = [("Anna Berg", "PER"), ("Oslo Bank", "ORG"), ("Oslo", "LOC")]


@pytest.mark.parametrize(
    "layout",
    [
        "id,body,MISC,PER,ORG,LOC\n1,{},,Anna Berg,Oslo Bank,Oslo\n2,Nothing happened,,,,\n",
        "id;body;MISC;PER;ORG;LOC\r\n1;{};;Anna Berg;Oslo Bank;Oslo\r\n;;;;;\r\n2;Nothing happened\r\n",
        "text\tlabel\tMISC\tPER\tORG\tLOC\n{}\t1\t\tanna  berg\tOslo Bank;\t Oslo \nNothing happened\t0\t\t\t\t\n",
        ",text,MISC,PER,ORG,LOC,,\n0,{},,Anna Berg,Oslo Bank,Oslo,,\n1,Nothing happened,,,,,,\n",
        "subject,body,MISC,PER,ORG,LOC\nFor Anna Berg,{},,Anna Berg,Oslo Bank,Oslo\nNo news,Nothing happened,,,,\n",
        "body,lang,ok,MISC,PER,ORG,LOC\n{},an,,,Anna Berg,Oslo Bank,Oslo\nNothing happened,en,,,,,\n",
    ],
    ids=range(6),
)
def test_however_it_was_saved(load, layout):
    result = load(layout.format(TEXT), "a.csv")
    assert (result.texts, result.found, result.said) == ([TEXT, "Nothing happened"], FOUND, "")
    assert result.documents[1].types == ("LOC", "MISC", "ORG", "PER")


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_what_tag_wrote_under_a_title(write, evertag_with_names, reading, tmp_path, name):
    path = write("Tickets, June\nid,body,PER\n1,Anna Berg and Zoë flew to Oslo,x\n2,Nothing happened,y\n", "in.csv")
    evertag_with_names("tag", path, "--out", tmp_path / name)
    result = reading(tmp_path / name)
    assert result.found == [("Anna Berg", "PER"), ("Zoë", "PER"), ("Oslo", "LOC")]
    assert "skipped as a title" in result.said


@pytest.mark.parametrize("cell", ["Ann; Tom", "Tom;Ann", '"Ann, Tom"', '"Ann\nTom"'])
def test_every_repeat_is_marked_as_whole_words(load, cell):
    assert load(f"text,PER\nAnn met Tom and Anna and Ann,{cell}\n").spans == [(0, 3), (8, 11), (25, 28)]


@pytest.mark.parametrize("row", ["Ana Berg,Oslo", "Anna Berg,Oslo.", "Anna Berg,Bergen", "Anna Berg,Osl"])
def test_a_cell_that_is_not_in_its_text_is_refused(load, row):
    with pytest.raises(EvertagError, match=r"line 3: the \w+ '.*' is not in the text"):
        load(f"text,PER,LOC\nZoë came home,Zoë,\n{TEXT},{row}\n")


def test_a_string_of_two_types_is_not_guessed(load):
    result = load("text,PER,LOC\nWashington left Washington with Zoë,Washington; Zoë,Washington\n")
    assert (result.found, result.unknown) == ([("Zoë", "PER")], ["Washington"] * 2)
    assert "listed as PER and LOC" in result.said


def test_the_users_own_columns_are_no_types(load):
    content = f"body,customer,PER,Food,comment\n{TEXT} with figs,Anna Berg,Anna Berg,figs,checked by me\n"
    result = load(content)
    assert result.found == [("Anna Berg", "PER"), ("figs", "Food")]
    assert "and not 'customer', 'comment'" in result.said
    assert load(content, tag_column="Food").found == [("figs", "Food")]


def test_types_that_were_moved_before_the_text(load):
    result = load(f"LOC,ORG,PER,body,id\nOslo,Oslo Bank,Anna Berg,{TEXT},1\n,,,,Total\n")
    assert (result.texts, result.found, "has no text" in result.said) == ([TEXT], FOUND, True)


def test_types_in_lower_case_are_told_of(load):
    result = load(f"id,body,person\n1,{TEXT},Anna Berg\n")
    assert (result.found, "'person' were read as types" in result.said) == ([("Anna Berg", "person")], True)


def test_rows_of_mentions_that_were_retyped_emptied_and_added(load):
    rows = [f"a,1,ORG,Oslo Bank,0.9,{TEXT}", "a,2,,Monday,0.4,It is Monday", f",,PER,Anna Berg,,{TEXT}"]
    result = load("\n".join(["file,page,type,text,score,sentence", *rows]))
    assert (result.texts, result.found) == ([TEXT, "It is Monday"], FOUND[:2])


@pytest.mark.parametrize("mark", ",;\t")
def test_a_column_of_spans_under_any_heading(load, mark):
    spans = '"[{""start"": 2, ""end"": 6, ""type"": ""FOOD""}]"'
    rows = [["id", "recipe", "recipe_marks"], ["1", "no food", "[]"], ["2", '"2 eggs\n1 cup"', spans]]
    result = load("\n".join(map(mark.join, rows)), "a.csv")
    assert (result.texts, result.found) == (["no food", "2 eggs\n1 cup"], [("eggs", "FOOD")])


def test_spans_beside_two_texts_are_refused(load):
    with pytest.raises(EvertagError, match=r"'dish', 'recipe'.*--text-column"):
        load('dish,recipe,marks\nan omelette,2 eggs,"[[2, 6, ""FOOD""]]"\n')
