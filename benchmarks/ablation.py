"""The POF paper's ablation on text that is rich in old types, with every layer of MiniLM training.

Parts:
  pof, rivals  POF and RDP, each after its search on dev.                   results/ablation-mixed/
  ablations    POF's variants, at the settings that POF's search chose.     results/ablation-mixed/
  bounds       Joint training, and packs with and without their companion.  results/ablation-mixed/
  readings     On dev: what might hide a gain of old-class distillation.    results/ablation-mixed-dev/

Run the same command again to continue after a kill, or while it is running to add a worker.
"""

from collections import Counter
from dataclasses import replace
from typing import Any

from common import ROOT, parser

from evertag.bench import Protocol, run_bench
from evertag.bench.corpus import load_corpus
from evertag.bench.results import Results
from evertag.bench.search import Choice, best_of, recorded_tries

N_TYPES = 16  # The commonest come first, so that the later steps' text is full of them.
N_TRAINED = 3200  # This gives each later step over 300 mentions of old types.
N_SCORED = 1500  # Each is tagged five times in each run.
SEEDS = (0, 1, 2)
SETTINGS = {"train_layers": "all", "learning_rate": 2e-4}
SUMMED = "pof[feature_weight=768]"  # Eq. 10 as a sum over MiniLM's 384 dimensions, not a mean
# Equal rates move the features further, and without ExtendNER's distillation less else holds the old types.
UNGUARDED = "later_rate_factor=1,distillation_weight=0"
# Each line asks whether a choice of ours hides a gain of old-class distillation.
READINGS = (
    # Is the term too weak, with Eq. 10 divided by all words?
    "pof-no-ofkd,pof[per_old_word=true]",
    # Do the chosen settings leave it nothing to do?
    f"pof-no-ofkd[{UNGUARDED}],pof[{UNGUARDED}],pof[{UNGUARDED},feature_weight=768]",
)

options = parser(__doc__).parse_args()
corpus = load_corpus(options.data / "fewnerd66")
mentions = Counter(entity.type for document in corpus.train for entity in document.entities)
order = [name for name, _ in mentions.most_common(N_TYPES)]
ON_TEST = Protocol(first=8, per_step=2, order=order, max_train=N_TRAINED, max_eval=N_SCORED)


def run(methods: str, *, split: str = "test", **settings: Any) -> Results:
    return run_bench(
        corpus,
        ROOT / "benchmarks" / "results" / ("ablation-mixed" if split == "test" else "ablation-mixed-dev"),
        replace(ON_TEST, split=split),
        methods,
        profile="quick",
        seeds=SEEDS if split == "test" else SEEDS[:1],
        settings={**SETTINGS, **settings},
        cache=options.work / "ablation",
        log=lambda line: print(line, flush=True),
    )


def chosen_for_pof() -> Choice:
    pof = next(recorded for recorded in run("pof")["runs"] if recorded["method"] == "pof")
    return best_of(recorded_tries(pof))


def is_wanted(part: str) -> bool:
    return not options.only or part in options.only


if is_wanted("pof"):
    run("pof")
if is_wanted("rivals"):
    run("rdp")
if is_wanted("ablations"):
    run(f"pof-no-ofkd,pof-no-replay,{SUMMED}", **chosen_for_pof())
if is_wanted("bounds"):
    run("joint,packs,packs[companion=none]")
if is_wanted("readings"):
    run(",".join(READINGS), split="dev", **chosen_for_pof())
