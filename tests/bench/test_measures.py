from evertag.bench.measures import confusion, forgetting, score_step
from evertag.bench.protocol import Protocol, Task
from evertag.text.documents import Document, Entity


def tagged(*spans):
    return Document("a b c d", tuple(Entity(*span) for span in spans))


GOLD = [tagged((0, 1, "A"), (2, 3, "B"), (4, 7, "C")), tagged((0, 1, "A")), tagged()]
GUESS = [tagged((0, 1, "A"), (2, 3, "C"), (4, 5, "C")), tagged((0, 1, "A")), tagged((0, 1, "A"))]


def task(**options):
    return Task(Protocol(first=2, per_step=2, **options), [("A", "B"), ("C", "D")], [], [], GOLD)


def test_a_step_is_scored_on_the_types_so_far():
    first = score_step(task(), 0, {"argmax": GUESS}, [])["argmax"]
    assert (first["type_f1"], first["macro_f1"], first["micro_f1"]) == ([80, 0], 40, 66.67)
    assert (first["old_f1"], first["new_f1"], first["forgetting"]) == (None, 40, None)

    earlier = [{"decodings": {"argmax": {"type_f1": [100, 50]}}}]
    second = score_step(task(), 1, {"argmax": GUESS}, earlier)["argmax"]
    assert (second["type_f1"], second["macro_f1"]) == ([80, 0, 0, None], 26.67)
    assert (second["old_f1"], second["new_f1"], second["forgetting"]) == (40, 0, 35)


def test_dropping_empty_sentences_hides_their_false_positives():
    assert score_step(task(drop_empty=True), 0, {"argmax": GUESS}, [])["argmax"]["type_f1"] == [100, 0]


def test_forgetting_is_measured_from_each_types_best():
    assert forgetting([[90], [70, 20, None]], [60, 30, 10, 99]) == (30 - 10) / 2


def test_confusion_tells_wrong_types_from_wrong_spans():
    assert confusion(task(), GUESS) == [
        [2, 0, 0, 0, 0],
        [0, 0, 1, 0, 0],
        [0, 0, 0, 0, 1],
        [0, 0, 0, 0, 0],
        [1, 0, 1, 0, 0],
    ]
