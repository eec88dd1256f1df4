"""Redraw the README's picture: python scripts/screenshot.py. The demo corpus's labels give the first answers."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

import evertag

ROOT = Path(__file__).resolve().parents[1]
ANSWERS = 30

corpus = evertag.read(ROOT / "src" / "evertag" / "demo" / "train.jsonl")
gold = {document.text: document for document in corpus}
with tempfile.TemporaryDirectory() as folder:
    with evertag.Project(Path(folder, "notes.evertag"), "dslim/bert-base-NER") as project:
        project.add_texts(corpus)
        project.add_type("FOOD", terms=["tofu", "rice", "soy sauce"])
        project.add_type("SPORT", terms=["tennis", "judo", "rugby"])
        for _ in range(ANSWERS // 10):
            for document in project.next(n=10):
                project.answer(document, None, gold[document.text].entities)
    command = [sys.executable, "-m", "evertag", "teach", "--project", project.path, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            address = next(match[0] for line in server.stderr if (match := re.search(r"http://[\d.:]+", line)))
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1000, "height": 630}, device_scale_factor=1.5)
            page.goto(f"{address}/#screen=Found")
            expect(page.locator("#reading")).to_contain_text("In all", timeout=120_000)
            page.get_by_role("link", name="Review").click()
            for _ in corpus:
                page.wait_for_selector(".primary[aria-disabled=false]")
                if page.locator("mark[data-type=FOOD]").count() and page.locator("mark[data-type=SPORT]").count():
                    break
                with page.expect_response("**/api/next"):
                    page.keyboard.press("s")
            page.screenshot(path=ROOT / "docs" / "page.png")
        finally:
            server.terminate()
