import pytest
import tiny

from evertag.annotations.writers import to_conll
from evertag.bench.protocol import Protocol
from evertag.bench.runner import run_bench


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    """Six types, all annotated everywhere."""
    folder = tmp_path_factory.mktemp("corpus") / "toy"
    folder.mkdir()
    for seed, (split, n) in enumerate([("train", 120), ("dev", 15), ("test", 30)]):
        documents = tiny.corpus(list(tiny.NAMES), n=n, seed=seed)
        (folder / f"{split}.conll").write_text("".join(map(to_conll, documents)))
    return folder


@pytest.fixture(scope="session")
def bench(toy_corpus, bare_encoder):
    """Runs three short steps on the tiny encoder, with no search on dev unless one is asked for."""

    def run(out, methods, *, protocol=None, **options):
        fast = {"epochs": 2, "head_rate": 0.03, "precision": "fp32"}
        options = {"profile": "quick", "encoder": bare_encoder, "settings": fast, "plots": False, **options}
        options.setdefault("search", False)
        return run_bench(toy_corpus, out, protocol or Protocol(first=2, per_step=2), methods, **options)

    return run
