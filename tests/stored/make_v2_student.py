"""How `v2-student` was made: a student of `v2-packs`, and its export in int8.

PYTHONPATH=tests python tests/stored/make_v2_student.py NEW_FOLDER
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import tiny

import evertag

STORED = Path(__file__).parent


def main(folder):
    texts = json.loads((STORED / "v2-packs" / "expected.json").read_text())["texts"]
    with TemporaryDirectory() as scratch:
        raw, encoder = [d.text for d in tiny.corpus(["SPORT"], n=400)], tiny.encoder(Path(scratch, "tiny"))
        student = evertag.load(STORED / "v2-packs" / "model").distill(raw, student=encoder, epochs=10)
    student.save(folder / "model")
    student.export(folder / "export-int8", int8=True)
    answers = {
        name: [[entity.to_dict() for entity in evertag.load(folder / name).tag(text)] for text in texts]
        for name in ("model", "export-int8")
    }
    (folder / "expected.json").write_text(json.dumps({"texts": texts, "steps": student.steps, "answers": answers}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
