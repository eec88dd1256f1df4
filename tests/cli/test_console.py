from types import SimpleNamespace

from evertag.cli import console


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
