import shutil
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import tiny
import uvicorn
from playwright.sync_api import sync_playwright

import evertag
from evertag.serve.app import create_app
from evertag.serve.limits import Limits
from evertag.serve.live import LiveModel
from evertag.serve.server import bind
from evertag.serve.teach import app as teach

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def _running(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
    with bind("127.0.0.1", 0) as listener:
        listener.listen()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                client.get("/").raise_for_status()
                yield client
        finally:
            server.should_exit = True
            thread.join(30)


@contextmanager
def _serving(folder, *, api_key=None, **limits):
    model = LiveModel(folder, interval=0.05)
    with _running(create_app(model, Limits(**limits), api_key=api_key)) as client:
        client.model = model
        yield client


@pytest.fixture
def teaching(first_model, tmp_path):
    """Starts the server of `evertag teach` on a new project, and gives an HTTP client whose `project` is that."""

    def start(texts=(), *, api_key=None, **limits):
        project = stack.enter_context(evertag.Project(tmp_path / "p.evertag", first_model, background=True))
        if texts:
            project.add_texts(texts)
            project.add_type("DRUG", terms=["zinc"])
        client = stack.enter_context(_running(teach.create_app(project, Limits(**limits), api_key=api_key)))
        client.project = project
        return client

    with ExitStack() as stack:
        yield start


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


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("there is no Chromium on PATH")
    with sync_playwright() as playwright:
        flags = [*QUIET, "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=path, args=flags)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a server's page. A script error, a dialog or a request to another site fails the test."""
    faults, contexts = [], []

    def open_page(client, path="/", **options):
        contexts.append(browser.new_context(**options))
        page, origin = contexts[-1].new_page(), str(client.base_url)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: origin in request.url or faults.append(request.url))
        page.goto(str(client.base_url.join(path)))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
