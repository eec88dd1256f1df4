"""Terms from JSON: the patterns of spaCy's entity ruler and of Prodigy, or plain strings."""

import math
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple, NoReturn

from evertag.annotations.drafts import plain_name
from evertag.errors import EvertagError, warn
from evertag.rules.rule_set import join_name
from evertag.text.findings import count, quote

_AS_WRITTEN = ("ORTH", "TEXT")
_IN_ANY_CASE = ("LOWER", "NORM")
_MAX_SPELLINGS = 10_000  # of one pattern, whose lists and optional tokens multiply


class _Labelled(NamedTuple):
    """One record: a string or a list of tokens, with its label and clean name."""

    pattern: str | list[Any]
    label: str
    name: str
    place: str

    @classmethod
    def of(cls, value: object, place: str, default_label: str) -> "_Labelled":
        record = value if isinstance(value, dict) else {"pattern": value if isinstance(value, str) else None}
        pattern = record.get("pattern", record.get("term"))
        if not isinstance(pattern, str | list):
            raise EvertagError(
                f'{place}: this is no term. Give strings, or records such as {{"label": "TOOL", "pattern": "saw"}}.'
            )
        name = record.get("name") or record.get("id") or ""
        return cls(pattern, str(record.get("label") or default_label), str(name), place)


def read_records(records: Iterable[tuple[Any, str]], type_name: str, file_name: str) -> list[str]:
    """Each entry is a term, or `term=>name`. A pattern's `id` is its name."""
    labelled = [_Labelled.of(value, place, type_name) for value, place in records]
    labels = dict.fromkeys(item.label for item in labelled)
    chosen = [item for item in labelled if len(labels) == 1 or plain_name(item.label) == plain_name(type_name)]
    if labelled and not chosen:
        raise EvertagError(
            f"{file_name}: it has patterns for {quote(', '.join(labels))}, and none for {type_name}. "
            "Name the type as one of those."
        )
    if n_others := len(labelled) - len(chosen):
        warn(f"{file_name}: {type_name} got only its own label's patterns, and not the {count(n_others, 'other')}.")
    return [join_name(term.strip(), item.name) for item in chosen for term in _spell(item.pattern, item.place)]


def _spell(tokens: str | list[Any], place: str) -> list[str]:
    """Every term that a list of tokens stands for. If one token is in any case, the whole term is."""
    if isinstance(tokens, str):
        return [tokens]
    if not all(isinstance(token, dict) for token in tokens):
        _refuse(tokens, place)
    tokens = [{key.upper(): value for key, value in token.items()} for token in tokens]
    choices = [_list_choices(token, place) for token in tokens]
    if math.prod(map(len, choices)) > _MAX_SPELLINGS:
        raise EvertagError(f"{place}: it stands for over {_MAX_SPELLINGS:,} terms. Write it as a --pattern.")
    terms = [" ".join(filter(None, words)).replace(" - ", "-") for words in product(*choices)]
    in_any_case = any(key in token for token in tokens for key in _IN_ANY_CASE)
    return [term.lower() for term in terms] if in_any_case else terms


def _list_choices(token: Mapping[str, Any], place: str) -> list[str]:
    tests = {key: value for key, value in token.items() if key != "OP"}
    if len(tests) != 1 or token.get("OP", "?") != "?":
        _refuse(token, place)
    ((key, value),) = tests.items()
    if key == "IS_PUNCT" and value is True:
        words = ["-", "/", ",", "."]  # those that stand between the words of a name
    elif key in _AS_WRITTEN + _IN_ANY_CASE:
        words = value["IN"] if isinstance(value, dict) and list(value) == ["IN"] else [value]
    else:
        _refuse(token, place)
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        _refuse(token, place)
    return [*words, ""] if "OP" in token else words


def _refuse(token: object, place: str) -> NoReturn:
    raise EvertagError(
        f"{place}: {quote(token)} describes words without listing them, so it is no term. "
        "Delete the line, and give its words as terms or as a --pattern."
    )
