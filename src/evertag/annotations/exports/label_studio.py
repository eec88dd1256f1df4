"""Label Studio's JSON and JSON-MIN exports."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from evertag.annotations import fields
from evertag.annotations.drafts import BROWSER_OR_PYTHON, Context, Draft, Mark
from evertag.annotations.formats.json_records import add_scope
from evertag.errors import EvertagError
from evertag.files.json_values import Record
from evertag.text.findings import quote

OUR_VERSION = "evertag"
"""The `model_version` of the predictions that `convert` writes."""
_ADDRESS = re.compile(r"((https?|s3|gs|azure-blob|redis)://|/?data/(upload|local-files)|/tasks/\d+/)\S*")
_BOOKKEEPING = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time")


@dataclass(slots=True)
class _Annotation:
    """Marks by the name of the text field that they are on, and a rank: the highest is used."""

    marks: dict[str, list[Mark]]
    rank: tuple[bool, str]


@dataclass(slots=True)
class _Task:
    """One item of a Label Studio project, with every annotation of it."""

    data: dict[str, Any]
    place: str
    annotations: list[_Annotation] = field(default_factory=list)
    scope: dict[str, Any] = field(default_factory=dict)


def is_label_studio(record: dict[str, Any]) -> bool:
    if isinstance(record.get("entities"), list):
        return False
    if isinstance(record.get("data"), dict) or (isinstance(record.get("task"), dict) and "result" in record):
        return True
    return ("annotation_id" in record and "annotator" in record) or any(map(_are_regions, record.values()))


def _are_regions(value: Any) -> bool:
    return isinstance(value, list) and any(
        isinstance(item, dict) and "start" in item and ("labels" in item or "hypertextlabels" in item) for item in value
    )


def read_label_studio(records: Iterable[Record], name: str, context: Context) -> list[Draft]:
    tasks: list[_Task] = []
    by_id: dict[tuple[str, str], _Task] = {}
    for value, place in records:
        record = fields.as_object(value, place)
        if isinstance(record.get("task"), dict) and "result" in record:  # Target storage has a file per annotation.
            record = {**record["task"], "annotations": [record]}
        is_full = isinstance(record.get("data"), dict)
        task = _full_task(record, place, context) if is_full else _minimal_task(record, place, context)
        # JSON-MIN repeats a task for each of its annotations.
        same = (str(task.data.get("id")), str(task.data.get(fields.text_key(task.data) or "")))
        if not is_full and "id" in task.data and (first := by_id.setdefault(same, task)) is not task:
            first.annotations += task.annotations
        else:
            tasks.append(task)

    keys = _text_keys(tasks, context)
    drafts = []
    for task in tasks:
        if task.annotations:
            drafts += _drafts(task, keys, context)
        else:
            context.findings.warning(
                "unannotated", task.place, "the task was skipped or not annotated, and was left out."
            )
    if drafts and all(_ADDRESS.fullmatch(draft.text) for draft in drafts):
        raise _is_address(drafts[0].text, drafts[0].place)
    return drafts


def _full_task(record: dict[str, Any], place: str, context: Context) -> _Task:
    task = _Task(({"id": record["id"]} if "id" in record else {}) | record["data"], place)
    items = record.get("annotations", record.get("completions"))
    if items is None and _are_ours(record.get("predictions")):
        items, task.scope = record["predictions"], fields.as_object(record.get("meta", {}), place)
        message = "the task is as evertag wrote it, and no export of Label Studio's. Its pre-annotations were read."
        context.findings.warning("pre-annotated", place, message)
    for item in fields.as_items(items, "annotations", place):
        annotation = fields.as_object(item, place)
        if annotation.get("was_cancelled") or annotation.get("skipped"):
            continue
        marks: dict[str, list[Mark]] = {}
        for entry in fields.as_items(annotation.get("result"), "result", place):
            result = fields.as_object(entry, place)
            region = result.get("value")
            if not isinstance(region, dict) or "start" not in region or not _has_labels(region):
                message = f"a result of the kind {quote(result.get('type'))} marks no entity, and was left out."
                context.findings.warning("not-a-span", place, message)
            elif context.tag_column in (None, result.get("from_name")):
                marks.setdefault(str(result.get("to_name", "")), []).extend(_marks(region, place))
            else:
                message = f"a span under {quote(result.get('from_name'))} was left out, as --tag-column asks."
                context.findings.warning("not-a-span", place, message)
        task.annotations.append(_Annotation(marks, _rank(annotation)))
    return task


def _are_ours(predictions: Any) -> bool:
    """In an export every task has `annotations`, so predictions that nobody reviewed there are never taken."""
    [only] = predictions if isinstance(predictions, list) and len(predictions) == 1 else [None]
    return isinstance(only, dict) and only.get("model_version") == OUR_VERSION


def _minimal_task(record: dict[str, Any], place: str, context: Context) -> _Task:
    regions = [key for key, value in record.items() if _are_regions(value)]
    task = _Task({key: value for key, value in record.items() if key not in (*regions, *_BOOKKEEPING)}, place)
    if regions or record.get("annotation_id") not in (None, ""):
        wanted = [key for key in regions if context.tag_column in (None, key)]
        marks = [
            mark for key in wanted for item in record[key] for mark in _marks(fields.as_object(item, place), place)
        ]
        task.annotations.append(_Annotation({"": marks} if marks else {}, _rank(record)))
    return task


def _rank(annotation: dict[str, Any]) -> tuple[bool, str]:
    return bool(annotation.get("ground_truth")), str(annotation.get("updated_at") or annotation.get("created_at") or "")


def _has_labels(region: dict[str, Any]) -> bool:
    """A per-region rating or choice repeats the offsets of its span, with no labels."""
    return any(key.endswith("labels") or key == "taxonomy" for key in region) or set(region) <= {"start", "end", "text"}


def _marks(region: dict[str, Any], place: str) -> list[Mark]:
    if "startOffset" in region or any(key.endswith("labels") and key != "labels" for key in region):
        raise EvertagError(
            f"{place}: the span is from an HTML or dialogue project, whose offsets do not index the text. "
            "Annotate plain text, with the <Text> and <Labels> tags."
        )
    names = region.get("labels")
    if names is None:
        paths = fields.as_items(region.get("taxonomy"), "taxonomy", place)
        names = ["/".join(map(str, fields.as_items(path, "taxonomy", place))) for path in paths]
    span = {"start": region.get("start"), "end": region.get("end"), "text": region.get("text"), "labels": names}
    return fields.as_marks(span, place)


def _text_keys(tasks: Sequence[_Task], context: Context) -> dict[str, str]:
    """The key under `data` for each annotated field. The export does not say, but the spans' own text does."""
    votes: dict[str, Counter[str]] = {}
    for task in tasks:
        for annotation in task.annotations:
            for target, marks in annotation.marks.items():
                tally = votes.setdefault(target, Counter())
                for key, text in task.data.items():
                    if isinstance(text, str) and tally.total() < 1000:
                        # Offsets in another unit are off a little, so look around them.
                        near = [(m, text[max(0, m.start - 99) : m.end + 99]) for m in marks if m.text]
                        tally[key] += sum((text[m.start : m.end] == m.text) + (str(m.text) in t) for m, t in near)
    keys = {}
    for target, tally in votes.items():
        if context.text_column is None and any(tally.values()):
            keys[target] = max(tally, key=lambda key: (tally[key], key == target, key == "text"))
        elif context.text_column is None and target in tally:
            keys[target] = target
    return keys


