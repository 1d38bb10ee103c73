"""Settings for a process that runs one command and ends. The library itself changes none."""

import atexit
import gc
import os
import platform
import warnings

from platformdirs import user_cache_path

CACHE_BYTES = 2**25  # of compiled programs, beyond which JAX drops the least recently used


def tune(command: str) -> None:
    """Shorten the start and the exit of the process that runs `command`."""
    atexit.register(gc.freeze)
    if command == "latency":  # it measures Python as users' own programs have it
        return
    # Imports make a million lasting objects, which the collector would walk time and again.
    gc.set_threshold(200_000)
    if command != "evaluate":  # a user's simulator would inherit the settings
        _keep_compiled_programs()


def _keep_compiled_programs() -> None:
    """Turn on JAX's compilation cache.

    It is kept by host, since machines that share a home folder may have different processors.
    """
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:  # the user's own is not ours to trim
        return
    os.environ.update(
        JAX_COMPILATION_CACHE_DIR=str(user_cache_path("jaxsurr") / platform.node()),
        JAX_COMPILATION_CACHE_MAX_SIZE=str(CACHE_BYTES),
        JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0",
    )
    # JAX compiles afresh when it cannot use the folder.
    warnings.filterwarnings("ignore", "Error .* persistent compilation cache")
