"""The page of `evertag teach` loses, invents and hides nothing: in two tabs, on a phone, and with a failing server."""

import csv
import io
import re
import threading

import pytest
import tiny
from playwright.sync_api import expect
from teach_page import (
    DESKTOP,
    FEW,
    PHONE,
    answers,
    button,
    download,
    look,
    marks_are,
    move,
    notice_says,
    open_answer,
    press,
    screen,
    shown,
    upload,
    word,
)

from evertag import Document, Entity
from evertag.teaching.engine import Engine

UNMARK = "m Space"


@pytest.fixture
def phone(visit):
    return lambda client, path="/": visit(client, path, **PHONE)


def test_neither_undo_nor_confirm_nor_delete_takes_another_tabs_correction(visit, phone, teaching):
    client = teaching(FEW)
    one = phone(client)
    two = visit(client, **DESKTOP)
    first = shown(one)
    assert shown(two) == first
    move(one, "Enter")
    press(two, f"{UNMARK} Enter")
    notice_says(two, "changed elsewhere")
    marks_are(two, "zinc")
    assert answers(client) == {first: ["zinc"]}
    shown(two)
    move(two, "z Enter")  # Undo brings back this tab's marks
    assert answers(client) == {first: []}

    assert move(one, "z") == first
    notice_says(one, "changed elsewhere")
    marks_are(one)
    assert answers(client) == {first: []}

    screen(one, "Answers")
    expect(one.locator("#answers li")).to_have_count(1)
    one.route("**/api/answers", lambda route: None)  # so that its list is behind
    client.project.answer(first, "DRUG", [Entity(0, 2, "DRUG")])
    button(one, "Delete").click()
    notice_says(one, "changed elsewhere")
    assert answers(client) == {first: [first[:2]]}


def test_undo_shows_what_is_stored_names_its_sentence_and_can_be_redone(phone, teaching):
    client = teaching(FEW)
    page = phone(client)
    first = shown(page)
    second = move(page, "Enter")
    move(page, "Enter")
    open_answer(page, first)
    move(page, f"{UNMARK} Enter")
    assert answers(client) == {first: [], second: ["zinc"]}

    assert move(page, "z") == first
    marks_are(page, "zinc")
    notice_says(page, f"“{first}” was taken back")
    expect(button(page, "Undo")).to_have_attribute("title", f"Undo: “{second}”")
    assert move(page, "z") == second
    notice_says(page, f"“{second}” was taken back")
    assert answers(client) == {first: ["zinc"]}

    page.reload()
    shown(page)
    button(page, "Redo").click()
    notice_says(page, f"“{second}” stands again")
    assert move(page, "y") == first
    marks_are(page)
    assert list(answers(client).items()) == [(first, []), (second, ["zinc"])]


def test_going_back_passes_over_nothing_and_drops_no_edit(phone, teaching):
    client = teaching(FEW)
    page = phone(client)
    visited = [shown(page), *(move(page, "Enter") for _ in range(3))]
    assert [move(page, "b") for _ in range(3)] == visited[2::-1]
    assert move(page, "Enter") == visited[1]
    assert move(page, f"{UNMARK} s") == visited[2]
    expect(page.locator(".unconfirmed")).to_contain_text(visited[1])
    assert move(page, "Enter") == visited[3]
    button(page, "Go to it").click()
    assert shown(page, after=visited[3]) == visited[1]
    marks_are(page)
    assert move(page, "Enter") == visited[3]
    assert answers(client) == {visited[0]: ["zinc"], visited[1]: [], visited[2]: ["zinc"]}
    expect(page.locator(".unconfirmed")).to_have_count(0)


def test_after_a_restart_it_waits_for_suggestions_and_says_why(phone, teaching, monkeypatch):
    allowed = threading.Event()
    step = Engine.step
    monkeypatch.setattr(Engine, "step", lambda engine: allowed.is_set() and step(engine))
    client = teaching(["we took zinc and aspirin"])
    client.project.add_answers(tiny.corpus(["DRUG"], n=30))
    page = phone(client)
    expect(page.locator("#waiting")).to_contain_text("learning your earlier answers")
    expect(page.get_by_role("button", name="Confirm", exact=True)).to_be_disabled()
    allowed.set()
    marks_are(page, "zinc", "aspirin")


