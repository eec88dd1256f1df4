"""Run a benchmark: every method under every seed, skipping what `results.json` already holds."""

import os
import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from evertag.bench.corpus import Corpus, load_corpus
from evertag.bench.measures import DECODINGS, Record, confusion, summarise
from evertag.bench.profiles import find_profile
from evertag.bench.protocol import Protocol, make_task
from evertag.bench.reporting.example_sentences import EXAMPLES, add_examples
from evertag.bench.reporting.publishing import can_plot, write_outputs
from evertag.bench.results import Results, find_tries, is_complete, open_results, write_results
from evertag.bench.search import Try, best_of
from evertag.bench.searching import search_on_dev
from evertag.bench.trial import Trial
from evertag.bench.variants import Variant, find_variants
from evertag.encoder.pytorch.trunk import uses_bf16
from evertag.errors import EvertagError, warn
from evertag.files.atomic import write_file
from evertag.files.checksums import short_digest
from evertag.files.locks import in_turn, own_cache, waiting_for
from evertag.methods.base import Method
from evertag.model.model import Model
from evertag.progress import Progress, silent
from evertag.storage.loading import Opening

_IGNORED = f"# Working files, and the two that hold corpus sentences.\n/state/\n/cache/\n/{EXAMPLES}\n/report.html\n"
_LOCK = "state/lock"  # held while the results, and all that is drawn from them, are rewritten


def run_bench(
    corpus: str | os.PathLike[str] | Corpus,
    out: str | os.PathLike[str],
    protocol: Protocol,
    methods: str | Sequence[str | Method],
    *,
    profile: str = "cpu",
    seeds: Sequence[int] = (0,),
    encoder: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    decoding: str | None = None,
    search: bool = True,
    tag_column: str | None = None,
    cache: str | os.PathLike[str] | None = None,
    device: str | None = None,
    allow_pickle: bool = False,
    plots: bool = True,
    progress: Progress = silent,
    log: Callable[[str], None] = lambda line: None,
) -> Results:
    """Run what is missing from `out`, and return the contents of its `results.json`.

    Several processes may work on one `out`. Each run is made by one of them.

    Args:
        corpus: A folder with train, dev and test files, or "few-nerd".
        methods: As for `--methods`, such as `"pof,rdp[temperature=2],packs,joint"`, or a list of names and methods.
        encoder, settings, decoding: These override the profile's. `settings` are as for `--set`.
        search: Under `quick` and `cpu`, choose each method's later rates and main weight on dev.
        cache: The folder of the trunk's cache and of the first steps, by default inside `out`.
        device, allow_pickle: As for `evertag.load`.
        plots: Whether to draw them. The tables and the report are written either way.
        log: Is told of each finished step.
    """
    folder = Path(out)
    found = find_profile(profile, per_step=protocol.per_step)
    chosen = replace(
        found,
        encoder=str(encoder or found.encoder),
        decoding=decoding or found.decoding,
        searches=found.searches and search and protocol.split == "test",  # Dev cannot both choose and judge.
    )
    variants = find_variants(methods, chosen, settings or {})
    data = corpus if isinstance(corpus, Corpus) else load_corpus(corpus, tag_column=tag_column)
    task = make_task(data, protocol)
    if chosen.searches and not task.dev:
        warn(f"{data.name}: there are no dev sentences to search on, so every method keeps its default settings.")
        chosen = replace(chosen, searches=False)
        variants = [replace(variant, searched=()) for variant in variants]
    _check(variants, seeds, decoding=chosen.decoding, has_dev=bool(task.dev), place=data.name)
    plots = plots and can_plot()
    encoder_is_folder = Path(chosen.encoder).expanduser().is_dir()
    config: dict[str, Any] = {
        "corpus": data.describe(),
        "protocol": task.describe(),
        "profile": profile,
        "profile_version": chosen.version,
        "search": chosen.searches,
        "encoder": Path(chosen.encoder).resolve().name if encoder_is_folder else chosen.encoder,
    }
    with waiting_for(folder / _LOCK, "--out"):
        results = open_results(folder, config)
        wanted = [(variant, seed) for seed in dict.fromkeys(seeds) for variant in variants]
        pending = [(variant, seed) for variant, seed in wanted if not is_complete(results, folder, variant, seed)]
        if not (folder / ".gitignore").exists():
            write_file(folder / ".gitignore", _IGNORED)
        if not pending:
            write_outputs(folder, plots=plots)
            return results
    base = _open_encoder(chosen.encoder, device, allow_pickle)
    caches = Path(cache) if cache else folder / "cache"
    weights = base.network.fingerprint()
    key = short_digest([config["corpus"]["fingerprint"], config["protocol"], weights])
    with own_cache(caches, weights) as trunk_cache:
        places = {"states": folder / "state", "first_steps": caches, "cache": trunk_cache}
        trials = [
            Trial(base=base, task=task, variant=variant, seed=seed, key=key, progress=progress, log=log, **places)
            for variant, seed in pending
        ]
        for trial in in_turn(trials, lambda trial: trial.state.lock, "--out"):
            results = open_results(folder, config)
            if not is_complete(results, folder, trial.variant, trial.seed):
                tries = find_tries(results, trial.variant) or search_on_dev(trial)
                _finish(trial, tries, folder, config, plots=plots)
    return open_results(folder, config)


