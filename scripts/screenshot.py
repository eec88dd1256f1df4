"""Redraw the README's picture: python scripts/screenshot.py MODEL, with a model from `evertag demo --out MODEL`."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "page.png"
LINES = [
    "Ingrid Moen played badminton in Bergen, then shared a plate of fish cakes with her coach.",
    "The canteen at Siemens serves goulash on Fridays, just before the table tennis starts.",
    "After a week of surfing in Portugal, Daniel lived on grilled sardines.",
]

command = [sys.executable, "-m", "evertag", "serve", sys.argv[1], "--port", "0"]
with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
    try:
        address = next(match[1] for line in server.stderr if (match := re.search(r"Serving at (http://[\d.:]+)", line)))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 900}, device_scale_factor=1.5)
        page.goto(address)
        page.fill("#text", "\n".join(LINES))
        page.click("#tag")
        page.wait_for_selector("#result mark")
        page.locator("main > section").first.screenshot(path=PICTURE)
    finally:
        server.terminate()
