"""Tags exist only at the edges: in files, and as the rows of a model's head."""

from collections.abc import Iterable, Sequence

TypedSpan = tuple[int, int, str]
"""First word, one past the last word, type."""

_PREFIXES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}


def split_tag(tag: str) -> tuple[str, str]:
    """The tag's role (O, B, I, E or S) and its type. A tag with no prefix, as in the IO scheme, has role I."""
    if tag == "O":
        return "O", ""
    if len(tag) > 2 and tag[1] in "-_" and tag[0] in _PREFIXES:
        return _PREFIXES[tag[0]], tag[2:]
    return "I", tag


def tags_to_spans(tags: Sequence[str]) -> list[TypedSpan]:
    """Read BIO, IOB1, IO, BIOES or BILOU. An I tag that continues nothing opens an entity, as in seqeval."""
    spans: list[TypedSpan] = []
    open_type = None
    for i, tag in enumerate(tags):
        role, name = split_tag(tag)
        if role in "IE" and name == open_type:
            spans[-1] = (spans[-1][0], i + 1, name)
        elif role != "O":
            spans.append((i, i + 1, name))
        open_type = name if role in "BI" else None
    return spans


def spans_to_tags(spans: Iterable[TypedSpan], n_words: int) -> list[str]:
    """BIO tags."""
    tags = ["O"] * n_words
    for first, stop, name in spans:
        tags[first:stop] = [f"B-{name}"] + [f"I-{name}"] * (stop - first - 1)
    return tags


def head_tags(types: Iterable[str]) -> list[str]:
    """The rows of a head: O is 0, and the type at position i has B at 2i + 1 and I at 2i + 2."""
    return ["O", *(f"{role}-{name}" for name in types for role in "BI")]
