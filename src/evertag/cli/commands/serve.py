"""`evertag serve`."""

import logging
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

import typer

from evertag.cli import options
from evertag.serve.limits import Limits

_BODY_HELP = f"Larger requests get 413. Default: {Limits.body_bytes:,}, and {Limits.predict_bytes:,} for Label Studio."


def serve(
    model: options.Model,
    host: Annotated[str, typer.Option(help="The address to listen at; 0.0.0.0 admits other machines.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    open_to_all: Annotated[bool, typer.Option("--open", help="Let other machines in without a key.")] = False,
    max_body_bytes: Annotated[int | None, typer.Option(min=1, help=_BODY_HELP)] = None,
    max_queue: Annotated[
        int, typer.Option(min=1, help="With this many requests in hand, more get 503.")
    ] = Limits.queue,
    backend: options.Backend = None,
    device: options.Device = None,
    labels: options.Labels = None,
    trust: options.Trust = False,
    allow_pickle: options.Pickle = False,
) -> None:
    """Serve an HTTP API, a web page and a Label Studio backend, switching over when the model's folder is updated.

    If EVERTAG_API_KEY is set, requests must carry it. If not, a server that admits other machines makes a key.

    Example: evertag serve models/with-drugs
    """
    from evertag.serve.server import run

    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log = logging.getLogger("evertag.serve")
    log.handlers = [handler]
    log.propagate = False
    log.setLevel(logging.INFO)
    limits = Limits(queue=max_queue)
    if max_body_bytes:
        limits = replace(limits, body_bytes=max_body_bytes, predict_bytes=max_body_bytes)
    opening = options.opening(labels, trust, allow_pickle, backend, device)
    with suppress(KeyboardInterrupt):  # the ordinary way to stop a server
        run(model, host=host, port=port, limits=limits, open_to_all=open_to_all, **opening)
