import evertag

TEXT = "we liked Mira in Oslo with MIRA , zinc@post.example"


def test_it_removes_what_the_tagger_does(serve, first_model):
    client = serve(first_model)
    tagger = evertag.load(first_model)
    long_text = "we liked Kenji in Lima .\n\n" * 60 + TEXT
    for text, options in ((TEXT, {}), (TEXT, {"types": ["EMAIL", "CITY"]}), (long_text, {"numbered": True})):
        reply = client.post("/redact", json={"text": text, **options}).json()
        assert reply["text"] == tagger.redact(text, **options)
        assert reply["counts"]["EMAIL"] == 1


def test_texts_share_their_names_and_numbers(serve, first_model):
    body = {"texts": ["so Kenji took Mira", "so Mira"], "numbered": True, "types": ["PERSON"]}
    reply = serve(first_model).post("/redact", json=body).json()
    assert (reply["texts"], reply["counts"]) == (["so [PERSON_1] took [PERSON_2]", "so [PERSON_2]"], {"PERSON": 3})


def test_what_would_remove_nothing_is_refused(serve, first_model):
    client = serve(first_model)
    for body in ({}, {"text": TEXT, "types": []}, {"text": TEXT, "types": ["MAIL"]}):
        assert client.post("/redact", json=body).status_code == 422


def test_tag_gives_identifiers_when_asked(serve, first_model):
    reply = serve(first_model).post("/tag", json={"text": TEXT, "types": ["EMAIL", "CITY"]}).json()
    assert [entity["text"] for entity in reply["entities"]] == ["Oslo", "zinc@post.example"]
