"""What the tests of `evertag teach` do with its page."""

from playwright.sync_api import expect

expect.set_options(timeout=30_000)
DESKTOP = {"viewport": {"width": 1200, "height": 760}}
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True, "color_scheme": "dark"}
FEW = ["so zinc and rice", "then zinc with mango", "we liked zinc", "in Oslo we took zinc"]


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


def notice_says(page, text):
    expect(page.locator("#notice")).to_contain_text(text)


def shown(page, after=None):
    """The sentence, once it can be answered."""
    if after:
        page.wait_for_function(
            "(text) => (document.querySelector('#sentence')?.textContent ?? text) != text", arg=after
        )
    page.wait_for_function("() => document.querySelector('.actions .primary[aria-disabled=false]')")
    return page.locator("#sentence").text_content()


def move(page, keys):
    """Press keys that lead to another sentence, and give that."""
    before = shown(page)
    press(page, keys)
    return shown(page, after=before)


def answers(client, name="DRUG"):
    return {document.text: [entity.text for entity in document.entities] for document in client.project.answers(name)}


def open_answer(page, text):
    screen(page, "Answers")
    page.locator("#answers li", has_text=text).get_by_text("Change").click()
    assert shown(page) == text


def upload(page, name, content):
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def download(page, choice):
    page.get_by_label("What to download").select_option(label=choice)
    with page.expect_download() as started:
        page.get_by_role("button", name="Download", exact=True).click()
    return started.value.path().read_bytes()


def look(page, path):
    """Leave a screenshot. Nothing is wider than the screen, and on a phone no control is too small for a finger."""
    page.screenshot(path=path, full_page=True)
    width = page.viewport_size["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    sides = "all => all.map((one) => Math.min(one.offsetWidth, one.offsetHeight))"
    sizes = page.locator(":is(button, nav a, select, summary):visible").evaluate_all(sides)
    assert min(sizes) >= (44 if width == PHONE["viewport"]["width"] else 32)
