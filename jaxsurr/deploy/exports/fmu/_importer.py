"""Just enough of an importer to check an FMU's binary, through the standard's functions."""

import ctypes
from ctypes import byref, c_bool, c_double, c_size_t, c_void_p
from pathlib import Path

import numpy as np

from jaxsurr._types import Floats

CO_SIMULATION = 1  # as fmi2Type numbers it


def simulated(library: Path, fmi: int, token: str, x: Floats, outputs: int, step: float) -> Floats:
    """(steps, outputs), with a row of `x` as the inputs of each step."""
    standard = _Fmi2 if fmi == 2 else _Fmi3
    instance = standard(ctypes.CDLL(str(library)), token.encode())
    inputs = x.shape[1]
    references = np.arange(inputs + outputs, dtype=np.uintc)
    y = np.full((len(x), outputs), np.nan)
    for k, (point, row) in enumerate(zip(np.ascontiguousarray(x), y, strict=True)):
        instance.exchange("Set", references[:inputs], point)
        instance.exchange("Get", references[inputs:], row)
        instance.step(c_double(k * step), c_double(step))
    instance.free()
    return y


class _Fmi2:
    def __init__(self, library: ctypes.CDLL, token: bytes) -> None:
        blocks = []

        @ctypes.CFUNCTYPE(c_void_p, c_size_t, c_size_t)
        def allocate(count: int, size: int) -> int:
            blocks.append(ctypes.create_string_buffer(count * size))
            return ctypes.addressof(blocks[-1])

        @ctypes.CFUNCTYPE(None, c_void_p)
        def free(address: int) -> None:
            """The blocks go when this object does."""

        self._library = library
        self._callbacks = allocate, free
        host = (c_void_p * 5)(None, *(ctypes.cast(each, c_void_p) for each in self._callbacks))
        library.fmi2Instantiate.restype = c_void_p
        address = library.fmi2Instantiate(b"check", CO_SIMULATION, token, None, host, 0, 0)
        self._instance = c_void_p(address)

    def exchange(self, verb: str, references: np.ndarray, values: Floats) -> None:
        function = getattr(self._library, f"fmi2{verb}Real")
        function(self._instance, references.ctypes, c_size_t(len(values)), values.ctypes)

    def step(self, time: c_double, step: c_double) -> None:
        self._library.fmi2DoStep(self._instance, time, step, 1)

    def free(self) -> None:
        self._library.fmi2FreeInstance(self._instance)


class _Fmi3:
    def __init__(self, library: ctypes.CDLL, token: bytes) -> None:
        self._library = library
        flags = [c_bool(False)] * 4
        instantiate = library.fmi3InstantiateCoSimulation
        instantiate.restype = c_void_p
        address = instantiate(b"check", token, None, *flags, None, c_size_t(0), None, None, None)
        self._instance = c_void_p(address)

    def exchange(self, verb: str, references: np.ndarray, values: Floats) -> None:
        count = c_size_t(len(values))
        function = getattr(self._library, f"fmi3{verb}Float64")
        function(self._instance, references.ctypes, count, values.ctypes, count)

    def step(self, time: c_double, step: c_double) -> None:
        answers = [byref(kind()) for kind in (c_bool, c_bool, c_bool, c_double)]
        self._library.fmi3DoStep(self._instance, time, step, c_bool(True), *answers)

    def free(self) -> None:
        self._library.fmi3FreeInstance(self._instance)
