"""The POF paper's ablation in its own shape: 12 types and then one a step, with every layer of MiniLM training.

Parts, in the order in which they start:
  first-step  On dev: does step 1 gain from twice the epochs?                 results/ablation.json
  search      On dev: each method's main weight at a quarter and four times.  results/ablation-dev/
  ablation    POF, its two ablations and three rivals, as published.          results/ablation/
  others      Joint training and packs.                                       results/ablation/
  tuned       Any method again whose search found a better weight.            results/ablation/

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
from evertag.bench.entrants import Entrant, find_entrants
from evertag.bench.locks import in_turn, own_cache
from evertag.bench.profiles import find_profile
from evertag.bench.protocol import make_task
from evertag.bench.results import RESULTS, read_results
from evertag.bench.runner import open_encoder
from evertag.bench.trial import Trial
from evertag.progress import silent
from evertag.storage.manifest import short_digest

PARTS = ("first-step", "search", "ablation", "others", "tuned")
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
FACTORS = (1, 0.25, 4)
WORTH_A_RERUN = 0.5  # in macro-F1 on dev after the last step
CONVERGED = 1.0  # twice the epochs gain less macro-F1 than this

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


def with_setting(method: str, name: str, value: float) -> str:
    return f"{method[:-1]},{name}={value:g}]" if method.endswith("]") else f"{method}[{name}={value:g}]"


class Ablation:
    def __init__(self, options: Namespace) -> None:
        self.options, self.size = options, SMOKE if options.smoke else FULL
        self.parts, self.work = (
            options.only or PARTS,
            options.work / ("ablation-smoke" if options.smoke else "ablation"),
        )
        results = self.work / "results" if options.smoke else ROOT / "benchmarks" / "results"
        self.outs = {"test": results / "ablation", "dev": results / "ablation-dev"}
        self.cache, self.settings = self.work / "cache", {**SETTINGS, "epochs": self.size.epochs}
        self.checks = Results("ablation", [])
        self.checks.path = results / self.checks.path.name

    @cached_property
    def corpus(self) -> Corpus:
        return load_corpus(self.options.data / "fewnerd36")

    def protocol(self, split: str) -> Protocol:
        sizes = {"max_train": self.size.max_train, "max_eval": self.size.max_eval}
        return Protocol(first=FIRST, per_step=PER_STEP, order=ORDER, split=split, **sizes)

    def entrant(self, method: str) -> Entrant:
        return find_entrants(method, find_profile(PROFILE, per_step=PER_STEP), self.settings)[0]

    def recorded(self, split: str, method: str, seed: int) -> dict[str, Any] | None:
        runs = read_results(self.outs[split])["runs"] if (self.outs[split] / RESULTS).exists() else []
        wanted = self.entrant(method).label, seed
        return next((run for run in runs if (run["method"], run["seed"]) == wanted), None)

    def run(self, split: str, method: str, seed: int) -> None:
        if not self.recorded(split, method, seed):
            given = {"profile": PROFILE, "encoder": self.options.encoder, "settings": self.settings}
            given |= {"seeds": [seed], "cache": self.cache, "plots": False, "log": lambda line: log(f"{split}: {line}")}
            run_bench(self.corpus, self.outs[split], self.protocol(split), method, **given)

    def runs(self, split: str, methods: list[str]) -> Iterator[Job]:
        for seed in self.size.seeds if split == "test" else self.size.seeds[:1]:
            for method in methods:
                yield f"{split} {method} {seed}", partial(self.run, split, method, seed)

    def first_step(self, epochs: int) -> dict[str, Any]:
        """With the ablation's own epochs this is the model that seed 0's runs go on from."""
        base, task = open_encoder(self.options.encoder, None, False), make_task(self.corpus, self.protocol("dev"))
        with own_cache(self.cache, base.network.fingerprint()) as own:
            entrant, seed = self.entrant(f"pof[epochs={epochs}]"), self.size.seeds[0]
            places = {"states": self.work, "first_steps": self.cache, "cache": own, "key": "convergence"}
            trial = Trial(base=base, task=task, entrant=entrant, seed=seed, progress=silent, log=log, **places)
            (step,) = trial.first_step()[1]
        scores = {name: step["decodings"]["argmax"][name] for name in ("macro_f1", "micro_f1")}
        return {"split": "dev", **scores, "loss": step["loss"], "seconds": step["seconds"]}

    def candidates(self, method: str) -> dict[float, str]:
        """By the value of the main weight. The published one comes first."""
        name = MAIN_WEIGHTS[method]
        published = getattr(self.entrant(method).learner.method, name)
        return {published * k: method if k == 1 else with_setting(method, name, published * k) for k in FACTORS}

    def searched(self) -> list[str]:
        return [variant for method in MAIN_WEIGHTS for variant in self.candidates(method).values()]

    def tuned(self) -> Iterator[str]:
        for method, name in MAIN_WEIGHTS.items():
            variants = self.candidates(method).items()
            f1 = {value: self.recorded("dev", own, self.size.seeds[0])["last_macro_f1"] for value, own in variants}
            best = max(f1, key=f1.__getitem__)
            if f1[best] - next(iter(f1.values())) >= WORTH_A_RERUN:
                # Without replay POF still has this weight, and the pair must differ in replay alone.
                yield from (with_setting(own, name, best) for own in (method, *["pof-no-replay"] * (method == "pof")))

    def jobs(self) -> Iterator[Job]:
        for epochs in (self.size.epochs, 2 * self.size.epochs) if "first-step" in self.parts else ():
            yield f"epochs-{epochs}", partial(self.checks.part, f"epochs-{epochs}", partial(self.first_step, epochs))
        if "search" in self.parts or "tuned" in self.parts:
            yield from self.runs("dev", self.searched())
        if "ablation" in self.parts:
            yield from self.runs("test", list(METHODS))
        if "others" in self.parts:
            yield from self.runs("test", ["joint", "packs"])

    def work_through(self, jobs: Iterator[Job]) -> None:
        for _, job in in_turn(list(jobs), lambda job: self.work / "jobs" / short_digest([job[0]]), "--work"):
            job()

    def worker(self) -> None:
        self.work_through(self.jobs())
        if "tuned" in self.parts:
            self.work_through(self.runs("test", list(self.tuned())))

    def command(self, split: str, methods: list[str]) -> list[str]:
        """The one that gives the same runs. Once they exist it checks their settings, draws the plots and prints."""
        flags = {"first": FIRST, "per-step": PER_STEP, "max-train": self.size.max_train, "max-eval": self.size.max_eval}
        flags |= {"profile": PROFILE, "encoder": self.options.encoder, "order": ",".join(ORDER), "split": split}
        flags |= {"seeds": ",".join(map(str, self.size.seeds if split == "test" else self.size.seeds[:1]))}
        flags |= {"methods": ",".join(methods), "out": self.outs[split], "cache": self.cache}
        options = [f"--{name}={value}" for name, value in flags.items()]
        options += [f"--set={name}={value}" for name, value in self.settings.items()]
        return [sys.executable, "-m", "evertag", "bench", str(self.options.data / "fewnerd36"), *options]

    def report(self) -> None:
        if "first-step" in self.parts:
            checks = json.loads(self.checks.path.read_bytes())
            short, long = (checks[f"epochs-{k * self.size.epochs}"]["macro_f1"] for k in (1, 2))
            verdict = "has converged" if long - short < CONVERGED else "has NOT converged"
            log(f"Step 1 {verdict}: macro-F1 on dev is {short}, and {long} after twice the epochs.")
        tested = [*(METHODS if "ablation" in self.parts else ()), *(["joint", "packs"] * ("others" in self.parts))]
        tested += self.tuned() if "tuned" in self.parts else ()
        for split, methods in (("dev", self.searched() if "search" in self.parts else []), ("test", tested)):
            if methods:
                subprocess.run(self.command(split, methods), check=True)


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
