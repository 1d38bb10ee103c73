"""Named NumPy arrays as one Orbax checkpoint."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import tensorstore
from numpy.typing import NDArray

# NumPy's, because Orbax would restore a float64 jax.Array as float32.
type Arrays = dict[str, NDArray[Any]]


def write_arrays(folder: Path, arrays: Arrays) -> dict[str, Any]:
    """Write the arrays, and return each one's shape, type and checksum for `read_arrays`."""
    # Orbax refuses an array without elements; its description says all there is to say.
    stored = {name: values for name, values in arrays.items() if values.size}
    _checkpointer().save(folder.resolve(), stored)
    # Orbax writes the folder's full path here, which would tell a recipient about this machine.
    (folder / "commit_success.txt").write_text("")
    return {name: _description(values) for name, values in arrays.items()}


def read_arrays(folder: Path, described: dict[str, Any]) -> Arrays:
    """Read the arrays that `write_arrays` described.

    Raises:
        ValueError: an array is missing, or is not as it was written.
    """
    # Through the store that Orbax writes with, which spares every load Orbax's slow import.
    base = {"driver": "file", "path": f"{folder.resolve()}/"}
    context = tensorstore.Context()
    stored = {
        name: tensorstore.open(
            {"driver": "zarr", "kvstore": {"driver": "ocdbt", "base": base, "path": name}},
            read=True,
            context=context,
        )
        for name, expected in described.items()
        if 0 not in expected["shape"]
    }
    arrays = {}
    for name, expected in described.items():
        if name in stored:
            arrays[name] = np.asarray(stored[name].result().read().result())
        else:
            arrays[name] = np.empty(expected["shape"], expected["dtype"])
        if _description(arrays[name]) != expected:
            raise ValueError(f"array {name!r} has changed")
    return arrays


def _checkpointer() -> Any:
    """A checkpointer for this process alone. Orbax's default waits for every other host."""
    import jax
    import orbax.checkpoint as ocp

    own = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(primary_host=own, active_processes={own})
    handler = ocp.PyTreeCheckpointHandler(
        use_ocdbt=True, use_zarr3=False, multiprocessing_options=alone
    )
    return ocp.Checkpointer(handler, multiprocessing_options=alone)


def _description(values: NDArray[Any]) -> dict[str, Any]:
    checksum = zlib.crc32(np.ascontiguousarray(values).ravel().data)
    return {"shape": list(values.shape), "dtype": values.dtype.name, "crc32": checksum}
