"""CoNLL-U with its entities as tags in the MISC column: `SpaceAfter=No|name=B-PER`."""

import re
from collections import defaultdict
from collections.abc import Iterator

import conllu
from conllu.exceptions import ParseException

from evertag.annotations import fields
from evertag.annotations.drafts import Context, Draft
from evertag.annotations.formats.conll import sentence_lines
from evertag.annotations.tag_lists import is_tag_like, resolve_tags
from evertag.errors import EvertagError
from evertag.text.findings import quote

_WITH_MISC = re.compile(r"(?:^|[\r\n])\d+(?:\t[^\t\r\n]*+){8}\t[^\t\r\n=]*+=[^\t\r\n]*+\t*(?![^\r\n])")
_OPENS = re.compile(r" *(#|[01]\D)")
_USUAL_KEYS = ("name", "ne", "ner")
# Under names that the library does not know, the columns of syntax are not parsed, so faults in them do not matter.
_COLUMNS = ("id", "form", *(f"column {i}" for i in range(3, 10)), "misc")


def is_conllu(head: str) -> bool:
    """Without keys in the tenth and last column, it is CoNLL like any other."""
    return any(
        re.search(r"=(O|[BISU]-[^|\s]+)(\||\s*$)", row[0].rstrip().rpartition("\t")[2])
        for row in _WITH_MISC.finditer(head)
    )


def read_conllu(text: str, name: str, context: Context) -> list[Draft]:
    drafts: list[Draft] = []
    sentences: list[list[dict[str, str]]] = []
    values: dict[str, set[str]] = defaultdict(set)
    for lines in sentence_lines(text, name, _OPENS):
        if tokens := list(_tokens(lines, name)):
            forms = [form for _, form, _ in tokens]
            stated = next((line.partition("=")[2].strip() for _, line in lines if re.match(r"#\s*text\s*=", line)), "")
            if not fields.locate_words(stated, forms):
                if stated:
                    context.findings.warning("tokens-differ", f"{name}, line {lines[0][0]}", fields.REBUILT)
                stated = "".join(form + " " * (misc.get("SpaceAfter") != "No") for _, form, misc in tokens).rstrip()
            words, numbers = fields.locate_words(stated, forms), [n for n, _, _ in tokens]
            drafts.append(Draft(stated, f"{name}, line {numbers[0]}", words=words, lines=numbers))
            sentences.append([misc for _, _, misc in tokens])
            for key, value in (item for misc in sentences[-1] for item in misc.items()):
                values[key].add(value)
    keys = [key for key, seen in values.items() if key.lower() in _USUAL_KEYS or _are_tags(seen)]
    asked = None if context.tag_column in (None, "10") else context.tag_column
    key = fields.one_of(list(values) if asked else keys, asked, "key in its MISC column", name)
    for draft, sentence in zip(drafts, sentences, strict=True):
        draft.tags = [misc.get(key) or "O" for misc in sentence]  # Some treebanks mark only the entities.
    resolve_tags(drafts, name, context)
    return drafts


def _are_tags(values: set[str]) -> bool:
    return all(value and is_tag_like(value) for value in values) and any(len(value) > 2 for value in values)


def _tokens(lines: list[tuple[int, str]], name: str) -> Iterator[tuple[int, str, dict[str, str]]]:
    """The words as the text has them: `du`, not its parts `de` and `le`, with the keys of its first part too."""
    rows = [
        (n, line.strip())
        for n, line in lines
        if not line.lstrip().startswith("#") or line.strip().count("\t") == len(_COLUMNS) - 1
    ]
    parsed = []
    for n, line in rows:
        try:
            if line.count("\t") != len(_COLUMNS) - 1:
                raise ParseException("it does not have ten columns parted by tabs")
            # The library also parts columns at two spaces, which a word may hold.
            parsed.append((n, conllu.parser.parse_line(re.sub(" +", " ", line), _COLUMNS)))
        except (ParseException, ValueError) as error:
            raise EvertagError(f"{name}, line {n}: {quote(line)} is not CoNLL-U ({error}). Correct the line.") from None
    last_part = 0
    for i, (n, token) in enumerate(parsed):
        position, misc = token["id"], token["misc"] or {}
        if isinstance(position, tuple):
            if position[1] == "-" and i + 1 < len(parsed):  # With a full stop it is an empty node, which has no text.
                last_part = position[2]
                yield n, token["form"], (parsed[i + 1][1]["misc"] or {}) | misc
        elif position is None or position > last_part or not last_part:
            yield n, token["form"], misc
