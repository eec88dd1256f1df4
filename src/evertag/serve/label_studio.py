"""Label Studio's side of a prediction: which texts a project wants tagged, and under which names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from xml.etree import ElementTree

from evertag.annotations.writers import label_studio_result
from evertag.serve.limits import MAX_CONTROLS, MAX_NAME_CHARACTERS, Refusal, check_count
from evertag.text.documents import Entity

_UNNAMED_KEY = "$undefined$"  # where Label Studio keeps the lines of an uploaded text file


@dataclass(frozen=True)
class Control:
    """A `<Labels>` tag over a `<Text>` tag.

    Attributes:
        key: Where a task's data has the text.
        labels: The label to store for each name that a type may have. `None` if each task brings its own labels.
    """

    from_name: str
    to_name: str
    key: str
    labels: Mapping[str, str] | None

    def label(self, type_name: str) -> str | None:
        if self.labels is None:
            return type_name
        return self.labels.get(type_name) or self.labels.get(type_name.casefold())


def read_controls(config: str) -> list[Control]:
    # Entities are the only way for XML to grow or to name a file, and they need a document type.
    if "<!DOCTYPE" in config or "\0" in config:
        raise Refusal(422, "The labelling configuration has a DOCTYPE or a null character. Remove it.")
    try:
        root = ElementTree.fromstring(config.strip())
    except (ElementTree.ParseError, ValueError) as error:
        raise Refusal(422, f"The labelling configuration is not valid XML ({error}).") from error
    texts = {tag.get("name"): tag for tag in root.iter("Text") if tag.get("value", "").startswith("$")}
    pairs = [
        (tag, texts[name])
        for tag in root.iter("Labels")
        for name in map(str.strip, tag.get("toName", "").split(","))
        if tag.get("name") and name in texts
    ]
    if not 0 < len(pairs) <= MAX_CONTROLS:
        raise Refusal(
            422,
            f"The labelling configuration has {len(pairs)} <Labels> tags over a <Text> tag, and needs 1 to "
            f"{MAX_CONTROLS}. Start from Label Studio's template for named entity recognition.",
        )
    if any(text.get("valueType", text.get("valuetype", "")).lower() == "url" for _, text in pairs):
        raise Refusal(422, 'The project has valueType="url", and evertag fetches nothing. Import the texts themselves.')
    controls = [
        Control(tag.attrib["name"], text.attrib["name"], text.attrib["value"][1:], _read_labels(tag))
        for tag, text in pairs
    ]
    names = (name for one in controls for name in (one.from_name, one.to_name, one.key, *(one.labels or {}).values()))
    if any(len(name) > MAX_NAME_CHARACTERS for name in names):
        raise Refusal(
            422, f"The labelling configuration has a name of over {MAX_NAME_CHARACTERS} characters. Shorten it."
        )
    return controls


def _read_labels(control: ElementTree.Element) -> dict[str, str] | None:
    names: dict[str, str] = {}
    for label in control.iter("Label"):
        if stored := label.get("alias") or label.get("value"):
            predicted = map(str.strip, label.get("predicted_values", "").split(","))
            names |= dict.fromkeys(filter(None, (stored, label.get("value"), *predicted)), stored)
    if not names and control.get("value"):
        return None
    return {name.casefold(): stored for name, stored in names.items()} | names


def task_texts(tasks: Sequence[Mapping[str, Any]], controls: Sequence[Control], max_size: int) -> list[dict[str, str]]:
    """Each task's texts by their keys. A text counts once for each control over it, as its entities do in the reply."""
    keys = list(dict.fromkeys(control.key for control in controls))
    check_count(len(tasks) * len(keys))
    texts = [{key: _task_text(data, key, number) for key in keys} for number, data in enumerate(tasks, 1)]
    size = sum(len(task[control.key]) for task in texts for control in controls)
    if size > max_size:
        raise Refusal(
            413,
            f"Counted once for each <Labels> tag over them, the texts have {size:,} characters, and the limit is "
            f"{max_size:,}. Send fewer tasks, or start the server with a higher --max-body-bytes.",
        )
    return texts


def _task_text(data: Mapping[str, Any], key: str, number: int) -> str:
    if key in data:
        path = [key]
    elif _UNNAMED_KEY in data:
        path = [_UNNAMED_KEY]
    else:
        path = key.split(".")
    value: Any = data
    try:
        for name in path:
            value = value[name]
    except (KeyError, TypeError) as error:
        raise Refusal(422, f"Task {number} has no {key!r} in its data, which the configuration names.") from error
    if isinstance(value, dict | list):
        raise Refusal(422, f"Task {number} has a list or an object under {key!r}. Give a string.")
    return "" if value is None else str(value)


def prediction(controls: Sequence[Control], found: Mapping[str, Sequence[Entity]], version: str) -> dict[str, Any]:
    """One task's prediction, from the entities under each key. Label Studio rejects labels that the project lacks."""
    result = []
    for control in controls:
        named = []
        for entity in found[control.key]:
            if label := control.label(entity.type):
                named.append(replace(entity, type=label))
        result += label_studio_result(named, control.from_name, control.to_name)
    for number, region in enumerate(result):
        region["id"] = f"evertag-{number}"  # regions with one id are taken for one region
    score = sum(region["score"] for region in result) / len(result) if result else 0.0
    return {"model_version": version, "score": round(score, 4), "result": result}
