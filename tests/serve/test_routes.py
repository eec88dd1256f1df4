import json
import tracemalloc
from dataclasses import replace

import pytest
import tiny
from huggingface_hub import InferenceClient

import evertag

JSON = {"Content-Type": "application/json"}


def spans(entities):
    return [(e["start"], e["end"], e["type"], e["text"]) for e in entities]


def offline(client, text):
    return spans(entity.to_dict() for entity in client.model.tagger.tag(text))


def test_one_text_or_many(client, sample):
    one = client.post("/tag", json={"text": sample.text}).json()
    assert one["entities"] == [pytest.approx(entity.to_dict(), abs=1e-3) for entity in sample.entities]
    assert (one["text"], one["model_version"]) == (sample.text, client.model.tagger.version)
    texts = [sample.text, "", "so Lima"]
    many = client.post("/tag", json={"texts": texts}).json()["documents"]
    assert [(d["text"], spans(d["entities"])) for d in many] == [(text, offline(client, text)) for text in texts]
    assert client.post("/tag", json={"texts": []}).json()["documents"] == []
    for threshold in (1, *(entity["score"] for entity in one["entities"])):
        kept = client.post("/tag", json={"text": sample.text, "threshold": threshold}).json()["entities"]
        assert kept == [entity for entity in one["entities"] if entity["score"] >= threshold]


@pytest.mark.parametrize("joint", [". So ", '." "', "\n\n", " ", " 💊。", "\t", "\nOslo\nLima\n"])
def test_a_text_that_spans_batches_is_tagged_as_offline(client, joint):
    text = "  " + joint.join(document.text for document in tiny.corpus(["DRUG"], n=300))
    assert spans(client.post("/tag", json={"text": text}).json()["entities"]) == offline(client, text)


def test_lone_surrogates_and_nulls_come_back_as_sent(client):
    text = "\ud83d \x00 Mira in Oslo"
    reply = client.post("/tag", content=json.dumps({"text": text}), headers=JSON).json()
    assert (reply["text"], spans(reply["entities"])) == (text, offline(client, text))
    assert client.post("/token-classification", content=json.dumps({"inputs": [text]}), headers=JSON).is_success


def test_hugging_faces_own_client(client, sample):
    hosted = InferenceClient(str(client.base_url.join("/token-classification")), token="unused")
    rows = hosted.token_classification(sample.text, aggregation_strategy="simple", ignore_labels=["O", "CITY"])
    expected = [span for span in offline(client, sample.text) if span[2] != "CITY"]
    assert [(row.start, row.end, row.entity_group, row.word) for row in rows] == expected
    many = client.post("/token-classification", json={"inputs": ["", sample.text]}).json()
    assert [len(rows) for rows in many] == [0, len(sample.entities)]


def test_information(client):
    assert client.get("/info").json() == client.model.tagger.info()
    assert client.get("/health").json()["status"] == "UP"
    routes = {"/redact", "/tag", "/token-classification", "/info", "/health", "/setup", "/predict", "/webhook"}
    assert set(client.get("/openapi.json").json()["paths"]) == routes


MALFORMED = [
    b"",
    b"{",
    b"null",
    b"[]",
    b"{}",
    b"\xff\xfe\xfd",
    b"[" * 100_000,
    b'{"text": ' + b"[" * 500 + b"]" * 500 + b"}",
    b'{"text": ' + b"9" * 5000 + b"}",
    b'{"text": NaN, "inputs": NaN, "schema": NaN, "tasks": NaN}',
    b'{"text": "a", "threshold": NaN}',
    b'{"text": "a", "threshold": 1e999}',
    b'{"text": "a", "threshold": ' + b"9" * 400 + b"}",
    b'{"text": "a", "threshold": 2}',
    b'{"text": "a", "texts": ["b"]}',
    b'{"texts": ["a", null], "inputs": ["a", 1], "tasks": [1]}',
    b'{"text": "a", "\\ud800": 1}',
    b'{"inputs": "a", "parameters": {"aggregation_strategy": "none"}}',
    b'{"inputs": "a", "parameters": {"aggregation_strategy": "\\ud800"}}',
    b'{"schema": "<View>\\ud800</View>", "label_config": "<", "tasks": []}',
]


@pytest.mark.parametrize("route", ["/tag", "/token-classification", "/setup", "/predict"])
def test_malformed_bodies_get_a_reason(client, route):
    for body in MALFORMED:
        reply = client.post(route, content=body, headers=JSON)
        assert reply.status_code in (400, 422), body[:80]
        assert 10 < len(reply.json()["error"]) < 500


def test_wrong_route_method_or_content_type(client):
    replies = [
        client.get("/none"),
        client.get("/static/app.py"),
        client.get("/tag"),
        client.post("/tag", data={"a": 1}),
    ]
    assert [reply.status_code for reply in replies] == [404, 404, 405, 415]
    assert all(reply.json()["error"] for reply in replies)


