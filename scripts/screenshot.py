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

gold = {document.text: document for document in evertag.read(ROOT / "src" / "evertag" / "demo" / "train.jsonl")[:120]}
with tempfile.TemporaryDirectory() as folder:
    with evertag.Project(Path(folder, "menus.evertag"), "dslim/bert-base-NER") as project:
        project.add_texts(gold.values())
        project.add_type("FOOD", terms=["tofu", "rice", "soy sauce"])
        for _ in range(ANSWERS // 10):
            for document in project.next("FOOD", 10):
                project.answer(document, "FOOD", [e for e in gold[document.text].entities if e.type == "FOOD"])
    command = [sys.executable, "-m", "evertag", "teach", "--project", project.path, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            address = next(match[0] for line in server.stderr if (match := re.search(r"http://[\d.:]+", line)))
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1000, "height": 590}, device_scale_factor=1.5)
            page.goto(f"{address}/#screen=Found")
            expect(page.locator("#reading")).to_contain_text("In all", timeout=120_000)
            page.get_by_role("link", name="Review").click()
            while page.wait_for_selector(".primary[aria-disabled=false]") and page.locator("mark").count() < 2:
                page.keyboard.press("s")
                page.wait_for_timeout(200)
            page.screenshot(path=ROOT / "docs" / "page.png")
        finally:
            server.terminate()
