"""Each baseline's terms against values worked out by hand. Tags are O, an old type's B and I, and a new type's."""

from dataclasses import replace
from math import log

import pytest
import torch
from methods.by_hand import batch, floats, head, logs, memory, near, step, values

from evertag.methods.cosine import CosineMethod
from evertag.methods.finetune import Finetune
from evertag.methods.rivals import cfner
from evertag.methods.rivals.cfner import Cfner, nearest
from evertag.methods.rivals.cpfd import Cpfd, attention_distillation, balanced_cross_entropy, uncertainty
from evertag.methods.rivals.dld import Dld, evidence
from evertag.methods.rivals.extendner import ExtendNer
from evertag.methods.rivals.is3 import Is3
from evertag.methods.rivals.learn_and_review import LearnAndReview, Review, joined
from evertag.methods.rivals.lucir import Lucir
from evertag.methods.rivals.podnet import PodNet
from evertag.methods.rivals.rdp import Rdp, relation_distillation
from evertag.methods.rivals.self_training import SelfTraining

# A marked word, an old entity and a word outside any. The marked word's cross-entropy is ln 2. KL from the teacher
# is (1/2 + 1/4) ln 2 on the second word and (1/4 + 1/4) ln 2 on the third, so .43322 on average.
LOGITS = logs([[1 / 8, 1 / 8, 1 / 8, 1 / 2, 1 / 8], [1 / 4, 1 / 4, 1 / 8, 1 / 4, 1 / 8], [1 / 2, *[1 / 8] * 4]])
TEACHER = logs([[1 / 4, 1 / 2, 1 / 4], [1 / 4, 1 / 2, 1 / 4], [1 / 2, 1 / 4, 1 / 4]])
THREE = batch([3, 0, 0], LOGITS, TEACHER)
EXTENDNER = {"marked": 0.69315, "distillation": 2 * 0.43322}


def all_marked(made):
    return replace(made, tags=torch.full_like(made.tags, 3))


def none_marked(made):
    return replace(made, tags=torch.zeros_like(made.tags))


def test_finetune():
    assert values(Finetune().loss(THREE, None)) == near({"tags": 0.9242})  # (ln 2 + ln 4 + ln 2) / 3


def test_self_training():
    # The teacher's best are 1 and 2: (ln 2 + ln 4 + ln 8) / 3.
    made = replace(THREE, teacher_logits=floats([[9, 0, 0], [0, 1, 0], [0, 0, 1]]))
    assert values(SelfTraining().loss(made, None)) == near({"text": 1.3863})
    assert values(SelfTraining().loss(none_marked(made), None)) == near({"text": 1.8484})  # (ln 8 + ln 4 + ln 8) / 3


def test_self_training_as_in_the_cfner_code():
    # The marked word's logits stay as they are, and halving the others' gives (ln 4 + ln 8) / 2.
    made = replace(
        THREE, logits=LOGITS * floats([[1], [2], [2]]), teacher_logits=floats([[9, 0, 0], [0, 1, 0], [0, 0, 1]])
    )
    found = SelfTraining(separate_means=True, temperature=2).loss(made, None)
    assert values(found) == near({"marked": 0.69315, "unmarked": 1.73287})


def test_extendner():
    assert values(ExtendNer().loss(THREE, None)) == near(EXTENDNER)
    warm = ExtendNer(distillation_weight=1, temperature=2).loss(replace(THREE, logits=2 * LOGITS), None)
    assert warm["distillation"].item() == near(0.43322)
    assert ExtendNer().loss(all_marked(THREE), None)["distillation"] == 0
    assert ExtendNer().loss(none_marked(THREE), None)["marked"] == 0


def cosine_batch(**given):
    """The marked word's cosines are (1, 0, -1, .6, 0), and the old entity's (0, 1, 0, .8, -1). The scale is 2."""
    features = {"features": floats([[7, 0], [0, 5]]), "teacher_features": floats([[-1, 0], [3, 4]])}
    rows = head([[1, 0], [0, 2], [-1, 0], [3, 4], [0, -1]], scale=2)
    return batch([3, 0], LOGITS[:2], TEACHER[:2], head=rows, **features | given)


