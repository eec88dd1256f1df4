"""Passwords, keys and tokens."""

import re
from collections.abc import Iterator

from evertag.text.documents import Span

_LABELLED = re.compile(
    r"""(?:(?P<password>pass(?:word|wort|wd|code|phrase)|kennwort|mot\ de\ passe|contraseña|(?<![a-z])pwd?)
          | (?:api|access|secret|private|licen[cs]e)[ _-]?key | secret | token
          | (?<![a-z])(?:pin(?:\ code|\ number)?|cv[vc]2?|otp|(?:security|verification|recovery)\ code))
        (?:["']?[ \t]{0,8}+(?P<sign>=>|[:=])\s{0,8}+ | \ (?:is|was|to)(?:\ now)?:?\ | \ )
        (?:"(?P<double>[^"\n]{1,200}+)" | '(?P<single>[^'\n]{1,200}+)' | (?P<bare>\S++))
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NO_SECRET = re.compile(r"true|false|null|none|yes|no|n/a|required|optional|\[[A-Z_0-9]+\]|\W*", re.IGNORECASE)
# No ordinary word or small number: it has three digits in a row, or a digit or a sign among its letters.
_UNLIKE_A_WORD = re.compile(r"[0-9]{3}|[A-Za-z][0-9]|[0-9][A-Za-z]{3}|[!@#$%^&*+=~_][A-Za-z0-9]|[a-z][A-Z]")
_TOLD_BY_FORM = re.compile(
    r"""://[^\s/:@]{0,100}+:(?P<in_link>[^\s/@]{1,200}+)@
      | \b(?:Bearer|Authorization:\ Basic)\ (?=[A-Za-z._~+/-]{0,40}+[0-9=])(?P<in_header>[\w.~+/=-]{12,}+)
      | (?<![\w-])(?P<key>
            (?:AKIA|ASIA)[0-9A-Z]{16}                                                      # AWS
          | (?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_(?:live|test)_|sk-|hf_|AIza)[\w-]{20,}+
          | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+                                             # a JSON web token
          | -----BEGIN\ [A-Z ]{0,20}PRIVATE\ KEY-----(?:\s*+[A-Za-z0-9+/=]{16,}+)++
            (?:[\sA-Za-z0-9+/=]{0,20}+-----END\ [A-Z ]{0,20}PRIVATE\ KEY-----)?
          | ^(?=.{0,63}[G-Z])(?=.{0,63}[g-z])(?=.{0,63}[0-9])[A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6})?$
            (?:\n[A-Za-z0-9+/=]{4,70}+$)?                          # a line of such a key, when lines are read apart
        )
    """,
    re.VERBOSE | re.ASCII | re.MULTILINE,
)
_MIN_CHARACTERS = 3  # a card's security code


def find_secrets(text: str) -> Iterator[Span]:
    for token in _TOLD_BY_FORM.finditer(text):
        yield token.span(token.lastgroup or 0)
    position = 0
    while match := _LABELLED.search(text, position):
        group = match.lastgroup or 0
        secret = match[group].rstrip(".,;") if group == "bare" else match[group]
        start = match.start(group)
        follows_password = match["password"] and (match["sign"] or group != "bare")
        is_value = len(secret) >= _MIN_CHARACTERS and not _NO_SECRET.fullmatch(secret)
        if is_value and (follows_password or _UNLIKE_A_WORD.search(secret)):
            yield start, start + len(secret)
            position = match.end()
        else:  # the word after one label may be another, as in "secret token: ..."
            position = max(start, match.end() - len("passphrase:"))
