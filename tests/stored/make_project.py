"""Write the fixture of the current project format. From tests/: PYTHONPATH=. python stored/make_project.py"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import tiny

import evertag
from evertag.annotations.writers import to_records
from evertag.files.project.schema import VERSION
from evertag.teaching.project_file.answer_table import Answer

HERE = Path(__file__).parent
KEPT = ("name", "terms", "patterns", "always", "never", "answers", "mentions", "recent", "accepted")
KEPT += ("description", "by_model", "earlier_checks")

folder = HERE / f"project-v{VERSION}"
folder.mkdir()  # a released fixture is never written again
with evertag.Project(folder / "project.evertag", HERE / "v1" / "model") as project:
    project.add_texts(["💊 Mira took a hammer. Then شاي and 北京.", *tiny.corpus(["TOOL"], n=20)])
    project.add_type("TOOL", terms=["hammer", "drill"], patterns=[r"T-\d+"], description="A hand tool")
    project.add_texts([evertag.Document("A removed drill.", place="gone.txt, line 1")])
    project.remove_texts("gone.txt")
    origin = {"file": "a.pdf", "page": 2}
    project.add_texts([evertag.Document("💊 Mira took a hammer.", place="a.pdf, page 2", extra=origin)])
    project.rule("TOOL", "hand saw", "always")
    project.rule("TOOL", "judo", "never")
    first = project.show("💊 Mira took a hammer.", "TOOL")
    project.answer(first, "TOOL", first.entities)
    project.answer("Then شاي and 北京.", "TOOL", [])
    project.add_answers([*tiny.corpus(["TOOL"], n=5), *tiny.corpus(["SPORT"], n=3)])
    project.check("TOOL")
    checked = project.next("TOOL")[0]
    project.answer(checked, "TOOL", checked.entities)
    project.check("TOOL")
    records = project._records
    by_model = Answer(sentence=records.number_of("Then شاي and 北京."), marks=((5, 8),), why="description", by="oracle")
    records.answers.put(records.types.get("SPORT"), by_model)
    undone = project.answer("💊 Mira took a hammer.", "TOOL", [])
    project.undo(undone)
    project.skip(skipped := project.next("TOOL")[0], "TOOL")
    status = project.status()
    types = [{key: one[key] for key in KEPT} for one in status["types"]]
    expected = {"sentences": status["sentences"], "types": types, "skipped": skipped.text}
    expected |= {"undone": undone, "sources": project.sources()}
    expected["answers"] = list(to_records(project.answers()))
(folder / "expected.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n", encoding="utf-8")
shutil.rmtree(folder / "project.evertag-cache")
with closing(sqlite3.connect(folder / "project.evertag", isolation_level=None)) as connection:
    connection.executescript("UPDATE facts SET value = 'model' WHERE name = 'model'; VACUUM")
