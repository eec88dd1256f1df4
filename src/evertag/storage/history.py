"""A model's history: writing a step down, telling it in words, and following it from one model to another."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from evertag.model.lesson import Lesson
from evertag.model.manifest import Manifest, short_digest


def history_entry(action: str, **facts: Any) -> dict[str, Any]:
    versions = {name: version(name) for name in ("evertag", "torch", "transformers")}
    return {"action": action, "date": datetime.now(UTC).date().isoformat(), **facts, "versions": versions}


def lesson_entry(lesson: Lesson, **how: Any) -> dict[str, Any]:
    counts = Counter(entity.type for sentence in lesson.sentences for entity in sentence.entities)
    return history_entry(
        "learn",
        types=list(lesson.new_types),
        examples={name: counts[name] for name in lesson.types},
        rules={name: own.counts() for name, own in lesson.rules.items()},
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
    for step in new.steps[len(old.steps) :] if descends else ():
        change = step.get("names", {})
        changed = {first: change.get(name, name) for first, name in names.items()}
        if len(set(changed.values())) == len(names):  # not so if a removed type's name was given to another
            names = changed
        taught = {change.get(name, name) for name in taught}.union(
            step.get("examples", ()), step.get("amended", ()), step.get("rules", ())
        )
    return names, taught.union(set(new.types).difference(names.values()))


def describe_step(step: Mapping[str, Any]) -> dict[str, str]:
    """One step of the history as labelled lines."""

    def pairs(values: Mapping[str, Any]) -> str:
        given = {name: value for name, value in values.items() if value is not None}
        return ", ".join(f"{name} {v:g}" if isinstance(v, float) else f"{name} {v}" for name, v in given.items())

    facts = {"Date": step["date"]} | ({"Started from": step["source"]} if "source" in step else {})
    if step["action"] == "rename":
        facts["Renamed"] = ", ".join(f"{old} to {new}" for old, new in step["names"].items())
    elif step["action"] == "remove":
        facts["Removed"] = ", ".join(step["removed"])
    elif step["action"] == "tune":
        facts["Thresholds"] = pairs({name: row["threshold"] for name, row in step["tuning"]["types"].items()}) or "kept"
    elif step["action"] == "distill":
        facts["Distilled"] = f"from {step['teacher']} into {step['student']}"
        facts["Data"] = f"{step['sentences']} sentences; fingerprint {step['fingerprint']}"
        facts["Mentions"], facts["Settings"] = pairs(step["mentions"]), pairs(step["settings"])
        facts["F1 against the teacher"] = pairs({n: _f1_in_words(s) for n, s in step["agreement"]["types"].items()})
        facts["Sentences a second"] = pairs(step["per_second"])
    elif step["action"] == "add":
        facts["Added"] = ", ".join(step["types"]) or "no type"
        facts |= {"Amended": ", ".join(step["amended"])} if step["amended"] else {}
    else:
        facts["New types"] = ", ".join(step["types"]) or "none"
        facts["Examples"] = pairs(step["examples"]) or "none"
        for name, counts in step.get("rules", {}).items():
            facts[f"Rules for {name}"] = pairs({kind: n or None for kind, n in counts.items()})
        facts["Data"] = (
            f"{step['sentences']} sentences, {step['unlabelled']} unlabelled; fingerprint {step['fingerprint']}"
        )
        if step["made_up_phrases"]:
            facts["Made-up phrases"] = str(step["made_up_phrases"])
        facts["Method"] = step["method"] + (f" ({pairs(step['method_settings'])})" if step["method_settings"] else "")
        facts["Settings"] = pairs(step["settings"])
        report = step.get("report", {})
        if scores := report.get("scores"):
            f1 = {name: _f1_in_words(s) for name, s in scores["types"].items()}
            facts[f"F1 on {report['judged_on']}"] = pairs(f1)
        if agreement := report.get("agreement"):
            drops = {name: f"{t['drop']}%" if t["verified"] else "unverified" for name, t in agreement["types"].items()}
            facts["Drop from the previous model"] = pairs(drops)
    return {**facts, "Versions": pairs(step["versions"])}


def _f1_in_words(row: Mapping[str, Any]) -> str:
    if not row["support"] or row.get("too_few"):
        return "too few to say" if row["support"] else "not scored"
    interval = row.get("f1_interval")
    return f"{row['f1']:.1f}" + (f" ({interval[0]:.0f} to {interval[1]:.0f})" if interval else "")
