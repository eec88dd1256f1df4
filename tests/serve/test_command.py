import logging
import os
import re
import shutil
import signal
import subprocess
import warnings

import httpx
import pytest
import shell
import tiny
from fastapi.testclient import TestClient

from evertag import EvertagError, EvertagWarning
from evertag.serve.server import bind, read_key, warn_if_exposed


def test_it_serves_on_loopback_outlives_its_files_and_logs_no_text_or_secret(second_model, sample, tmp_path):
    folder = shutil.copytree(second_model, tmp_path / "model")
    command, body = shell.command("serve", folder, "--port", "0"), {"text": f"{sample.text}\n\nMira"}
    environment = {**os.environ, "EVERTAG_API_KEY": "sesame"}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            started = next(line for line in server.stdout if "Serving at" in line)
            url = re.search(r"http://127\.0\.0\.1:\d+", started)[0]
            with httpx.Client(base_url=url, auth=("", "sesame"), trust_env=False, timeout=60) as client:
                before = client.post("/tag?q=Mira", json=body).json()
                assert before["entities"]
                assert client.post("/tag", json={"text": "Mira"}, auth=("", "sesame?")).status_code == 401
                assert client.post("/setup", json={"schema": "<Mira", "access_token": "sesame"}).status_code == 422
                (folder / "model.safetensors").write_bytes(b"")  # as `cp` begins
                assert client.post("/tag", json=body).json() == before
            server.send_signal(signal.SIGINT)
            log = server.communicate(timeout=60)[0]
        finally:
            server.kill()
    assert server.returncode == 0
    assert not re.search("Mira|sesame|Traceback", log)
    assert re.findall(r"request to (\S+) with (\d+)", log) == [("/tag", "401"), ("/setup", "422")]


def test_a_checkpoint_with_unnamed_labels_is_served_once_they_are_given(tmp_path, monkeypatch):
    log = logging.getLogger("evertag.serve")
    for name in ("handlers", "propagate"):  # so that what the command sets is undone
        monkeypatch.setattr(log, name, getattr(log, name))
    folder = tiny.encoder(tmp_path, labels=["LABEL_0", "LABEL_1", "LABEL_2"])
    refused = shell.run("serve", folder, "--port", "0")
    assert (refused.code, "--labels" in refused.err) == (2, True)
    apps = []
    monkeypatch.setattr("uvicorn.Server.run", lambda server, sockets: apps.append(server.config.app))
    assert shell.run("serve", folder, "--port", "0", "--labels", "O,B-DRUG,I-DRUG").code == 0
    assert TestClient(apps[0]).get("/info").json()["types"] == ["DRUG"]


def test_a_port_in_use_is_an_error_with_a_remedy():
    with bind("127.0.0.1", 0) as taken:
        taken.listen()
        with pytest.raises(EvertagError, match="another --host or --port"):
            bind("127.0.0.1", taken.getsockname()[1])


def test_it_warns_only_when_exposed_without_a_key():
    with pytest.warns(EvertagWarning, match="EVERTAG_API_KEY"):
        warn_if_exposed("0.0.0.0", None)
    with warnings.catch_warnings(action="error"):
        warn_if_exposed("0.0.0.0", "sesame")
        warn_if_exposed("127.0.0.1", None)
        warn_if_exposed("::1", None)


def test_a_key_that_no_client_could_send_is_refused(monkeypatch):
    monkeypatch.setenv("EVERTAG_API_KEY", "sésame")
    with pytest.raises(EvertagError, match="ASCII"):
        read_key()
