"""What can honestly be said of a type's progress from its answers, which are no random sample."""

from collections.abc import Sequence
from typing import Any

from evertag.teaching.project_file.answers import Answer

_RECENT = 20
_MOST_POINTS = 100
_SETTLED, _FEWEST_TO_SETTLE = 0.9, 40


def trend(answers: Sequence[Answer]) -> dict[str, Any]:
    """A sentence with neither a suggestion nor a mention says nothing about the suggestions, and is not counted."""
    judged = [
        (n, answer.marks == answer.suggested)
        for n, answer in enumerate(answers, 1)
        if answer.suggested is not None and (answer.marks or answer.suggested)
    ]
    accepted = [same for _, same in judged]
    curve = []
    for i in reversed(range(len(judged) - 1, -1, -(len(judged) // _MOST_POINTS + 1))):
        window = accepted[max(0, i + 1 - _RECENT) : i + 1]
        curve.append([judged[i][0], round(100 * sum(window) / len(window))])
    reviewed = [answer.marks == answer.suggested for answer in answers if answer.suggested is not None]
    return {
        "answers": len(answers),
        "mentions": sum(len(answer.marks) for answer in answers),
        "recent": len(accepted[-_RECENT:]),
        "accepted": sum(accepted[-_RECENT:]),
        "curve": curve,
        # The sentences shown are the model's hardest. Once nearly none needs a correction, little is left to learn.
        "settled": len(accepted) >= _RECENT and sum(reviewed[-_FEWEST_TO_SETTLE:]) >= _SETTLED * _FEWEST_TO_SETTLE,
    }
