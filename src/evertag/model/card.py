"""A model's history in words, for `info` and for the model card."""

import re
from collections.abc import Mapping
from typing import Any

from evertag.model.manifest import Manifest


def describe_step(step: Mapping[str, Any]) -> dict[str, str]:
    """One step of the history as labelled lines."""

    def pairs(values: Mapping[str, Any]) -> str:
        given = {name: value for name, value in values.items() if value is not None}
        return ", ".join(f"{name} {v:g}" if isinstance(v, float) else f"{name} {v}" for name, v in given.items())

    facts = {"Date": step["date"]}
    if step["action"] == "rename":
        facts["Renamed"] = ", ".join(f"{old} to {new}" for old, new in step["names"].items())
    elif step["action"] == "remove":
        facts["Removed"] = ", ".join(step["removed"])
    else:
        facts["New types"] = ", ".join(step["types"]) or "none"
        facts["Examples"] = pairs(step["examples"])
        facts["Data"] = (
            f"{step['sentences']} sentences, {step['unlabelled']} unlabelled; fingerprint {step['fingerprint']}"
        )
        if step["made_up_phrases"]:
            facts["Made-up phrases"] = str(step["made_up_phrases"])
        facts["Method"] = f"{step['method']} ({pairs(step['method_settings'])})"
        facts["Settings"] = pairs(step["settings"])
        report = step.get("report", {})
        if scores := report.get("scores"):
            f1 = {name: f"{s['f1']:.1f}" if s["support"] else "not scored" for name, s in scores["types"].items()}
            facts[f"F1 on {report['judged_on']}"] = pairs(f1)
        if agreement := report.get("agreement"):
            drops = {name: f"{t['drop']}%" if t["verified"] else "unverified" for name, t in agreement["types"].items()}
            facts["Drop from the previous model"] = pairs(drops)
    return {**facts, "Versions": pairs(step["versions"])}


def _text(value: str) -> str:
    """Markdown that shows `value` as it is."""
    markup = r"[\\`*\[\]<>|&~#$\x00-\x1f\x7f]|(?<![^\W_])_|_(?![^\W_])"  # an underscore inside a word is no markup
    return re.sub(markup, lambda match: f"&#{ord(match[0])};", " ".join(value.split()))


def model_card(manifest: Manifest) -> str:
    lines = [
        "---\npipeline_tag: token-classification\ntags: [evertag, named-entity-recognition]\n---\n",
        "# Named-entity tagger\n",
        f"Made with evertag from {_text(manifest.base)}, whose licence applies, as do those of the training data.\n",
        f"Types, in the order learned: {_text(', '.join(manifest.types))}.\n",
        '```python\nimport evertag\n\nevertag.load("path/to/this/folder").tag("Some text.")\n```\n',
    ]
    if manifest.backend == "torch":
        lines.append(
            '`transformers.pipeline("token-classification", model=..., aggregation_strategy="first")` loads it too, '
            "and is less accurate: it decodes word by word and does not use `memory.safetensors`.\n"
        )
    for number, step in enumerate(manifest.steps, 1):
        lines.append(f"## Step {number}\n")
        lines += [f"- **{_text(name)}:** {_text(value)}" for name, value in describe_step(step).items()]
        lines.append("")
    return "\n".join(lines)
