"""The model that the speed benchmarks time: dslim/bert-base-NER with the six packs of `extend`, made with no flags."""

import argparse
from pathlib import Path

from common import NER, evertag_process


def make_extended(options: argparse.Namespace) -> Path:
    """Its folder in --work. It is made if it is not there."""
    start: Path | str = NER
    for number in (1, 2, 3):
        folder = options.work / f"extended-{number}"
        if not folder.exists():
            evertag_process("learn", options.data / "extend" / f"step{number}.conll", "--from", start, "--out", folder)
        start = folder
    return folder