def test_lucir():
    # ln(e^2 + 1 + e^-2 + e^1.2 + 1) - 1.2;  50 sqrt(3 / 2) (1 - .8);  .5 - 1 + .8, the teacher's tag against the new B.
    expected = {"marked": 1.35292, "features": 12.24745, "ranking": 0.3}
    assert values(Lucir().loss(cosine_batch(), None)) == near(expected)
    found = Lucir().loss(all_marked(cosine_batch()), None)
    assert (found["features"], found["ranking"]) == (0, 0)
    assert Lucir().loss(none_marked(cosine_batch()), None)["marked"] == 0


def test_lucir_ranks_logits_against_o_as_in_the_cfner_code():
    assert Lucir(rank_o_logit=True).loss(cosine_batch(), None)["ranking"].item() == near(0.5 - 2 * 0 + 2 * 0.8)


def test_lucir_ranks_nothing_against_a_folded_tag():
    assert Lucir().loss(replace(cosine_batch(), logits=logs([[1, 1, 1, 0, 0]] * 2)), None)["ranking"] == 0


def test_podnet():
    # With the margin, v = 2 (1, 0, -1, 0, 0) - 2, so 2 + ln(1 + 1 + 2 e^-2 + e^-4);  sqrt(3 / 2) (1 - .8);
    # one layer is |(0, 1) - (.6, .8)| = sqrt(.4) away and the other has not moved.
    still = floats([[1, 2], [3, 4]])
    made = cosine_batch(layers=[floats([[9, 0], [0, 5]]), still], teacher_layers=[still, still])
    assert values(PodNet().loss(made, None)) == near({"marked": 2.82811, "features": 0.24495, "layers": 0.31623})
    found = PodNet().loss(all_marked(made), None)
    assert (found["features"], found["layers"]) == (0, 0)
    assert PodNet().loss(none_marked(made), None)["marked"] == 0


def test_podnet_trains_its_layers():
    layer = floats([[9, 0], [0, 5]]).requires_grad_()
    PodNet().loss(cosine_batch(layers=[layer], teacher_layers=[floats([[1, 2], [3, 4]])]), None)["layers"].backward()
    assert layer.grad.flatten().tolist() == near([0, 0, -0.18974, 0])  # -.6 / sqrt(.4), over the length 5


@pytest.mark.parametrize("method", [Lucir(), PodNet()], ids=lambda method: method.name)
def test_a_cosine_heads_old_rows_get_no_gradient(method):
    made = cosine_batch()
    sum(method.loss(made, None).values()).backward()
    assert not made.head.weight.grad[:3].any()
    assert made.head.weight.grad[3:].any() and made.head.scale.grad != 0


def test_imprinting():
    # The unit features (.6, .8) and (-.6, .8) point to (0, 1), and the old entity rows have lengths 2 and 4.
    rows = head([[9, 9], [2, 0], [0, 4], [1, 1], [1, 1]], scale=2)
    CosineMethod().prepare(step([3, 0, 3], None, floats([[3, 4], [7, 1], [-9, 12]]), head=rows))
    assert rows.weight.flatten().tolist() == near([9, 9, 2, 0, 0, 4, 0, 3, 0, 3])


def test_cfner_neighbours_leave_out_copies_and_late_candidates(monkeypatch):
    monkeypatch.setattr(cfner, "_CHUNK", 3)
    features = floats([[1, 0], [2, 0], [4, 3], [0, 1]])
    assert nearest(features, 3, 9)[0].tolist() == [2, 3, -1]
    assert nearest(features[[0, 2, 3, 1]], 3, 2).tolist() == [[1, -1, -1], [0, -1, -1], [1, 0, -1], [1, -1, -1]]
    assert nearest(features[:0], 3, 9).shape == (0, 3)


