"""What learning packs costs. Run it with nothing else running.

Parts: corrections, step, refit.
"""

import shutil
from statistics import median
from typing import Any

from baseline import time_one_sentence
from common import BARE, SIX_TYPES, Results, evertag_process, parser, timed
from extended import make_extended
from projects import POOL, share_cache

import evertag
from evertag.annotations.writers import to_json, to_records
from evertag.encoder.states import States

options = parser(__doc__).parse_args()
MODEL = make_extended(options)
OUT = options.work / "packs-speed"
ANSWERS = 100


def learn(*arguments: object) -> dict[str, Any]:
    shutil.rmtree(OUT, ignore_errors=True)
    return evertag_process("learn", *arguments, "--out", OUT)


def corrections() -> dict[str, Any]:
    """A whole `learn` on three sentences of dev, into a new folder, against the pipeline on one sentence."""
    marked = [one for one in evertag.read(options.data / "extend" / "dev.conll") if one.entities]
    sentences = [one for one in marked if {entity.type for entity in one.entities} == {"FILM"}][:3]
    path = options.work / "corrections.jsonl"
    path.write_text("".join(to_json(record) + "\n" for record in to_records(sentences)), encoding="utf-8")
    runs = [(time_one_sentence(), learn(path, "--types", "FILM", "--from", MODEL)) for _ in range(2)]
    return {"pipeline": runs[1][0], "learn": runs[1][1]}


def step() -> dict[str, Any]:
    """A whole `learn` on the last step of `extend`, against `tag` on its sentences. Both have run before."""
    data = options.data / "extend" / "step3.conll"
    learned = learn(data, "--from", MODEL.with_name("extended-2"))
    tagged = evertag_process("tag", MODEL, data)
    return {"learn": learned, "tag": tagged, "ratio": round(learned["seconds"] / tagged["seconds"], 2)}


def refit() -> dict[str, Any]:
    """In a project that has 100 answers, from one more answer to the next question; against encoding 100 sentences."""
    corpus_name, name = next(iter(SIX_TYPES.items()))
    sentences = evertag.read(options.data / "fewnerd66" / "train.txt", rename={corpus_name: name})[:POOL]
    gold = {sentence.text: [e for e in sentence.entities if e.type == name] for sentence in sentences}
    path = share_cache(options.work / "refit.evertag", BARE, options.work)
    path.unlink(missing_ok=True)  # Its cache stays.
    with evertag.Project(path, BARE) as project:
        project.add_texts(sentences)
        project.add_type(name)
        with_mentions = sorted(sentences, key=lambda sentence: not gold[sentence.text])[: ANSWERS // 2]
        for sentence in [*with_mentions, *sentences[: ANSWERS // 2]]:
            project.answer(sentence, name, gold[sentence.text])
        [question] = project.next(name)

        pool = project._engine.pool
        states = pool.encoders().states
        model = project._engine.base
        refits = []
        encodings = []
        for turn in range(3):
            project.answer(question, name, gold[question.text])
            seconds, [question] = timed(lambda: project.next(name))
            refits.append(seconds)
            some = [model.splitter.annotated(one) for one in sentences[100 * turn : 100 * turn + 100]]
            empty = States(model.checkpoint, states.hidden_layers, companion=states.companion, budget=2**30)
            encodings.append(timed(lambda empty=empty, some=some: empty.fill(some))[0])
        return {
            "sentences": len(pool.encoded),
            "refit_and_ranking_seconds": round(median(refits), 2),
            "encoding_100_seconds": round(median(encodings), 2),
            "cache_kb_a_sentence": round(pool.expected_bytes() / len(pool.encoded) / 1000),
        }


results = Results("packs_speed", options.only)
for part in (corrections, step, refit):
    results.part(part.__name__, part)
