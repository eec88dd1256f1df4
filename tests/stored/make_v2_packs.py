"""How `v2-packs` was made: a format-2 model with every kind of step, its export, and a pack file.

    PYTHONPATH=tests python tests/stored/make_v2_packs.py NEW_FOLDER

Never write a stored folder again once it is released. A new format gets a new folder, and a script of its own.
"""

import json
import sys
from pathlib import Path

import tiny

import evertag

STORED = Path(__file__).parent


def answers(tagger, texts):
    return {
        str(overlaps): [[entity.to_dict() for entity in tagger.tag(text, overlaps=overlaps)] for text in texts]
        for overlaps in (False, True)
    }


def main(folder):
    texts = [*json.loads((STORED / "v1-adopted" / "expected.json").read_text())["texts"]]
    texts += [document.text for document in tiny.corpus(["SPORT", "TOOL"], n=6, seed=22)] + ["so ord-12 and Lima"]
    states = [evertag.load(STORED / "v1-adopted" / "model")]
    for step in (
        lambda t: t.learn(tiny.corpus(["SPORT"], n=40), method="packs", precision="fp32"),
        lambda t: t.learn(tiny.corpus(["SPORT", "PERSON"], n=4, seed=1), precision="fp32"),
        lambda t: t.learn(terms={"TOOL": ["hand saw"]}, patterns={"ORDER": r"ord-\d+"}, never={"PLACE": ["Lima"]}),
        lambda t: t.tune(tiny.corpus(["SPORT"], seed=2), recall={"SPORT": 80}),
        lambda t: t.remove_types(["FOOD"]),
    ):
        states.append(step(states[-1]))
    states[-1].save(folder / "model")
    states[-1].export(folder / "export")
    states[-1].pack(["SPORT", "TOOL", "ORDER"], folder / "types.pack")
    recorded = [{"types": t.types, "answers": answers(t, texts)} for t in states]
    (folder / "expected.json").write_text(json.dumps({"texts": texts, "steps": states[-1].steps, "states": recorded}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
