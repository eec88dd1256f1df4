"""What the formats of documents cost: in sentences and F1 on WikiGold's articles, and in time and memory.

It needs LibreOffice, Chromium and pdftotext.
"""

import json
import re
import subprocess
import sys
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import common
import document_files
import pypdfium2 as pdfium
from document_files import Section

import evertag
from evertag.documents.formats import registry
from evertag.documents.passages import File
from evertag.text.cleaning import clean

ARTICLES_A_FILE = 5
# The rules of layout were developed on the files before this one.
FIRST_SCORED = 15
FORMATS = ("txt", "html", "md", "eml", "docx", "libreoffice-pdf", "chromium-pdf")
_TIGHT_SPACE = re.compile(r" (?=[,.;:!?)%]|'s\b)|(?<=[($]) ")
_NOT_COMPARED = re.compile(r"[\s-]")
_HARD_BREAK = re.compile(r"\n\s*\n|\t")

Mentions = Counter[tuple[str, str]]


def read_articles(path: Path) -> Iterator[list[list[tuple[str, str]]]]:
    """Each is a list of sentences, which are words with their tags."""
    for article in path.read_text(encoding="utf-8").split("-DOCSTART- O"):
        blocks = filter(str.strip, article.split("\n\n"))
        if sentences := [[tuple(line.split()) for line in block.strip().splitlines()] for block in blocks]:
            yield sentences  # type: ignore[misc]


def arrange(sentences: list[str]) -> Iterator[Section]:
    """Of each twelve sentences, one becomes a footnote and four a table."""
    for start in range(0, len(sentences), 12):
        some = sentences[start : start + 12]
        yield Section(some[:4], note="".join(some[4:5]))
        if some[5:]:
            yield Section(some[5:8], cells=some[8:]) if len(some) == 12 else Section(some[5:])


def prepare(data: Path, work: Path) -> list[tuple[list[str], Mentions]]:
    """Make the files, and give the sentences and the annotated mentions of each that is scored."""
    articles = list(read_articles(data / "wikigold" / "all.conll"))
    texts = []
    answers = []
    for start in range(0, len(articles), ARTICLES_A_FILE):
        group = articles[start : start + ARTICLES_A_FILE]
        spelled = [[_TIGHT_SPACE.sub("", " ".join(word for word, _ in one)) for one in article] for article in group]
        texts.append([section for article in spelled for section in arrange(article)])
        runs = (run for article in group for one in article for run in groupby(one, lambda pair: pair[1]))
        mentions = Counter((squeeze("".join(word for word, _ in run)), tag[2:]) for tag, run in runs if tag != "O")
        answers.append(([sentence for article in spelled for sentence in article], mentions))
    if not (work / "chromium-pdf").exists():
        document_files.write_all(texts, work)
    return answers[FIRST_SCORED:]


def squeeze(text: str) -> str:
    return _NOT_COMPARED.sub("", clean(text).text)


def read_text(path: Path) -> str:
    if path.suffix == ".txt":
        return path.read_text(encoding="utf-8")
    return "\n\n".join(record.document().text for record in registry.read(File.from_path(path)))


def read_with_pdftotext(path: Path) -> str:
    return subprocess.run(["pdftotext", path, "-"], capture_output=True, text=True, check=True).stdout


def read_with_pdfium(path: Path) -> str:
    pages = (page.get_textpage().get_text_range() for page in pdfium.PdfDocument(path))
    return "\n".join(pages).replace("\ufffe", "-\n")


def list_readers(work: Path) -> Iterator[tuple[str, Callable[[Path], str], list[Path]]]:
    for name in FORMATS:
        paths = sorted((work / name).iterdir())[FIRST_SCORED:]
        yield name, read_text, paths
        if name.endswith("pdf"):
            yield f"{name}, by pdftotext", read_with_pdftotext, paths
            yield f"{name}, by PDFium alone", read_with_pdfium, paths


def find_broken(sentences: list[str], text: str) -> list[str]:
    """Those whose words do not follow each other in one paragraph of the text. Hyphens are not compared."""

    def normalize(text: str) -> str:
        return " ".join(clean(text).text.replace("-", "").split())

    paragraphs = "\n".join(map(normalize, _HARD_BREAK.split(clean(text).text)))
    return [sentence for sentence in sentences if normalize(sentence) not in paragraphs]


