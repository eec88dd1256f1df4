"""Set the same text as a web page, Markdown, mail, a Word file and PDF, for `documents.py`.

LibreOffice and Chromium lay out the pages: two justified columns with hyphenation, tables, footnotes and running heads.
"""

import re
import shutil
import subprocess
import tempfile
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from email.message import EmailMessage
from html import escape
from pathlib import Path

RUNNING_HEAD = "Collected short articles"
MAIL_WIDTH = 72
# Neither program has a dictionary of hyphenation here, so long words get soft hyphens between consonants.
_SYLLABLE_BREAK = re.compile(r"(?<=[a-z]{2}[^\Waeiouy\d])(?=[^\Waeiouy\dA-Z][aeiouy][a-z]{2})")
_MARKDOWN_SIGN = re.compile(r"[\\`*_\[\]<>|#~&]|^[-+]")

_PAGE = f"""<!doctype html><html lang="en"><meta charset="utf-8"><style>
@page {{ size: A5; margin: 18mm 14mm;
  @top-center {{ content: "{RUNNING_HEAD}"; font-size: 10pt }} @bottom-center {{ content: counter(page) }} }}
body {{ font: 10pt serif; columns: 2; column-gap: 6mm; text-align: justify }}
td {{ border: 1px solid; padding: 2pt; vertical-align: top; text-align: left }}
table {{ column-span: all; border-collapse: collapse; width: 100% }} aside {{ font-size: 8pt }}
</style><body>"""
_OFFICE = f"""<?xml version="1.0" encoding="UTF-8"?>
<office:document office:version="1.2" office:mimetype="application/vnd.oasis.opendocument.text"
 xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
 xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"
 xmlns:style="urn:oasis:names:tc:opendocument:xmlns:style:1.0"
 xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
 xmlns:fo="urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0"><office:styles>
<style:style style:name="Body" style:family="paragraph"><style:text-properties fo:font-size="10pt"/>
<style:paragraph-properties fo:text-align="justify" fo:margin-bottom="2mm"/></style:style>
<style:style style:name="Small" style:family="paragraph"><style:text-properties fo:font-size="8pt"/></style:style>
<style:style style:name="Plain" style:family="paragraph"><style:text-properties fo:font-size="10pt"/></style:style>
</office:styles><office:automatic-styles>
<style:style style:name="Cell" style:family="table-cell">
<style:table-cell-properties fo:padding="1mm" fo:border="0.5pt solid #000000"/></style:style>
<style:page-layout style:name="Two"><style:page-layout-properties fo:page-width="148mm" fo:page-height="210mm"
 fo:margin="12mm"><style:columns fo:column-count="2" fo:column-gap="6mm"/></style:page-layout-properties>
<style:header-style><style:header-footer-properties fo:margin-bottom="4mm"/></style:header-style>
<style:footer-style><style:header-footer-properties fo:margin-top="4mm"/></style:footer-style></style:page-layout>
</office:automatic-styles><office:master-styles><style:master-page style:name="Standard" style:page-layout-name="Two">
<style:header><text:p text:style-name="Plain">{RUNNING_HEAD}</text:p></style:header>
<style:footer><text:p text:style-name="Plain"><text:page-number/></text:p></style:footer>
</style:master-page></office:master-styles><office:body><office:text>"""


@dataclass(frozen=True)
class Section:
    """A paragraph, with a footnote after its first sentence or a table of two columns below it."""

    sentences: Sequence[str]
    note: str = ""
    cells: Sequence[str] = ()

    @property
    def rows(self) -> list[Sequence[str]]:
        return [self.cells[i : i + 2] for i in range(0, len(self.cells), 2)]

    @property
    def paragraphs(self) -> list[str]:
        return list(filter(None, [" ".join(self.sentences), self.note, *self.cells]))


def _set(text: str) -> str:
    return escape(_SYLLABLE_BREAK.sub("\u00ad", text), quote=False)


def make_plain(sections: Sequence[Section]) -> str:
    return "\n\n".join(paragraph for section in sections for paragraph in section.paragraphs)


