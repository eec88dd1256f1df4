from types import SimpleNamespace

import pytest

from evertag import Document, Entity
from evertag.cli import console
from evertag.cli.commands import demo


@pytest.mark.parametrize("width", range(36, 60, 3))
def test_a_line_never_breaks_inside_an_entity(monkeypatch, width):
    monkeypatch.setattr(console, "out", SimpleNamespace(width=width))
    text = "On most days they played table tennis, and ate red lentil soup."
    document = Document(text, (Entity(25, 37, "SPORT", text[25:37]), Entity(47, 62, "FOOD", text[47:62])))
    lines = demo._highlighted("after   ", document, ()).plain.splitlines()
    assert len(lines) > 1 and all(len(line) <= width and line.count("[") == line.count("]") for line in lines)
    assert " ".join(line[8:] for line in lines).endswith("played [table tennis SPORT], and ate [red lentil soup FOOD].")


def test_the_time_left_is_right_when_work_is_reported_in_bursts(monkeypatch):
    clock, lines = SimpleNamespace(now=0), []
    monkeypatch.setattr(console, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(console, "note", lines.append)
    advance = console._log_lines("Scoring", 400)
    for _ in range(4):
        clock.now += 100
        for _ in range(100):
            advance(1)
    assert lines == [
        "Scoring...",
        "Scoring: 25%, about 200 s left",
        "Scoring: 50%, about 100 s left",
        "Scoring: 75%, about 1 s left",
    ]