def _finish(trial: Trial, tries: Sequence[Try], out: Path, config: Mapping[str, Any], *, plots: bool) -> None:
    if tries:
        trial = replace(trial, variant=trial.variant.with_choice(best_of(tries)))
    variant = trial.variant
    steps, predicted = trial.run()
    tagged = predicted[variant.decoding]
    figures = summarise(steps, variant.decoding)
    run = {"method": variant.label, "seed": trial.seed, **variant.describe(), "environment": _environment(trial)}
    run |= {"tries": [asdict(tried) for tried in tries], **figures, "confusion": confusion(trial.task, tagged)}
    with waiting_for(out / _LOCK, "--out"):
        results = open_results(out, config)  # with what other processes have added meanwhile
        if not is_complete(results, out, variant, trial.seed):
            add_examples(out, results, trial.task, variant.label, trial.seed, tagged)
            write_results(out, {**results, "runs": [*results["runs"], run]})
        trial.state.delete()
        trial.log(
            f"{variant.label}, seed {trial.seed}: done, macro-F1 {figures['last_macro_f1']:.1f} after the last step "
            f"and {figures['average_macro_f1']:.1f} on average ({variant.decoding})"
        )
        write_outputs(out, plots=plots)


def _check(
    variants: Sequence[Variant], seeds: Sequence[int], *, decoding: str | None, has_dev: bool, place: str
) -> None:
    """Refuse now what would otherwise fail hours in."""
    if not seeds:
        raise EvertagError("--seeds names no seed. Give at least one, as in --seeds 0,1,2.")
    for variant in variants:
        for seed in seeds:
            variant.learner_at(0, seed)
        asked = decoding or variant.decoding
        if asked not in DECODINGS:
            raise EvertagError(
                f"{variant.label}: bench does not score the decoding {asked!r}. "
                f"Give --decoding one of: {', '.join(DECODINGS)}."
            )
        if variant.method and variant.learner.settings.keep_best and not has_dev:
            raise EvertagError(
                f"{place}: there is no dev file, and {variant.label} keeps the epoch that is best on dev. "
                "Add one, or pass --set keep_best=false."
            )


def _open_encoder(name: str, device: str | None, allow_pickle: bool) -> Model:
    base = Opening(backend="torch", device=device, allow_pickle=allow_pickle).open_original(name)
    if base.manifest.types:
        raise EvertagError(f"{name}: it already tags entities, and step 1 must start from none. Give a bare encoder.")
    return base


def _environment(trial: Trial) -> Record:
    device = trial.base.network.device
    return {
        "date": datetime.now(UTC).date().isoformat(),
        "device": torch.cuda.get_device_name(device)
        if device.type == "cuda"
        else f"{device.type} {platform.machine()}",
        "threads": torch.get_num_threads(),
        "precision": "bf16" if uses_bf16(trial.variant.learner.settings.precision, device) else "fp32",
        **{name: version(name) for name in ("evertag", "torch", "transformers")},
    }
