"""The spans that the head thinks possible, and a choice among them that has no overlap."""

import numpy as np

_LEAST = 0.01  # the least probability at which a span is still considered


def propose(roles: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From `(n_words, 3)` probabilities of O, B and I: spans' firsts and stops, and the chance that each is an entity.

    An entity opens with a B, or with an I that continues nothing; goes on through I; and is not followed by an I.
    """
    opens = np.zeros(len(roles) + 1, bool)
    opens[edges] = True
    goes_on = np.where(opens, 0, np.append(roles[:, 2], 0))
    reach = roles[:, 1] + roles[:, 2] * np.where(opens[:-1], 1, np.roll(roles[:, 0], 1))
    firsts, length, found = np.arange(len(roles)), 1, []
    while len(firsts):
        chance = reach * (1 - goes_on[firsts + length])
        likely = chance > _LEAST
        found.append((firsts[likely], firsts[likely] + length, chance[likely]))
        reach = reach * goes_on[firsts + length]
        firsts, reach, length = firsts[reach > _LEAST], reach[reach > _LEAST], length + 1
    firsts, stops, chances = map(np.concatenate, zip(*found, strict=True))
    return firsts, stops, chances


def choose(firsts: np.ndarray, stops: np.ndarray, scores: np.ndarray, *, floor: float) -> np.ndarray:
    """The positions of the spans that score at least `floor` and overlap no better one that was chosen."""
    good = np.flatnonzero(scores >= floor)
    taken: set[int] = set()
    chosen = []
    for position in good[np.argsort(-scores[good], kind="stable")].tolist():
        if taken.isdisjoint(words := range(firsts[position], stops[position])):
            taken.update(words)
            chosen.append(position)
    return np.array(chosen, int)