def make_html(sections: Sequence[Section]) -> str:
    lines = [_PAGE]
    for number, section in enumerate(sections, 1):
        first, *others = map(_set, section.sentences)
        mark = f"<sup>{number}</sup>" if section.note else ""
        lines.append(textwrap.fill(f"<p>{first}{mark} {' '.join(others)}</p>", break_on_hyphens=False))
        if section.note:
            lines.append(f"<aside>{mark} {_set(section.note)}</aside>")
        if section.cells:
            rows = ("".join(f"<td>{_set(cell)}</td>" for cell in row) for row in section.rows)
            lines.append(f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>")
    return "\n".join(lines)


def make_markdown(sections: Sequence[Section]) -> str:
    def quote(text: str) -> str:
        return _MARKDOWN_SIGN.sub(r"\\\g<0>", text)

    blocks = []
    for number, section in enumerate(sections, 1):
        first, *others = map(quote, section.sentences)
        mark = f"[^{number}]" if section.note else ""
        blocks.append(textwrap.fill(f"{first}{mark} {' '.join(others)}", MAIL_WIDTH))
        if section.note:
            blocks.append(f"{mark}: {quote(section.note)}")
        if section.cells:
            top, *rows = (f"| {' | '.join(map(quote, row))} |" for row in section.rows)
            blocks.append("\n".join([top, "|---|---|", *rows]))
    return "\n\n".join(blocks)


def make_mail(sections: Sequence[Section]) -> bytes:
    """A reply in quoted-printable that quotes the text, wrapped."""
    paragraphs = [paragraph for section in sections for paragraph in section.paragraphs]
    wrapped = (textwrap.fill(one, MAIL_WIDTH, initial_indent="> ", subsequent_indent="> ") for one in paragraphs)
    message = EmailMessage()
    message["Subject"] = RUNNING_HEAD
    message.set_content("\n>\n".join(wrapped), cte="quoted-printable")
    return message.as_bytes()


def make_office_text(sections: Sequence[Section]) -> str:
    def paragraph(text: str, style: str) -> str:
        return f'<text:p text:style-name="{style}">{text}</text:p>'

    lines = [_OFFICE]
    for section in sections:
        first, *others = map(_set, section.sentences)
        body = f"<text:note-body>{paragraph(_set(section.note), 'Small')}</text:note-body>"
        note = f'<text:note text:note-class="footnote"><text:note-citation/>{body}</text:note>' if section.note else ""
        lines.append(paragraph(f"{first}{note} {' '.join(others)}", "Body"))
        if section.cells:
            lines.append('<table:table><table:table-column table:number-columns-repeated="2"/>')
            for row in section.rows:
                cells = (f'<table:table-cell table:style-name="Cell">{paragraph(_set(cell), "Plain")}' for cell in row)
                lines.append(
                    f"<table:table-row>{'</table:table-cell>'.join(cells)}</table:table-cell></table:table-row>"
                )
            lines.append("</table:table>")
    return "\n".join([*lines, "</office:text></office:body></office:document>"])


def convert_with_libreoffice(paths: Sequence[Path], suffix: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as profile:
        options = [f"-env:UserInstallation={Path(profile).as_uri()}", "--headless", "--convert-to", suffix]
        subprocess.run(["soffice", *options, "--outdir", folder, *paths], check=True, capture_output=True)


def print_with_chromium(paths: Sequence[Path], folder: Path) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for path in paths:
            page.goto(path.resolve().as_uri())
            page.pdf(path=folder / f"{path.stem}.pdf", prefer_css_page_size=True)


def write_all(texts: Sequence[Sequence[Section]], folder: Path) -> None:
    """A folder for each format, with a file for each text."""
    makers = {"txt": make_plain, "html": make_html, "md": make_markdown, "eml": make_mail, "fodt": make_office_text}
    for suffix, make in makers.items():
        (folder / suffix).mkdir(parents=True, exist_ok=True)
        for number, sections in enumerate(texts):
            content = make(sections)
            encoded = content if isinstance(content, bytes) else content.encode()
            (folder / suffix / f"{number:03}.{suffix}").write_bytes(encoded)
    sources = sorted((folder / "fodt").iterdir())
    convert_with_libreoffice(sources, "docx", folder / "docx")
    convert_with_libreoffice(sources, "pdf", folder / "libreoffice-pdf")
    print_with_chromium(sorted((folder / "html").iterdir()), folder / "chromium-pdf")
