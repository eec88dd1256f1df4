"""How `v1-adopted` was made. It must run on the code of commit 05c789f, whose files the folder stands for:

    git worktree add ../released 05c789f
    PYTHONPATH=../released/src:../released/tests python tests/stored/make_v1_adopted.py NEW_FOLDER

Never write a stored folder again. A new format gets a new folder, and a script of its own.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import tiny

import evertag

COMMIT = "05c789f"
DECODINGS = ("spans", "prototypes", "boundary", "viterbi", "argmax")
TEXTS = [
    *(document.text for document in tiny.corpus(["CITY", "PERSON", "DRUG", "FOOD"], n=6, seed=21)),
    # The model is unsure of these, so the decodings disagree and the scores are far from 1.
    "Mira took folic oil and lentil pie near Hong York",
    "acid soup , Byron and Kong",
    "zinc rice Oslo Kenji insulin",
    "we liked cod and apple in New",
    "💊 Ada took quinine (mango) in Cairo.",
    "so " * 70 + "Tomas took aspirin in Lima",  # longer than one window
    "",
]


def taught():
    """Someone else's checkpoint, taught twice, with an adopted type and a taught one renamed."""
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        evertag.load(tiny.encoder(Path("bare"))).learn(tiny.corpus(["CITY", "PERSON"]), precision="fp32").save("ours")
        shutil.copytree("ours", "checkpoint", ignore=shutil.ignore_patterns("evertag.json", "memory.*", "README.md"))
        tagger = evertag.load("checkpoint")
        for seed, name in enumerate(["DRUG", "FOOD"], 1):
            tagger = tagger.learn(tiny.corpus([name], n=120, seed=seed), precision="fp32")
        return tagger.rename_types({"CITY": "PLACE", "DRUG": "MEDICINE"})


def answers(folder):
    tagger = evertag.load(folder)
    return {
        decoding: [
            [[e.start, e.end, e.type, round(e.score, 4)] for e in tagger.tag(t, decoding=decoding)] for t in TEXTS
        ]
        for decoding in DECODINGS
    }


def main(out):
    code = Path(evertag.__file__).parent
    state = subprocess.check_output(["git", "describe", "--always", "--dirty", "--abbrev=7"], cwd=code, text=True)
    if state.strip() != COMMIT:
        sys.exit(f"{code} is at {state.strip()}. Put a clean checkout of {COMMIT} on PYTHONPATH.")
    out.mkdir()
    tagger = taught()
    tagger.save(out / "model")
    tagger.export(out / "export")
    tagger.export(out / "export-int8", int8=True)
    expected = {"types": tagger.types, "decoding": tagger.info()["decoding"], "steps": tagger.steps, "texts": TEXTS}
    expected |= {name: answers(out / name) for name in ("model", "export", "export-int8")}
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in expected.items())
    (out / "expected.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