def test_cfner_keeps_marked_words_and_old_entities_in_separate_pools():
    features = floats([[1, 0], [1, 0.1], [1, 0.2], [0, 1], [0.1, 1]])
    made = step([3, 0, 0, 4, 0], TEACHER[[1, 1, 2, 2, 1]], features)
    assert Cfner(n_neighbours=1).prepare(made).tolist() == [[3], [4], [-1], [0], [1]]


def cfner_terms(method, made=THREE):
    """The terms, and the words of each call to the encoder."""
    others = logs([[1 / 2, *[1 / 8] * 4], [1 / 4, 1 / 8, 1 / 8, 3 / 8, 1 / 8], [1 / 16, 3 / 8, 1 / 16, 1 / 4, 1 / 4]])
    calls = []

    def encode(words):
        calls.append(words.tolist())
        return others[words - 5]

    neighbours = torch.tensor([[5, 6], [7, -1], [-1, -1]])[:, : method.n_neighbours]
    return values(method.loss(replace(made, encode=encode), neighbours)), calls


def test_cfner():
    # Marked: -ln((1/2 + (1/8 + 3/8) / 2) / 2). The old entity's neighbour has 3/4 among old tags, so it costs
    # -ln((1/4 + 3/4) / 2), and the third word its KL: 2 sqrt(1 / 1) (ln 2 + (1/2) ln 2) / 2.
    assert cfner_terms(Cfner()) == (near({"marked": 0.98083, "distillation": 1.03972}), [[5, 6, 7]])
    assert cfner_terms(Cfner(), all_marked(THREE))[0]["distillation"] == 0
    assert cfner_terms(Cfner(), none_marked(THREE))[0]["marked"] == 0


def test_cfner_without_neighbours_encodes_nothing():
    # ln 2, and 2 (ln 4 + (1/2) ln 2) / 2: the old entity's target is still one-hot.
    assert cfner_terms(Cfner(n_neighbours=0)) == (near({"marked": 0.69315, "distillation": 1.73287}), [])


@pytest.mark.parametrize(("epoch", "expected"), [(6, 2 * 0.43322), (7, 1.03972)])
def test_cfner_curriculum(epoch, expected):
    # The old entity's best old tag has .25, or .4 if renormalised; the threshold is .3 at epoch 6 and .2 at epoch 7.
    assert cfner_terms(Cfner(curriculum=True), replace(THREE, epoch=epoch))[0]["distillation"] == near(expected)


def test_dld_evidence():
    # The products are (3, -2) and (-1, 2).
    positive, negative = evidence(floats([[1, -2]]), floats([[3, 1], [-1, -1]]))
    assert (positive.tolist(), negative.tolist()) == ([[3, 2]], [[-2, -1]])


def test_dld():
    # The teacher's rows are 0, so its evidence is uniform. The student's is (1/2, 1/4, 1/4) for and (4/9, 1/9, 4/9)
    # against: (ln(2/3) + 2 ln(4/3)) / 3 and (2 ln(3/4) + ln 3) / 3.
    rows = head([[0, 0]] * 5)
    prepared = Dld().prepare(step(head=rows))
    rows.weight.data += floats([[log(2), 0], [0, -log(4)], [0, 0], [5, 5], [5, -5]])
    made = replace(THREE, head=rows)
    assert values(Dld().loss(made, prepared)) == near(EXTENDNER | {"positive": 2 * 0.05663, "negative": 2 * 0.17442})
    found = Dld().loss(all_marked(made), prepared)
    assert (found["positive"], found["negative"]) == (0, 0)


def test_rdp_prototypes_are_means_of_unmarked_words():
    made = step([3, 0, 0, 0], TEACHER[[1, 1, 1, 2]], floats([[99, 99], [1, 2], [3, 6], [5, 0]]))
    prototypes, count = Rdp().prepare(made)
    assert (prototypes.tolist(), count.tolist()) == ([[5, 0], [2, 4], [0, 0]], [1, 2, 0])


