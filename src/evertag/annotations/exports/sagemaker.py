"""SageMaker Ground Truth's output manifest: `source`, and each labelling job's answer under the job's name."""

from collections.abc import Iterable
from typing import Any

from evertag.annotations import fields
from evertag.annotations.drafts import BROWSER_OR_PYTHON, Context, Draft
from evertag.files.json_values import Record


def is_sagemaker(record: dict[str, Any]) -> bool:
    return ("source" in record or "source-ref" in record) and bool(_jobs(record))


def _jobs(record: dict[str, Any]) -> list[str]:
    answers = {key: value.get("annotations") for key, value in record.items() if isinstance(value, dict)}
    return [key for key, answer in answers.items() if isinstance(answer, dict) and "entities" in answer]


def read_sagemaker(records: Iterable[Record], name: str, context: Context) -> list[Draft]:
    objects = [(fields.as_object(value, place), place) for value, place in records]
    jobs = list(dict.fromkeys(job for record, _ in objects for job in _jobs(record)))
    job = fields.one_of(jobs, context.tag_column, "labelling job", name)
    drafts = []
    for record, place in objects:
        if job not in _jobs(record):
            context.leave_out(place, "the job failed on this text or did not reach it")
            continue
        text = fields.as_text(record, "source", place, address_key="source-ref")
        marks = fields.all_marks(record[job]["annotations"]["entities"], "entities", place)
        extra = fields.without(record, "source", *jobs, *(f"{other}-metadata" for other in jobs))
        drafts.append(Draft(text, place, marks, extra=extra, units=BROWSER_OR_PYTHON, confirmed=True))
    return drafts
