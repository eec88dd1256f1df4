import logging
import os
import re
import shutil
import signal
import subprocess

import httpx
import pytest
import shell
import tiny
from fastapi.testclient import TestClient

from evertag import EvertagError
from evertag.serve.server import bind, key_for, read_key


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


def test_only_a_server_that_others_can_reach_makes_a_key(monkeypatch):
    monkeypatch.delenv("EVERTAG_API_KEY", raising=False)
    assert (key_for("127.0.0.1"), key_for("::1")) == (None, None)
    assert len({key_for("0.0.0.0"), key_for("0.0.0.0"), None}) == 3
    monkeypatch.setenv("EVERTAG_API_KEY", "sesame")
    assert key_for("0.0.0.0") == key_for("127.0.0.1") == "sesame"


def test_the_key_that_is_made_is_printed_and_required_unless_the_server_is_open(first_model, monkeypatch):
    log = logging.getLogger("evertag.serve")
    for name in ("handlers", "propagate"):
        monkeypatch.setattr(log, name, getattr(log, name))
    monkeypatch.delenv("EVERTAG_API_KEY", raising=False)
    monkeypatch.setattr("evertag.serve.server.key_for", lambda address: key_for("0.0.0.0"))  # but stay on loopback
    apps = []
    monkeypatch.setattr("uvicorn.Server.run", lambda server, sockets: apps.append(server.config.app))
    key = re.search(r"carry the key (\S+)", shell.run("serve", first_model, "--port", "0").err)[1]
    assert TestClient(apps[0]).get("/info").status_code == 401
    assert TestClient(apps[0]).get("/info", headers={"Authorization": f"Bearer {key}"}).status_code == 200
    shell.run("serve", first_model, "--port", "0", "--open")
    assert TestClient(apps[1]).get("/info").status_code == 200
    monkeypatch.setenv("EVERTAG_API_KEY", "sesame")
    assert shell.run("serve", first_model, "--port", "0", "--open").code == 2


def test_a_key_that_no_client_could_send_is_refused(monkeypatch):
    monkeypatch.setenv("EVERTAG_API_KEY", "sésame")
    with pytest.raises(EvertagError, match="ASCII"):
        read_key()
