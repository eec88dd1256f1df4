"""The results of a type's checks: the running one, and those that were put by."""

import json
from collections.abc import Collection
from typing import Any

from evertag.files.project.soundness import edited
from evertag.teaching.check import Check
from evertag.teaching.project_file.records import Records
from evertag.teaching.project_file.type_table import TaughtType


def latest_result(records: Records, taught: TaughtType) -> dict[str, Any] | None:
    """Only a person's answers judge the model."""
    check = Check.load(records.database, taught)
    if check is None:
        return None
    return check.result({answer.sentence: answer.marks for answer in records.answers.of(taught) if not answer.by})


def earlier_results(records: Records, taught: TaughtType) -> list[dict[str, Any]]:
    """The oldest comes first."""
    rows = records.database.rows("SELECT result FROM check_results WHERE type = ? ORDER BY id", taught.id)
    try:
        return [dict(json.loads(result)) for (result,) in rows]
    except (ValueError, TypeError) as error:
        raise edited(str(records.path), "a check's result cannot be read") from error


def close_check(records: Records, taught: TaughtType) -> None:
    """Stop asking about the latest check, and keep its result if it has one."""
    with records.database.writing():
        result = latest_result(records, taught)
        if result and (result["answered"] or not result["size"]):
            statement = "INSERT INTO check_results (type, result) VALUES (?, ?)"
            records.database.rows(statement, taught.id, json.dumps(result))
        records.database.rows("DELETE FROM checks WHERE type = ?", taught.id)


def close_check_if_it_needs(records: Records, taught: TaughtType, removed: Collection[int]) -> None:
    """Close the latest check if its sample has any of the sentences that are about to be removed."""
    check = Check.load(records.database, taught)
    if check and any(item.sentence in removed for item in check.items):
        close_check(records, taught)
