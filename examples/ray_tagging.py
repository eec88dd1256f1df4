"""Tag each line of a text file with Ray Data on this machine, and write Parquet.

    python examples/ray_tagging.py dslim/bert-base-NER lines.txt tagged/ --workers 4

On a cluster, only `tag` is needed.
"""

import argparse
import os
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evertag.integrations.ray_data import TagBatch


def tag(model: str, source: str, out: str, workers: int) -> None:
    import ray

    ray.data.read_text(source).map_batches(
        TagBatch,
        fn_constructor_args=(model,),
        batch_size=256,
        compute=ray.data.ActorPoolStrategy(size=workers),
        num_cpus=1,
    ).write_parquet(out)


@contextmanager
def private_ray(n_cpus: int) -> Iterator[None]:
    """A Ray that listens on loopback only and contacts nobody. It reads these settings when it is imported."""
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    with tempfile.TemporaryDirectory() as home:
        # Even with usage statistics off, Ray asks the clouds' metadata addresses where it is running, unless a file in
        # the home folder says. It gets a home of its own, while packages and downloaded models stay where they are.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
        os.environ.update(PYTHONUSERBASE=site.getuserbase(), HOME=home, USERPROFILE=home)
        import ray

        # Where Ray finds a TPU, it asks Google's metadata address about that too.
        ray.init(address="local", num_cpus=n_cpus, resources={"TPU": 0}, include_dashboard=False)
        try:
            yield
        finally:
            ray.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a model's folder or its Hugging Face name")
    parser.add_argument("source", type=Path, help="a text file, or a folder of them")
    parser.add_argument("out", type=Path, help="the folder to write Parquet files in")
    parser.add_argument("--workers", type=int, default=1, help="copies of the model, with one core each")
    args = parser.parse_args()
    model = str(Path(args.model).resolve()) if Path(args.model).is_dir() else args.model
    with private_ray(args.workers + 1):  # one more, to read and write
        tag(model, str(args.source.resolve()), str(args.out.resolve()), args.workers)


if __name__ == "__main__":
    main()
