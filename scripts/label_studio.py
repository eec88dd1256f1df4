"""Go round the loop with the real Label Studio: connect, pre-annotate, correct, export, and learn.

    python -m venv /tmp/studio && /tmp/studio/bin/pip install label-studio
    python scripts/label_studio.py /tmp/studio/bin/label-studio

Both servers listen on this machine only, and Label Studio's reports to its makers are turned off. The demo corpus
gives the text, and its labels make the corrections. It takes some minutes, so CI does not run it.
"""

import argparse
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import httpx

import evertag
from evertag.annotations.writers import label_studio_result

DEMO = Path(evertag.__file__).parent / "demo"
EVERTAG = [sys.executable, "-m", "evertag"]
ENCODER, TYPE, TERMS = "sentence-transformers/all-MiniLM-L6-v2", "FOOD", ["tofu", "rice", "soy sauce", "goulash"]
TASKS, CORRECTED, PATIENCE = 2000, 100, 1200
CONFIG = f"""<View><Labels name="label" toName="text"><Label value="{TYPE}"/></Labels>
<Text name="text" value="$text"/></View>"""
STUDIO_SETTINGS = {
    "ML_BLOCK_LOCAL_IP": "false",  # or it refuses a model on this machine
    "SSRF_PROTECTION_ENABLED": "false",  # or it refuses the webhook that it adds for that model
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "NO_PROXY": "127.0.0.1",
}


def corpus() -> dict[str, list[evertag.Entity]]:
    """Each text with its foods. A task is two of the demo's sentences, since there are too few of those."""
    sentences, texts = evertag.read(DEMO / "train.jsonl"), {}
    for n in range(TASKS):
        first, second = (sentences[i % len(sentences)] for i in (n, n + 1 + n // len(sentences)))
        shifted = ((first, 0), (second, len(first.text) + 1))
        texts[f"{first.text} {second.text}"] = [
            evertag.Entity(e.start + shift, e.end + shift, TYPE, e.text)
            for one, shift in shifted
            for e in one.entities
            if e.type == TYPE
        ]
    return texts


@contextmanager
def running(command: list[Any], settings: dict[str, str], log: Path) -> Iterator[str]:
    """Starts a server on a free port, and gives its address once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, environment = f"http://127.0.0.1:{port}", {**os.environ, **settings}
    with log.open("w") as out:
        process = subprocess.Popen([*command, "--port", str(port)], env=environment, stdout=out, stderr=out)
    try:
        deadline = time.monotonic() + PATIENCE
        while not answers(address):
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{command[0]} did not start:\n{log.read_text()}")
            time.sleep(1)
        yield address
    finally:
        process.terminate()
        process.wait()


def answers(address: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{address}/health", trust_env=False, follow_redirects=True).is_success
    return False


def annotate(studio: httpx.Client, backend: str, key: str, log: Path) -> bytes:
    """What a person does in Label Studio's pages, through the routes that those call. Gives the export."""

    def post(route: str, body: Any) -> Any:
        if (reply := studio.post(route, json=body)).is_error:
            sys.exit(f"Label Studio refused {route}: {reply.text}")
        return reply.json()

    project, texts = post("/projects/", {"title": "evertag", "label_config": CONFIG})["id"], corpus()
    post(f"/projects/{project}/import", [{"text": text} for text in texts])
    login = {"auth_method": "BASIC_AUTH", "basic_auth_user": "any", "basic_auth_pass": key}
    print(
        "Connected:", post("/ml/", {"project": project, "title": "evertag", "url": backend, **login})["readable_state"]
    )

    started, everything = time.monotonic(), {"selectedItems": {"all": True, "excluded": []}}
    said = post(f"/dm/actions?id=retrieve_tasks_predictions&project={project}", everything)["detail"]
    seconds = time.monotonic() - started
    predictions = studio.get("/predictions/", params={"project": project}).raise_for_status().json()
    print(f"Label Studio says {said!r}, and has {len(predictions):,}, after {seconds:.0f} s.")
    if len(predictions) != len(texts):
        sys.exit(f"Some tasks have no prediction. The model's server logged:\n{log.read_text()}")

    n_changed = 0
    for prediction in sorted(predictions, key=lambda one: one["task"])[:CORRECTED]:
        text = studio.get(f"/tasks/{prediction['task']}/").raise_for_status().json()["data"]["text"]
        result = label_studio_result(texts[text], "label", "text")
        n_changed += [one["value"] for one in result] != [one["value"] for one in prediction["result"]]
        post(f"/tasks/{prediction['task']}/annotations/", {"result": result, "parent_prediction": prediction["id"]})
    print(f"Submitted {CORRECTED} tasks, {n_changed} of them corrected.")
    return studio.get(f"/projects/{project}/export", params={"exportType": "JSON"}).raise_for_status().content


def main(program: str, work: Path) -> None:
    first, second, export, log = work / "first", work / "second", work / "export.json", work / "evertag.log"
    (work / "terms.txt").write_text("\n".join(TERMS), encoding="utf-8")
    terms = ["--terms", f"{TYPE}={work / 'terms.txt'}", "--unlabelled", DEMO / "train.jsonl"]
    subprocess.run([*EVERTAG, "learn", *terms, "--from", ENCODER, "--out", first], check=True)

    key, token = secrets.token_hex(20), secrets.token_hex(20)
    start = [program, "start", "--no-browser", "--internal-host", "127.0.0.1", "--data-dir", work / "studio"]
    start += ["--username", "user@example.com", "--enable-legacy-api-token"]
    account = {"LABEL_STUDIO_PASSWORD": secrets.token_hex(20), "LABEL_STUDIO_USER_TOKEN": token}
    with (
        running([*EVERTAG, "serve", first], {"EVERTAG_API_KEY": key}, log) as backend,
        running(start, STUDIO_SETTINGS | account, work / "studio.log") as address,
        httpx.Client(base_url=f"{address}/api", trust_env=False, timeout=PATIENCE) as studio,
    ):
        studio.headers["Authorization"] = f"Token {token}"
        export.write_bytes(annotate(studio, backend, key, log))

    exported = {document.text: list(document.entities) for document in evertag.read(export)}
    if exported != dict(islice(corpus().items(), CORRECTED)):
        sys.exit("The export does not read as what was submitted.")
    subprocess.run([*EVERTAG, "learn", export, "--method", "packs", "--from", first, "--out", second], check=True)
    test = evertag.read(DEMO / "test.jsonl")
    before, after = (evertag.load(model).evaluate(test).to_dict()["types"][TYPE]["f1"] for model in (first, second))
    print(f"{TYPE} F1 on the demo's test set: {before:.1f} from the terms, and {after:.1f} after the export.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", help="the label-studio command, from an environment of its own")
    program = parser.parse_args().program
    with tempfile.TemporaryDirectory() as folder:
        main(program, Path(folder))
