import pytest
import shell

import evertag

TERMS = {
    "PER": ["Anna Bergman", "Thomas Lindgren", "Maria Nyström", "Zoë", "Will Brown"],
    "ORG": ["Oslo Bank"],
    "LOC": ["Oslo"],
}


@pytest.fixture(scope="session")
def ruled(bare_encoder):
    """A tagger that knows only `TERMS`, so that what it finds is certain."""
    return evertag.load(bare_encoder).learn(terms=TERMS)


@pytest.fixture
def redact(ruled, monkeypatch):
    """`evertag redact`, with that tagger or another."""

    def run(*arguments, tagger=ruled, **more):
        monkeypatch.setattr("evertag.cli.options.open_tagger", lambda *_, **__: tagger)
        return shell.run("redact", "model", *arguments, **more)

    return run


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
