"""The page of `evertag teach` in headless Chromium. Screenshots are left in pytest's temporary folders."""

import itertools
import math
import re

import mock_chat
import pytest
import shell
import tiny
from playwright.sync_api import expect
from teach_page import (
    DESKTOP,
    FEW,
    PHONE,
    answers,
    button,
    look,
    marks_are,
    open_answer,
    press,
    screen,
    shown,
    word,
)

import evertag
from evertag.serve.teach import app
from evertag.serve.teach.asking import Asker
from evertag.teaching.asking.client import KEY_VARIABLE, LanguageModel

SCRIPT = "<img src=x onerror=alert(1)>"
EMOJI, ARABIC, JAPANESE = (
    "👩‍⚕️ Mira took zinc and folic acid in Oslo",
    "شربت ميرا شاي أخضر في الصباح",
    "彼は北京で緑茶を飲んだ。",
)


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_from_pasted_text_to_a_saved_model(visit, teaching, device, tmp_path):
    client = teaching()
    page = visit(client, **device)
    act = "tap" if device is PHONE else "click"

    page.get_by_label("Or paste it").fill("\n".join([EMOJI, ARABIC, JAPANESE, f"{SCRIPT} took insulin {'x' * 70}"]))
    button(page, "Add text").click()
    expect(page.locator("#encoding")).to_contain_text("4 sentences")
    page.get_by_label("Name of the type").fill("DRUG")
    page.get_by_label("Examples").fill("zinc")
    look(page, tmp_path / "start.png")
    button(page, "Start teaching").click()

    assert shown(page) == EMOJI
    marks_are(page, "zinc")
    expect(word(page, "Oslo")).to_have_attribute("title", "CITY")
    for text in ("acid", "folic"):
        getattr(word(page, text), act)()
    marks_are(page, "zinc", "folic acid")
    look(page, tmp_path / "review.png")
    expect(button(page, "Confirm")).to_be_in_viewport(ratio=1)
    assert device is DESKTOP or word(page, "in").bounding_box()["height"] >= 44
    getattr(button(page, "Confirm"), act)()
    shown(page, after=EMOJI)
    for text, first, added in ((ARABIC, "شاي", "at the end"), (JAPANESE, "茶", "at the start")):
        client.project.answer(text, "DRUG", [])
        open_answer(page, text)
        getattr(word(page, first), act)()
        getattr(button(page, added), act)()
        look(page, tmp_path / f"review-{len(text)}.png")
        getattr(button(page, "Confirm"), act)()
        shown(page, after=text)
    assert answers(client) == {EMOJI: ["zinc", "folic acid"], ARABIC: ["شاي أخضر"], JAPANESE: ["緑茶"]}

    screen(page, "Answers")
    expect(page.locator("#answers mark")).to_have_text(["緑茶", "شاي أخضر", "zinc", "folic acid"])
    look(page, tmp_path / "answers.png")

    screen(page, "Found")
    page.get_by_role("searchbox").fill("insulin")
    button(page, "Always").click()
    expect(page.locator("#rules")).to_contain_text("insulin")
    page.get_by_role("searchbox").fill("")
    page.locator("#found").get_by_role("button", name=re.compile("insulin 1")).click()
    expect(page.locator("#found .inner")).to_contain_text(SCRIPT)
    page.locator("#found > li", has_text="zinc").get_by_text("Never").click()
    expect(page.locator("#found .opener", has_text="zinc")).to_have_text("zinc 1")  # the answer stands
    look(page, tmp_path / "found.png")
    button(page, "Review").click()
    assert shown(page).startswith(SCRIPT)

    screen(page, "Types")
    button(page, "Start a check").click()
    expect(page.locator("#why")).to_have_text("Check: 1 of 1")
    button(page, "Confirm").click()
    page.get_by_text("See the check's result").click()
    expect(page.locator(".check")).to_contain_text(re.compile(r"\d+ of \d+ finds were right, but too few"))
    page.get_by_label("Text to try").fill(text := "💊 Mira took insulin and zinc in Oslo")
    button(page, "Tag").click()
    expect(page.locator("#tried")).to_contain_text("insulin")
    tried = page.locator("#tried mark").evaluate_all("all => all.map((one) => one.textContent + one.dataset.type)")
    look(page, tmp_path / "types.png")
    button(page, "Save model").click()
    expect(page.locator("#notice")).to_contain_text("Saved in")
    saved = evertag.load(tmp_path / "p-model")
    assert (saved.types, [e.text + e.type for e in saved.tag(text)]) == (("CITY", "PERSON", "DRUG"), tried)
    page.get_by_label("Text to try").fill("so")
    expect(page.locator("#tried")).to_have_count(0)
    assert page.locator("main img").count() == 0


