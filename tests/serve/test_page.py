"""The web page in headless Chromium. Screenshots are left in pytest's temporary folders."""

import json
import re
import shutil

import pytest
import shell
import tiny
from playwright.sync_api import expect, sync_playwright

import evertag
from evertag.data.words import split_words
from evertag.render import fragment

SCRIPT = "<script>alert(1)</script>"
LINES = ["💊 Mira took folic acid in Oslo", "Kenji waits near New York with zinc", "then we liked Lima", "so 👩‍⚕️ mango"]
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("there is no Chromium on PATH")
    with sync_playwright() as playwright:
        flags = [*QUIET, "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=path, args=flags)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a server's page. A script error, a dialog or a request to another site fails the test."""
    faults, contexts = [], []

    def open_page(client, path="/", **options):
        contexts.append(browser.new_context(**options))
        page, origin = contexts[-1].new_page(), str(client.base_url)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: origin in request.url or faults.append(request.url))
        page.goto(str(client.base_url.join(path)))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def word(page, text):
    return page.locator("#line").get_by_text(text, exact=True)


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def downloaded(page, path, trigger):
    with page.expect_download() as download:
        trigger()
    download.value.save_as(path)
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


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


def test_tag_mark_after_an_emoji_download_and_check(visit, client, tmp_path):
    page = visit(client, viewport={"width": 1280, "height": 900})
    page.fill("#text", "\n".join(LINES))
    page.click("#tag")
    expect(page.locator("#result p")).to_have_count(len(LINES))

    page.fill("#type", "VITAMIN")
    word(page, "folic").drag_to(word(page, "acid"))
    page.click("#mark")
    page.screenshot(path=tmp_path / "wide.png", full_page=True)
    for button in ("#next", "#skip", "#next"):
        page.click(button)
    word(page, "mango").click()
    page.click("#mark")
    path = tmp_path / "annotations.jsonl"
    records = downloaded(page, path, lambda: page.click("#download"))
    assert [(r["text"], r["types"]) for r in records] == [(LINES[i], ["VITAMIN"]) for i in (0, 2, 3)]

    report = shell.run("check", path, "--json")
    assert (report.code, "VITAMIN" in report.out) == (0, True)
    assert not re.search("offset|inside|boundar", report.out + report.err)
    marks = [[(e.start, e.end, e.text) for e in document.entities] for document in evertag.read(path)]
    assert marks == [[(12, 22, "folic acid")], [], [(8, 13, "mango")]]
    assert [(e["start"], e["end"]) for r in records for e in r["entities"]] == [(12, 22), (8, 13)]
    assert client.model.tagger.learn(evertag.read(path), method="span-rescoring", epochs=1).types[-1] == "VITAMIN"


def test_by_keyboard_alone(visit, client, tmp_path):
    page = visit(client)
    expect(page.locator("#text")).to_be_focused()
    page.keyboard.insert_text(f"{LINES[0]}\n{LINES[1]}")
    press(page, "Tab Tab")
    page.keyboard.type("PILL")
    press(page, "Enter ArrowRight Enter Enter ArrowRight ArrowRight ArrowRight Shift+ArrowRight Enter n End Enter")
    press(page, "Tab Tab Tab Tab")
    records = downloaded(page, tmp_path / "file", lambda: press(page, "Enter"))
    assert [[e["text"] for e in record["entities"]] for record in records] == [["folic acid"], ["zinc"]]
    page.press("#text", "Control+Enter")
    expect(page.locator("#result p")).to_have_count(2)


def test_markup_stays_text_and_a_key_is_asked_for(visit, serve, second_model, sample, tmp_path):
    evertag.load(second_model).rename_types({"CITY": SCRIPT}).save(tmp_path / "model")
    page = visit(serve(tmp_path / "model", api_key="sesame"))
    page.fill("#key", "wrong")
    press(page, "Enter")
    expect(page.locator("#error")).to_contain_text("not this server's API key")
    page.fill("#key", "sesame")
    press(page, "Enter")
    expect(page.locator("#model")).to_contain_text(f"Renamed CITY to {SCRIPT}")
    page.fill("#text", f"{sample.text}\n{SCRIPT} <img src=x>")
    page.click("#tag")
    page.fill("#type", SCRIPT)
    word(page, "💊").click()
    page.click("#mark")
    for place in ("#legend", "#result p >> nth=0", "#line"):
        expect(page.locator(place)).to_contain_text(SCRIPT)
    page.click("#next")
    expect(page.locator("#line")).to_have_text(f"{SCRIPT} <img src=x>")
    assert page.locator("body script, main img, aside img").count() == 0


def test_a_narrow_touch_screen_shows_reports_and_marks_by_tapping(visit, serve, first_model, tmp_path):
    tagger = evertag.load(first_model).learn(
        tiny.corpus(["DRUG"], seed=1), method="span-rescoring", dev=tiny.corpus(["DRUG"], seed=2), epochs=2
    )
    tagger.save(tmp_path / "model")
    phone = {"viewport": {"width": 340, "height": 700}, "has_touch": True, "is_mobile": True, "color_scheme": "dark"}
    page = visit(serve(tmp_path / "model"), **phone)
    f1 = tagger.steps[-1]["report"]["scores"]["types"]["DRUG"]["f1"]
    assert float(page.locator("#model td >> nth=3").inner_text()) == pytest.approx(f1, abs=0.051)
    expect(page.locator("#model")).to_contain_text("Agreement is not accuracy")
    page.fill("#text", "\n".join([*LINES[:2], "x" * 80]))
    page.tap("#tag")
    page.fill("#type", "VITAMIN")
    word(page, "acid").tap()
    word(page, "folic").tap()
    page.tap("#mark")
    expect(page.locator("#line mark")).to_have_text("folic acidVITAMIN")
    expect(page.locator("#result p")).to_have_count(3)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.screenshot(path=tmp_path / "narrow.png", full_page=True)


def test_the_page_splits_words_and_renders_entities_as_python_does(visit, client):
    text = "U.S. 1,000.5 Mira's co-op 👩‍⚕️x 🇳🇴 e\u0301te\u0301 我从北京 コーヒーを น้ำ नमस्ते 𝒜b a\u200bb\tشاي 1️⃣"
    page = visit(client)
    words = page.evaluate("async (text) => (await import('./static/words.js')).splitWords(text)", text)
    assert tuple((w["start"], w["end"]) for w in words) == split_words(text)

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
