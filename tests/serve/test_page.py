"""The web page in headless Chromium. Screenshots are left in pytest's temporary folders."""

import re

import pytest
import tiny
from playwright.sync_api import expect

import evertag
from evertag.evaluation.render import fragment

SCRIPT = "<script>alert(1)</script>"
LINES = ["💊 Mira took folic acid in Oslo", "Kenji waits near New York with zinc", "then we liked Lima", "so 👩‍⚕️ mango"]


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def test_entities_have_scores_and_the_legend_filters_them(visit, client, sample):
    page = visit(client)
    page.fill("#text", sample.text)
    page.click("#tag")
    marks = [(e.type, re.compile(rf"^{re.escape(e.text)}{e.type}\d\.\d\d$")) for e in sample.entities]
    expect(page.locator("#result mark")).to_have_text([mark for _, mark in marks])
    scores = list(map(float, page.locator("#result .et-score").all_inner_texts()))
    assert scores == pytest.approx([entity.score for entity in sample.entities], abs=0.006)
    page.locator("#legend button", has_text="CITY").click()
    expect(page.locator("#result mark")).to_have_text([mark for name, mark in marks if name != "CITY"])
    for name in ("DRUG", "PERSON"):
        page.locator("#legend button", has_text=name).click()
    expect(page.locator("#result")).to_have_text(sample.text)


def test_by_keyboard_alone_and_highlights_go_when_the_text_changes(visit, client, sample, tmp_path):
    page = visit(client)
    expect(page.locator("#text")).to_be_focused()
    page.keyboard.insert_text(sample.text)
    press(page, "Control+Enter")
    expect(page.locator("#result mark")).to_have_count(len(sample.entities))
    expect(page.locator("#teach")).to_contain_text("evertag teach")
    page.screenshot(path=tmp_path / "wide.png")
    press(page, "Backspace")
    expect(page.locator("#result *, #legend *")).to_have_count(0)


def test_markup_stays_text_and_a_key_is_asked_for(visit, serve, second_model, sample, tmp_path):
    evertag.load(second_model).rename_types({"CITY": SCRIPT}).save(tmp_path / "model")
    page = visit(serve(tmp_path / "model", api_key="sesame"))
    for key, message in {"“sesame”": "curly quotes", "wrong": "not this server's API key"}.items():
        page.fill("#key", key)
        press(page, "Enter")
        expect(page.locator("#error")).to_contain_text(message)
    page.fill("#key", "sesame")
    press(page, "Enter")
    expect(page.locator("#model")).to_contain_text(f"Renamed CITY to {SCRIPT}")
    page.fill("#text", f"{sample.text}\n{SCRIPT} <img src=x>")
    page.click("#tag")
    for place in ("#legend", "#result p >> nth=0", "#result p >> nth=1"):
        expect(page.locator(place)).to_contain_text(SCRIPT)
    assert page.locator("body script, main img, aside img").count() == 0


def test_a_narrow_touch_screen_explains_reports_and_has_large_targets(visit, serve, first_model, tmp_path):
    tagger = evertag.load(first_model).learn(
        tiny.corpus(["DRUG"], seed=1), method="span-rescoring", dev=tiny.corpus(["DRUG"], seed=2), epochs=2
    )
    tagger.save(tmp_path / "model")
    phone = {"viewport": {"width": 340, "height": 700}, "has_touch": True, "is_mobile": True, "color_scheme": "dark"}
    page = visit(serve(tmp_path / "model"), **phone)
    scores = tagger.steps[-1]["report"]["scores"]["types"]["DRUG"]
    assert float(page.locator("#model td >> nth=3").inner_text()) == pytest.approx(scores["f1"], abs=0.051)
    expect(page.locator("#model td >> nth=4")).to_have_text(str(scores["support"]))
    for words in ("given for scoring (dev)", "Kept counts", "Drop is", "Unverified means", "Agreement is not accuracy"):
        expect(page.locator("#model")).to_contain_text(words)
    page.fill("#text", "\n".join([*LINES[:2], "x" * 80]))
    page.tap("#tag")
    expect(page.locator("#result p")).to_have_count(3)
    assert min(one.bounding_box()["height"] for one in page.locator(":is(button, summary):visible").all()) >= 44
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.screenshot(path=tmp_path / "narrow.png", full_page=True)


def test_the_page_works_after_a_visit_to_the_api_reference(visit, client, sample):
    page = visit(client)
    page.fill("#text", sample.text)
    page.get_by_text("API reference").click()
    page.wait_for_url("**/docs")
    page.go_back()
    page.click("#tag")
    expect(page.locator("#result mark")).to_have_count(len(sample.entities))


def test_the_page_renders_entities_as_python_does(visit, client):
    text, page = "U.S. 1,000.5 Mira's co-op", visit(client)
    entities = [evertag.Entity(0, 4, "AB", score=0.5), evertag.Entity(5, 12, "BA", score=1.0)]
    expected = re.findall("<mark.*?</mark>", fragment([evertag.Document(text, tuple(entities))]))
    script = """async ([text, entities]) => (await import('./static/entities.js'))
        .highlighted(12, entities, (start, end) => text.slice(start, end)).flatMap((node) => node.outerHTML ?? [])"""
    page.route("**/info", lambda route: route.abort())  # or the model's own types would take colours first
    page.reload()
    drawn = page.evaluate(script, [text, [entity.to_dict() for entity in entities]])
    assert [re.sub(r": (\d+);", r":\1", mark) for mark in drawn] == expected
    expect(page.locator("#error")).to_contain_text("Is the server running?")


def test_a_step_that_was_judged_on_nothing_shows_its_note_and_no_empty_tables(visit, client):
    step = visit(client).locator("#model > details[open]")
    expect(step).to_contain_text(client.model.tagger.steps[-1]["report"]["note"])
    expect(step.locator("caption")).to_have_count(0)


def test_the_api_reference_lists_every_route(visit, client, tmp_path):
    page = visit(client, "/docs")
    expect(page.locator("section")).to_have_count(len(client.get("/openapi.json").json()["paths"]))
    expect(page.locator("section >> nth=0")).to_contain_text("threshold")
    page.screenshot(path=tmp_path / "reference.png")