def test_by_keyboard_alone_in_either_direction(visit, teaching):
    text = "so zinc and cod oil , then Cod oil"
    client = teaching([text, ARABIC])
    page = visit(client)
    assert shown(page) == text
    press(page, "m Space Home ArrowRight ArrowRight ArrowRight Shift+ArrowRight Shift+ArrowRight Shift+ArrowLeft r")
    marks_are(page, "cod oil", "Cod oil")
    press(page, "z")
    marks_are(page, "cod oil")
    press(page, "r Enter")
    assert shown(page, after=text) == ARABIC
    press(page, "Home ArrowLeft ArrowLeft Shift+ArrowLeft Enter")
    expect(page.locator("#review")).to_contain_text("Every sentence has an answer")
    assert answers(client) == {text: ["cod oil", "Cod oil"], ARABIC: ["شاي أخضر"]}
    press(page, "z")
    assert (shown(page), list(answers(client))) == (ARABIC, [text])
    press(page, "b")
    assert shown(page, after=ARABIC) == text
    press(page, "m Delete Enter")
    shown(page, after=text)
    assert answers(client) == {text: ["Cod oil"]}


def test_a_double_click_or_a_held_key_answers_one_sentence(visit, teaching):
    client = teaching(FEW)
    page = visit(client)
    first = shown(page)
    button(page, "Confirm").hover()
    page.mouse.down(), page.mouse.up()
    second = shown(page, after=first)
    page.mouse.down(click_count=2), page.mouse.up(click_count=2)
    assert (shown(page), list(answers(client))) == (second, [first])
    page.keyboard.down("Enter")
    third = shown(page, after=second)
    page.keyboard.down("Enter")
    assert (shown(page), list(answers(client))) == (third, [first, second])


def test_no_mark_goes_unannounced_and_none_comes_back(visit, teaching):
    page = visit(teaching(["so zinc and folic acid"]))
    shown(page)
    word(page, "so").drag_to(word(page, "and"))
    marks_are(page, "so zinc and")
    expect(page.locator("#selection")).to_contain_text("That replaced “zinc”")
    button(page, "Undo").click()
    word(page, "zinc").click()
    button(page, "Unmark").click()
    word(page, "and").click()
    marks_are(page, "and")
    word(page, "acid").dblclick()
    marks_are(page, "and", "acid")
    word(page, "and").dblclick()
    marks_are(page, "acid")
    press(page, "z Escape")
    button(page, "Unmark all").click()
    marks_are(page)


def test_a_slow_list_is_asked_for_once_at_a_time(visit, teaching):
    page, held, asked = visit(teaching(FEW)), [], []
    shown(page)
    page.route("**/api/found", lambda route: route.continue_() if held else held.append(route))
    page.on("request", lambda request: request.url.endswith("found") and asked.append(request))
    screen(page, "Found")
    page.get_by_role("searchbox").press_sequentially("zinc", delay=40)
    assert len(asked) == 1
    held[0].continue_()
    expect(page.locator("#found .opener")).to_have_text(["zinc 4"])


