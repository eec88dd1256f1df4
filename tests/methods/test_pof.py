"""Each equation of the POF paper against a value worked out by hand."""

import numpy as np
import pytest
import torch
from methods.by_hand import batch, floats, head, logs, memory, near, step, values

from evertag.methods.losses import focused_distillation
from evertag.methods.pof import Pof, PofNoOfkd, PofNoReplay
from evertag.methods.replay import Prototypes
from evertag.model.memory import WordStatistics, arrays

# Tag 1 has lengths 5 and 15 and unit vectors (.6, .8) and (-.6, .8). Tag 2 has one word, tags 3 and 4 none.
FEATURES, TAGS = np.array([[3.0, 4], [7, 7], [-9, 12], [2, 0]]), np.array([1, 0, 1, 2])
WORDS = WordStatistics.of(FEATURES, TAGS, 2)
CPU = torch.device("cpu")


def test_eq_2_counts_words_of_each_tag_but_not_o():
    assert WORDS.count.tolist() == [2, 1, 0, 0]


def test_eq_3_is_the_mean_unit_vector_made_unit_again():
    # ((.6, .8) + (-.6, .8)) / 2 = (0, .8), whose direction is (0, 1).
    assert WORDS.mean_unit[0] == near([0, 0.8])
    assert WORDS.direction == near(np.array([[0, 1], [1, 0], [0, 0], [0, 0]]))


def test_eq_4_is_centred_on_the_unit_vector():
    # u - (0, 1) = (.6, -.2) and (-.6, -.2). About the plain mean (0, .8), the second spread would be 0.
    assert WORDS.direction_spread == near(np.array([[0.6, 0.2], [0, 0], [0, 0], [0, 0]]))


def test_eq_5_is_the_mean_raw_length():
    assert WORDS.mean_length == near([10, 2, 0, 0])  # (5 + 15) / 2


def test_eq_6_is_the_spread_of_raw_lengths():
    assert WORDS.length_spread == near([5, 0, 0, 0])  # sqrt((25 + 25) / 2)


def test_statistics_merge_as_if_taken_at_once():
    earlier, later = WordStatistics.of(FEATURES[:2], TAGS[:2], 1), WordStatistics.of(FEATURES[2:], TAGS[2:], 2)
    for name, array in arrays(earlier + later).items():
        assert array == near(getattr(WORDS, name))
    assert (earlier.count.tolist(), later.count.tolist()) == ([1, 0], [1, 1, 0, 0])


def test_selecting_a_type_takes_its_b_and_i_rows():
    assert WORDS.select([1, 0]).mean_length == near([0, 0, 10, 2])


def test_a_feature_of_length_zero_leaves_finite_statistics():
    words = WordStatistics.of(np.zeros((1, 2)), np.array([1]), 1)
    assert not words.direction.any() and not words.direction_spread.any()


def test_draws_are_spread_over_the_epoch():
    # Over 3 batches, floor(2 (i + 1) / 3) = 0, 1, 2 and floor((i + 1) / 3) = 0, 0, 1.
    assert [Prototypes.of(WORDS, CPU).due(i, 3).tolist() for i in range(3)] == [[], [1], [1, 2]]


@pytest.mark.parametrize("n_batches", [1, 7, 100])
def test_an_epoch_draws_each_tag_as_often_as_it_was_seen(n_batches):
    prototypes = Prototypes.of(memory([[1, 0]] * 41, [1] * 37 + [2] + [4] * 3, 2).words, CPU)
    drawn = torch.cat([prototypes.due(i, n_batches) for i in range(n_batches)])
    assert drawn.bincount().tolist() == [0, 37, 1, 0, 3]


def test_eq_7_samples_have_the_moments_of_a_product_of_gaussians():
    # Lengths 9 and 11, so eta ~ N(10, 1) and xi ~ N((0, 1), (.36, .04)). The mean is (0, 10), and the variance is
    # E[xi^2] E[eta^2] - mean^2 = (.36 * 101, 1.04 * 101 - 100) = (36.36, 5.04).
    torch.manual_seed(0)
    prototypes = Prototypes.of(memory([[5.4, 7.2], [-6.6, 8.8]], [1, 1], 1).words, CPU)
    samples = prototypes.draw(torch.ones(100_000, dtype=torch.long))
    assert samples.mean(0).tolist() == pytest.approx([0, 10], abs=0.06)
    assert samples.var(0).tolist() == pytest.approx([36.36, 5.04], rel=0.02)


