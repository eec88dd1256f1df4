"""The server of `evertag teach`, and the command."""

import base64
import os
import re
import signal
import time

import httpx
import pytest
import shell
import tiny
from fastapi.testclient import TestClient

import evertag
from evertag.annotations.converting import Target
from evertag.serve import server
from evertag.serve.teach import server as teach

TEXTS = ["so zinc and rice", "then zinc"]


def upload(**files):
    return {"files": [{"name": name, "data": base64.b64encode(data).decode()} for name, data in files.items()]}


def test_other_sites_are_refused(teaching):
    client = teaching(TEXTS)
    own, removal = str(client.base_url).rstrip("/"), {"type": "DRUG"}
    for headers in (
        {"Origin": "http://example.test"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "example.test", "Origin": "http://example.test", "Sec-Fetch-Site": "same-origin"},
    ):
        assert client.post("/api/remove-type", json=removal, headers=headers).status_code == 403
        assert client.get("/api/status", headers=headers).status_code == 403
    assert client.post("/api/remove-type", data=removal).status_code == 415
    assert client.project.types == ("DRUG",)
    assert client.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200
    assert client.post("/api/remove-type", json=removal, headers={"Origin": own}).status_code == 200
    assert client.project.types == ()


def test_the_key_and_the_limits(teaching):
    client = teaching(TEXTS, api_key="sesame", body_bytes=500, queue=1)
    assert [client.get(path).status_code for path in ("/", "/static/app.js", "/api/status")] == [200, 200, 401]
    client.headers["Authorization"] = "Bearer sesame"
    assert client.post("/api/texts", json=upload(a=b"so " * 500)).status_code == 413
    assert client.post("/api/answer", json={"type": "DRUG"}).status_code == 422
    assert client.get("/static/../app.py").status_code == 404
    statuses, status = [], client.project.status
    client.project.status = lambda: (statuses.append(client.get("/").status_code), status())[1]
    assert (client.get("/api/status").status_code, statuses) == (200, [503])


def test_files_are_read_as_tag_reads_them_and_faults_name_them(teaching):
    client = teaching()
    sheet = upload(**{"t.csv": "id;note;reply\n1;so café;so\n2;then zinc;so\n".encode("utf-16")})
    assert client.post("/api/texts", json={**sheet, "column": "note"}).json()["added"] == 2
    reply = client.post("/api/texts", json=upload(**{"good.txt": b"so rice", "bad.jsonl": b'{"text": '}))
    assert (reply.json()["added"], reply.json()["warnings"][0][:9]) == (1, "bad.jsonl")
    assert client.post("/api/texts", json=upload(**{"../x.txt": b"so"})).status_code == 422
    assert client.project.status()["sentences"] == 3
    brat = upload(**{"a.txt": b"so mango", "a.ann": b"T1\tFOOD 3 8\tmango\n"})
    assert client.post("/api/import", json={**brat, "change": "a"}).json()["added"] == 1


@pytest.mark.parametrize("target", Target)
def test_answers_go_out_and_come_back(teaching, target):
    client, documents = teaching(), [*tiny.corpus(["DRUG"], n=5), evertag.Document("so 💊 so", types=("DRUG",))]
    if target is not Target.CONLL:  # which cannot say that a sentence is unread for a type, and warns of that
        documents.append(evertag.Document("💊 so rice", (evertag.Entity(5, 9, "FOOD", "rice"),), types=("FOOD",)))
    client.project.add_answers(documents)
    data = client.post("/api/export", json={"format": target}).json()["data"]
    for name in client.project.types:
        client.project.remove_type(name)
    reply = client.post("/api/import", json={"files": [{"name": "answers", "data": data}], "change": "a"})
    assert reply.json()["added"] == len(documents)
    back, sent = ([(d.text, d.entities, d.types) for d in own] for own in (client.project.answers(), documents))
    assert back == sent


def test_a_model_is_saved_only_beside_the_project_and_never_over_its_start(teaching, tmp_path):
    client = teaching(TEXTS)
    for name, status in [("../away", 422), ("..", 422), ("model", 200), ("model", 409)]:
        assert client.post("/api/save", json={"name": name}).status_code == status
    status = client.project.status
    client.project.status = lambda: {**status(), "model": str((tmp_path / "model").resolve())}
    assert "starts from" in client.post("/api/save", json={"name": "model", "overwrite": True}).json()["error"]


def test_a_server_that_other_machines_can_reach_makes_a_key_and_prints_it(first_model, tmp_path, monkeypatch):
    apps = []
    monkeypatch.setattr(teach, "key_for", lambda address: server.key_for("0.0.0.0"))
    monkeypatch.setattr(teach, "serve_until_interrupted", lambda app, listener: apps.append(app))
    told = shell.run("teach", "--from", first_model, "--project", tmp_path / "p.evertag", "--port", 0).err
    key = re.search(r"http://127.0.0.1:\d+/#key=([\w-]{32})", told)[1]
    with TestClient(apps[0]) as client:
        assert client.get("/api/sources").status_code == 401
        assert client.get("/api/absent", headers={"Authorization": f"Bearer {key}"}).status_code == 404


def test_a_language_model_needs_its_server_and_its_name():
    assert "both its server and its name" in shell.run("teach", "--project", "p", "--ask-model", "oracle").err


def test_the_command_serves_bundled_text_and_files_and_stops_cleanly(first_model, tmp_path):
    assert "--project" in shell.run("teach").err
    (tmp_path / "more.txt").write_text("so zinc\n")
    path, log = tmp_path / "p.evertag", tmp_path / "log"
    flags = ["--demo", "--from", first_model, "--project", path, "--port", 0]
    process = shell.start("teach", tmp_path / "more.txt", *flags, log=log)
    try:
        while not (match := log.exists() and re.search(r"http://127\.0\.0\.1:\d+", log.read_text())):
            assert process.is_alive(), log.read_text()
            time.sleep(0.05)
        with httpx.Client(base_url=match[0], trust_env=False, timeout=60) as client:
            assert client.get("/api/status").json()["sentences"] > 300
            card = client.post("/api/next", json={"type": "FOOD"}).json()
            assert (card["why"], bool(card["marks"])) == ("term", True)
            client.post("/api/answer", json={"card": card, "marks": card["marks"], "change": "a"}).raise_for_status()
        os.kill(process.pid, signal.SIGINT)
        process.join(60)
        assert process.exitcode == 0
    finally:
        process.kill()
    assert [document.text for document in evertag.read(path)] == [card["text"]]
