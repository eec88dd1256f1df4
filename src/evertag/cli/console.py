"""Results go to standard output; progress and warnings to standard error. Users' text is never markup."""

import json
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

from rich import progress as bars
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from evertag.progress import Advance, Progress, silent


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Nobody reads on. The command still has its work to finish, and its own exit code to give."""
        discard(self.file)


class Forgiving:
    """A stream of messages that never fails whoever writes to it, once its reader has left."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except BrokenPipeError:
            discard(self._stream)
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except BrokenPipeError:
            discard(self._stream)


def discard(stream: IO[str]) -> None:
    """Send what is still to be written nowhere. Python would otherwise fail on it again as it exits."""
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


out = _Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

_LOG_INTERVAL = 30  # seconds between lines of progress, where there is no terminal to draw bars on


def plain(text: str) -> str:
    """`text` with control characters spelled out, so that it cannot drive the terminal. Line ends stay."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    out.print(plain(message), soft_wrap=True)


def note(message: str, *, label: str = "", style: str = "") -> None:
    err.print(Text.assemble((label, style), plain(message)), soft_wrap=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2), file=Forgiving(sys.stdout), flush=True)


def wrapped(label: Text, parts: Iterable[Text], width: int) -> Text:
    """`parts` after `label`, on lines that are indented under it and break only between parts."""
    lines = [label.copy()]
    for part in parts:
        if lines[-1].cell_len > label.cell_len and lines[-1].cell_len + cell_len(part.plain.rstrip()) > width:
            lines.append(Text(" " * label.cell_len))
        lines[-1].append_text(part)
    for line in lines:
        line.rstrip()
    return Text("\n").join(lines)


def table(*headers: str) -> Table:
    """A column of names, then columns of figures."""
    result = Table(box=None, pad_edge=False)
    result.add_column(headers[0], overflow="fold")
    for header in headers[1:]:
        result.add_column(header, justify="right", overflow="fold")
    return result


def is_one_of_several() -> bool:
    return os.environ.get("WORLD_SIZE", "1") not in ("", "0", "1")


def is_first_process() -> bool:
    return not is_one_of_several() or os.environ.get("RANK", "0") == "0"


@contextmanager
def progress_bars() -> Iterator[Progress]:
    if not is_first_process():
        yield silent
    elif not err.is_terminal:
        yield _log_lines
    else:
        name = bars.TextColumn("{task.description}", markup=False)
        left = bars.TimeRemainingColumn(elapsed_when_finished=True)
        shown = bars.Progress(name, bars.BarColumn(), bars.TaskProgressColumn(), left, console=err)

        def start(stage: str, total: int) -> Advance:
            shown.start()  # not before the first stage, since a download before it draws bars of its own
            for old in shown.task_ids[:-5]:
                shown.remove_task(old)
            task = shown.add_task(plain(stage), total=total)
            return lambda done: shown.advance(task, done)

        try:
            yield start
        finally:
            shown.stop()


def _log_lines(stage: str, total: int) -> Advance:
    """Work may be reported in bursts, so a line tells of what was done before the report that prompts it."""
    note(f"{stage}...")
    started = logged = latest = time.monotonic()
    done = 0

    def advance(more: int) -> None:
        nonlocal done, logged, latest
        now = time.monotonic()
        if now - logged > _LOG_INTERVAL:
            logged = now
            if done and done + more < total:
                left = (latest - started) * total / done - (now - started)
                note(f"{stage}: {done / total:.0%}, about {max(left, 1):.0f} s left")
        done = done + more
        latest = now

    return advance