@pytest.mark.parametrize(("distance", "expected"), [(0.6, log(4)), (0.8, log(2)), (500, log(2))])
def test_rdp_corrects_a_pseudo_label_by_distance(distance, expected):
    # The teacher prefers tag 1 to O by ln 2 = .69, so O wins once tag 1's prototype is further by more than that.
    # Tag 2's row is the nearest, but stands for no word.
    prepared = floats([[200, 0], [200 + distance, 0], [0, 0]]), floats([1, 1, 0])
    made = batch([0], logs([[1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 16]]), TEACHER[:1], teacher_features=torch.zeros(1, 2))
    assert Rdp().loss(made, prepared)["text"].item() == near(expected)


def test_rdp():
    # t = softmax(.5, .5, .5, 1, 0) has .31373 on the given tag: (.31373 ln 2 + .68627 ln 8) / 5 = .32890.
    # The entropy is ((1/2) ln 2 + (1/2) ln 8) / 5. No word is unmarked, so there is no prototype and no KL.
    made = batch([3], LOGITS[:1], torch.zeros(1, 3))
    prepared = Rdp().prepare(step([3], made.teacher_logits, made.teacher_features))
    expected = {"text": 0.69315, "relation": 0.3 * 0.3289, "entropy": 0.1 * 0.27726, "distillation": 0}
    assert values(Rdp().loss(made, prepared)) == near(expected)
    assert Rdp().loss(THREE, (torch.ones(3, 2), torch.ones(3)))["distillation"].item() == near(2 * 0.43322)


def test_rdp_relation_aims_at_no_folded_tag():
    logits, teacher, tags = logs([[1 / 2, 1 / 4, 1 / 4, 0, 0]]), torch.zeros(1, 3), torch.tensor([0])
    assert relation_distillation(logits, teacher, tags).item() == near(0.23105)  # (ln 2 + 2 ln 4) / 3 / 5
    assert relation_distillation(logits[:0], teacher[:0], tags[:0]) == 0


def is3_terms(tags, rows, features):
    prepared = Is3().prepare(step(memory=memory([[3, 4], [-9, 12]], [1, 1], 1)))
    return Is3().loss(batch(tags, rows(features), torch.zeros(len(tags), 3), head=rows), prepared)


def test_is3():
    # Features of 0 give 1/5 to each tag: ln 5, and 2 ln((1/3) / (1/5)). Tag 1's mean (0, .8) gives
    # exp(logits) = (1, 4, 1, 1, 1): .1 ln 2. Tag 2 was never seen, and is not replayed.
    rows = head([[0, 0], [0, log(4) / 0.8], [0, 0], [0, 0], [0, 0]])
    expected = {"marked": 1.60944, "distillation": 1.02165, "replay": 0.06931}
    assert values(is3_terms([3, 0], rows, torch.zeros(2, 2))) == near(expected)
    assert values(is3_terms([0, 0], rows, torch.zeros(2, 2))) == near(expected | {"marked": 0, "replay": 0})


def test_is3_damps_only_the_marked_terms_gradient_on_old_entity_weights():
    # On the first dimension, the marked word gives p - onehot = (.2, .2, .2, -.8, .2), with .6 on rows 1 and 2.
    # On the second, KL gives 2 (.2 - 1/3) to old rows and 2 (.2) to new ones, undamped.
    rows = head([[0, 0]] * 5)
    terms = is3_terms([3, 0], rows, torch.eye(2))
    (bias,) = torch.autograd.grad(terms["marked"], rows.bias, retain_graph=True)
    (terms["marked"] + terms["distillation"]).backward()
    assert rows.weight.grad[:, 0].tolist() == near([0.2, 0.12, 0.12, -0.8, 0.2])
    assert rows.weight.grad[:, 1].tolist() == near([-4 / 15] * 3 + [0.4] * 2)
    assert bias.tolist() == near([0.2, 0.2, 0.2, -0.8, 0.2])


