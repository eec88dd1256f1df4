"""Run the command line, in this process or in a real one."""

import io
import multiprocessing
import os
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest import mock

from evertag.annotations.writers import to_json, to_records
from evertag.cli.main import main

_SLOW_IMPORTS = [
    "evertag.learning.step",
    "torch._dynamo",
    "transformers.models.bert.modeling_bert",
    "evertag.cli.main",
]


@dataclass
class Result:
    code: int
    out: str
    err: str


def run(*arguments, stdin=""):
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    given = io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin.encode())), encoding="utf-8")
    with redirect_stdout(out), redirect_stderr(err), mock.patch("sys.stdin", given):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
    out.seek(0)
    return Result(code, out.read(), err.getvalue())


def command(*arguments):
    return [sys.executable, "-m", "evertag", *map(str, arguments)]


def start(*arguments, log, env=(), program="from evertag.cli.main import main; main()"):
    """A real process that writes its output to `log`. All are forked from one server, which imports PyTorch once."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_SLOW_IMPORTS)
    process = context.Process(target=_child, args=(program, list(map(str, arguments)), log, dict(env)))
    process.start()
    return process


def _child(program, arguments, log, env):
    os.environ.update(env)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv[1:] = arguments
    exec(program, {})


def write(path, documents):
    path.write_text("".join(to_json(record) + "\n" for record in to_records(documents)), encoding="utf-8")
    return path
