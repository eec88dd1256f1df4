"""Distil the last model of benchmarks/extend.py from `fewnerd36/train.txt` as plain text, with the defaults.

benchmarks/tagging.py scores and times the student that this leaves in --work.
"""

from typing import Any

from common import Results, evertag_process, parser

import evertag

options = parser(__doc__).parse_args()


def distil() -> dict[str, Any]:
    """The teacher's time for the whole text is from its speed on the held-out sentences, within the same command."""
    text, student = options.work / "plain.txt", options.work / "student"
    sentences = evertag.read(options.data / "fewnerd36" / "train.txt")
    text.write_text("".join(sentence.text + "\n" for sentence in sentences), encoding="utf-8")
    run = evertag_process(
        "distill", options.work / "extend" / "span-rescoring-3", text, "--out", student, "--overwrite"
    )
    step = evertag.load(student).steps[-1]
    needed = step["given"] / step["per_second"]["teacher"]
    return {
        **run,
        "teacher_seconds": round(needed),
        "ratio": round(run["seconds"] / needed, 2),
        **{name: step[name] for name in ("given", "sentences", "mentions", "settings", "held_out", "per_second")},
        "agreement": {name: own["f1"] for name, own in step["agreement"]["types"].items()},
    }


Results("distilling", options.only).part("distil", distil)
