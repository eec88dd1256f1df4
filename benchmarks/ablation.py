"""The POF paper's ablation in its own shape: 12 types and then one a step, with every layer of MiniLM training.

Parts, in the order in which they start:
  first-step  On dev: does step 1 gain from twice the epochs?                       results/ablation.json
  search      On dev: main weights, other readings of POF, and lower later rates.   results/ablation-dev/
  ablation    POF, its two ablations and three rivals, as published.                results/ablation/
  others      Joint training and packs.                                             results/ablation/
  gentle      The ablation again, with later steps at a fifth of step 1's rates.    results/ablation-gentle/
  slices      How many mentions of old types each later step's text has.            results/ablation.json
  tuned       Any method again whose search found a better setting.                 results/ablation/

No part changes the settings of another's runs. Run the same command again to continue after a kill, or while it is
running to add workers.
"""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

from common import ROOT, SMALL, Results, parser

from evertag.bench import Protocol, run_bench
from evertag.bench.corpus import Corpus, load_corpus
from evertag.bench.profiles import find_profile
from evertag.bench.protocol import make_task
from evertag.bench.results import RESULTS, read_results
from evertag.bench.runner import open_encoder
from evertag.bench.trial import Trial
from evertag.bench.variants import Variant, find_variants
from evertag.files.checksums import short_digest
from evertag.files.locks import in_turn, own_cache
from evertag.progress import silent

PARTS = ("first-step", "search", "ablation", "others", "gentle", "slices", "tuned")
ORDER = (
    *("art-film", "art-music", "art-writtenart", "event-attack/battle/war/militaryconflict", "event-other"),
    *("event-sportsevent", "location-road/railway/highway/transit", "organization-education"),
    *("organization-government/governmentagency", "organization-media/newspaper", "organization-sportsleague"),
    *("other-chemicalthing", "other-livingthing", "person-actor", "product-other", "product-software"),
)
"""The 16 types with the most mentions in fewnerd36's training set, alphabetically."""
FIRST, PER_STEP, PROFILE = 12, 1, "quick"
SETTINGS = {"train_layers": "all", "batch_size": 8, "learning_rate": 1e-4}
FULL = Namespace(max_train=6400, max_eval=2000, epochs=4, seeds=(0, 1, 2))
SMOKE = Namespace(max_train=64, max_eval=20, epochs=1, seeds=(0, 1))

RDP = "rdp[freeze_old_rows=true]"
METHODS = ("pof", "pof-no-replay", "pof-no-ofkd", "is3", "extendner", RDP)
MAIN_WEIGHTS = {"pof": "feature_weight", **dict.fromkeys(("is3", "extendner", RDP), "distillation_weight")}
FACTORS = (0.25, 4)
SUMMED = "feature_weight=768"  # Eq. 10 as a sum over MiniLM's 384 dimensions, not a mean
READINGS = ("per_old_word=true", SUMMED, "freeze_old_rows=true")
"""Of what POF's paper leaves open. They join its search."""
GENTLE_METHODS = (*METHODS, f"pof[{SUMMED}]")
GENTLE = 0.2  # the papers' SGD goes from 2e-3 in step 1 to 4e-4 after it
WORTH_A_RERUN = 0.5  # in macro-F1 on dev after the last step
CONVERGED = 1.0  # twice the epochs gain less macro-F1 than this
ARMS = {
    "test": ("ablation", "test", {}),
    "dev": ("ablation-dev", "dev", {}),
    "gentle": ("ablation-gentle", "test", {"later_rate_factor": GENTLE}),
}
"""The folder of results, the sentences scored, and settings for all its runs."""

ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",  # two processes of one thread do more than one of two
    "EVERTAG_CHECKPOINT_SECONDS": "120",
    # glibc would hand the gradients' memory back after each update, and fault it in again for the next.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**32),
}

Job = tuple[str, Callable[[], None]]


def log(line: str) -> None:
    print(time.strftime("%H:%M:%S"), line, flush=True)


def with_setting(method: str, setting: str) -> str:
    return f"{method[:-1]},{setting}]" if method.endswith("]") else f"{method}[{setting}]"


