"""What `auto` does about rows as they are measured: outliers, uneven noise and saturation."""

from jaxsurr.response.families.auto._model import as_measured

__all__ = ["as_measured"]