def test_eq_7_gives_back_a_tag_seen_once():
    assert Prototypes.of(WORDS, CPU).draw(torch.tensor([2]))[0].tolist() == near([2, 0])


def test_eq_7_never_draws_a_negative_length():
    torch.manual_seed(0)
    prototypes = Prototypes.of(memory([[1, 0], [99, 0]], [1, 1], 1).words, CPU)  # eta ~ N(50, 49^2)
    assert prototypes.draw(torch.ones(1000, dtype=torch.long))[:, 0].min() > 0


@pytest.mark.parametrize(("per_old_word", "expected"), [(False, 2.5), (True, 5)])
def test_eq_10_averages_over_dimensions_and_then_words(per_old_word, expected):
    # The old word moved by (1, 3): (1 + 9) / 2 = 5, over 2 words or over 1.
    moved, still = floats([[1, 3], [8, 8]]), torch.zeros(2, 2)
    assert focused_distillation(moved, still, torch.tensor([True, False]), per_old_word=per_old_word) == expected
    assert focused_distillation(moved, still, torch.tensor([False, False]), per_old_word=per_old_word) == 0


def terms(method, tags=(3, 0, 0), **given):
    """A marked word that the teacher takes for an old entity, a true old entity, and a word outside any."""
    ln = np.log
    made = batch(
        tags,
        logs([[1 / 8, 1 / 8, 1 / 8, 1 / 2, 1 / 8], [1 / 4, 1 / 4, 1 / 8, 1 / 4, 1 / 8], [1 / 2, *[1 / 8] * 4]]),
        logs([[1 / 4, 1 / 2, 1 / 4], [1 / 4, 1 / 2, 1 / 4], [1 / 2, 1 / 4, 1 / 4]]),
        features=floats([[9, 9], [1, 3], [7, 7]]),
        teacher_features=torch.zeros(3, 2),
        head=head([[0, 0], [ln(4) / 2, 0], [0, ln(2)], [0, 0], [0, 0]]),
        **given,
    )
    return method.loss(made, method.prepare(step(memory=memory([[2, 0], [2, 0], [0, 1]], [1, 1, 2], 1))))


def test_eq_1_takes_given_tags_on_marked_words_and_the_teachers_elsewhere():
    # The targets 3, 1 and 0 have probabilities 1/2, 1/4 and 1/2: (ln 2 + ln 4 + ln 2) / 3.
    assert terms(Pof())["text"].item() == near(0.9242)


def test_eq_8_is_a_mean_over_samples_with_a_softmax_over_all_tags():
    # (2, 0), drawn twice, gives exp(logits) = (1, 4, 1, 1, 1); (0, 1) gives (1, 1, 2, 1, 1). (2 ln 2 + ln 3) / 3.
    assert terms(Pof())["replay"].item() == near(0.8283)


def test_eq_8_is_zero_in_a_batch_with_no_draw():
    assert terms(Pof(), n_batches=10)["replay"] == 0


def test_eq_11_holds_only_unmarked_words_that_the_teacher_tags():
    # Only the second word counts: (1 + 9) / 2, over 3 words.
    assert terms(Pof(feature_weight=1))["features"].item() == near(5 / 3)


def test_eqs_9_and_12_weight_the_terms():
    # KL is (1/2 + 1/4) ln 2 on the second word and (1/4 + 1/4) ln 2 on the third: the mean is .4332.
    expected = {"text": 0.9242, "replay": 0.8283, "features": 2 * 5 / 3, "distillation": 2 * 0.43322}
    assert values(terms(Pof())) == near(expected)
    assert values(terms(Pof(replay_weight=0.5))) == near(expected | {"replay": 0.41415})
    assert values(terms(PofNoReplay())) == near(expected | {"replay": 0})
    assert values(terms(PofNoOfkd())) == near(expected | {"features": 0})


def test_nothing_is_distilled_when_every_word_is_marked():
    found = terms(Pof(), tags=(3, 4, 4))
    assert (found["features"], found["distillation"]) == (0, 0)
