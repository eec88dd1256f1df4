import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import tiny
import uvicorn

import evertag
from evertag.serve.app import create_app
from evertag.serve.limits import Limits
from evertag.serve.live import LiveModel
from evertag.serve.server import bind


@contextmanager
def _serving(folder, *, api_key=None, **limits):
    model = LiveModel(folder, interval=0.05)
    app = create_app(model, Limits(**limits), api_key=api_key)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
    with bind("127.0.0.1", 0) as listener:
        listener.listen()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                client.model = model
                client.get("/health").raise_for_status()
                yield client
        finally:
            server.should_exit = True
            thread.join(30)


@pytest.fixture
def serve():
    """Starts a real server on loopback, and gives an HTTP client whose `model` is the server's."""
    with ExitStack() as stack:
        yield lambda folder, **options: stack.enter_context(_serving(folder, **options))


@pytest.fixture(scope="session")
def sample(second_model):
    """A document, tagged by `second_model`, with an emoji and then entities of every type that it knows."""
    tagger = evertag.load(second_model)
    texts = [f"so 💊 so {document.text}" for document in tiny.corpus(tagger.types, present=tagger.types)]
    return next(d for d in tagger.tag_documents(texts) if {e.type for e in d.entities} == set(tagger.types))


@pytest.fixture(scope="session")
def client(second_model):
    """Like `serve(second_model)`, for tests that change nothing."""
    with _serving(second_model) as client:
        yield client
