"""Dates and times of day, as loggers write them, turned into seconds."""

import re
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr._types import Floats

HOUR, DAY = 3600.0, 86400.0
CLOCK_TIME = r"\d+:\d+:[0-5]\d(\.\d*)?"
MERIDIEM = r"(?i)\s*[ap]\.?m\.?$"
DATE_ORDERS = [
    order.format(month=month, year=year)
    for order in ("%d {month} {year}", "{month} %d {year}", "{year} {month} %d")
    for month in ("%m", "%b", "%B")
    for year in ("%Y", "%y")
]


def clock_seconds(cells: pd.Series, label: str, time_format: str | None) -> Floats | None:
    """Seconds from the first row, with NaN for a cell that is no time. None for plain numbers.

    Args:
        label: the column's name and unit, which may say `mm:ss` or `hh:mm`.
        time_format: as `strptime` takes it.
    """
    if cells.dtype.kind == "M":
        return _elapsed(cells)
    if cells.dtype.kind == "m":
        return _unwrapped(cells.dt.total_seconds().to_numpy(), DAY)
    if time_format is not None:
        return _by_format(cells.astype("str").str.strip(), time_format)
    if cells.dtype.kind != "O":
        return None
    text = cells.astype("str").str.strip().str.replace(",", ".")
    (filled,) = text.notna().to_numpy().nonzero()
    first = text.iloc[filled[0]] if len(filled) else ""
    if re.match(r"\d{4}-\d\d-\d\d", first) and not text.str.endswith(("M", "m", ".")).any():
        return _elapsed(pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True))
    if re.match(CLOCK_TIME, first) and text.str.fullmatch(CLOCK_TIME).all():
        return _unwrapped(_elapsed(pd.to_timedelta(text, errors="coerce")), DAY)
    if re.match(r"\d+ days? ", first):
        return _elapsed(pd.to_timedelta(text, errors="coerce"))
    return _from_text(text, label) if text.str.contains(r"\d:\d\d").any() else None


def _by_format(text: pd.Series, time_format: str) -> Floats:
    try:
        seconds = _elapsed(pd.to_datetime(text, format=time_format, errors="coerce", utc=True))
    except (ValueError, TypeError, re.error) as error:
        raise InputError(f"cannot be read as {time_format!r}: {error}.") from None
    if re.search("%[dj]", time_format):
        return seconds
    is_half_day = "%I" in time_format and "%p" not in time_format
    period = DAY / 2 if is_half_day else DAY if re.search("%[HI]", time_format) else HOUR
    return _unwrapped(seconds, period)


def _from_text(text: pd.Series, label: str) -> Floats:
    """Times such as `23:59:59`, `00:58.0`, `1:00:00 PM` and `05.03.2024 10:00:00`."""
    has_meridiem = text.str.contains(MERIDIEM).to_numpy()
    is_afternoon = text.str.contains(r"(?i)p\.?m\.?$").to_numpy()
    text = text.str.replace(MERIDIEM, "", regex=True)
    dates = text.str.replace(r"[ T_-]*\d+:\d\d.*$", "", regex=True)
    # At midnight a spreadsheet writes the date alone.
    clock = text.str.replace(r"^[^:]*[ T_-](\d+:)", r"\1", regex=True)
    clock = clock.mask(dates == text, "0:00:00")
    clock = clock.str.replace(r"^(\d+:\d\d:\d\d):(\d{3})$", r"\1.\2", regex=True)
    is_dated = (dates[dates != text].str.len() > 0).any()

    period = DAY
    if (is_short := clock.str.fullmatch(r"\d+:\d\d(\.\d*)?")).any():
        if is_dated or has_meridiem.any() or _counts_hours(clock, is_short, label):
            clock = clock.mask(is_short, clock + ":00")
        else:
            clock = clock.mask(is_short, "0:" + clock)
            period = HOUR
    clock = clock.where(clock.str.fullmatch(CLOCK_TIME))
    seconds = pd.to_timedelta(clock, errors="coerce").dt.total_seconds().to_numpy()
    seconds = np.where(has_meridiem, seconds % (DAY / 2) + is_afternoon * DAY / 2, seconds)
    if is_dated:
        return _with_dates(seconds, dates)
    return _unwrapped(np.where(dates == text, np.nan, seconds), period)


def _counts_hours(clock: pd.Series, is_short: pd.Series, label: str) -> bool:
    """Whether `10:30` is hours and minutes, and not minutes and seconds."""
    if clock[is_short].str.contains(".", regex=False).any() or re.search("(?i)m(in)?:s", label):
        return False
    if re.search("(?i)h:m", label):
        return True
    raise InputError(
        f"is ambiguous: {clock[is_short].iloc[0]!r} may be hours and minutes, or minutes and "
        "seconds. Say which with time_format='%H:%M' or '%M:%S' (--time-format)."
    )


def _with_dates(seconds: Floats, dates: pd.Series) -> Floats:
    """Elapsed seconds, from times of day and their dates.

    Every order of day and month is tried. Those with the fewest unread dates and no step back in
    time must agree.
    """
    rows, distinct = pd.factorize(dates.fillna(""))
    words = distinct.str.replace(r"[\s./-]+", " ", regex=True).str.strip()
    # With points, the day comes first wherever that is written.
    is_dotted = distinct.str.fullmatch(r"\d\d?\.\d\d?\.\d+").any()
    candidates = []
    for order in (order for order in DATE_ORDERS if not is_dotted or order.startswith("%d")):
        days = pd.Series(pd.to_datetime(words, format=order, errors="coerce"))
        elapsed = _elapsed(days)[rows] + seconds
        candidates.append(elapsed - elapsed[np.argmax(~np.isnan(elapsed))])
    faults = [(np.isnan(each).sum(), (np.diff(each) < 0).any()) for each in candidates]
    best = [each for each, fault in zip(candidates, faults, strict=True) if fault == min(faults)]
    if not any(min(faults)) and not all(np.allclose(each, best[0], rtol=0) for each in best):
        raise InputError(
            f"has ambiguous dates: in {distinct[0]!r} and {distinct[1]!r}, the day or the month "
            "may come first. Say which, as in time_format='%d/%m/%Y %H:%M:%S' (--time-format)."
        )
    return np.asarray(best[0])


def _elapsed(moments: Any) -> Floats:
    return np.asarray((moments - moments.min()).dt.total_seconds(), dtype=float)


def _unwrapped(seconds: Floats, period: float) -> Floats:
    """Elapsed seconds. A step back of over half the `period` is midnight, or the full hour."""
    seconds = seconds - seconds[np.argmax(~np.isnan(seconds))]
    steps = np.diff(seconds, prepend=0.0)
    return np.asarray(seconds + period * np.cumsum((steps < -period / 2) & (steps > -period)))
