import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evertag.bench.corpus import Corpus
from evertag.bench.presets import FEW_NERD, PRESETS
from evertag.bench.protocol import Protocol, make_task
from evertag.bench.slicing import greedy_slices
from evertag.errors import EvertagError, EvertagWarning
from evertag.text.documents import Document, Entity, join_words

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def sentence(*names, number=0, length=1):
    """One entity of each name, `length` words long."""
    text, at = join_words([str(number), *["w"] * (length * len(names))])
    entities = tuple(Entity(at[1 + i * length][0], at[(i + 1) * length][1], name) for i, name in enumerate(names))
    return Document(text, entities, words=at)


def corpus_of(*sentences):
    documents = [sentence(*names, number=i) for i, names in enumerate(sentences)]
    return Corpus("toy", documents, documents, documents)


@st.composite
def tasks(draw):
    names = "ABCDEFG"[: draw(st.integers(2, 7))]
    more = draw(st.lists(st.lists(st.sampled_from(names), max_size=4), max_size=40))
    corpus = corpus_of(*draw(st.permutations([*names, *more])))
    protocol = Protocol(
        first=draw(st.integers(1, len(names) - 1)),
        per_step=draw(st.integers(1, 3)),
        order=draw(st.sampled_from(["alphabetical", "shuffled", tuple(reversed(names))])),
        slicing=draw(st.sampled_from(["greedy", "random"])),
        drop_empty=draw(st.booleans()),
        data_seed=draw(st.integers(0, 9)),
    )
    return corpus, protocol, make_task(corpus, protocol)


@seeded
@given(tasks())
def test_slices_are_disjoint_repeatable_and_fill_their_quotas(made):
    corpus, protocol, task = made
    used = [document.text for part in task.slices for document in part]
    assert len(set(used)) == len(used) > len(corpus.train) - len(task.steps)
    assert set(used) <= {document.text for document in corpus.train}
    for types, part in zip(task.steps, task.slices, strict=True):
        assert len(part) == len(corpus.train) * len(types) // len(task.types)
    assert make_task(corpus, protocol) == task


def test_old_mentions_are_those_of_earlier_steps_in_a_steps_own_text():
    corpus = corpus_of("AAA", "AAA", "BAA", "BB", "CAB", "CABB")
    task = make_task(corpus, Protocol(first=1, per_step=1))
    assert task.describe()["old_mentions"] == [0, 2, 5]


@seeded
@given(tasks())
def test_steps_share_out_the_types(made):
    corpus, protocol, task = made
    assert sorted(task.types) == sorted({entity.type for document in corpus.train for entity in document.entities})
    assert [len(types) for types in task.steps[:-1]] == [protocol.first] + [protocol.per_step] * (len(task.steps) - 2)
    assert 1 <= len(task.steps[-1]) <= protocol.per_step


@seeded
@given(tasks())
def test_no_label_leaks_from_another_step_and_none_of_its_own_is_lost(made):
    corpus, protocol, task = made
    whole = {document.text: document.entities for document in corpus.train}
    for step, own in enumerate(task.steps):
        seen = sum(task.steps[: step + 1], ())
        views = [(task.training(step), own), (task.validation(own), own), (task.gold(step).values(), seen)]
        for documents, visible in views:
            for document in documents:
                assert document.types == visible
                assert list(document.entities) == [e for e in whole[document.text] if e.type in visible]
        assert len(task.training(step)) == len(task.slices[step])
        with_entity = sum(any(entity.type in seen for entity in document.entities) for document in corpus.test)
        assert len(task.gold(step)) == (with_entity if protocol.drop_empty else len(corpus.test))


def test_a_sentence_goes_to_its_rarest_type_with_room():
    documents = corpus_of("AB", "AB", "AB", "A").train
    assert greedy_slices(documents, ["A", "B"], rarity="mentions", seed=0) == [[2, 3], [0, 1]]


def test_rarity_can_count_words():
    documents = [sentence("A", "B"), sentence("A"), sentence("A"), sentence("B", length=5)]
    assert 0 in greedy_slices(documents, ["A", "B"], rarity="mentions", seed=0)[1]
    assert 0 in greedy_slices(documents, ["A", "B"], rarity="words", seed=0)[0]


def test_few_nerd_takes_its_published_order_unless_told_otherwise():
    corpus = corpus_of(*([name] for name in FEW_NERD))
    published = sorted(FEW_NERD, key=str.upper)
    assert make_task(corpus, Protocol(first=6, per_step=6, order="alphabetical")).types == tuple(published)
    random.Random(1).shuffle(published)
    task = make_task(corpus, Protocol(first=6, per_step=6))
    assert (task.types, task.protocol.rarity) == (tuple(published), "words")


def test_the_nine_presets_have_the_papers_numbers_of_steps():
    n_steps = []
    for preset in PRESETS.values():
        corpus = corpus_of(*([name] for name in preset.order))
        n_steps.append(len(make_task(corpus, Protocol(**vars(preset))).steps))
    assert n_steps == [11, 8, 11, 6, 7, 7, 9, 5, 5]


def test_types_left_out_of_a_given_order_become_o_aloud():
    with pytest.warns(EvertagWarning, match="count as O: B"):
        task = make_task(corpus_of("AB", "BC", "C", "A"), Protocol(first=1, per_step=1, order=["C", "A"]))
    assert {entity.type for document in task.union() for entity in document.entities} == {"A", "C"}


def test_samples_limit_the_sentences():
    task = make_task(corpus_of(*"AB" * 10), Protocol(first=1, per_step=1, max_train=6, max_eval=4))
    assert ([len(part) for part in task.slices], len(task.scored), len(task.dev)) == ([3, 3], 4, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"first": 3}, "leaves none for a second step"),
        ({"per_step": 0}, "--per-step is 0"),
        ({"order": ["A", "Z"]}, "names Z, which no training sentence has"),
        ({"order": ["A", "B", "A"]}, "A more than once"),
        ({"slicing": "even"}, "greedy, random"),
        ({"max_train": 2}, "steps with none"),
    ],
)
def test_an_impossible_protocol_is_refused(options, message):
    with pytest.raises(EvertagError, match=message):
        make_task(corpus_of(*"ABC"), Protocol(**{"first": 1, "per_step": 1, **options}))
