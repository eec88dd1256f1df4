"""Run the command line, in this process or in a real one."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

from evertag.cli.main import main
from evertag.data.writers import to_json, to_records


@dataclass
class Result:
    code: int
    out: str
    err: str


def run(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
    out.seek(0)
    return Result(code, out.read(), err.getvalue())


def command(*arguments):
    return [sys.executable, "-m", "evertag", *map(str, arguments)]


def write(path, documents):
    path.write_text("".join(to_json(record) + "\n" for record in to_records(documents)), encoding="utf-8")
    return path
