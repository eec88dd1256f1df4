"""Dates and times, which a workbook stores as a number of days."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

DATE_CODE = re.compile(r"(?i)y+|e+|m+|d+|h+|s+|am/pm|a/p|\[(?:h+|m+|s+)\]")
DAYS_FROM_1900_TO_1904 = 1462
"""Workbooks from older Macs count from 1904."""

_EPOCH = datetime(1899, 12, 30)
_FALSE_LEAP_DAY = 60
"""Excel counts a 29 February 1900, which never was, so the days before it are one off."""
_LAST_DAY = 2_958_465
"""31 December 9999."""
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_DAY_SECONDS = 86_400
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def is_in_calendar(days: float) -> bool:
    return 0 <= days < _LAST_DAY + 0.99999


def to_days(moment: datetime) -> float:
    return (moment.replace(tzinfo=None) - _EPOCH) / timedelta(days=1)


def iso_date(days: float, *, is_duration: bool) -> str:
    """A date, a date with a time, or a time alone, whatever part of it the cell shows."""
    elapsed = _rounded(days, 3)
    if is_duration:
        return str(elapsed)
    moment = _moment(elapsed)
    if days < 1:
        return str(moment.time())
    return str(moment) if elapsed % timedelta(days=1) else str(moment.date())


def show_date(days: float, codes: Sequence[str], literals: Sequence[str]) -> str:
    """`codes` and `literals` run side by side: each token of the format is one or the other."""
    elapsed = _rounded(days, min(codes.count("0"), 3))
    moment = _moment(elapsed)
    decimals = iter(f"{moment.microsecond:06}")
    has_half_days = "am/pm" in codes or "a/p" in codes
    shown = []
    for i, code in enumerate(codes):
        if code == "0":
            shown.append(next(decimals, "0"))
        elif not DATE_CODE.fullmatch(code):
            shown.append(code or literals[i])
        elif code.startswith("["):
            shown.append(str(int(elapsed.total_seconds()) // _SECONDS[code[1]]).zfill(len(code) - 2))
        elif code in ("m", "mm") and _means_minutes(codes, i):
            shown.append(str(moment.minute).zfill(len(code)))
        else:
            shown.append(_show_field(moment, code, has_half_days))
    return "".join(shown)


def _rounded(days: float, n_decimals: int) -> timedelta:
    return timedelta(seconds=round(days * _DAY_SECONDS, n_decimals))


def _moment(elapsed: timedelta) -> datetime:
    if elapsed.days < _FALSE_LEAP_DAY:
        return _EPOCH + elapsed + timedelta(days=1)
    return _EPOCH + elapsed


def _means_minutes(codes: Sequence[str], i: int) -> bool:
    """An m is the month, unless it follows hours or comes before seconds."""
    before = next((code for code in reversed(codes[:i]) if DATE_CODE.fullmatch(code)), "")
    after = next((code for code in codes[i + 1 :] if DATE_CODE.fullmatch(code)), "")
    return "h" in before or "s" in after


def _show_field(moment: datetime, code: str, has_half_days: bool) -> str:
    width = min(len(code), 2)
    match code[0], len(code):
        case "a", _:
            morning, afternoon = code.upper().split("/")
            return morning if moment.hour < 12 else afternoon
        case "y", 1 | 2:
            return f"{moment.year % 100:02}"
        case "y" | "e", _:
            return str(moment.year)
        case "m", 1 | 2:
            return str(moment.month).zfill(width)
        case "m", 3:
            return _MONTHS[moment.month - 1][:3]
        case "m", 5:
            return _MONTHS[moment.month - 1][0]
        case "m", _:
            return _MONTHS[moment.month - 1]
        case "d", 1 | 2:
            return str(moment.day).zfill(width)
        case "d", 3:
            return _WEEKDAYS[moment.weekday()][:3]
        case "d", _:
            return _WEEKDAYS[moment.weekday()]
        case "h", _ if has_half_days:
            return str(moment.hour % 12 or 12).zfill(width)
        case "h", _:
            return str(moment.hour).zfill(width)
    return str(moment.second).zfill(width)
