"""The page of `evertag teach` in headless Chromium. Screenshots are left in pytest's temporary folders."""

import re

import pytest
import shell
import tiny
from playwright.sync_api import expect

import evertag

expect.set_options(timeout=30_000)
SCRIPT = "<img src=x onerror=alert(1)>"
EMOJI, ARABIC, JAPANESE = (
    "👩‍⚕️ Mira took zinc and folic acid in Oslo",
    "شربت ميرا شاي أخضر في الصباح",
    "彼は北京で緑茶を飲んだ。",
)
DESKTOP = {"viewport": {"width": 1200, "height": 760}}
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True, "color_scheme": "dark"}
FEW = ["so zinc and rice", "then zinc with mango", "we liked zinc"]


def button(page, name):
    return page.get_by_role("button", name=name).first


def word(page, text):
    return page.locator("#sentence").get_by_text(text, exact=True).first


def screen(page, name):
    page.get_by_role("navigation").get_by_text(name).click()


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def marks_are(page, *texts):
    expect(page.locator("#sentence mark")).to_have_text(list(texts))


def shown(page, after=None):
    """The sentence, once it can be answered."""
    if after:
        expect(page.locator("#sentence")).not_to_have_text(after)
    expect(button(page, "Confirm")).to_be_enabled()
    return page.locator("#sentence").text_content()


def answers(client, name="DRUG"):
    return {d.text: [e.text for e in d.entities] for d in client.project.answers(name)}


def open_sentence(page, client, text):
    client.project.answer(text, "DRUG", [])
    screen(page, "Answers")
    page.get_by_role("searchbox").fill(text)
    expect(page.locator("#answers li")).to_have_count(1)
    button(page, "Change").click()
    assert shown(page) == text


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_from_pasted_text_to_a_saved_model(visit, teaching, device, tmp_path):
    client = teaching()
    page = visit(client, **device)
    act = "tap" if device is PHONE else "click"

    def look(name):
        """Nothing is wider than the screen, and on a phone no control is too small for a finger."""
        page.screenshot(path=tmp_path / f"{name}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= device["viewport"]["width"]
        sides = "all => all.map((one) => Math.min(one.offsetWidth, one.offsetHeight))"
        sizes = page.locator(":is(button, nav a, select, summary):visible").evaluate_all(sides)
        assert min(sizes) >= (44 if device is PHONE else 32)

    page.get_by_label("Or paste it").fill("\n".join([EMOJI, ARABIC, JAPANESE, f"{SCRIPT} took insulin {'x' * 70}"]))
    button(page, "Add text").click()
    expect(page.locator("#encoding")).to_contain_text("4 sentences")
    page.get_by_label("Name of the type").fill("DRUG")
    page.get_by_label("Examples").fill("zinc")
    look("start")
    button(page, "Start teaching").click()

    assert shown(page) == EMOJI
    marks_are(page, "zinc")
    expect(word(page, "Oslo")).to_have_attribute("title", "CITY")
    for text in ("acid", "folic"):
        getattr(word(page, text), act)()
    marks_are(page, "zinc", "folic acid")
    look("review")
    expect(button(page, "Confirm")).to_be_in_viewport(ratio=1)
    assert device is DESKTOP or word(page, "in").bounding_box()["height"] >= 44
    getattr(button(page, "Confirm"), act)()
    shown(page, after=EMOJI)
    for text, first, added in ((ARABIC, "شاي", "at the end"), (JAPANESE, "茶", "at the start")):
        open_sentence(page, client, text)
        getattr(word(page, first), act)()
        getattr(button(page, added), act)()
        look(f"review-{len(text)}")
        getattr(button(page, "Confirm"), act)()
        shown(page, after=text)
    assert answers(client) == {EMOJI: ["zinc", "folic acid"], ARABIC: ["شاي أخضر"], JAPANESE: ["緑茶"]}

    screen(page, "Answers")
    expect(page.locator("#answers mark")).to_have_text(["緑茶", "شاي أخضر", "zinc", "folic acid"])
    look("answers")

    screen(page, "Found")
    page.get_by_role("searchbox").fill("insulin")
    button(page, "Always").click()
    expect(page.locator("#always")).to_contain_text("insulin")
    page.get_by_role("searchbox").fill("")
    page.locator("#found").get_by_role("button", name=re.compile("insulin 1")).click()
    expect(page.locator("#found .inner")).to_contain_text(SCRIPT)
    page.locator("#found > li", has_text="zinc").get_by_text("Never").click()
    expect(page.locator("#found .opener", has_text="zinc")).to_have_count(0)
    look("found")
    button(page, "Review").click()
    assert shown(page).startswith(SCRIPT)

    screen(page, "Types")
    button(page, "Start a check").click()
    expect(page.locator("#why")).to_have_text("Check: 1 of 1")
    button(page, "Confirm").click()
    page.get_by_text("See the check's result").click()
    expect(page.locator(".check")).to_contain_text(re.compile(r"Precision \d+% likely \d+% to \d+%"))
    precision = client.project.status()["types"][0]["check"]["precision"]
    expect(page.locator(".check")).to_contain_text(f"Precision {precision['estimate']:.0f}%")
    expect(page.locator(".plot canvas")).to_be_visible()
    page.get_by_label("Text to try").fill(text := "💊 Mira took insulin and zinc in Oslo")
    button(page, "Tag").click()
    expect(page.locator("#tried")).to_contain_text("insulinDRUG")
    tried = page.locator("#tried mark").all_text_contents()
    look("types")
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
    expect(page.locator("#review")).to_contain_text("You have answered every sentence")
    assert answers(client) == {text: ["cod oil", "Cod oil"], ARABIC: ["شاي أخضر"]}
    press(page, "z")
    assert (shown(page), list(answers(client))) == (ARABIC, [text])
    marks_are(page, "شاي أخضر")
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
    page.get_by_role("searchbox").press_sequentially("zinc", delay=150)
    assert len(asked) == 1
    held[0].continue_()
    expect(page.locator("#found .opener")).to_have_text(["zinc 3"])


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


def test_a_second_tab_and_a_server_that_is_down_lose_and_invent_nothing(visit, teaching):
    client = teaching(FEW)
    one, two = visit(client), visit(client)
    first = shown(one)
    assert shown(two) == first
    press(one, "Enter")
    second = shown(one, after=first)
    press(two, "m Space Enter")
    expect(two.locator("#notice")).to_contain_text("changed elsewhere")
    marks_are(two, "zinc")
    one.route("**/api/answer", lambda route: route.abort())
    press(one, "Enter")
    expect(one.locator("#notice")).to_contain_text("not confirmed")
    assert (shown(one), answers(client)) == (second, {first: ["zinc"]})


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