def test_a_reload_or_a_visit_elsewhere_loses_nothing_and_a_skip_answers_nothing(visit, teaching):
    client = teaching(FEW)
    page = visit(client)
    first = shown(page)
    press(page, "Enter")
    second = shown(page, after=first)
    press(page, "Home Space")
    marked = page.locator("#sentence mark").all_text_contents()
    page.reload()
    assert shown(page) == second
    page.goto(str(client.base_url.join("/api/status")))
    page.go_back()
    assert shown(page) == second
    marks_are(page, *marked)
    press(page, "s")
    shown(page, after=second)
    assert answers(client) == {first: ["zinc"]}


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_all_types_are_marked_in_one_reading(visit, teaching, device, tmp_path):
    text = "Mira took zinc with lentil soup and rice after judo"
    client = teaching([text])
    client.project.add_type("FOOD", terms=["rice"])
    client.project.add_type("SPORT")
    page = visit(client, **device)
    shown(page)
    marks_are(page, "zinc", "rice")
    if device is DESKTOP:
        press(page, "2")
        word(page, "lentil").drag_to(word(page, "soup"))
        press(page, "End 3")
    else:
        for target in (button(page, "FOOD"), word(page, "lentil"), word(page, "soup"), word(page, "judo")):
            target.tap()
        button(page, "SPORT").tap()
    marks_are(page, "zinc", "lentil soup", "rice", "judo")
    colours = "all => all.map((one) => getComputedStyle(one).backgroundColor.match(/\\d+/g).map(Number))"
    drug, food, _, sport = page.locator("#sentence mark").evaluate_all(colours)
    assert min(math.dist(*pair) for pair in itertools.combinations((drug, food, sport), 2)) > 40
    look(page, tmp_path / "review.png")
    expect(button(page, "Confirm")).to_be_in_viewport(ratio=1)
    button(page, "Confirm").click()
    expect(page.locator("#review")).to_contain_text("Every sentence has an answer")
    marked = {name: answers(client, name)[text] for name in client.project.types}
    assert marked == {"DRUG": ["zinc"], "FOOD": ["lentil soup", "rice"], "SPORT": ["judo"]}

    client.project.add_type("TOOL")
    screen(page, "Answers")
    expect(page.locator("#answers")).to_contain_text("Not yet read for TOOL")
    look(page, tmp_path / "answers.png")
    screen(page, "Review")
    page.get_by_label("Types to show").select_option("TOOL")
    expect(page.locator("#review h2")).to_have_text("Is every TOOL marked?")
    expect(word(page, "judo")).to_have_attribute("title", "SPORT")


