"""Atomic, versioned storage of arrays and metadata, on Orbax."""

from jaxsurr.store._arrays import Arrays
from jaxsurr.store._checkpoint import Checkpoint, check_destination, write

__all__ = ["Arrays", "Checkpoint", "check_destination", "write"]