class Ablation:
    def __init__(self, options: Namespace) -> None:
        self.options, self.size = options, SMOKE if options.smoke else FULL
        self.parts, self.work = (
            options.only or PARTS,
            options.work / ("ablation-smoke" if options.smoke else "ablation"),
        )
        results = self.work / "results" if options.smoke else ROOT / "benchmarks" / "results"
        self.outs = {arm: results / folder for arm, (folder, _, _) in ARMS.items()}
        self.cache = self.work / "cache"
        self.settings = {arm: {**SETTINGS, "epochs": self.size.epochs, **own} for arm, (_, _, own) in ARMS.items()}
        self.checks = Results("ablation", [])
        self.checks.path = results / self.checks.path.name

    @cached_property
    def corpus(self) -> Corpus:
        return load_corpus(self.options.data / "fewnerd36")

    def protocol(self, arm: str) -> Protocol:
        sizes = {"max_train": self.size.max_train, "max_eval": self.size.max_eval}
        return Protocol(first=FIRST, per_step=PER_STEP, order=ORDER, split=ARMS[arm][1], **sizes)

    def seeds(self, arm: str) -> tuple[int, ...]:
        return self.size.seeds[:1] if arm == "dev" else self.size.seeds

    def variant(self, method: str) -> Variant:
        return find_variants(method, find_profile(PROFILE, per_step=PER_STEP), self.settings["dev"])[0]

    def recorded(self, arm: str, method: str, seed: int) -> dict[str, Any] | None:
        runs = read_results(self.outs[arm])["runs"] if (self.outs[arm] / RESULTS).exists() else []
        wanted = self.variant(method).label, seed
        return next((run for run in runs if (run["method"], run["seed"]) == wanted), None)

    def run(self, arm: str, method: str, seed: int) -> None:
        if not self.recorded(arm, method, seed):
            given = {"profile": PROFILE, "encoder": self.options.encoder, "settings": self.settings[arm]}
            given |= {"seeds": [seed], "cache": self.cache, "plots": False, "log": lambda line: log(f"{arm}: {line}")}
            run_bench(self.corpus, self.outs[arm], self.protocol(arm), method, **given)

    def runs(self, arm: str, methods: list[str]) -> Iterator[Job]:
        for seed in self.seeds(arm):
            for method in methods:
                yield f"{arm} {method} {seed}", partial(self.run, arm, method, seed)

    def first_step(self, epochs: int) -> dict[str, Any]:
        """With the ablation's own epochs this is the model that seed 0's runs go on from."""
        base, task = open_encoder(self.options.encoder, None, False), make_task(self.corpus, self.protocol("dev"))
        with own_cache(self.cache, base.network.fingerprint()) as own:
            variant, seed = self.variant(f"pof[epochs={epochs}]"), self.size.seeds[0]
            places = {"states": self.work, "first_steps": self.cache, "cache": own, "key": "convergence"}
            trial = Trial(base=base, task=task, variant=variant, seed=seed, progress=silent, log=log, **places)
            (step,) = trial.first_step()[1]
        scores = {name: step["decodings"]["argmax"][name] for name in ("macro_f1", "micro_f1")}
        return {"split": "dev", **scores, "loss": step["loss"], "seconds": step["seconds"]}

    def old_mentions(self) -> dict[str, Any]:
        """In each later step's text. They are unmarked there, and are all that POF's feature term is meant for."""
        task = make_task(self.corpus, self.protocol("dev"))
        mentions = [
            sum(entity.type in task.seen(step) for document in part for entity in document.entities)
            for step, part in enumerate(task.slices[1:])
        ]
        return {"sentences": [len(part) for part in task.slices[1:]], "mentions": mentions}

    def candidates(self, method: str) -> list[str]:
        """The settings that are tried beside the published ones."""
        name = MAIN_WEIGHTS[method]
        published = getattr(self.variant(method).learner.method, name)
        return [*(f"{name}={published * k:g}" for k in FACTORS), *(READINGS if method == "pof" else ())]

    def searched(self) -> Iterator[str]:
        for method in MAIN_WEIGHTS:
            yield from (method, *(with_setting(method, setting) for setting in self.candidates(method)))
        # No candidate for `tuned`: a lower rate is no method's own, and `gentle` gives it to all.
        for method in ("pof", "pof-no-ofkd", RDP, f"pof[{SUMMED}]"):
            yield with_setting(method, f"later_rate_factor={GENTLE}")

    def tuned(self) -> Iterator[str]:
        def f1(method: str) -> float:
            return self.recorded("dev", method, self.size.seeds[0])["last_macro_f1"]

        for method in MAIN_WEIGHTS:
            scores = {setting: f1(with_setting(method, setting)) for setting in self.candidates(method)}
            best = max(scores, key=scores.__getitem__)
            if scores[best] - f1(method) >= WORTH_A_RERUN:
                yield with_setting(method, best)

    def jobs(self) -> Iterator[Job]:
        for epochs in (self.size.epochs, 2 * self.size.epochs) if "first-step" in self.parts else ():
            yield f"epochs-{epochs}", partial(self.checks.part, f"epochs-{epochs}", partial(self.first_step, epochs))
        if "search" in self.parts or "tuned" in self.parts:
            yield from self.runs("dev", list(self.searched()))
        if "ablation" in self.parts:
            yield from self.runs("test", list(METHODS))
        if "others" in self.parts:
            yield from self.runs("test", ["joint", "packs[companion=none]"])
        if "gentle" in self.parts:
            yield from self.runs("gentle", list(GENTLE_METHODS))
        if "slices" in self.parts:
            yield "old-mentions", partial(self.checks.part, "old-mentions", self.old_mentions)

    def work_through(self, jobs: Iterator[Job]) -> None:
        for _, job in in_turn(list(jobs), lambda job: self.work / "jobs" / short_digest([job[0]]), "--work"):
            job()

    def worker(self) -> None:
        self.work_through(self.jobs())
        if "tuned" in self.parts:
            self.work_through(self.runs("test", list(self.tuned())))

    def command(self, arm: str, methods: list[str]) -> list[str]:
        """The one that gives the same runs. Once they exist it checks their settings, draws the plots and prints."""
        flags = {"first": FIRST, "per-step": PER_STEP, "max-train": self.size.max_train, "max-eval": self.size.max_eval}
        flags |= {"profile": PROFILE, "encoder": self.options.encoder, "order": ",".join(ORDER)}
        flags |= {"split": ARMS[arm][1], "seeds": ",".join(map(str, self.seeds(arm)))}
        flags |= {"methods": ",".join(methods), "out": self.outs[arm], "cache": self.cache}
        options = [f"--{name}={value}" for name, value in flags.items()]
        options += [f"--set={name}={value}" for name, value in self.settings[arm].items()]
        return [sys.executable, "-m", "evertag", "bench", str(self.options.data / "fewnerd36"), *options]

    def report(self) -> None:
        if "first-step" in self.parts:
            checks = json.loads(self.checks.path.read_bytes())
            short, long = (checks[f"epochs-{k * self.size.epochs}"]["macro_f1"] for k in (1, 2))
            verdict = "has converged" if long - short < CONVERGED else "has NOT converged"
            log(f"Step 1 {verdict}: macro-F1 on dev is {short}, and {long} after twice the epochs.")
        tested = [
            *(METHODS if "ablation" in self.parts else ()),
            *(["joint", "packs[companion=none]"] * ("others" in self.parts)),
        ]
        tested += self.tuned() if "tuned" in self.parts else ()
        searched = list(self.searched()) if "search" in self.parts else []
        gentle = list(GENTLE_METHODS) if "gentle" in self.parts else []
        for arm, methods in (("dev", searched), ("test", tested), ("gentle", gentle)):
            if methods:
                subprocess.run(self.command(arm, methods), check=True)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--workers", type=int, default=2, help="processes, of one thread each")
    arguments.add_argument("--smoke", action="store_true", help="a few sentences, with results under --work")
    arguments.add_argument("--encoder", default=SMALL, help="another one, for --smoke")
    options = arguments.parse_args()
    if unknown := [part for part in options.only if part not in PARTS]:
        arguments.error(f"there is no part called {unknown[0]}. Choose from: {', '.join(PARTS)}")
    if options.workers < 1 or (options.encoder != SMALL and not options.smoke):
        arguments.error("give --workers 1 or more, and --encoder only with --smoke")
    os.environ.update(ENVIRONMENT)  # for the workers, which read it as they start
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # which stops the workers too
    ablation, context = Ablation(options), multiprocessing.get_context("spawn")
    ablation.checks.path.parent.mkdir(parents=True, exist_ok=True)
    workers = [context.Process(target=ablation.worker, daemon=True) for _ in range(options.workers)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if any(worker.exitcode for worker in workers):
        sys.exit("A worker failed. Finished steps are kept: run the same command to continue.")
    ablation.report()


if __name__ == "__main__":
    main()
