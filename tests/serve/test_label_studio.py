import pytest
from label_studio_sdk.label_interface import LabelInterface

TEXT = "💊 Mira took folic acid in Oslo"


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
    return [(r["from_name"], r["value"]["text"], *r["value"]["labels"]) for r in prediction["result"]]


def test_one_valid_prediction_for_each_task_under_the_projects_names(client):
    setup = client.post("/setup", json={"project": "1.1", "schema": project(), "access_token": "x"}).json()
    results = predict(client, project(), {"body": ""}, {"body": TEXT}, {"body": None}, {"$undefined$": TEXT})
    drug = ("ner", "folic acid", "DRUG")
    assert list(map(found, results)) == [[], [drug], [], [drug]]
    assert results[1]["result"][0]["value"]["start"] == 12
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
def test_a_type_finds_its_label(client, label, stored):
    (result,) = predict(client, project(f"<Label {label}/>"), {"body": TEXT})
    assert found(result) == [("ner", "folic acid", stored)]


def test_two_texts_in_a_task(client):
    more = '<Labels name="where" toName="title"><Label value="CITY"/></Labels><Text name="title" value="$meta.title"/>'
    (result,) = predict(client, project(more=more), {"body": TEXT, "meta": {"title": "we took the Lima"}})
    assert found(result) == [("ner", "folic acid", "DRUG"), ("where", "Lima", "CITY")]


@pytest.mark.parametrize(
    ("config", "data", "reason"),
    [
        ("<View></View>", {}, "0 <Labels>"),
        ('<!DOCTYPE View [<!ENTITY a "b">]>' + project(), {}, "DOCTYPE"),
        (project(text='value="$body" valueType="url"'), {"body": "/data/1.txt"}, "fetches nothing"),
        (project(), {"text": TEXT}, "Task 1 has no 'body'"),
        (project(), {"body": [TEXT]}, "Give a string"),
    ],
)
def test_what_cannot_be_predicted_gets_a_reason(client, config, data, reason):
    reply = client.post("/predict", json={"tasks": [{"data": data}], "label_config": config})
    assert reply.status_code == 422
    assert reason in reply.json()["error"]


def test_events_are_acknowledged(client):
    assert client.post("/webhook", json={"action": "START_TRAINING"}).json() == {"status": "ignored"}
