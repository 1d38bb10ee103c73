"""Writing fields under the names that their channels came with."""

from pathlib import Path
from typing import Any

from jaxsurr import data

# VTK's writer names channels and joins vectors by itself, and npy holds one array.
STACKED = (".vtk", ".vtu", ".vtp", ".vts", ".npy")


def write_fields(dataset: Any, grid: "data.Grid", out: Path) -> None:
    """A field with no name of its own is written by channel: `field_std` as `u_std` and `v_std`."""
    if grid.channels and grid.name == "field" and out.suffix.lower() not in STACKED:
        dataset = _by_channel(dataset, grid)
    data.write_field(dataset, data.instant(grid).dims, out)


def _by_channel(dataset: Any, grid: "data.Grid") -> Any:
    stacked = [name for name, item in dataset.items() if "channel" in item.dims]
    parts = {}
    for name in stacked:
        for channel in grid.channels:
            part = dataset[name].sel(channel=channel, drop=True)
            unit = grid.unit(channel)
            key = channel + name.removeprefix(grid.name)
            parts[key] = part.assign_attrs({"units": unit} if unit else {}).variable
    # Channels that are only numbered, or named like something else, stay together.
    is_plain = all(channel.isidentifier() for channel in grid.channels)
    if not is_plain or set(parts) & {*dataset.variables, *dataset.dims}:
        return dataset
    return dataset.drop_vars([*stacked, "channel"]).assign(parts)
