"""Holding BLAS to one thread, where its idle threads, which spin, cost more than they save."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401  (so that its BLAS is found too)
from threadpoolctl import ThreadpoolController

_LIBRARIES = ThreadpoolController()
_lock, _limit, _holders = threading.Lock(), ExitStack(), 0


@contextmanager
def serial_blas(applies: bool = True) -> Iterator[None]:
    """The limit is the whole process's, so the last caller to leave lifts it."""
    global _holders
    with _lock:
        if applies and not _holders:
            _limit.enter_context(_LIBRARIES.limit(limits=1, user_api="blas"))
        _holders += applies
    try:
        yield
    finally:
        with _lock:
            _holders -= applies
            if not _holders:
                _limit.close()
