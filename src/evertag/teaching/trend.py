"""What can honestly be said of a type's progress from its answers, which are no random sample."""

from collections.abc import Sequence
from typing import Any

from evertag.teaching.project_file.answer_table import ASKED_FOR_OTHER, Answer

_RECENT = 20  # answers in the moving average: few enough to follow the model as it learns
_MOST_POINTS = 100  # the page's small plot can show no more
_SETTLING_ANSWERS = 40  # a shorter run of accepted suggestions may be luck
_SETTLED_SHARE = 0.9  # the sentences shown are the model's hardest, so a few corrections never stop coming


def describe_trend(answers: Sequence[Answer]) -> dict[str, Any]:
    """The part of a type's status that tells how often its suggestions are accepted."""
    # Only sentences that were chosen as this type's hardest can show that little is left to learn.
    hardest = [answer for answer in answers if _was_reviewed(answer) and answer.why != ASKED_FOR_OTHER]
    n_unchanged = sum(1 for answer in hardest[-_SETTLING_ANSWERS:] if answer.marks == answer.suggested)

    positions = []
    accepted = []
    for position, answer in enumerate(answers, start=1):
        # A sentence with neither a suggestion nor a mention says nothing about the suggestions.
        if _was_reviewed(answer) and (answer.marks or answer.suggested):
            positions.append(position)
            accepted.append(answer.marks == answer.suggested)

    recent = accepted[-_RECENT:]
    return {
        "answers": len(answers),
        "by_model": sum(1 for answer in answers if answer.by),
        "mentions": sum(len(answer.marks) for answer in answers),
        "recent": len(recent),
        "accepted": recent.count(True),
        "curve": _acceptance_curve(positions, accepted),
        "settled": len(accepted) >= _RECENT and n_unchanged >= _SETTLED_SHARE * _SETTLING_ANSWERS,
    }


def _was_reviewed(answer: Answer) -> bool:
    """Whether a person judged a suggestion. A check's sentences are left out, being random and so easier."""
    return answer.suggested is not None and answer.why != "check"


def _acceptance_curve(positions: Sequence[int], accepted: Sequence[bool]) -> list[list[int]]:
    """Pairs of an answer's position and the moving percentage accepted. They are evenly spaced, up to the last."""
    stride = len(accepted) // _MOST_POINTS + 1
    curve = []
    for stop in reversed(range(len(accepted), 0, -stride)):
        window = accepted[max(0, stop - _RECENT) : stop]
        percentage = round(100 * window.count(True) / len(window))
        curve.append([positions[stop - 1], percentage])
    return curve
