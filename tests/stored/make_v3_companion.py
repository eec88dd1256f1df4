"""How `v3-companion` was made: a format-3 model whose newer packs read a companion, its export, and a pack file.

    PYTHONPATH=tests:tests/stored python tests/stored/make_v3_companion.py NEW_FOLDER

Never write a stored folder again once it is released. A new format gets a new folder, and a script of its own.
"""

import json
import sys
from pathlib import Path

import tiny
from make_v2_packs import STORED, answers

import evertag


def main(folder):
    texts = json.loads((STORED / "v2-packs" / "expected.json").read_text())["texts"]
    companion = tiny.encoder(folder / "companion", "mpnet")
    plain = tiny.corpus(["TOOL"], n=80, seed=8)
    states = [evertag.load(STORED / "v1-adopted" / "model")]
    for step in (
        lambda t: t.learn(tiny.corpus(["SPORT"], n=12), companion="none", precision="fp32"),
        lambda t: t.learn(tiny.corpus(["TOOL"], n=24), companion=companion, unlabelled=plain, precision="fp32"),
    ):
        states.append(step(states[-1]))
    states[-1].save(folder / "model")
    states[-1].export(folder / "export")
    states[-1].pack(["SPORT", "TOOL"], folder / "types.pack")
    recorded = [{"types": t.types, "answers": answers(t, texts)} for t in states]
    (folder / "expected.json").write_text(json.dumps({"texts": texts, "steps": states[-1].steps, "states": recorded}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
