"""The `evertag` command. Bad input exits 2 with a message; a failed check or gate exits 1."""

import glob
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from importlib.metadata import version
from typing import Annotated, Any, TextIO, cast

import typer
from typer.core import TyperGroup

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
from evertag.cli.console import Forgiving, is_first_process, is_one_of_several, note, say
from evertag.cli.options import Command
from evertag.errors import EvertagError, EvertagWarning

_PIPE_CLOSED = 141  # as a shell reports a command that SIGPIPE ended
_SIGNALLED = 128  # a shell adds this to the number of the signal that ended a command
_SHELL_EXPANDS_WILDCARDS = os.name != "nt"


def _hide_type_of_flags(parameters: list[Any]) -> list[Any]:
    """typer would show `<bool>` beside a flag, as if it took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


def _expand_wildcards(pattern: str) -> list[str]:
    if os.path.lexists(pattern):
        return [pattern]
    return sorted(glob.glob(os.path.expanduser(pattern), recursive=True)) or [pattern]  # noqa: PTH111, PTH207


class _Group(TyperGroup):
    """The list of commands."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _hide_type_of_flags(super().get_params(ctx))


class _Command(Command):
    """A command that expands wildcards in its list of paths where the shell does not, and nowhere else.

    On Windows typer would expand `~`, `$` and `%` in every argument, which changes a --text or a --pattern.
    """

    def get_params(self, ctx: Any) -> list[Any]:
        return _hide_type_of_flags(super().get_params(ctx))

    def invoke(self, ctx: Any) -> Any:
        for parameter in self.params:
            patterns = ctx.params.get(parameter.name)
            if patterns and parameter.nargs == -1 and not _SHELL_EXPANDS_WILDCARDS:
                ctx.params[parameter.name] = [path for one in patterns for path in _expand_wildcards(os.fspath(one))]
        return super().invoke(ctx)


app = typer.Typer(cls=_Group, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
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
    app.command(cls=_Command)(command)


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


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Python's default is to die at once on SIGTERM or SIGHUP, which would leave half-written files behind.

    One of several training processes keeps that default, since it may be waiting for another that is gone.
    """

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # A second signal ends the process at once.
        sys.exit(_SIGNALLED + number)

    handled = []
    if threading.current_thread() is threading.main_thread() and not is_one_of_several():
        known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
        handled = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


def main(arguments: list[str] | None = None) -> None:
    show_others = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *rest: Any, **named: Any) -> None:
        if not issubclass(category, EvertagWarning):
            show_others(message, category, *rest, **named)
        elif is_first_process():
            note(str(message), label="Warning: ", style="bold yellow")

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(), redirect_stderr(cast(TextIO, Forgiving(sys.stderr))), _unwinding_on_signals():
        warnings.simplefilter("default", EvertagWarning)
        warnings.showwarning = show
        try:
            app(arguments, prog_name="evertag", windows_expand_args=False)
        except SystemExit as stop:
            if isinstance(stop.__context__, BrokenPipeError):  # typer exits 1 for it, which here means "rejected"
                sys.exit(_PIPE_CLOSED)
            raise
        except (EvertagError, OSError) as error:
            remedy = "" if isinstance(error, EvertagError) else ". Check the path, its permissions and the free space."
            note(f"{error}{remedy}", label="Error: ", style="bold red")
            sys.exit(2)
