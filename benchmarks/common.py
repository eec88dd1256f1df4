"""What the benchmark scripts share: arguments, resumable results, and measuring a real process."""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
INPUTS = ROOT / "benchmarks" / "inputs"
NER = "dslim/bert-base-NER"
BARE = "google-bert/bert-base-cased"
SMALL = "sentence-transformers/all-MiniLM-L6-v2"
SIX_TYPES = {
    "other-chemicalthing": "CHEMICAL",
    "other-livingthing": "ORGANISM",
    "other-currency": "CURRENCY",
    "other-educationaldegree": "DEGREE",
    "art-film": "FILM",
    "building-airport": "AIRPORT",
}
"""The names that `extend` gives to six of Few-NERD's types."""


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    made.add_argument("data", type=Path, help="the folder of corpora; see docs/research/reproducing.md")
    made.add_argument("--work", type=Path, default=ROOT / "runs", help="for models and caches")
    made.add_argument("--only", nargs="+", default=[], metavar="PART", help="run just these parts")
    return made


class Results:
    """`benchmarks/results/NAME.json`. A part that is already there is not run again: delete it to repeat it."""

    def __init__(self, name: str, only: list[str]) -> None:
        self.path, self.only = ROOT / "benchmarks" / "results" / f"{name}.json", only

    def _read(self) -> dict[str, Any]:
        return json.loads(self.path.read_text(encoding="utf-8")) if self.path.exists() else {}

    def part(self, key: str, measure: Callable[[], dict[str, Any]]) -> None:
        if self.only and key not in self.only:
            return
        if key not in self._read():
            result = {**measure(), "machine": machine()}
            self.path.parent.mkdir(exist_ok=True)
            self.path.write_text(json.dumps({**self._read(), key: result}, indent=1) + "\n", encoding="utf-8")
        print(key, json.dumps(self._read()[key]), flush=True)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    cpu = next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.processor())
    torch = sys.modules.get("torch")
    gpu = f"{torch.cuda.get_device_name()}, " if torch and torch.cuda.is_available() else ""
    libraries = ", ".join(f"{name} {version(name)}" for name in ("onnxruntime", "torch", "transformers"))
    return f"{gpu}{cpu}, {os.cpu_count()} cores, {libraries}"


def evertag_process(*arguments: object, allowed: tuple[int, ...] = (0,)) -> dict[str, Any]:
    return measure_process("-m", "evertag", *arguments, allowed=allowed)


def measure_process(*arguments: object, allowed: tuple[int, ...] = (0,)) -> dict[str, Any]:
    """Run Python. Gives its seconds, its peak memory and its exit code.

    On Linux a child starts with its parent's peak, so the child is started by a small launcher.
    """
    launcher = (
        "import resource, subprocess, sys; code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(code)"
    )
    command = [sys.executable, "-c", launcher, sys.executable, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=log, check=False)
        seconds = time.perf_counter() - started
        if done.returncode not in allowed:
            log.seek(0)
            sys.exit(log.read())
    peak = int(done.stdout) * (1 if sys.platform == "darwin" else 1024)
    return {"seconds": round(seconds, 2), "peak_gb": round(peak / 1e9, 2), "exit": done.returncode}


def rounded(scores: Any) -> dict[str, Any]:
    """The figures of `Tagger.evaluate` that results files keep."""
    return {
        "micro_f1": round(scores.micro_f1, 1),
        "macro_f1": round(scores.macro_f1, 1),
        "precision": round(scores.micro.precision, 1),
        "recall": round(scores.micro.recall, 1),
        "types": {name: round(score.f1, 1) for name, score in scores.types.items()},
    }


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def rates(runners: dict[Any, Callable[[], Any]], n_items: int, *, rounds: int) -> dict[Any, list[float]]:
    """Items a second in each round. The runners take turns, so that a machine's slow spells fall on all of them."""
    result: dict[Any, list[float]] = {name: [] for name in runners}
    for _ in range(rounds):
        for name, work in runners.items():
            result[name].append(round(n_items / timed(work)[0], 1))
    return result
