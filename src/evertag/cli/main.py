"""The `evertag` command. Bad input exits 2 with a message; a failed check or gate exits 1."""

import io
import sys
import warnings
from contextlib import redirect_stderr
from importlib.metadata import version
from typing import Annotated, Any, TextIO, cast

import typer

from evertag.cli.commands import (
    bench,
    check,
    convert,
    demo,
    diff,
    distill,
    evaluate,
    learn,
    manage,
    redact,
    serve,
    tag,
    teach,
    tune,
)
from evertag.cli.console import Forgiving, is_first_process, note, say
from evertag.cli.options import Command
from evertag.errors import EvertagError, EvertagWarning

_PIPE_CLOSED = 141  # as a shell reports a command that SIGPIPE ended

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    demo.demo,
    learn.learn,
    teach.teach,
    tag.tag,
    redact.redact,
    evaluate.evaluate,
    tune.tune,
    manage.info,
    diff.diff,
    check.check,
    convert.convert,
    manage.undo,
    manage.pack,
    manage.add,
    manage.rename,
    manage.remove,
    distill.distill,
    manage.export,
    serve.serve,
    bench.bench,
):
    app.command(cls=Command)(command)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"evertag {version('evertag')}")
        raise typer.Exit


@app.callback()
def _top(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Teach a trained named-entity tagger new types, without the old data and without forgetting."""


def main(arguments: list[str] | None = None) -> None:
    show_others = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *rest: Any, **named: Any) -> None:
        if not issubclass(category, EvertagWarning):
            show_others(message, category, *rest, **named)
        elif is_first_process():
            note(str(message), label="Warning: ", style="bold yellow")

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(), redirect_stderr(cast(TextIO, Forgiving(sys.stderr))):
        warnings.simplefilter("default", EvertagWarning)
        warnings.showwarning = show
        try:
            app(arguments, prog_name="evertag")
        except SystemExit as stop:
            if isinstance(stop.__context__, BrokenPipeError):  # typer exits 1 for it, which here means "rejected"
                sys.exit(_PIPE_CLOSED)
            raise
        except (EvertagError, OSError) as error:
            remedy = "" if isinstance(error, EvertagError) else ". Check the path, its permissions and the free space."
            note(f"{error}{remedy}", label="Error: ", style="bold red")
            sys.exit(2)
