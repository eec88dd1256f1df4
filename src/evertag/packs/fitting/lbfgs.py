"""L-BFGS in NumPy. SciPy's works in float64 and is no dependency; PyTorch's would fight NumPy's threads."""

from collections import deque
from collections.abc import Callable

import numpy as np

_MEMORY = 10
_ENOUGH_DESCENT = 1e-4
_SETTLED = 1e-4  # a step that gains less than this share of the loss is the last
_TRIES = 12


def minimise(objective: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray, steps: int) -> np.ndarray:
    """`objective` gives the loss and its gradient."""
    point, (loss, gradient) = start, objective(start)
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=_MEMORY)
    for _ in range(steps):
        direction = _direction(gradient, history)
        slope, size = float(np.vdot(direction, gradient)), 1.0
        if slope >= 0:
            break
        for _ in range(_TRIES):
            move = size * direction
            new_loss, new_gradient = objective(point + move)
            if new_loss <= loss + _ENOUGH_DESCENT * size * slope:
                break
            parabola = -slope * size / (2 * (new_loss - loss - slope * size))
            size *= min(0.5, max(0.1, parabola))
        else:
            break
        change = new_gradient - gradient
        if (curvature := float(np.vdot(move, change))) > 0:
            history.append((move, change, curvature))
        settled = loss - new_loss < _SETTLED * abs(loss)
        point, loss, gradient = point + move, new_loss, new_gradient
        if settled:
            break
    return point


def _direction(gradient: np.ndarray, history: deque[tuple[np.ndarray, np.ndarray, float]]) -> np.ndarray:
    direction = -gradient
    if not history:
        return direction / max(1.0, float(np.linalg.norm(gradient)))
    shares = []
    for move, change, curvature in reversed(history):
        shares.append(float(np.vdot(move, direction)) / curvature)
        direction -= shares[-1] * change
    _, change, curvature = history[-1]
    direction *= curvature / float(np.vdot(change, change))
    for (move, change, curvature), share in zip(history, reversed(shares), strict=True):
        direction += (share - float(np.vdot(change, direction)) / curvature) * move
    return direction
