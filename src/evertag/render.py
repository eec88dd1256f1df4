"""Entities as highlighted HTML, for files and notebooks. The server's web page shares the style sheet and colours."""

import html
import re
from collections.abc import Container, Iterable, Iterator

from evertag.agreement import MIN_VERIFIED, Agreement
from evertag.data.documents import Document, Entity

# Colours are translucent and the text's own is inherited, so that one rule suits light and dark notebooks.
STYLE = """\
.et-text { margin: 0; padding: .45em 0; line-height: 2.1; white-space: pre-wrap; overflow-wrap: anywhere; }
.et-text + .et-text { border-top: 1px solid rgb(128 128 128 / .25); }
.et-entity { padding: .2em .35em; border-radius: .35em; color: inherit; background: hsl(var(--et-hue) 85% 55% / .26);
  box-shadow: inset 0 -2px hsl(var(--et-hue) 70% 48%); }
.et-type { margin-inline-start: .5em; font: 700 .68em system-ui, sans-serif; letter-spacing: .03em;
  vertical-align: .12em; unicode-bidi: isolate; -webkit-user-select: none; user-select: none; }
.et-score { margin-inline-start: .4em; font-weight: 400; }
"""
_PAGE_STYLE = """\
:root { color-scheme: light dark; }
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem; font: 1rem/1.5 system-ui, sans-serif; }
h1 { font-size: 1.4rem; overflow-wrap: anywhere; }
h2 { margin-top: 2rem; font-size: 1.1rem; }
table { border-collapse: collapse; }
th, td { padding: .3rem .7rem; border-bottom: 1px solid rgb(128 128 128 / .25); text-align: start; }
.counts { overflow-x: auto; }
.counts :is(td, th + th) { text-align: end; font-variant-numeric: tabular-nums; }
.changes { width: 100%; table-layout: fixed; overflow-wrap: anywhere; }
.changes td { vertical-align: top; }
.et-same { opacity: .6; box-shadow: none; }
"""
_HUES = (210, 30, 140, 330, 270, 55, 180, 0, 95, 240, 300, 160)
# UTF-8 cannot hold a lone surrogate, and a terminal that is shown the page would act on control characters.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


class _Hues(dict[str, int]):
    """A type's hue follows from its name, unless another type on the page has it while others are free."""

    def __missing__(self, name: str) -> int:
        first = sum(map(ord, name)) % len(_HUES)
        choices = _HUES[first:] + _HUES[:first]
        self[name] = next((hue for hue in choices if hue not in self.values()), choices[0])
        return self[name]


def fragment(documents: Iterable[Document]) -> str:
    """HTML that brings its own style and changes nothing around it."""
    hues = _Hues()
    return f"<div><style>{STYLE}</style>{''.join(_paragraph(document, hues) for document in documents)}</div>"


def page(documents: Iterable[Document]) -> Iterator[str]:
    """A self-contained page, in pieces: each document is rendered as it arrives."""
    hues = _Hues()
    yield _head("Entities")
    for document in documents:
        yield _paragraph(document, hues) + "\n"
    yield "</body>\n</html>\n"


def diff_page(agreement: Agreement, *, old_name: str, new_name: str) -> str:
    """A self-contained page: what became of each type, then the changed sentences side by side."""
    hues, title = _Hues(), f"From {old_name} to {new_name}"
    parts = [
        _head(title),
        f"<h1>{_escape(title)}</h1>",
        "<p>Agreement is not accuracy: a change may be a correction, and both models may make the same mistake.</p>",
        _counts_table(agreement, hues),
    ]
    if agreement.new_entities:
        found = (f"{_chip(name, hues)} {count:,}" for name, count in agreement.new_entities.items())
        parts.append(f'<h2>Entities of new types</h2>\n<p class="et-text">{", ".join(found)}</p>')
    parts.append(f"<h2>Changed sentences: {len(agreement.changed):,}</h2>")
    if agreement.changed:
        parts.append("<p>Entities that both models agree on are faded.</p>")
        parts.append(f'<table class="changes"><tr><th>{_escape(old_name)}</th><th>{_escape(new_name)}</th></tr>')
        for old, new in agreement.changed:
            same = set(map(_key, old.entities)) & set(map(_key, new.entities))
            parts.append(f"<tr><td>{_paragraph(old, hues, same)}</td><td>{_paragraph(new, hues, same)}</td></tr>")
        parts.append("</table>")
    return "\n".join([*parts, "</body>\n</html>\n"])


def _counts_table(agreement: Agreement, hues: _Hues) -> str:
    headings = ("Type", "Kept", "Of which resized", "Lost", "Retyped", "Taken over", "Newly found", "Drop")
    rows = ["".join(f"<th>{heading}</th>" for heading in headings)]
    for name, fate in agreement.types.items():
        counts = (fate.kept, fate.resized, fate.lost, fate.retyped, fate.taken_over, fate.found)
        cells = [*(f"{count:,}" for count in counts), f"{fate.drop:.1f}%" if fate.verified else "unverified"]
        rows.append(f"<th>{_chip(name, hues)}</th>" + "".join(f"<td>{cell}</td>" for cell in cells))
    table = "\n".join(f"<tr>{row}</tr>" for row in rows)
    mean = "" if agreement.drop is None else f"The mean drop is {agreement.drop:.1f}%. "
    return (
        f'<div class="counts"><table>\n{table}\n</table></div>\n<p>{mean}A type\'s drop is the share of its entities '
        f"lost or retyped. With fewer than {MIN_VERIFIED} entities it is unverified.</p>"
    )


def _head(title: str) -> str:
    return (
        '<!doctype html>\n<html>\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{_escape(title)}</title>\n<style>\n{STYLE}{_PAGE_STYLE}</style>\n</head>\n<body>\n"
    )


def _paragraph(document: Document, hues: _Hues, faded: Container[tuple[int, int, str]] = ()) -> str:
    parts, done = [], 0
    for entity in document.entities:
        score = "" if entity.score is None else f'<span class="et-score">{entity.score:.2f}</span>'
        label = f'<span class="et-type">{_escape(entity.type)}{score}</span>'
        words = _escape(document.text[max(done, entity.start) : entity.end])
        parts += [
            _escape(document.text[done : entity.start]),
            _mark(words + label, hues[entity.type], _key(entity) in faded),
        ]
        done = max(done, entity.end)
    # The two last classes stop Jupyter from typesetting what lies between dollar signs.
    classes = "et-text tex2jax_ignore mathjax_ignore"
    return f'<p class="{classes}" dir="auto">{"".join(parts)}{_escape(document.text[done:])}</p>'


def _chip(name: str, hues: _Hues) -> str:
    return _mark(_escape(name), hues[name], False)


def _mark(content: str, hue: int, faded: bool) -> str:
    return f'<mark class="et-entity{" et-same" * faded}" style="--et-hue:{hue}">{content}</mark>'


def _key(entity: Entity) -> tuple[int, int, str]:
    return entity.start, entity.end, entity.type


def _escape(text: str) -> str:
    return html.escape(_UNPRINTABLE.sub("\ufffd", text))
