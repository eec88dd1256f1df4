"""The guide's commands and Python, run as written. A folder named like the real checkpoint stands in for it."""

import json
import re
import shlex
import shutil
from pathlib import Path

import openpyxl
import shell
import tiny

import evertag

ROOT = Path(__file__).parents[2]
GUIDE = ROOT / "docs" / "guides" / "redaction.md"


def test_the_guide(foreign_model, save, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    evertag.load(foreign_model).rename_types({"PERSON": "PER"}).save("dslim/bert-base-NER")
    save("letters/Mira.txt", "Mira took zinc in Oslo")
    shutil.copy(ROOT / "tests" / "documents" / "letters" / "letter.docx", "letters")
    book = openpyxl.Workbook()
    book.active.append(["id", "text"])
    book.active.append([1, "Kenji took aspirin"])
    book.save("tickets.xlsx")
    shell.write(Path("addresses.jsonl"), tiny.corpus(["DRUG"]))  # The tiny model reads only its own words.

    outputs = []
    for language, source in re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(source, {})
        elif language == "json":
            [example] = evertag.read(save("example.jsonl", json.dumps(json.loads(source))))
            assert [entity.text for entity in example.entities] == ["12 Elm Road, Leeds", "3 May"]
        else:
            outputs += [shell.run(*shlex.split(line)[1:]) for line in source.splitlines()]

    assert [output.err for output in outputs if output.code] == []
    assert re.findall(r"PER_\d", outputs[0].out) == ["PER_1", "PER_2", "PER_2"]
    assert openpyxl.load_workbook("shared.xlsx").active["B2"].value == "[PER] took aspirin"
    [numbered] = Path("shared").glob("*.txt")
    assert "Mira" not in numbered.name
    assert re.fullmatch(r"\[PER_\d+\] took zinc in \[CITY_\d+\]", numbered.read_text())
    assert [path.read_text() for path in Path("shared-2").glob("*.txt")] == ["[PER] took [DRUG] in [CITY]"]
    assert "Mira" in Path("removed.csv").read_text("utf-8") and "Mira" in Path("removed-3.csv").read_text("utf-8")
    assert "[EMAIL_1]" in capsys.readouterr().out
