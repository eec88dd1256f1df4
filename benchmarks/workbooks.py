"""How the time and the memory for a workbook grow with its rows. No model runs, so this is the cost of the file alone.

Each row has a number, one of 2,000 postcodes, and a sentence of its own with a name in it. Each task has a process,
and is timed in CPU seconds, which a shared machine disturbs less. The baseline loads and saves with openpyxl.
"""

import json
import re
import resource
import subprocess
import sys
import time
import zipfile
from collections import deque
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from common import Results, parser

from evertag.documents.formats import registry
from evertag.documents.passages import Edits, File, Passage, Replacement
from evertag.documents.workbook_writers import add_columns, write_workbook
from evertag.files.spreadsheetml.number_formats import format_number
from evertag.files.workbooks import read_worksheet
from evertag.text.findings import Findings

NAME = re.compile("Anna Bergman")
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
SHEET = "xl/worksheets/sheet1.xml"


def make_workbook(path: Path, n_rows: int) -> None:
    """With shared strings, as Excel saves it."""
    with (frame := path.with_suffix(".frame")).open("wb") as stream:
        write_workbook([[format_number(1, "00000")]], stream)
    with zipfile.ZipFile(frame) as parts, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name in set(parts.namelist()) - {SHEET}:
            content = parts.read(name).decode()
            kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
            listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
            book.writestr(name, content.replace("</Types>", listed))
        rows = (
            f'<row r="{n}"><c r="A{n}"><v>{n}</v></c><c r="B{n}" s="1"><v>{n % 2_000}</v></c>'
            f'<c r="C{n}" t="s"><v>{n - 1}</v></c></row>'
            for n in range(1, n_rows + 1)
        )
        write_part(book, SHEET, f'<worksheet xmlns="{MAIN}"><sheetData>', rows, "</sheetData></worksheet>")
        strings = (
            f"<si><t>Anna Bergman called about bill {n * 7919}, which came late.</t></si>" for n in range(n_rows)
        )
        write_part(book, "xl/sharedStrings.xml", f'<sst xmlns="{MAIN}">', strings, "</sst>")
    frame.unlink()


def write_part(book: zipfile.ZipFile, name: str, head: str, records: Iterable[str], tail: str) -> None:
    with book.open(name, "w") as part:
        part.write(head.encode())
        part.writelines(map(str.encode, records))
        part.write(tail.encode())


def tag(path: Path) -> None:
    with path.open("rb") as source, path.open("rb") as again, path.with_stem("tagged").open("wb") as out:
        sheet = read_worksheet(source, path.name, Findings(), lambda top: True)
        found = ((n, NAME.findall(row[2])) for n, row in enumerate(sheet.rows, 1))
        add_columns(again, path.name, out, title=sheet.title, header_row=1, text_column=2, headings=["PER"], rows=found)


def read_passages(path: Path) -> None:
    deque(registry.read(File.from_path(path)), maxlen=0)


def write_redacted(path: Path) -> None:
    def find(passage: Passage) -> list[Replacement]:
        return [Replacement(*match.span(), "[PER]") for match in NAME.finditer(passage.text)]

    with path.with_stem("redacted").open("wb") as out:
        registry.write(File.from_path(path), Edits(find), out)


def read_back(path: Path) -> None:
    for found in registry.read_back(File.from_path(path.with_stem("redacted"))):
        assert isinstance(found, Passage) and not NAME.search(found.text)


def openpyxl_round_trip(path: Path) -> None:
    import openpyxl

    openpyxl.load_workbook(path, rich_text=True).save(path.with_stem("saved"))


TASKS = {task.__name__: task for task in (tag, read_passages, write_redacted, read_back, openpyxl_round_trip)}


def run_task(name: str, path: Path) -> None:
    started = time.process_time()
    TASKS[name](path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"cpu_seconds": round(time.process_time() - started, 1), "peak_mb": round(peak / 1e6)}))


def measure(work: Path, n_rows: int, tasks: Iterable[str]) -> dict[str, Any]:
    work.mkdir(parents=True, exist_ok=True)
    make_workbook(path := work / "rows.xlsx", n_rows)
    with zipfile.ZipFile(path) as book:
        result: dict[str, Any] = {"unpacked_mb": round(sum(part.file_size for part in book.infolist()) / 1e6)}
    for name in tasks:
        result[name] = json.loads(subprocess.check_output([sys.executable, __file__, "--task", name, path]))
    return result


if sys.argv[1:2] == ["--task"]:
    run_task(sys.argv[2], Path(sys.argv[3]))
else:
    options = parser(__doc__).parse_args()
    results = Results("workbooks", options.only)
    results.part("100000", partial(measure, options.work / "workbooks", 100_000, TASKS))
    # The baseline is left out here, since it holds every cell in memory.
    results.part("1000000", partial(measure, options.work / "workbooks", 1_000_000, list(TASKS)[:-1]))
