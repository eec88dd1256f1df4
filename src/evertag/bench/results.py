"""`results.json`: read it, check that a command continues it, and write it. docs/research/bench.md gives the format."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from evertag.bench.search import Try, best_of, recorded_tries
from evertag.bench.variants import Variant
from evertag.errors import EvertagError
from evertag.files.atomic import write_file

FORMAT_VERSION = 1
RESULTS = "results.json"
# These decide no figure. A corpus is known by its fingerprint, and its mentions follow from that and the protocol.
_FREE = ("cache_mb", "name", "old_mentions")
_UNRECORDED = {"profile_version": 1, "search": False}  # what results that lack these keys were made under

Results = dict[str, Any]


def read_results(out: Path) -> Results:
    path = out / RESULTS
    try:
        results = json.loads(path.read_bytes())
        if results["format_version"] > FORMAT_VERSION:
            raise EvertagError(f"{path}: it was written by a newer evertag. Upgrade evertag.")
        if not all({"method", "seed", "steps"} <= run.keys() for run in results["runs"]) or not results["config"]:
            raise ValueError("a part is missing")
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise EvertagError(
            f"{path}: cannot read these as bench results ({error!r}). Restore the file, or choose another --out."
        ) from error
    return results


def open_results(out: Path, config: Mapping[str, Any]) -> Results:
    """The results so far, which must have been made under `config`."""
    if not (out / RESULTS).exists():
        return {"format_version": FORMAT_VERSION, "config": _as_json(config), "runs": []}
    results = read_results(out)
    recorded = _UNRECORDED | results["config"]
    if recorded.get("profile") == config["profile"]:
        _check_profile(recorded, config, out / RESULTS)
    found = "; ".join(_differences(recorded, _as_json(config)))
    if found:
        raise EvertagError(
            f"{out / RESULTS}: its runs were made under another configuration: {found}. "
            "Repeat the recorded options, or choose another --out."
        )
    return results


def _check_profile(recorded: Mapping[str, Any], wanted: Mapping[str, Any], path: Path) -> None:
    if recorded["profile_version"] != wanted["profile_version"]:
        raise EvertagError(
            f"{path}: its runs were made under version {recorded['profile_version']} of the profile "
            f"{wanted['profile']}, and this evertag has version {wanted['profile_version']}, which trains differently. "
            "Choose another --out."
        )
    if wanted["search"] and not recorded["search"]:
        raise EvertagError(
            f"{path}: its runs were made without a search on dev, so they cannot be compared with runs that have one. "
            "Choose another --out, or add to them with --no-search and the recorded options."
        )


def find_tries(results: Results, variant: Variant) -> list[Try]:
    """The variant's search, if a run of any seed has recorded it."""
    return next((recorded_tries(run) for run in results["runs"] if run["method"] == variant.label), [])


def is_complete(results: Results, out: Path, variant: Variant, seed: int) -> bool:
    """Whether the run is recorded. Runs that share a label are averaged, so all must have had the same settings."""
    same = [run for run in results["runs"] if run["method"] == variant.label]
    for run in same:
        found = "; ".join(changed_settings(run, variant))
        if found:
            raise EvertagError(
                f"{out / RESULTS}: {variant.label} was run under other settings: {found}. Give the new settings in "
                "brackets to add a run beside it, remove it from that file, or choose another --out."
            )
    return any(run["seed"] == seed for run in same)


def changed_settings(run: Mapping[str, Any], variant: Variant) -> list[str]:
    tries = recorded_tries(run)
    tuned = variant.with_choice(best_of(tries)) if tries else variant
    wanted = _as_json(tuned.describe())
    recorded = {key: run.get(key) for key in wanted} | {"searched": run.get("searched", [])}
    recorded |= {key: values | (run.get(key) or {}) for key, values in _as_json(variant.defaults()).items()}
    return list(_differences(recorded, wanted))


def _as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=repr))


def _differences(recorded: Mapping[str, Any], wanted: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key in {**recorded, **wanted}:
        old = recorded.get(key)
        new = wanted.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _differences(old, new, f"{prefix}{key}.")
        elif old != new and key not in _FREE:
            values = f"is {json.dumps(old)} there and {json.dumps(new)} here"
            yield f"{prefix}{key} {values if len(values) < 120 else 'differs'}"


def write_results(out: Path, results: Results) -> None:
    write_file(out / RESULTS, _layout(_as_json(results), "") + "\n")


def _layout(value: Any, indent: str) -> str:
    """Indented JSON with each innermost record or list on one line: small, and readable in a diff."""
    parts = []
    if isinstance(value, dict):
        parts = list(value.values())
    elif isinstance(value, list):
        parts = value
    nested = [part for part in parts if isinstance(part, dict | list)]
    if not nested or (isinstance(value, dict) and list(value)[-1] == "type_f1"):
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    inner = indent + " "
    keys = [f"{json.dumps(key)}: " for key in value] if isinstance(value, dict) else [""] * len(parts)
    lines = ",\n".join(f"{inner}{key}{_layout(part, inner)}" for key, part in zip(keys, parts, strict=True))
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n{lines}\n{indent}{closing}"