def test_cpfd_thresholds_are_medians_with_a_floor():
    # (1/2, 1/4, 1/4) has uncertainty 1.5 ln 2 / (3 ln 3), between the other two unmarked words given to O.
    assert uncertainty(TEACHER).tolist() == near([0.31546] * 3)
    logits = logs([[0.9, 0.05, 0.05], [1 / 2, 1 / 4, 1 / 4], [0.4, 0.3, 0.3], [0, 1, 0], [1, 0, 0], [1, 0, 0]])
    assert Cpfd().prepare(step([0, 0, 0, 0, 3, 3], logits)).tolist() == near([0.31546, 0.001, 0.001])


def test_cpfd_median_of_an_even_number_lies_between_the_middle_two():
    logits = logs([[1, 0, 0], [1 / 2, 1 / 4, 1 / 4]])
    assert Cpfd().prepare(step([0, 0], logits))[0].item() == near(0.31546 / 2)


def test_cpfd_weights_words_by_their_sentence():
    # Sentence 4 keeps 2 of its 3 unmarked words, and its old entity has .5 + sigmoid(1 / 1). Sentence 9 has no
    # unmarked word. Every word costs ln 5: ((2/3) (1 + 1.23106 + 1) + 1) / 4 * ln 5.
    targets, sentence = torch.tensor([3, 1, 0, 1, 3]), torch.tensor([4, 4, 4, 4, 9])
    marked, kept, none = targets == 3, torch.tensor([False, True, True, False, False]), targets < 0
    assert balanced_cross_entropy(torch.zeros(5, 5), targets, marked, kept, sentence).item() == near(1.26906)
    assert balanced_cross_entropy(torch.zeros(5, 5), targets, none, none, sentence) == 0


def attention_maps():
    """Two heads over two pieces and a padding. One query of one head moves by (.5, -.5), and so does the padding's."""
    teacher = floats([0.5, 0.5, 0]).repeat(1, 2, 3, 1)
    student = teacher.clone()
    student[0, 0, 0] = student[0, 1, 2] = floats([1, 0, 0])
    return student, teacher, torch.tensor([[True, True, False]])


def test_cpfd_attention_ignores_padding():
    # Pooled over heads, 2 of 4 cells differ by .25; pooled over queries, the same: 2 * (2 / 16) / 4.
    student, teacher, mask = attention_maps()
    assert attention_distillation(student, teacher, mask).item() == near(0.0625)
    assert attention_distillation(student, teacher, torch.zeros_like(mask)) == 0


def test_cpfd():
    # Only tag 1's threshold is above .31546, so nu = 1/2: (1/2) (ln 2 + 1.23106 ln 4) / 2. One of two layers moved.
    student, teacher, mask = attention_maps()
    made = replace(THREE, attentions=[student, teacher], teacher_attentions=[teacher, teacher], piece_mask=mask)
    expected = {"text": 0.59994, "distillation": 2 * 0.43322, "attention": 2 * 0.0625 / 2}
    assert values(Cpfd().loss(made, floats([0.3, 0.4, 0.3]))) == near(expected)


def test_review():
    # On the second word the interim student leaves 5/8 to old tags, and on the third 3/4.
    expected = [5 / 32, 5 / 16, 5 / 32, 1 / 4, 1 / 8, 3 / 8, 3 / 16, 3 / 16, 1 / 8, 1 / 8]
    assert joined(TEACHER, LOGITS)[1:].exp().flatten().tolist() == near(expected)
    # Against a student that equals the interim one: (5/32) ln(5/8) + (15/32) ln(5/4) = .03116 on the second word,
    # and (3/8) ln(3/4) + (3/8) ln(3/2) = .04417 on the third.
    review, made = Review(LearnAndReview(), TEACHER), replace(THREE, teacher_logits=LOGITS)
    prepared = review.prepare(step())
    assert values(review.loss(made, prepared)) == near({"marked": 0.69315, "distillation": 0.07533})
    assert review.loss(all_marked(made), prepared)["distillation"] == 0
