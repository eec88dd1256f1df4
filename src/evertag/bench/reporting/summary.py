"""Gather a method's runs, and average figures over their seeds."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, stdev

import numpy as np

from evertag.bench.measures import Record
from evertag.bench.results import Results
from evertag.learning.pack_learner import PackLearner


@dataclass(frozen=True)
class Spread:
    """A figure's mean over seeds. `deviation` is the sample standard deviation, which one seed does not have."""

    mean: float
    deviation: float | None

    def __str__(self) -> str:
        return f"{self.mean:.2f}" if self.deviation is None else f"{self.mean:.2f} ± {self.deviation:.2f}"


def spread(values: Iterable[float | None]) -> Spread | None:
    known = [value for value in values if value is not None]
    return Spread(fmean(known), stdev(known) if len(known) > 1 else None) if known else None


@dataclass(frozen=True)
class Group:
    """The runs of one method, in order of seed."""

    label: str
    runs: list[Record]

    @property
    def decoding(self) -> str:
        return self.runs[0]["decoding"]

    @property
    def is_packs(self) -> bool:
        return self.runs[0]["method_name"] == PackLearner.name

    @property
    def reads_companion(self) -> bool:
        """A run that does not record this read one if it has the setting, with any value but "none"."""
        for run in self.runs:
            was_allowed = run["settings"].get("companion", "none") != "none"
            if run["steps"][-1].get("reads_companion", was_allowed):
                return True
        return False

    def has(self, decoding: str | None) -> bool:
        """Packs have only one decoding, and runs that an earlier evertag recorded lack those that came later."""
        return all((decoding or self.decoding) in run["decodings"] for run in self.runs)

    def curve(self, decoding: str | None = None) -> list[Spread | None]:
        """Macro-F1 at each step, by default under the method's headline decoding."""
        return [
            spread(step["decodings"][decoding or self.decoding]["macro_f1"] for step in steps)
            for steps in zip(*(run["steps"] for run in self.runs), strict=True)
        ]

    def type_f1(self) -> list[list[float | None]]:
        """By step, then by type in the order learned. A type that is not yet learned, or not scored, has `None`."""
        by_step = [
            [spread(values) for values in zip(*(s["decodings"][self.decoding]["type_f1"] for s in steps), strict=True)]
            for steps in zip(*(run["steps"] for run in self.runs), strict=True)
        ]
        return [[f1.mean if f1 else None for f1 in row] + [None] * (len(by_step[-1]) - len(row)) for row in by_step]

    def drift(self, words: str) -> list[Spread | None]:
        """Of "old" or of "other" words, at each step after the first. Not all runs have it."""
        return [
            spread((step.get("drift") or {}).get(words) for step in steps)
            for steps in zip(*(run["steps"][1:] for run in self.runs), strict=True)
        ]

    def confusion(self) -> list[list[int]]:
        return np.sum([run["confusion"] for run in self.runs], axis=0).tolist()


def groups(results: Results) -> list[Group]:
    """In the order in which the methods were first run."""
    runs: dict[str, list[Record]] = {}
    for run in results["runs"]:
        runs.setdefault(run["method"], []).append(run)
    return [Group(label, sorted(same, key=lambda run: run["seed"])) for label, same in runs.items()]


def types_of(results: Results) -> list[str]:
    return [name for types in results["config"]["protocol"]["steps"] for name in types]


def title(results: Results) -> str:
    config = results["config"]
    protocol = config["protocol"]
    return f"{config['corpus']['name']}, FG-{protocol['first']}-PG-{protocol['per_step']}, {config['profile']} profile"


def conditions(results: Results) -> str:
    """What a reader needs before comparing these figures with others."""
    config = results["config"]
    protocol = config["protocol"]
    available = config["corpus"][protocol["split"]]
    scored = min(available, protocol["max_eval"] or available)
    which = f"all {available:,}" if scored == available else f"{scored:,} of the {available:,}"
    empty = "dropped" if protocol["drop_empty"] else "kept"
    return (
        f"{config['encoder']}. {len(types_of(results))} types in {len(protocol['steps'])} steps, from "
        f"{sum(protocol['slices']):,} training sentences ({protocol['slicing']} slicing). Scored on {which} "
        f"{protocol['split']} sentences; those with no entity of the types so far are {empty}."
    )