def test_a_lost_reply_or_a_hung_server_ends_in_the_true_state(phone, teaching):
    client = teaching(FEW)
    page = phone(client)
    page.clock.install()
    page.reload()
    first = shown(page)

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    page.route("**/api/status", lambda route: route.abort())
    page.route("**/api/answer", lose_the_reply, times=1)
    press(page, "Enter")
    notice_says(page, "may not be saved yet")
    assert answers(client) == {first: ["zinc"]}
    shown(page)
    press(page, UNMARK)
    page.unroute("**/api/status")
    notice_says(page, "is saved. What you changed after it is not confirmed yet")
    marks_are(page)
    second = move(page, "Enter")
    assert answers(client) == {first: []}

    suggested = page.locator("#sentence mark").all_text_contents()
    page.route("**/api/status", lambda route: None)
    page.route("**/api/answer", lambda route: None, times=1)
    with page.expect_request("**/api/answer"):
        press(page, "Enter")
    with page.expect_request("**/api/status"):
        page.clock.run_for(2_000)
    page.clock.fast_forward(11_000)
    notice_says(page, "may not be saved yet")
    expect(page.locator(".trouble")).to_contain_text("not answering")
    page.unroute("**/api/status")
    page.reload()
    shown(page, after=second)
    assert answers(client) == {first: [], second: suggested}


def test_exports_come_back_as_nothing_new_and_say_what_they_lack(phone, teaching):
    text = "Mira took zinc, (so) then rice."
    client = teaching([Document(text, extra={"unknown": "yes"}), "We liked zinc."])
    client.project.answer(text, "DRUG", [Entity(10, 14, "DRUG")])
    page = phone(client, "/#screen=Answers")
    for choice, name in (("All, as CoNLL", "p.conll"), ("All, as JSONL", "p.jsonl")):
        exported = download(page, choice)
        notice_says(page, "without the examples and rules of DRUG")
        button(page, "Download").click(trial=True)  # the notice leaves it free
        upload(page, name, exported)
        notice_says(page, "Imported 0 new")
    assert answers(client) == {text: ["zinc"]}
    assert client.project.status()["sentences"] == 2


def test_pasted_text_is_added_with_the_type_and_commas_part_its_examples(phone, teaching, tmp_path):
    client = teaching()
    page = phone(client)
    page.get_by_label("Or paste it").fill("\n".join(FEW))
    page.get_by_label("Name of the type").fill("FOOD")
    page.get_by_label("Examples").fill("rice, mango,bread")
    expect(page.locator(".example")).to_have_text(["rice", "mango", "bread"])
    button(page, "Start teaching").click()
    notice_says(page, "rice (1), mango (1), bread (0)")
    assert shown(page) in FEW[:2]
    assert client.project.status()["types"][0]["terms"] == ["rice", "mango", "bread"]

    screen(page, "Start")
    page.get_by_label("Examples").fill("zinc; judo")
    expect(page.locator(".example")).to_have_text(["zinc 4", "judo not in your text"])
    look(page, tmp_path / "start.png")


def test_a_sheets_columns_are_asked_about_a_stray_drop_is_taken_and_text_is_removed(phone, teaching, tmp_path):
    client = teaching(FEW)
    page = phone(client, "/#screen=Start")
    rows = [f"so we liked the rice in Lima {n},then we took the bread to Oslo {n}" for n in range(3)]
    upload(page, "mail.csv", "\n".join(["asked,replied", *rows]).encode())
    page.get_by_role("dialog").get_by_label("replied").check()
    look(page, tmp_path / "columns.png")
    page.get_by_role("dialog").get_by_role("button", name="Add").click()
    notice_says(page, "Added 3 new sentences")
    client.project.answer("then we took the bread to Oslo 0", "DRUG", [])

    drop = """() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["<p>Kenji liked <b>judo</b>.</p><script>no()</script>"], "page.html"));
        const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
        return document.querySelector("h1").dispatchEvent(event);
    }"""
    assert page.evaluate(drop) is False  # the browser is kept from opening it
    notice_says(page, "Added 1 new sentence")
    assert client.project.show("Kenji liked judo.").extra["file"] == "page.html"

    button(page, "Remove mail.csv").click()
    expect(page.get_by_role("dialog")).to_contain_text("answers to 1 sentence go with them")
    button(page, "Remove the text").click()
    expect(page.locator("#sources li")).to_have_count(2)
    assert (client.project.status()["sentences"], answers(client)) == (len(FEW) + 1, {})


