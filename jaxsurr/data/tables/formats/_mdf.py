"""Tables in ASAM MDF recordings, whose channels each have their own samples."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._extras import needed
from jaxsurr._types import Floats
from jaxsurr.data._names import listed, match
from jaxsurr.data.tables.formats._parquet import MOST_CELLS
from jaxsurr.data.tables.formats._time_base import Resampler, all_times

SIGNATURES = (b"MDF     ", b"UnFinMF ")
# What a group's master channel measures, as MDF 4 numbers it. MDF 3 has only times.
SYNC_TIME = 1
SYNC_UNITS = {SYNC_TIME: "s", 2: "rad", 3: "m"}


class Axis(NamedTuple):
    """What the samples of a group are counted along."""

    name: str
    unit: str
    only_group: int | None = None  # where nothing relates its samples to those of another group


TIME = Axis("time_s", "s")


class Channel(NamedTuple):
    name: str
    unit: str
    values: Any
    is_held: bool  # between its samples, as a state is; otherwise interpolated


class Group(NamedTuple):
    positions: Floats  # along its axis
    channels: list[Channel]


def is_mdf(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as file:
        return file.read(len(SIGNATURES[0])) in SIGNATURES


def mdf_table(path: Path, chosen: str | int) -> pd.DataFrame:
    """The channels along one axis: that of the `chosen` channel, or else time."""
    mdf = needed("asammdf", "mdf")
    with path.open("rb") as file:
        if not is_mdf(path):
            raise InputError("this is not an MDF recording")
        try:
            with mdf.MDF(file) as recording:
                by_axis = _groups(recording)
        except Exception as error:  # a damaged block can raise any kind
            raise InputError(f"this MDF recording cannot be read ({error})") from error
    axes = {c.name: axis for axis in by_axis for group in by_axis[axis] for c in group.channels}
    if not axes:
        raise InputError("the recording has no samples")
    axis = TIME if TIME in by_axis else next(iter(by_axis))
    if isinstance(chosen, str):
        axis = axes[str(match([chosen], axes, noun="channel")[0])]
    elif others := [name for name in axes if axes[name] != axis]:
        warnings.warn(
            f"{path.name}: left out {listed(others)}, whose samples are not along {axis.name!r}. "
            "To read those, name one of them as the sheet (sheet=, or --sheet).",
            DataWarning,
            stacklevel=5,
        )
    return _merged(axis, by_axis[axis])


def _merged(axis: Axis, groups: list[Group]) -> pd.DataFrame:
    times = all_times([group.positions for group in groups])
    if len(times) * sum(len(group.channels) for group in groups) > MOST_CELLS:
        raise InputError(f"it has {len(times):,} rows, past the limit of {MOST_CELLS:,} cells")
    columns = {axis.name: times}
    units = {} if axis == TIME else {axis.name: axis.unit}
    for group in groups:
        resampler = Resampler(group.positions, times)
        for name, unit, values, is_held in group.channels:
            columns[name] = resampler.held(values) if is_held else resampler.interpolated(values)
            units[name] = unit
    table = pd.DataFrame(columns, copy=False)
    table.attrs = {"units": {name: unit for name, unit in units.items() if unit}}
    return table


def _groups(recording: Any) -> dict[Axis, list[Group]]:
    by_axis: dict[Axis, list[Group]] = defaultdict(list)
    taken = {TIME.name}
    for index, group in enumerate(recording.groups):
        members = recording.included_channels(index).get(index, {}).get(index, [])
        if not members or not group.channel_group.cycles_nr:
            continue
        axis = _axis(recording, index)
        taken.add(axis.name)
        signals = recording.select([(None, index, each) for each in members], raw=True)
        channels = [
            channel._replace(name=_free_name(channel.name, taken))
            for signal in signals
            for channel in _channels(signal)
        ]
        by_axis[axis].append(Group(np.asarray(signals[0].timestamps, float), channels))
    return by_axis


def _axis(recording: Any, index: int) -> Axis:
    if index not in recording.masters_db:
        return Axis("sample", "", index)
    master = recording.groups[index].channels[recording.masters_db[index]]
    sync = getattr(master, "sync_type", SYNC_TIME)
    if sync == SYNC_TIME:
        return TIME
    unit = master.unit or getattr(master.conversion, "unit", "") or SYNC_UNITS.get(sync, "")
    return Axis(master.name, unit, None if sync in SYNC_UNITS else index)


def _free_name(name: str, taken: set[str]) -> str:
    """A name that recurs is numbered: speed, speed_0, speed_1."""
    if name in taken:
        name = next(f"{name}_{n}" for n in count() if f"{name}_{n}" not in taken)
    taken.add(name)
    return name


def _channels(signal: Any) -> Iterator[Channel]:
    """A signal's columns. Whole numbers and values shown as text may be states, so are held."""
    raw = signal.samples
    values, is_text = _physical(signal)
    is_invalid = signal.invalidation_bits
    for name, column in _columns(signal.name, values):
        if column.dtype.kind == "S":
            column = np.char.decode(column, signal.encoding or "latin-1", "replace")
        if is_invalid is not None and is_invalid.any():
            column = pd.Series(column).mask(np.asarray(is_invalid, bool)).to_numpy()
        is_real = (raw if raw.dtype.names is None else column).dtype.kind == "f"
        yield Channel(name, signal.unit, column, is_held=is_text or not is_real)


def _physical(signal: Any) -> tuple[Any, bool]:
    """The values, and whether the file shows any as text. States such as off and on keep codes."""
    raw = signal.samples
    shown = signal.physical().samples
    if raw.dtype.kind not in "fiub":
        return shown, False
    if shown.dtype.kind in "SUO":
        return signal.conversion.convert(raw, ignore_value2text_conversions=True), True
    # Beside scaled numbers, text such as "not available" has become NaN, and is no measurement.
    is_text = np.isnan(shown) & ~np.isnan(raw)
    is_unscaled = np.array_equal(shown[~is_text], raw[~is_text])
    return raw if is_unscaled else shown, bool(is_text.any())


def _columns(name: str, values: Any) -> Iterator[tuple[str, Any]]:
    """A column for each member of a structure and each element of an array."""
    if values.dtype.names:
        for member in values.dtype.names:
            full_name = member if member.startswith(name) else f"{name}.{member}"
            yield from _columns(full_name, values[member])
    elif values.ndim > 1:
        for position in range(values.shape[1]):
            yield from _columns(f"{name}[{position}]", values[:, position])
    else:
        yield name, values.astype(values.dtype.newbyteorder("="), copy=False)
