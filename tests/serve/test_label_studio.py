import logging
import threading
import time

import httpx
import pytest
from label_studio_sdk.label_interface import LabelInterface

import evertag

TEXT = "Mira took folic acid"


def project(labels='<Label value="DRUG"/>', text='value="$body"', more=""):
    return f'<View><Labels name="ner" toName="note">{labels}</Labels><Text name="note" {text}/>{more}</View>'


def predict(client, config, *data):
    tasks = [{"id": i, "data": one} for i, one in enumerate(data)]
    body = {"tasks": tasks, "project": "1.1700000000", "label_config": config, "params": {"context": None}}
    results = client.post("/predict", json=body).raise_for_status().json()["results"]
    for result in results:
        assert LabelInterface(config).validate_prediction(result, return_errors=True) == []
    return results


def found(prediction):
    regions = [(region["from_name"], region["value"]) for region in prediction["result"]]
    return [(name, value["start"], value["end"], value["text"], *value["labels"]) for name, value in regions]


def expected(sample, type_name, from_name, label):
    return [(from_name, e.start, e.end, e.text, label) for e in sample.entities if e.type == type_name]


def test_one_valid_prediction_for_each_task_under_the_projects_names(client, sample):
    setup = client.post("/setup", json={"project": "1.1", "schema": project(), "access_token": "x"}).json()
    tasks = [{"body": ""}, {"body": sample.text}, {"body": None}, {"$undefined$": sample.text}]
    results, drugs = predict(client, project(), *tasks), expected(sample, "DRUG", "ner", "DRUG")
    assert list(map(found, results)) == [[], drugs, [], drugs]
    assert {result["model_version"] for result in results} == {setup["model_version"], client.model.tagger.version}
    assert not LabelInterface(project('<Label value="FOOD"/>')).validate_prediction(results[1])


@pytest.mark.parametrize(
    ("label", "stored"),
    [
        ('value="Drug"', "Drug"),
        ('value="DRUG" alias="d"', "d"),
        ('value="Medicine" predicted_values="PILL, DRUG"', "Medicine"),
    ],
)
def test_a_type_finds_its_label(client, sample, label, stored):
    (result,) = predict(client, project(f"<Label {label}/>"), {"body": sample.text})
    assert found(result) == expected(sample, "DRUG", "ner", stored)


def test_two_texts_in_a_task(client, sample):
    more = '<Labels name="where" toName="title"><Label value="CITY"/></Labels><Text name="title" value="$meta.title"/>'
    tasks = [{"body": body, "meta": {"title": title}} for body, title in ((sample.text, ""), ("", sample.text))]
    results = predict(client, project(more=more), *tasks)
    drugs, cities = expected(sample, "DRUG", "ner", "DRUG"), expected(sample, "CITY", "where", "CITY")
    assert list(map(found, results)) == [drugs, cities]


@pytest.mark.parametrize(
    ("config", "data", "reason"),
    [
        ("<View></View>", {}, "0 <Labels>"),
        ('<!DOCTYPE View [<!ENTITY a "b">]>' + project(), {}, "DOCTYPE"),
        (project(text='value="$body" valueType="url"'), {"body": "/data/1.txt"}, "fetches nothing"),
        (project(more='<Labels name="n" toName="note"/>' * 99), {"body": TEXT}, "100 <Labels>"),
        (project(f'<Label value="DRUG" alias="{"d" * 201}"/>'), {"body": TEXT}, "over 200 characters"),
        (project(), {"text": TEXT}, "Task 1 has no 'body'"),
        (project(), {"body": [TEXT]}, "Give a string"),
    ],
)
def test_what_cannot_be_predicted_gets_a_reason(client, config, data, reason):
    reply = client.post("/predict", json={"tasks": [{"data": data}], "label_config": config})
    assert reply.status_code == 422
    assert reason in reply.json()["error"]


def test_a_text_counts_against_the_size_limit_once_for_each_control(client):
    config = project(more='<Labels name="n" toName="note" value="$labels"/>' * 19)
    reply = client.post("/predict", json={"tasks": [{"data": {"body": "Oslo " * 200_000}}], "label_config": config})
    assert reply.status_code == 413
    assert "20,000,000 characters" in reply.json()["error"]


def test_a_whole_project_fits_in_one_request(client):
    """Label Studio sends each task with all that it knows of it."""
    tasks = [{"data": {"body": "zinc"}, "predictions": [{"result": "x" * 1000}]}] * 2000
    assert len(client.post("/predict", json={"tasks": tasks, "label_config": project()}).json()["results"]) == 2000


def test_refusals_are_logged_since_label_studio_hides_them(serve, second_model, caplog):
    caplog.set_level(logging.INFO, "evertag.serve")
    client, body = serve(second_model, predict_bytes=500), {"tasks": [{"data": {"text": TEXT}}]}
    for config in (project(), project() + " " * 500):
        client.post("/predict", json={**body, "label_config": config})
    client.post("/tag", json={"text": "", "Mira": 1})
    client.get("/Mira")
    for part in ("/predict with 422: Task 1 has no 'body'", "/predict with 413", "/tag with 422", "route with 404"):
        assert part in caplog.text
    assert "Mira" not in "".join(r.getMessage() for r in caplog.records if r.name.startswith("evertag"))


def test_the_log_says_what_to_do_when_label_studio_stops_waiting(serve, second_model, caplog, monkeypatch):
    client, logged, tag = serve(second_model), threading.Event(), evertag.Tagger.tag_documents
    monkeypatch.setattr(evertag.Tagger, "tag_documents", lambda *given, **more: logged.wait(60) and tag(*given, **more))
    with pytest.raises(httpx.ReadTimeout):
        client.post("/predict", json={"tasks": [{"data": {"body": TEXT}}], "label_config": project()}, timeout=2)
    try:
        deadline = time.monotonic() + 30
        while "1 task got no prediction" not in caplog.text:
            assert time.monotonic() < deadline
            time.sleep(0.02)
    finally:
        logged.set()
    assert "ML_TIMEOUT_PREDICT" in caplog.text


def test_events_are_acknowledged(client):
    assert client.post("/webhook", json={"action": "START_TRAINING"}).json() == {"status": "ignored"}