def measure_sentences(answers: list[tuple[list[str], Mentions]], work: Path) -> dict[str, Any]:
    n_sentences = sum(len(sentences) for sentences, _ in answers)
    whole = {}
    for name, read, paths in list_readers(work):
        pairs = zip(answers, paths, strict=True)
        n_broken = sum(len(find_broken(sentences, read(path))) for (sentences, _), path in pairs)
        whole[name] = round(100 * (1 - n_broken / n_sentences), 1)
    return {"sentences": n_sentences, "percent_whole": whole}


def measure_f1(answers: list[tuple[list[str], Mentions]], work: Path, model: str) -> dict[str, Any]:
    """Footnotes move, so mentions are matched within a file by their letters and type, and not by offsets."""
    tagger = evertag.load(model)

    @cache
    def find_mentions(paragraph: str) -> Mentions:
        return Counter((squeeze(entity.text), entity.type) for entity in tagger.tag(paragraph))

    scores = {}
    for name, read, paths in list_readers(work):
        if name.endswith("PDFium alone"):
            continue
        n_right = 0
        n_mentions = 0
        for (_, expected), path in zip(answers, paths, strict=True):
            found = sum(map(find_mentions, clean(read(path)).text.split("\n\n")), Mentions())
            n_right += (found & expected).total()
            n_mentions += found.total() + expected.total()
        scores[name] = round(200 * n_right / n_mentions, 1)
        print(name, scores[name], file=sys.stderr, flush=True)
    return {"model": model, "f1": scores}


def make_long_file(name: str, n: int, work: Path) -> Path:
    """`n` times the first text."""
    sample = next(iter(sorted((work / name.replace("mbox", "eml")).iterdir())))
    path = work / f"long-{n}{'.mbox' if name == 'mbox' else sample.suffix}"
    if name.endswith("pdf"):
        pdf = pdfium.PdfDocument.new()
        pages = pdfium.PdfDocument(sample)
        pdf.import_pages(pages, [i % len(pages) for i in range(n)])
        pdf.save(path)
    elif name == "docx":
        with zipfile.ZipFile(sample) as source, zipfile.ZipFile(path, "w") as long:
            for member in source.namelist():
                body = re.compile(rb"(?<=<w:body>).*(?=<w:sectPr)", re.DOTALL)
                long.writestr(member, body.sub(lambda match: match[0] * n, source.read(member)))
    else:
        envelope = b"\nFrom - Mon Mar  2 09:00:00 2026\n" if name == "mbox" else b"\n\n"
        path.write_bytes((envelope + sample.read_bytes()) * n)
    return path


_PROBE = """
import json, re, sys, tempfile, time
from pathlib import Path
from evertag.documents.formats import registry
from evertag.documents.passages import Edits, File, Replacement
file = File.from_path(Path(sys.argv[1]))
edits = Edits(lambda passage: [Replacement(*one.span(), "[X]") for one in re.finditer("The", passage.text)])
registry._find_format(file)
started = time.process_time()
if sys.argv[2] == "read":
    sum(1 for _ in registry.read(file))
else:
    registry.write(file, edits, tempfile.TemporaryFile())
peak = int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
print(json.dumps({"cpu_seconds": round(time.process_time() - started, 2), "peak_mb": round(peak / 1024)}))
"""


def measure_growth(work: Path) -> dict[str, Any]:
    """Each in a process of its own. PDF counts pages, a mailbox messages, and the others copies of five articles."""
    sizes = {"libreoffice-pdf": 100, "mbox": 300, "docx": 50, "html": 50, "md": 50}
    results: dict[str, Any] = {}
    for name, size in sizes.items():
        for action in ("read", "write"):
            smaller = size // 5 if name.endswith("pdf") and action == "write" else size
            for n in (smaller, 10 * smaller):
                path = make_long_file(name, n, work)
                done = subprocess.run([sys.executable, "-c", _PROBE, path, action], capture_output=True, check=True)
                results[f"{name}, {action}, {n}"] = json.loads(done.stdout) | {"file_kb": path.stat().st_size // 1000}
    return results


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--model", default="dslim/distilbert-NER")
    arguments = parser.parse_args()
    work = arguments.work / "documents"
    answers = prepare(arguments.data, work)
    results = common.Results("documents", arguments.only)
    results.part("sentences", lambda: measure_sentences(answers, work))
    results.part("f1", lambda: measure_f1(answers, work, arguments.model))
    results.part("growth", lambda: measure_growth(work))


if __name__ == "__main__":
    main()