def test_the_pages_files_carry_the_security_headers(client):
    kinds = {
        "/": "text/html; charset=utf-8",
        "/docs": "text/html; charset=utf-8",
        "/static/page.js": "text/javascript; charset=utf-8",
        "/static/entities.css": "text/css; charset=utf-8",
        "/static/icon.svg": "image/svg+xml",
    }
    for path, kind in kinds.items():
        headers = client.get(path).headers
        assert headers["Content-Type"] == kind
        assert headers["Content-Security-Policy"].startswith("default-src 'self';")
        assert (headers["X-Content-Type-Options"], headers["Cache-Control"]) == ("nosniff", "no-cache")
    for path in ("/static/", "/static/none.js", "/static/%2e%2e/teach/static/app.js", "/static/%00.js"):
        reply = client.get(path)
        assert (reply.status_code, reply.json()) == (404, {"error": "There is no such file."})


def test_oversized_requests(client):
    chunked = client.post("/tag", content=(b" " * 100_000 for _ in range(11)), headers=JSON)
    for reply in (client.post("/tag", json={"text": "a" * 1_000_000}), chunked):
        assert reply.status_code == 413
        assert "1,000,000 bytes" in reply.json()["error"]
    assert client.post("/tag", json={"texts": [""] * 10_001}).status_code == 413


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("/tag", {"texts": [1] * 300_000}),
        ("/tag", {"text": "a", "types": [1] * 300_000}),
        ("/tag", {"text": "a", **dict.fromkeys(map(str, range(70_000)), 1)}),
        ("/token-classification", {"inputs": [1] * 300_000}),
        ("/token-classification", {"inputs": "a", "parameters": {"ignore_labels": [1] * 300_000}}),
        ("/predict", {"label_config": "", "tasks": [1] * 300_000}),
    ],
)
def test_a_body_full_of_faults_is_refused_in_little_memory(client, route, body):
    content = json.dumps(body, separators=(",", ":"))
    tracemalloc.start()
    try:
        assert client.post(route, content=content, headers=JSON).status_code == 422
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("path", ["/health", "/info", "/"])
def test_head_is_get_without_the_body(client, path):
    head, get = client.head(path), client.get(path)
    assert (head.status_code, head.content, head.headers["content-length"]) == (200, b"", str(len(get.content)))


def test_types(client, sample):
    reply = client.post("/tag", json={"text": sample.text, "types": ["DRUG"]}).json()
    assert spans(reply["entities"]) == [span for span in offline(client, sample.text) if span[2] == "DRUG"]
    refused = client.post("/tag", json={"text": sample.text, "types": ["drug"]})
    assert refused.status_code == 422 and "DRUG" in refused.json()["error"]


def test_overlaps(serve, first_model, tmp_path):
    towns = [
        replace(d, entities=tuple(replace(e, type="TOWN") for e in d.entities), types=("TOWN",))
        for d in tiny.corpus(["CITY"], n=30)
    ]
    evertag.load(first_model).learn(towns, method="packs").save(tmp_path / "towns")
    client = serve(tmp_path / "towns")
    flat, nested = (client.post("/tag", json={"text": "so in Oslo", "overlaps": on}).json() for on in (False, True))
    assert len(flat["entities"]) == 1
    assert [entity["type"] for entity in nested["entities"]] == ["CITY", "TOWN"]


def test_the_key(serve, first_model):
    client = serve(first_model, api_key="open:sesame")
    for header in (
        b"",
        b"Bearer",
        b"Bearer open",
        b"open:sesame",
        b"Bearer \xe9",
        b"Basic \xe9",
        b"Basic a",
        b"Basic YQ==",
    ):
        reply = client.post("/tag", content=b"{", headers={"Authorization": header})
        assert reply.status_code == 401
        assert "API key" in reply.json()["error"]
    description = client.get("/openapi.json").json()
    assert description["security"] == [{"bearer": []}, {"basic": []}]
    for path, methods in description["paths"].items():
        assert client.request(next(iter(methods)), path).status_code == (200 if path == "/health" else 401)
    assert client.get("/info", headers={"Authorization": "Bearer open:sesame"}).is_success
    assert client.get("/info", auth=("anyone", "open:sesame")).is_success
    assert client.get("/info", auth=("José", "open:sesame")).is_success


def test_packs_are_served(serve, packed_model):
    client = serve(packed_model)
    reply = client.post("/token-classification", json={"inputs": "Mira took zinc and rice"}).json()
    assert [entity["entity_group"] for entity in reply] == ["PERSON", "DRUG", "FOOD"]
    assert client.get("/info").json()["types"] == ["CITY", "PERSON", "DRUG", "FOOD"]