def test_a_language_model_answers_after_a_notice_and_is_corrected(visit, teaching, monkeypatch, tmp_path, caplog):
    documents = tiny.corpus(["DRUG"], n=40, seed=3)
    mistaken = evertag.Document("we liked the zinc", types=("DRUG",))
    answer = mock_chat.from_annotations([*documents, mistaken])
    monkeypatch.setenv(KEY_VARIABLE, "open-sesame")
    with mock_chat.serving(answer) as chat:
        model = LanguageModel(chat.url, "oracle")
        create = app.create_app
        monkeypatch.setattr(app, "create_app", lambda *given, **more: create(*given, asker=Asker(given[0], model)))
        client = teaching()
        client.project.add_texts([*documents, mistaken])
        page = visit(client, **DESKTOP)
        replies = []
        page.on("requestfinished", lambda request: "/api/" in request.url and replies.append(request.response()))
        page.get_by_label("Name of the type").fill("DRUG")
        page.get_by_label("Description").fill("A medicine or a supplement")
        button(page, "Start teaching").click()

        chat.reply = chat.hang
        button(page, "Ask…").click()
        expect(page.get_by_role("dialog")).to_contain_text(re.compile(f"41 of 41 sentences.* oracle at {chat.url}"))
        look(page, tmp_path / "notice.png")
        assert not chat.requests
        button(page, "Send").click()
        expect(page.locator("#asking")).to_contain_text("Trying oracle: 0 of 4")
        look(page, tmp_path / "asking.png")
        button(page, "Stop").click()
        expect(page.locator("#asking")).to_contain_text("It answered 0 sentences")

        chat.reply = answer
        button(page, "Ask…").click()
        button(page, "Send").click()
        expect(page.locator("#asking")).to_contain_text("It answered 41 sentences")
        expect(page.locator("#asking")).to_contain_text("Review 1 that your model disputes")
    screen(page, "Answers")
    expect(page.locator("#answers li").first).to_contain_text(f"{mistaken.text}By oracle · Your model disagrees")
    look(page, tmp_path / "answers.png")
    screen(page, "Review")
    assert shown(page) == mistaken.text
    expect(page.locator("#why")).to_have_text("Answered by oracle, and your model disagrees")
    look(page, tmp_path / "disputed.png")
    button(page, "Use that").click()
    press(page, "Enter")
    expect(page.locator("#review")).to_contain_text("Every sentence has an answer")
    assert answers(client)[mistaken.text] == ["zinc"]
    assert client.project.status()["types"][0]["by_model"] == 40

    assert chat.requests[-1].headers["authorization"] == "Bearer open-sesame"
    assert not any(b"open-sesame" in reply.body() for reply in replies)
    assert b"open-sesame" not in client.project.path.read_bytes() + caplog.text.encode()


def test_what_is_listed_is_what_is_exported_and_a_renamed_type_stays_one(visit, teaching, first_model, tmp_path):
    client, documents = teaching(), tiny.corpus(["DRUG"], n=3)
    page = visit(client, "/#screen=Answers")
    page.locator("input[type=file]").set_input_files(shell.write(tmp_path / "in.jsonl", documents))
    expect(page.locator("#answers li")).to_have_count(3)
    for step, left in (("Delete", 2), ("Undo", 3), ("Delete", 2)):
        button(page, step).click()
        expect(page.locator("#answers li")).to_have_count(left)
    screen(page, "Types")
    button(page, "Edit").click()
    page.get_by_label("Name of the type").fill(SCRIPT)
    button(page, "Save changes").click()
    expect(page.locator(".type h2")).to_contain_text([f"{SCRIPT} 2 answers"])
    for place, name, file in (("Types", "Download pack", "a.pack"), ("Answers", "Download", "out.jsonl")):
        screen(page, place)
        with page.expect_download() as download:
            page.get_by_role("button", name=name, exact=True).click()
        download.value.save_as(tmp_path / file)
    exported = [(d.text, {e.type for e in d.entities}) for d in evertag.read(tmp_path / "out.jsonl")]
    assert exported == [(d.text, {SCRIPT}) for d in documents[:2]]
    assert evertag.load(first_model).add(tmp_path / "a.pack").types[-1] == SCRIPT
    screen(page, "Types")
    for choice, left in (("Cancel", (SCRIPT,)), ("Delete the type", ())):
        button(page, "Delete").click()
        page.screenshot(path=tmp_path / "dialog.png")
        button(page, choice).click()
        expect(page.locator(".type")).to_have_count(len(left))
        assert client.project.types == left


def test_the_key_is_asked_for_and_curly_quotes_are_explained(visit, teaching):
    page = visit(teaching(FEW, api_key="sesame"))
    for key, message in {"“sesame”": "curly quotes", "wrong": "not this server's API key", "sesame": None}.items():
        page.get_by_label("API key").fill(key)
        press(page, "Enter")
        expect(page.locator("#notice" if message else "#sentence")).to_contain_text(message or "zinc")


def test_a_key_in_the_address_opens_the_page_and_leaves_the_address(visit, teaching):
    page = visit(teaching(FEW, api_key="sesame"), "/#key=sesame", **PHONE)
    assert shown(page) in FEW
    assert "sesame" not in page.url
