"""spaCy's training pairs as its examples write them, in Python. Only literals are read: nothing is run."""

import ast
import json
import re
import warnings
from collections.abc import Iterator

from evertag.annotations.drafts import Context
from evertag.errors import EvertagError
from evertag.files import limits
from evertag.files.json_values import Record, json_records

# A name, a parenthesis or single quotes around the first text: JSON has none of them.
_OPENS = re.compile(
    r"""(?:\s|\#.*+)*+(?:\w+\s*=\s*[\[(]|(?:\[(?:\s|\#.*+)*+)?(?:\(\s*u?["']|\[\s*u?'|\[\s*"(?:[^"\\]|\\.)*+"\s*,\s*\{\s*'))"""
)
_HAS_SPANS = re.compile(r"""["']\s*,\s*(?:\{\s*u?["']|\[\s*[(\[\]])""")


def is_literal(head: str) -> bool:
    return bool(_OPENS.match(head) and _HAS_SPANS.search(head))


def literal_records(text: str, name: str, context: Context) -> Iterator[Record]:
    """A list of pairs, with or without a name, or a pair on each line."""
    limits.check(len(text), limits.MAX_LITERAL_CHARACTERS, "characters of Python", name, "Save it with json.dump.")
    line = 1
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns of odd escapes in a string.
            statements = ast.parse(text.lstrip(" \t").rstrip("\x1a")).body
        if sum(isinstance(statement, ast.Assign) for statement in statements) > 1:
            raise EvertagError(f"{name}: assigns several names, such as training and test data. Keep one in a file.")
        for statement in statements:
            line = statement.lineno
            if not isinstance(statement, ast.Assign | ast.Expr):
                raise ValueError
            for item in _items(statement.value):
                line = item.lineno
                # Through the JSON reader, for its limits and repairs.
                [(value, _)] = json_records(
                    json.dumps({"": ast.literal_eval(item)}), name, context.findings, first_line=line
                )
                yield value[""], f"{name}, line {line}"
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        raise EvertagError(
            f"{name}, line {getattr(error, 'lineno', None) or line}: is not a plain Python literal, and evertag runs "
            "no code. Correct it, or save the data with json.dump."
        ) from None


def _items(node: ast.expr) -> list[ast.expr]:
    is_list = isinstance(node, ast.List | ast.Tuple) and not (node.elts and isinstance(node.elts[0], ast.Constant))
    return getattr(node, "elts", []) if is_list else [node]