def task_text_key(data: dict[str, Any], place: str, asked: str | None = None) -> str:
    strings = [key for key, value in data.items() if isinstance(value, str) and key != "id"]
    key = fields.text_key(data, asked) or (strings[0] if len(strings) == 1 and asked is None else None)
    if key is None:
        raise fields.no_text(data, place)
    return key


def _drafts(task: _Task, keys: dict[str, str], context: Context) -> list[Draft]:
    chosen = max(reversed(task.annotations), key=lambda annotation: annotation.rank)
    if any(_spans(other) != _spans(chosen) for other in task.annotations):
        which = "the ground truth" if chosen.rank[0] else "the latest"
        message = f"the task has {len(task.annotations)} annotations that differ; {which} was used."
        context.findings.warning("several-annotations", task.place, message)
    by_key: dict[str, list[Mark]] = {key: [] for key in keys.values() if isinstance(task.data.get(key), str)}
    for target, marks in chosen.marks.items():
        key = keys[target] if keys.get(target) in by_key else task_text_key(task.data, task.place, context.text_column)
        by_key.setdefault(key, []).extend(marks)
    by_key = by_key or {task_text_key(task.data, task.place, context.text_column): []}
    drafts = []
    for key, marks in by_key.items():
        text = task.data[key]
        if _ADDRESS.fullmatch(text) and any(mark.text is None or mark.text not in text for mark in marks):
            raise _is_address(text, task.place)
        extra = {other: value for other, value in task.data.items() if other not in by_key}
        drafts.append(Draft(text, task.place, marks, extra=extra, units=BROWSER_OR_PYTHON, confirmed=True))
        add_scope(drafts[-1], dict(task.scope))
    return drafts


def _spans(annotation: _Annotation) -> set[tuple[str, int, int, str]]:
    return {(target, mark.start, mark.end, mark.type) for target, marks in annotation.marks.items() for mark in marks}


def _is_address(text: str, place: str) -> EvertagError:
    return EvertagError(
        f"{place}: the task holds an address, {quote(text)}, in place of its text, and evertag fetches nothing. "
        'Put the text itself under "data".'
    )
