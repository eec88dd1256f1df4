"""L-BFGS in float32. SciPy's works in float64, and importing it would slow the start of every step."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""Gives the loss at a point, and its gradient."""

_MEMORY = 10  # steps, from which the curvature is estimated
_ENOUGH_DESCENT = 1e-4  # Armijo's condition: the share of the gain that the slope promises
_SETTLED = 1e-4  # a step that gains less than this share of the loss is the last
_TRIES = 12  # each at most half as long as the one before, after which rounding is all that is left


class _Step(NamedTuple):
    """A move, the change in the gradient over it, and their product."""

    move: np.ndarray
    change: np.ndarray
    curvature: float


def minimise(objective: Objective, start: np.ndarray, steps: int) -> np.ndarray:
    point = start
    loss, gradient = objective(point)
    history: deque[_Step] = deque(maxlen=_MEMORY)
    for _ in range(steps):
        found = _search_line(objective, point, loss, gradient, _choose_direction(gradient, history))
        if found is None:
            break
        move, new_loss, new_gradient = found
        point = point + move
        if loss - new_loss < _SETTLED * abs(loss):
            break
        change = new_gradient - gradient
        curvature = float(np.vdot(move, change))
        if curvature > 0:
            history.append(_Step(move, change, curvature))
        loss = new_loss
        gradient = new_gradient
    return point


def _search_line(
    objective: Objective, point: np.ndarray, loss: float, gradient: np.ndarray, direction: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray] | None:
    """A move that descends enough, with the loss and gradient after it."""
    slope = float(np.vdot(direction, gradient))
    if slope >= 0:
        return None
    size = 1.0
    for _ in range(_TRIES):
        move = size * direction
        new_loss, new_gradient = objective(point + move)
        if new_loss <= loss + _ENOUGH_DESCENT * size * slope:
            return move, new_loss, new_gradient
        bottom_of_parabola = -slope * size / (2 * (new_loss - loss - slope * size))
        size *= min(0.5, max(0.1, bottom_of_parabola))
    return None


def _choose_direction(gradient: np.ndarray, history: Sequence[_Step]) -> np.ndarray:
    """The two-loop recursion."""
    direction = -gradient
    if not history:
        return direction / max(1.0, float(np.linalg.norm(gradient)))
    shares = []
    for step in reversed(history):
        shares.append(float(np.vdot(step.move, direction)) / step.curvature)
        direction -= shares[-1] * step.change
    last = history[-1]
    direction *= last.curvature / float(np.vdot(last.change, last.change))
    for step, share in zip(history, reversed(shares), strict=True):
        direction += (share - float(np.vdot(step.change, direction)) / step.curvature) * step.move
    return direction
