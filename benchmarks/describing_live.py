"""`evertag learn --describe` against a real language model, for FOOD in the bundled text.

Start a server first, such as: llama-server -m MODEL.gguf --host 127.0.0.1 --port 8080
The part is named after the model. The bundled labels score both its answers and the pack that they teach.
"""

import argparse
from importlib.resources import files
from pathlib import Path
from typing import Any

from cached import only
from common import NER, ROOT, Results, evertag_process
from projects import Judge, rates, share_cache

import evertag
from evertag.evaluation.scoring import score

DEMO = Path(str(files("evertag") / "demo"))
DESCRIPTION = "the name of a dish or an ingredient, but not a drink"


def measure(url: str, model: str, n_questions: int, work: Path) -> dict[str, Any]:
    out = work / "described" / model.replace("/", "--")
    path = share_cache(out.with_name(f"{out.name}.evertag"), NER, work)
    evertag_process(
        *("learn", "--describe", f"FOOD={DESCRIPTION}", "--unlabelled", DEMO / "train.jsonl"),
        *("--ask", url, "--ask-model", model, "--ask-timeout", 600, "--max-questions", n_questions),
        *("--from", NER, "--out", out, "--overwrite", "--max-drop", 100),
    )
    gold = {document.text: document for document in only(evertag.read(DEMO / "train.jsonl"), ["FOOD"])}
    answers = [answer for answer in evertag.read(path) if answer.text in gold]
    tagger = evertag.load(out)
    report = tagger.steps[-1]["report"]
    return {
        "questions": n_questions,
        "answered": tagger.steps[-1]["sentences"],
        "answers": rates(score([gold[answer.text] for answer in answers], answers)),
        "test": rates(Judge(NER, work).score(tagger, only(evertag.read(DEMO / "test.jsonl"), ["FOOD"]))),
        "reported_agreement": round(report["scores"]["micro_f1"], 1),
        "old_types_ruined": [one["type"] for one in report["ruined"]],
        "drop_on_ordinary_text": report["ordinary"]["drop"],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url", help="the server's base URL, such as http://127.0.0.1:8080/v1")
    parser.add_argument("model", help="the name that it knows the model by")
    parser.add_argument("--questions", type=int, default=40)
    parser.add_argument("--work", type=Path, default=ROOT / "runs", help="for models and caches")
    options = parser.parse_args()
    Results("describing_live", []).part(
        options.model, lambda: measure(options.url, options.model, options.questions, options.work)
    )
