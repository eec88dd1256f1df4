"""Distil the model with `extend`'s six packs from `fewnerd36/train.txt` as plain text.

To save time, the teacher runs in int8. benchmarks/tagging.py scores and times the student that this leaves in --work.
"""

import time
from typing import Any

from common import Results, parser
from extended import make_extended

import evertag

options = parser(__doc__).parse_args()


def distil() -> dict[str, Any]:
    texts = [sentence.text for sentence in evertag.read(options.data / "fewnerd36" / "train.txt")]
    teacher = evertag.load(make_extended(options), backend="onnx-int8")
    student = teacher.distill(texts, checkpoints=options.work / "distilling")
    student.save(options.work / "student", overwrite=True)
    step = student.steps[-1]
    return {
        "cpu_minutes": round(time.process_time() / 60, 1),
        **{name: step[name] for name in ("given", "sentences", "mentions", "settings", "held_out")},
        "agreement": {name: scores["f1"] for name, scores in step["agreement"]["types"].items()},
    }


Results("distilling", options.only).part("distil", distil)
