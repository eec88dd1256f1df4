"""The shared losses against values worked out by hand."""

import pytest
import torch
from methods.by_hand import floats, logs, near

from evertag.methods import losses

LOGITS = logs([[1 / 4, 1 / 4, 1 / 2], [1 / 8, 1 / 8, 3 / 4]])
FIRST, NONE = torch.tensor([True, False]), torch.tensor([False, False])


def test_mean_over():
    assert losses.mean_over(floats([1, 9, 3]), torch.tensor([True, False, True])) == 2
    assert losses.mean_over(floats([1, 9]), NONE) == 0


def test_cross_entropy():
    tags = torch.tensor([2, 0])
    assert losses.cross_entropy(LOGITS, tags).item() == near(1.3863)  # (ln 2 + ln 8) / 2
    assert losses.cross_entropy(LOGITS, tags, FIRST).item() == near(0.6931)
    assert losses.cross_entropy(LOGITS, tags, NONE) == 0


def test_pseudo_labels():
    assert losses.pseudo_labels(torch.tensor([1, 0]), LOGITS).tolist() == [1, 2]


def test_distillation_does_not_renormalise_the_student():
    # 2 * (1/2) ln((1/2) / (1/4)). Over the two old tags alone, student and teacher would agree.
    assert losses.distillation(LOGITS, torch.zeros(2, 2), FIRST).item() == near(0.6931)
    assert losses.distillation(2 * LOGITS, torch.zeros(2, 2), FIRST, temperature=2).item() == near(0.6931)
    assert losses.distillation(LOGITS, torch.zeros(2, 2), NONE) == 0


def test_distillation_passes_over_folded_tags():
    found = losses.distillation(logs([[1 / 4, 3 / 4, 0]]), logs([[1, 0]]), torch.tensor([True]))
    assert found.item() == near(1.3863)  # ln(1 / (1/4))


def test_cosine_distillation():
    features, teacher = floats([[0, 5], [1, 0]]), floats([[3, 4], [-1, 0]])
    assert losses.cosine_distillation(features, teacher, FIRST).item() == near(0.2)  # 1 - 20 / 25
    assert losses.cosine_distillation(features, teacher, NONE) == 0


def test_entropy_and_folded_tags():
    logits = logs([[1 / 2, 1 / 4, 1 / 4], [1 / 2, 1 / 2, 0]])
    assert losses.entropy(logits).tolist() == near([1.0397, 0.6931])  # (1/2) ln 2 + (1/2) ln 4, and ln 2
    assert losses.folded(logits).nonzero().tolist() == [[1, 2]]


@pytest.mark.parametrize(("n_tags", "by_type", "square"), [(21, True, 8 / 2), (21, False, 17 / 4), (17, True, 8 / 1)])
def test_old_to_new_with_eight_old_types(n_tags, by_type, square):
    assert losses.old_to_new(17, n_tags, by_type=by_type) ** 2 == near(square)
