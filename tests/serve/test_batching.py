import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from evertag import Document, Entity
from evertag.serve.batching import Batcher
from evertag.text.words import iter_words


class Recorder:
    """A tagger that marks each text whole, notes its batches, and can be made to wait."""

    version, types = "recorder", ("X",)

    def __init__(self):
        self.batches, self.entered, self.gate = [], threading.Event(), threading.Event()
        self.gate.set()

    def tag_documents(self, texts, overlaps):
        self.batches.append(texts)
        self.entered.set()
        self.gate.wait(30)
        if "poison" in texts:
            raise ValueError("cannot tag poison")
        return [marked(text) for text in texts]


def marked(part):
    text, start, end = (
        (part, 0, len(part)) if isinstance(part, str) else (part.text, part.words[0][0], part.words[-1][1])
    )
    return Document(text, (Entity(start, end, "X", text[start:end], 1.0),))


def together(*requests):
    """The replies to requests that arrive at once, and the order in which they were answered."""
    order = []

    async def run():
        batcher = Batcher(max_waiting=100)

        async def one(number, tagger, texts):
            found = await batcher.tag(tagger, texts)
            order.append(number)
            return [entity.text for entities in found for entity in entities]

        replies = asyncio.gather(*(one(i, *request) for i, request in enumerate(requests)), return_exceptions=True)
        async with batcher.running():
            return await replies

    return asyncio.run(run()), order


def test_concurrent_requests_share_a_batch_unless_their_models_differ():
    old, new = Recorder(), Recorder()
    replies, _ = together((old, ["a", "b"]), (new, ["c"]), (old, ["d"]))
    assert replies == [["a", "b"], ["c"], ["d"]]
    assert (old.batches, new.batches) == ([["a", "b", "d"]], [["c"]])


def test_a_failure_spares_its_batch_mates_and_logs_no_text(caplog):
    tagger = Recorder()
    (first, failure, last), _ = together((tagger, ["a"]), (tagger, ["poison"]), (tagger, ["b"]))
    assert (first, failure.status, last) == (["a"], 500, ["b"])
    assert "ValueError" in caplog.text
    assert "cannot tag" not in caplog.text.replace('raise ValueError("cannot tag poison")', "")


def test_a_short_request_does_not_wait_for_a_long_one():
    tagger = Recorder()
    replies, order = together((tagger, ["One more sentence. " * 2000]), (tagger, ["short"]))
    assert order == [1, 0]
    assert replies[0] == ["One more sentence."] * 2000


def test_a_short_request_does_not_wait_while_a_long_text_is_split(monkeypatch):
    tagger, split_by_then = Recorder(), []

    def counted(text):
        for word in iter_words(text):
            split_by_then.append(["short"] in tagger.batches)
            yield word

    monkeypatch.setattr("evertag.serve.batching.iter_words", counted)
    replies, _ = together((tagger, ["so " * 100_000]), (tagger, ["short"]))
    assert sum(split_by_then) > 50_000
    assert " ".join(replies[0]).split() == ["so"] * 100_000


def test_a_full_queue_refuses_at_once_and_a_client_that_leaves_frees_its_place(serve, first_model):
    client = serve(first_model, queue=1)
    client.model.tagger = tagger = Recorder()
    tagger.gate.clear()
    with ThreadPoolExecutor(1) as pool:
        impatient = pool.submit(client.post, "/tag", json={"text": "a"}, timeout=1.5)
        assert tagger.entered.wait(30)
        refused = client.post("/tag", json={"text": "b"})
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert client.get("/health").is_success
        with pytest.raises(httpx.ReadTimeout):
            impatient.result()
        time.sleep(0.2)
        admitted = pool.submit(client.post, "/tag", json={"text": "c"})
        time.sleep(0.2)
        tagger.gate.set()
        assert admitted.result().json()["entities"][0]["text"] == "c"
