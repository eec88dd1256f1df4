"""E-mail addresses and IP addresses."""

import ipaddress
import re
from collections.abc import Iterator

from evertag.rules.identifiers.cues import is_cued
from evertag.text.documents import Span

# Chinese and Japanese run on into an address with no space.
_LETTER = r"[^\W_\u3040-\u30ff\u3400-\u9fff]"
_LOCAL = rf"(?:{_LETTER}|[_%+'.-])"
_AT = r"(?:@|%40| ?[\[(]at[\])] ?)"
_DOT = r"(?:\.| ?[\[(]dot[\])] ?)"
_DOMAIN = re.compile(rf"{_AT}(?:(?:{_LETTER}|-){{1,63}}+{_DOT}){{1,8}}(?![0-9])(?:{_LETTER}){{2,63}}+", re.IGNORECASE)
_BEFORE_AT = re.compile(rf"{_LOCAL}*+")
_MAX_LOCAL_CHARACTERS = 128  # twice what the standard allows
_PICTURE_AT_SCALE = re.compile(r"@[0-9]x\.(?:png|jpe?g|gif|webp|svg)")  # logo@2x.png

_IPV4 = re.compile(r"(?<![0-9A-Za-z])(?<![0-9]\.)(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?![0-9A-Za-z]|\.[0-9])")
_IPV6 = re.compile(r"(?<![0-9A-Za-z])(?:[0-9A-Fa-f]{0,4}+:){2,7}(?:(?:[0-9]{1,3}\.){3}[0-9]{1,3}|[0-9A-Fa-f]{0,4}+)")
_NUMBERING = re.compile(r"(?:\b(?:version|ver|v|release|build|section|clause|chapter)|§)[ .:=]{0,3}\Z", re.IGNORECASE)
_MIN_IPV6_CHARACTERS = 7  # Shorter ones are more often code, as in a[1::2].


def find_emails(text: str) -> Iterator[Span]:
    for domain in _DOMAIN.finditer(text):
        at = domain.start()
        backwards = text[max(at - _MAX_LOCAL_CHARACTERS, 0) : at][::-1]
        local = _BEFORE_AT.findall(backwards)[0].partition("..")[0].rstrip("'.-")
        if local and not _PICTURE_AT_SCALE.fullmatch(domain[0]):
            yield at - len(local), domain.end()


def find_ip_addresses(text: str) -> Iterator[Span]:
    if text.count(":") >= 2:
        for match in _IPV6.finditer(text):
            is_whole = not text[match.end() : match.end() + 1].isalnum()
            if is_whole and len(match[0]) >= _MIN_IPV6_CHARACTERS and _is_ipv6(match[0]):
                yield match.span()
    for match in _IPV4.finditer(text):
        if max(map(int, match[0].split("."))) <= 255 and not is_cued(_NUMBERING, text, match.start()):
            yield match.span()


def _is_ipv6(candidate: str) -> bool:
    try:
        ipaddress.IPv6Address(candidate)
    except ValueError:
        return False
    return any(map(str.isdigit, candidate))
