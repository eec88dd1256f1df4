"""A model's history: writing a step down, telling it in words, and following it from one model to another."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from evertag.files.checksums import short_digest
from evertag.model.lesson import Lesson
from evertag.model.manifest import Manifest


def history_entry(action: str, **facts: Any) -> dict[str, Any]:
    versions = {name: version(name) for name in ("evertag", "onnxruntime", "torch", "transformers")}
    return {"action": action, "date": datetime.now(UTC).date().isoformat(), **facts, "versions": versions}


def lesson_entry(lesson: Lesson, **how: Any) -> dict[str, Any]:
    counts = Counter(entity.type for sentence in lesson.sentences for entity in sentence.entities)
    return history_entry(
        "learn",
        types=list(lesson.new_types),
        examples={name: counts[name] for name in lesson.types},
        rules={name: rules.counts() for name, rules in lesson.rules.items()},
        sentences=len(lesson.sentences),
        unlabelled=len(lesson.unlabelled),
        fingerprint=short_digest(
            (d.text, d.words, d.types, d.unknown, [(e.start, e.end, e.type) for e in d.entities]) for d in lesson.texts
        ),
        **how,
    )


def changes_since(old: Manifest, new: Manifest) -> tuple[dict[str, str], set[str]]:
    """What `new` calls each of the types of `old`, and the types that it was taught and `old` was not."""
    names = {name: name for name in old.types}
    descends = new.steps[: len(old.steps)] == old.steps and (bool(old.steps) or old.base == new.base)
    taught: set[str] = set()
    later_steps = new.steps[len(old.steps) :] if descends else ()
    for step in later_steps:
        change = step.get("names", {})
        changed = {first: change.get(name, name) for first, name in names.items()}
        if len(set(changed.values())) == len(names):  # Not so if a removed type's name was given to another.
            names = changed
        taught = {change.get(name, name) for name in taught}.union(
            step.get("examples", ()), step.get("amended", ()), step.get("rules", ())
        )
    return names, taught.union(set(new.types).difference(names.values()))


def describe_step(step: Mapping[str, Any]) -> dict[str, str]:
    """One step of the history as labelled lines."""
    facts = {"Date": step["date"]}
    if "source" in step:
        facts["Started from"] = step["source"]
    match step["action"]:
        case "rename":
            facts["Renamed"] = ", ".join(f"{old} to {new}" for old, new in step["names"].items())
        case "remove":
            facts["Removed"] = ", ".join(step["removed"])
        case "tune":
            thresholds = {name: row["threshold"] for name, row in step["tuning"]["types"].items()}
            facts["Thresholds"] = _join_pairs(thresholds) or "kept"
        case "distill":
            facts |= _describe_distilling(step)
        case "add":
            facts["Added"] = ", ".join(step["types"]) or "no type"
            if step["amended"]:
                facts["Amended"] = ", ".join(step["amended"])
        case _:
            facts |= _describe_learning(step)
            facts |= _describe_report(step.get("report", {}))
    facts["Versions"] = _join_pairs(step["versions"])
    return facts


def _describe_distilling(step: Mapping[str, Any]) -> dict[str, str]:
    return {
        "Distilled": f"from {step['teacher']} into {step['student']}",
        "Data": f"{step['sentences']} sentences; fingerprint {step['fingerprint']}",
        "Mentions": _join_pairs(step["mentions"]),
        "Settings": _join_pairs(step["settings"]),
        "F1 against the teacher": _describe_scores(step["agreement"]),
        "Sentences a second": _join_pairs(step["per_second"]),
    }


def _describe_learning(step: Mapping[str, Any]) -> dict[str, str]:
    """Only a step that fine-tunes is sure to have `made_up_phrases` and `method_settings`."""
    facts = {
        "New types": ", ".join(step["types"]) or "none",
        "Examples": _join_pairs(step["examples"]) or "none",
    }
    for name, counts in step.get("rules", {}).items():
        facts[f"Rules for {name}"] = _join_pairs({kind: n for kind, n in counts.items() if n})
    facts["Data"] = f"{step['sentences']} sentences, {step['unlabelled']} unlabelled; fingerprint {step['fingerprint']}"
    if step.get("made_up_phrases"):
        facts["Made-up phrases"] = str(step["made_up_phrases"])
    facts["Method"] = step["method"]
    if step.get("method_settings"):
        facts["Method"] += f" ({_join_pairs(step['method_settings'])})"
    facts["Settings"] = _join_pairs(step["settings"])
    return facts


def _describe_report(report: Mapping[str, Any]) -> dict[str, str]:
    facts = {}
    if report.get("scores"):
        facts[f"F1 on {report['judged_on']}"] = _describe_scores(report["scores"])
    if report.get("agreement"):
        rows = report["agreement"]["types"]
        drops = {name: f"{row['drop']}%" if row["verified"] else "unverified" for name, row in rows.items()}
        facts["Drop from the previous model"] = _join_pairs(drops)
    return facts


def _describe_scores(scores: Mapping[str, Any]) -> str:
    return _join_pairs({name: _describe_f1(row) for name, row in scores["types"].items()})


def _describe_f1(row: Mapping[str, Any]) -> str:
    if not row["support"]:
        return "not scored"
    if row.get("too_few"):
        return "too few to say"
    if interval := row.get("f1_interval"):
        return f"{row['f1']:.1f} ({interval[0]:.0f} to {interval[1]:.0f})"
    return f"{row['f1']:.1f}"


def _join_pairs(values: Mapping[str, Any]) -> str:
    """Such as "epochs 3, seed 0". A name whose value is None is left out."""
    shown = {name: f"{value:g}" if isinstance(value, float) else value for name, value in values.items()}
    return ", ".join(f"{name} {value}" for name, value in shown.items() if value is not None)
