"""Span rescoring's loss against values worked out by hand."""

from math import log

import torch
from methods.by_hand import batch, floats, head, logs, memory, near, step, values

from evertag.methods.span_rescoring import SpanRescoring

METHOD = SpanRescoring()
STUDENT = logs([[0.1, 0.1, 0.1, 0.5, 0.2], [0.25, 0.25, 0.1, 0.2, 0.2]])
TEACHER = logs([[0.8, 0.1, 0.1], [0.2, 0.7, 0.1]])


def test_each_term():
    # One stored tag, with no spread: every draw is (2, 0), to which the head gives logits (0, 2, 0, 0, 0).
    prepared = METHOD.prepare(step(memory=memory([[2, 0]], [1], 1)))
    rows = head([[0, 0], [1, 0], [0, 0], [0, 0], [0, 0]])
    given = batch([3, 0], STUDENT, TEACHER, features=floats([[9, 9], [1, 3]]), head=rows)
    assert values(METHOD.loss(given, prepared)) == {
        "marked": near(3 * -log(0.5) / 2),
        "distillation": near(2 * (0.2 * log(0.2 / 0.25) + 0.7 * log(0.7 / 0.25))),
        "features": near(2 * ((0 + 2**2) / 2) / 2),
        "replay": near(0.2 * (log(4 + torch.e**2) - 2)),
    }


def test_terms_over_no_words_are_zero_and_nothing_stored_is_not_replayed():
    prepared = METHOD.prepare(step())
    assert values(METHOD.loss(batch([0, 0], STUDENT, TEACHER), prepared))["marked"] == 0
    all_marked = values(METHOD.loss(batch([3, 4], STUDENT, TEACHER, features=floats([[5, 5], [5, 5]])), prepared))
    assert all_marked == {"marked": near(3 * -log(0.5 * 0.2) / 2), "distillation": 0, "features": 0}
