"""A sheet of tickets, from a list of products to a copy that can be shared. Another library reads what is written."""

import json

import pytest
import tiny
from openpyxl import Workbook
from python_calamine import CalamineWorkbook
from shell import run, write

import evertag

BODIES = ["Mira took hammer , ord-12345", "=so Kenji liked hand saw", "", "we waits in Oslo ord-123456"]


def rows(path):
    return CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()


def test_a_sheet_of_tickets(foreign_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    book = Workbook()
    for row in [["id", "body", "total"], *([i + 1, body, 1.5 * i] for i, body in enumerate(BODIES))]:
        book.active.append(row)
    book.active["B3"].data_type = "s"
    book.save("tickets.xlsx")
    (tmp_path / "tools.txt").write_text("hammer\nhand saw\ndrill\n")
    checked = write(tmp_path / "checked.jsonl", tiny.corpus(["TOOL", "PERSON"], n=60))

    def evertag_says(*arguments):
        result = run(*arguments)
        assert result.code == 0, result.err
        return result.out

    evertag_says(
        "learn", "--from", foreign_model, "--out", "shop", "--terms", "TOOL=tools.txt", "--pattern", r"ORDER=ord-\d{5}"
    )
    evertag_says("tag", "shop", "tickets.xlsx", "--text-column", "body", "--out", "tagged.xlsx")
    header, *tagged = rows("tagged.xlsx")
    columns = dict(zip(header, zip(*tagged, strict=True), strict=True))
    assert [row[:3] for row in tagged] == rows("tickets.xlsx")[1:] and columns["total"] == (0, 1.5, 3, 4.5)
    assert columns["TOOL"] == ("hammer", "hand saw", "", "") and columns["ORDER"] == ("ord-12345", "", "", "")

    report = json.loads(evertag_says("evaluate", "shop", checked, "--errors", "--json"))
    assert report["types"]["TOOL"]["precision"] == 100 > report["types"]["TOOL"]["recall"]
    assert "chisel" in json.dumps(report["mistakes"])
    tuning = evertag_says("tune", "shop", checked, "--out", "tuned", "--recall", "TOOL=99", "--precision", "PERSON=90")
    assert "TOOL: A recall of 99 is out of reach" in tuning and "PERSON: A precision of 90 is reached" in tuning

    evertag_says(
        "redact", "tuned", "tickets.xlsx", "--text-column", "body", "--types", "ORDER,TOOL", "--out", "shared.xlsx"
    )
    assert [row[1] for row in rows("shared.xlsx")[1:]] == [
        "Mira took [TOOL] , [ORDER]",
        "=so Kenji liked [TOOL]",
        *BODIES[2:],
    ]


@pytest.mark.filterwarnings("ignore:.*old types lost")
def test_a_term_does_not_shorten_what_is_redacted(foreign_model):
    tagger = evertag.load(foreign_model).learn(terms={"PERSON": ["Ada"]})
    assert [entity.text for entity in tagger.tag("so Ada Byron took")] == ["Ada"]
    assert tagger.redact("so Ada Byron took") == "so [PERSON] took"