def test_a_check_is_kept_opens_on_its_type_and_does_not_count_as_progress(phone, teaching, tmp_path):
    client = teaching(FEW[:2])
    client.project.add_type("FOOD", terms=["mango"])
    page = phone(client, "/#screen=Types")
    food = page.locator(".type", has_text="FOOD")
    expect(page.locator(".type")).to_have_count(2)
    client.project.write_table(io.BytesIO(), format="csv")  # which waits until all the text is read
    food.get_by_text("Start a check").click()
    expect(page.locator("#why")).to_contain_text("Check of FOOD: 1 of")
    for _ in range(client.project.status()["types"][1]["check"]["size"]):
        shown(page)
        with page.expect_response("**/api/next"):
            press(page, "Enter")
    page.get_by_text("See the check's result").click()
    expect(food.locator("h2")).to_be_in_viewport()
    expect(page.locator(".type h2", has_text="DRUG")).not_to_be_in_viewport()
    expect(food).to_contain_text("Next:")
    assert client.project.status()["types"][1]["recent"] == 0

    food.get_by_text("Start a new check").click()
    expect(food).to_contain_text("Earlier, after 0 answers")
    look(page, tmp_path / "types.png")


def test_a_check_with_enough_finds_shows_its_interval(phone, teaching, tmp_path):
    client = teaching([f"{'so ' * n}we liked zinc" for n in range(20)])
    project = client.project
    project.write_table(io.BytesIO(), format="csv")  # which waits until all the text is read
    project.check("DRUG")
    for document in project.next("DRUG", 20):
        project.answer(document, "DRUG", document.entities)
    page = phone(client, "/#screen=Types")
    expect(page.locator(".check")).to_contain_text(re.compile(r"Precision 100% likely 9\d% to 100%"))
    look(page, tmp_path / "check.png")


def test_a_rename_never_merges_and_rules_never_contradict(phone, teaching):
    client = teaching(FEW)
    page = phone(client, "/#screen=Types")
    button(page, "Edit").click()
    page.get_by_label("Name of the type").fill("CITY")
    button(page, "Save changes").click()
    notice_says(page, "The starting model has a type called CITY")
    assert client.project.types == ("DRUG",)

    client.project.rule("DRUG", "Zinc", "always")
    screen(page, "Found")
    page.locator("#found li", has_text="zinc").get_by_text("Never").click()
    notice_says(page, "“Zinc” is no longer always DRUG")
    [drug] = client.project.status()["types"]
    assert (drug["always"], drug["never"]) == ([], ["zinc"])


def test_found_stays_still_keeps_its_search_and_its_table_can_be_corrected(phone, teaching):
    client = teaching(FEW)
    client.project.add_type("DRUG", terms=["rice", "mango"])
    page = phone(client, "/#screen=Found")
    rows = page.locator("#found > li")
    expect(rows).to_contain_text(["zinc 4", "rice 1", "mango 1"])
    places = [row.bounding_box() for row in rows.all()]
    rows.nth(1).get_by_text("Never").click()
    expect(rows.nth(1)).to_contain_text("not found")
    assert [row.bounding_box() for row in rows.all()] == places

    page.get_by_role("searchbox").fill("man")
    expect(rows).to_contain_text(["mango 1", "man not found"])
    button(page, "mango").click()
    button(page, "Review").click()
    shown(page)
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("man")
    expect(page.locator("#found .inner")).to_contain_text("with mango")

    mentions = list(csv.DictReader(io.StringIO(download(page, "Mentions, as CSV").decode("utf-8-sig"))))
    assert sorted(row["text"] for row in mentions) == ["mango", *["zinc"] * 4]
    corrected = download(page, "Sentences, as CSV").replace(b"zinc; mango", b"zinc")
    screen(page, "Answers")
    upload(page, "corrected.csv", corrected)
    notice_says(page, "Imported 1 new")
    assert answers(client) == {"then zinc with mango": ["zinc"]}
    button(page, "Undo").click()
    expect(page.locator("#answers li")).to_have_count(0)
    assert answers(client) == {}


def test_on_a_phone_the_sentence_after_a_long_one_opens_at_its_start(phone, teaching):
    page = phone(teaching([f"{first} zinc{' and then we liked' * 20}" for first in ("so", "near")]))
    shown(page)
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(word(page, "zinc")).not_to_be_in_viewport()
    move(page, "Enter")
    expect(page.locator("#sentence .word").first).to_be_in_viewport(ratio=1)
